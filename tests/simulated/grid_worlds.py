"""Simulated grids of three models and three wordings, whose true accuracy under any recipe is known.

The models' prices differ 5 and 25 times. A row is of one of 30 topics, which two of its words mark.
"""

from dataclasses import replace
from random import Random
from statistics import fmean

from icl_bench.core import Outcome, Prices, Reply, Row, Score, stable_hash
from icl_bench.search.grid import Grid, Wording
from icl_bench.search.path import Lessons, in_prompt_order
from icl_bench.search.pool import OF_THE_TEACHER, Pool
from icl_bench.search.problem import Problem
from icl_bench.search.retrieval import retriever
from icl_bench.search.teacher import log_to_answer, rows_for_the_writer
from tests.simulated.routing import made_up_word
from tests.simulated.search_worlds import FILLER, LABELS
from tests.simulated.tasks import make_task

PRICES = {"large": Prices(2.5, 2.5, 10), "middle": Prices(0.5, 0.5, 2), "small": Prices(0.1, 0.1, 0.4)}
WORDINGS = ("route.yaml", "terse.yaml", "formal.yaml")
DEMOS, UNSEEN, WAVERING = 12, 300, 0.4  # with it, equal recipes at 80% differ on 13% of the rows


class GridWorld:
    """Every recipe gets 80%."""

    rows, topics, log, wordings = 200, 30, 0, WORDINGS

    def __init__(self, seed):
        self.seed, self.random, self.topic = seed, Random(f"grid {seed}"), {}
        demos = tuple(self.row(f"d{n}", n) for n in range(DEMOS))
        queries, self.unseen, log = (
            tuple(self.row(f"{kind}{n}", self.random.randrange(self.topics)) for n in range(size))
            for kind, size in (("q", self.rows), ("u", UNSEEN), ("l", self.log))
        )
        self._log = {row.id: row for row in log}
        task = make_task("simulated", "label", queries, demos, LABELS)
        self.task = replace(task, unlabelled=tuple(replace(row, answer="") for row in log))
        self._queries = {row.id: row for row in queries}

    def row(self, name, topic):
        self.topic[name] = topic
        marks = [made_up_word(f"{kind} {topic}", 8) for kind in ("subject", "matter")]
        return Row(
            name, " ".join([*self.random.choices(FILLER, k=self.random.randint(8, 12)), *marks]), LABELS[topic % 6]
        )

    def chance(self, model, wording, demos, query):
        return 0.8

    def is_taught(self, demos, query):
        """Whether the last demo of its topic, if there is one, has its label."""
        alike = [demo for demo in demos if self.topic[demo.id] == self.topic[query.id]]
        return alike[-1].answer == query.answer if alike else None

    def problem(self, teacher=None, rewrite=False):
        """`teacher` is the share of the log that it gets right."""
        todays = tuple(demo.id for demo in self.task.demos)
        grid = Grid(
            PRICES, tuple(Wording(name, todays) for name in self.wordings), has_teacher=bool(teacher) or rewrite
        )
        problem = Problem(
            Pool(self.task if teacher else replace(self.task, unlabelled=()), self.seed),
            self.task.queries,
            prices=PRICES["large"],
            grid=grid,
        )
        if teacher:
            taught = {
                OF_THE_TEACHER + name: self._as_answered(self._log[name], teacher) for name in log_to_answer(problem)
            }
            problem = replace(problem, pool=problem.pool.with_written(taught))
        if rewrite:
            self.seen = rows_for_the_writer(problem)
            written = tuple(Wording(f"rewrite {n}", todays, is_written=True) for n in (1, 2, 3))
            problem = replace(
                problem, grid=replace(grid, wordings=grid.wordings + written, lessons=Lessons(seen=self.seen))
            )
        self.posed, self.variants = problem, problem.grid.variants
        self._shown = {number: problem.rows[name] for name, number in problem.pool.numbers.items()}
        return problem

    def _as_answered(self, row, share):
        others = [label for label in LABELS if label != row.answer]
        return row if self.random.random() < share else replace(row, answer=self.random.choice(others))

    def answer(self, trial):
        (model, wording, _), query = self.variants[trial.variant], self._queries[trial.query]
        demos, lasting = [self._shown[number] for number in trial.demos], stable_hash(self.seed, trial.query)
        luck = stable_hash(self.seed, trial) if lasting // 1000 % 1000 < 1000 * WAVERING else lasting
        is_right = luck % 1000 < 1000 * self.chance(model, wording, demos, query)
        score = Score(1.0, query.answer, "right") if is_right else Score(0.0, "other", "wrong")
        return Outcome(trial, Reply(score.answer, "stop", 60 + 25 * len(demos), 0, 2), score)

    def accuracy(self, candidate):
        """On rows that the search never saw."""
        rows, (model, wording, _) = self.posed.rows, self.variants[candidate.variant]
        pool, fixed = (
            [rows[name] for name in self.posed.pool.names_in(candidate.source)],
            tuple(map(rows.get, candidate.rows)),
        )
        found = (
            retriever(pool, "bm25", matching="grams")(self.unseen, candidate.k) if candidate.nearest else [()] * UNSEEN
        )
        shown = (in_prompt_order(fixed, (pool[n] for n in places), candidate.nearest) for places in found)
        return fmean(self.chance(model, wording, demos, row) for demos, row in zip(shown, self.unseen, strict=True))


class SmallNeedsRetrieval(GridWorld):
    """The two smaller models lose 10 and 25 points, unless a demo is of the query's topic."""

    def chance(self, model, wording, demos, query):
        return 0.8 if self.is_taught(demos, query) else {"large": 0.8, "middle": 0.7, "small": 0.55}[model]


class CheaperLoses(GridWorld):
    """Only the large model with at least 12 demos gets 80%."""

    loss = 0.1

    def chance(self, model, wording, demos, query):
        return 0.8 if model == "large" and len(demos) >= DEMOS else 0.8 - self.loss


class CheaperJustLoses(CheaperLoses):
    loss = 0.051


class OneWordingWins(GridWorld):
    def chance(self, model, wording, demos, query):
        return 0.75 + 0.1 * (wording == "terse.yaml") - {"large": 0, "middle": 0.05, "small": 0.15}[model]


class LearnsFromALog(GridWorld):
    """Sixty rows hold few of the 150 topics. The small model copies a demo of the query's topic, right or wrong."""

    rows, topics, log = 60, 150, 2000

    def chance(self, model, wording, demos, query):
        if model != "small":
            return 0.85 if model == "large" else 0.7
        return {True: 0.9, None: 0.5, False: 0.15}[self.is_taught(demos, query)]


class WriterCopies(GridWorld):
    """A written wording gets the rows right that its writer saw, and is no better on any other."""

    def chance(self, model, wording, demos, query):
        return 1.0 if wording.startswith("rewrite") and query.id in self.seen else 0.8
