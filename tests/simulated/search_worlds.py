"""Simulated models for the search, whose true accuracy under any prompt is known exactly.

A world gives the chance that a prompt gets a query right. Most queries keep one draw of luck for all prompts. The
others draw anew for each, and their share sets how often two equally good prompts differ.
"""

from contextlib import suppress
from math import log2
from random import Random
from statistics import fmean

from icl_bench.core import Outcome, Prices, Reply, Row, Score
from icl_bench.search.decision import decide
from icl_bench.search.evidence import Evidence, facts_of
from icl_bench.search.path import in_prompt_order
from icl_bench.search.pool import OF_A_QUERY, Pool
from icl_bench.search.problem import Problem
from icl_bench.search.result import SearchResult
from icl_bench.search.retrieval import retriever
from icl_bench.search.rounds import search, trials_in
from icl_bench.store.outcomes import SEARCH, write_rows
from icl_bench.store.results import CellInfo
from icl_bench.store.runs import Settings
from tests.simulated.routing import made_up_word
from tests.simulated.tasks import make_task, with_fields

LABELS = ("billing", "close_account", "delivery", "login", "refund", "upgrade")
FILLER = [made_up_word(f"filler {n}", letters=6) for n in range(5000)]


class World:
    """All prompts are equal. Demo n and query topic t have the label LABELS[n % 6] and LABELS[t % 6]."""

    pool = 0
    topics = 6

    def __init__(self, seed=0, disagreement=0.12, queries=1200, demos=24):
        self.seed, self.random = seed, Random(f"{type(self).__name__} {seed}")
        self.demo_topic = {n: n % self.topics for n in range(1, demos + self.pool + 1)}
        self.topic = {f"q{n}": self.random.randrange(self.topics) for n in range(queries)}
        self.today = tuple(range(1, demos + 1))
        self.given = len(self.demo_topic)
        self.demo_topic |= dict(enumerate(self.topic.values(), self.given + 1))  # the queries serve as demos too
        self.prepare()
        numbers = range(1, self.given + 1)
        rows = tuple(Row(f"d{n}", self.text(f"d{n}", self.demo_topic[n]), self.label_shown(n)) for n in numbers)
        asked = tuple(Row(name, self.text(name, topic), LABELS[topic % 6]) for name, topic in self.topic.items())
        self.task = make_task("simulated", "label", asked, rows[:demos], LABELS, pool=rows[demos:])
        chances = [self.chance(self.today, topic) for topic in range(self.topics)]
        wavering = disagreement / fmean(2 * chance * (1 - chance) for chance in chances)
        self._luck = {name: None if self.random.random() < wavering else self.random.random() for name in self.topic}
        self._tokens = {n: 8 + len(row.question.split()) for n, row in enumerate(rows + asked, 1)}
        self.recorded = {}

    def prepare(self):
        pass

    def chance(self, demos, topic):
        return 0.75

    def text(self, name, topic):
        return " ".join([name, *self.random.choices(FILLER, k=self.random.randint(10, 16))])

    def label_shown(self, demo):
        return LABELS[self.demo_topic[demo] % 6]

    def wrong_answer(self, demos, topic):
        return LABELS[(topic + 1) % 6]

    def accuracy(self, demos):
        return fmean(self.chance(demos, topic) for topic in range(self.topics))

    def true_gain(self, candidate):
        """Over today's prompt. For retrieval it is the mean over the task's first queries, each without itself."""
        fixed = tuple(map(self.number_of, candidate.rows))
        if not candidate.nearest:
            return self.accuracy(fixed) - self.accuracy(self.today)
        task, queries = self.task, self.task.queries[:300]
        retrieve = retriever(task.demos + task.pool + task.queries, "bm25", matching="grams")
        found = retrieve(queries, candidate.k, [[self.given + n] for n in range(len(queries))])
        shown = (in_prompt_order(fixed, (n + 1 for n in places), candidate.nearest) for places in found)
        pairs = zip(shown, self.topic.values(), strict=False)
        return fmean(self.chance(demos, topic) - self.chance(self.today, topic) for demos, topic in pairs)

    def number_of(self, row):
        return self.given + 1 + int(row.removeprefix(f"{OF_A_QUERY}q")) if row.startswith(OF_A_QUERY) else int(row[1:])

    def answer(self, trial):
        if trial not in self.recorded:
            topic, luck = self.topic[trial.query], self._luck[trial.query]
            if luck is None:
                luck = Random(hash((self.seed, int(trial.query[1:]), trial.demos))).random()
            if luck < self.chance(trial.demos, topic):
                score = Score(1.0, LABELS[topic % 6], "right")
            else:
                score = Score(0.0, self.wrong_answer(trial.demos, topic), "wrong")
            tokens = 40 + sum(map(self._tokens.__getitem__, trial.demos))
            self.recorded[trial] = Outcome(trial, Reply(score.answer, "stop", tokens, 0, 2), score)
        return self.recorded[trial]

    def problem(self, **settings):
        return Problem(Pool(self.task, self.seed), self.task.queries, **settings)


class AnyTwo(World):
    def chance(self, demos, topic):
        return (0.45, 0.62, 0.75)[min(len(demos), 2)]


class OneForEachLabel(World):
    def chance(self, demos, topic):
        return 0.8 if any(self.demo_topic[demo] == topic for demo in demos) else 0.35


class Mislabelled(OneForEachLabel):
    """One demo bears the wrong label, and its true label's queries lose 60 points: 10 points of the whole."""

    def prepare(self):
        self.culprit = self.random.choice(self.today)

    def label_shown(self, demo):
        return LABELS[(self.demo_topic[demo] + 3 * (demo == self.culprit)) % 6]

    def misleads(self, demos, topic):
        return self.culprit in demos and topic == self.demo_topic[self.culprit]

    def chance(self, demos, topic):
        return 0.2 if self.misleads(demos, topic) else super().chance(demos, topic)

    def wrong_answer(self, demos, topic):
        return self.label_shown(self.culprit) if self.misleads(demos, topic) else super().wrong_answer(demos, topic)


class Harmful(AnyTwo):
    """One demo costs 10 points on every label alike, which is harder to trace."""

    def prepare(self):
        self.culprit = self.random.choice(self.today)

    def chance(self, demos, topic):
        return super().chance(demos, topic) - (0.1 if self.culprit in demos else 0)


class VariedPool(World):
    """Each row has a hidden quality, with a standard deviation of 10 points. A prompt gets the mean of its demos'."""

    pool = 300

    def prepare(self):
        self.quality = {demo: self.random.gauss(0, 0.1) for demo in self.demo_topic}

    def chance(self, demos, topic):
        quality = fmean(self.quality[demo] for demo in demos) if demos else 0
        return min(0.98, max(0.02, (0.4, 0.55, 0.68)[min(len(demos), 2)] + quality))


class SimilarHelps(World):
    """Only a demo of the query's topic helps. Two words mark a topic, among words that mean nothing."""

    pool, topics = 1000, 100

    def text(self, name, topic):
        return f"{super().text(name, topic)} {made_up_word(f'subject {topic}', 8)} {made_up_word(f'matter {topic}', 8)}"

    def chance(self, demos, topic):
        return 0.85 if any(self.demo_topic[demo] == topic for demo in demos) else 0.5


class ShorterLoses(World):
    def chance(self, demos, topic):
        return 0.75 if len(demos) >= len(self.today) else 0.699


class OthersLose(World):
    """Every other prompt loses just over the margin, so each is a chance of a false `enough`."""

    def chance(self, demos, topic):
        return 0.75 if demos == self.today else 0.699


class WellTuned(World):
    """Today's prompt is 10 points above all others, which are alike."""

    def chance(self, demos, topic):
        return 0.85 if demos == self.today else 0.75


class OneKeyDemo(World):
    """One of today's demos is worth 10 points."""

    def prepare(self):
        self.key = self.random.choice(self.today)

    def chance(self, demos, topic):
        return 0.85 if self.key in demos else 0.75


class BadTogether(World):
    """Four demos each do well alone. Any two of them together do badly, and today's prompt holds all four."""

    def prepare(self):
        self.stars = set(self.random.sample(self.today, 4))

    def chance(self, demos, topic):
        stars = len(self.stars.intersection(demos))
        if stars:
            return 0.8 if stars == 1 else 0.68
        return 0.7 if len(demos) >= 4 else 0.55


class Recency(AnyTwo):
    """The last demo moves accuracy, with a standard deviation of 6 points."""

    def prepare(self):
        self.as_last = {demo: max(-0.2, min(0.2, self.random.gauss(0, 0.06))) for demo in self.demo_topic}

    def chance(self, demos, topic):
        return super().chance(demos, topic) + (self.as_last[demos[-1]] if demos else 0)


class MoreIsBetter(World):
    """Each halving costs 3 points, so that many prompts sit near the margin."""

    def chance(self, demos, topic):
        return 0.75 - 0.03 * log2(len(self.today) / len(demos)) if demos else 0.45


class Fickle(AnyTwo):
    """Each ordered set has a level of its own, with a standard deviation of 4 points. No demo is to blame."""

    def chance(self, demos, topic):
        return super().chance(demos, topic) + max(-0.2, min(0.2, Random(hash((self.seed, demos))).gauss(0, 0.04)))


def changed(world, change):
    """The same world, with each outcome passed through `change`."""
    answer = world.answer
    world.answer = lambda trial: change(answer(trial))
    return world


def with_task(world, **parts):
    world.task = with_fields(world.task, **parts)
    return world


def overflowing(condition):
    none = {"reply": Reply("", "overflow"), "score": Score(0.0, None, "overflow")}
    return lambda outcome: outcome._replace(**none) if condition(outcome.trial) else outcome


def drive(rounds, answer, most_calls=None):
    """Answers a generator's rounds, up to a number of calls. Returns the outcomes by trial."""
    answered, outcomes = {}, None
    with suppress(StopIteration):
        while True:
            trials = rounds.send(outcomes)
            outcomes = [answer(trial) for trial in trials[: None if most_calls is None else most_calls - len(answered)]]
            answered |= {outcome.trial: outcome for outcome in outcomes}
            if len(outcomes) < len(trials):
                break
    return answered


class Run:
    """One search of a world, with all that it left."""

    def __init__(self, world, problem=None, stored=None, most_calls=None, **settings):
        self.problem, paths = problem or world.problem(**settings), [stored]
        answered = drive(search(self.problem, stored, paths.append), world.answer, most_calls)
        self.path = paths[-1]
        self.outcomes = [answered[trial] for trial in trials_in(self.problem, self.path) if trial in answered]
        self.facts = facts_of(self.problem, self.path, with_text=True)
        self.evidence = Evidence(self.path, self.facts, self.outcomes, self.problem.prices)
        self.shortest, self.best, *_ = self.decisions = decide(self.evidence)


def result_of(run, dataset="tickets", with_text=True):
    """As the reports would store it, at $2 for a million prompt tokens and $10 for a million of the reply."""
    task = run.problem.task
    info = CellInfo(
        settings=Settings(name="simulated", model="simulated"),
        dataset=dataset,
        strategy="standard",
        kind=task.answers.kind,
        demos=len(task.demos),
        queries=len(task.queries),
        all_queries=len(task.queries),
        task_digest="",
        arms=(SEARCH,),
        notes=(),
        margin=5,
        prices=Prices(2, 2, 10),
        grading="exact",
        pass_score=0.5,
    )
    facts = facts_of(run.problem, run.path, with_text=with_text)
    return SearchResult(info, {SEARCH: write_rows(SEARCH, run.outcomes)}, run.path, facts)
