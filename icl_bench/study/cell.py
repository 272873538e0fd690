"""One cell of the study: its experiments on their way through their rounds, and their outcomes once all is recorded."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.engine import health
from icl_bench.engine.cell import Cell
from icl_bench.engine.loop import Obtain, Player, Rounds, asked, play, why_unanswered
from icl_bench.grading.json_values import field_results
from icl_bench.llm.faults import ContextOverflowError, PromptError
from icl_bench.store import upgrade
from icl_bench.store.outcomes import Arm, write_rows
from icl_bench.study.experiment import Catalog, Experiment, Matrix, Sample
from icl_bench.study.result import StudyResult, Tallies

_MOST_FIELDS = 60  # a model can invent any number


class ArmPlayer(Player):
    """An experiment may be the user's own, so all that it asks and returns is checked."""

    def __init__(self, sample: Sample, experiment: Experiment, k: int | None) -> None:
        self._sample, self.experiment, self.arm = sample, experiment, Arm(experiment.name, k)
        bounds = experiment.calls_per_query
        per_query = bounds(len(sample.demos), k) if callable(bounds) else bounds
        self._bounds = [calls * len(sample.queries) for calls in per_query]  # on the new calls of each round
        super().__init__(self._checked(experiment.ask(sample) if k is None else experiment.ask(sample, k)))

    @property
    def most_later_calls(self) -> float:
        """The bound on the rounds after the one that it waits for."""
        return 0 if self.result is not None else sum(self._bounds[self.rounds_begun :])

    def advance(self, cell: Cell, waiting: Sequence[Player] = ()) -> None:
        super().advance(cell, waiting)
        if self.result is None and self.lacking > (bound := self._bounds[self.rounds_begun - 1]):
            needs = f"needs {self.lacking} calls in round {self.rounds_begun}"
            raise self._fault(f"{needs}, but its calls_per_query allows {bound:g}. Raise that")

    def _checked(self, rounds: Any) -> Rounds[list[Outcome]]:
        if not isinstance(rounds, Generator):
            raise self._fault("never yields. Yield a list of trials for each round")
        outcomes: Any = None
        try:
            while True:
                outcomes = yield self._checked_round(rounds.send(outcomes))
        except StopIteration as end:
            if isinstance(end.value, list) and all(isinstance(outcome, Outcome) for outcome in end.value):
                return end.value
        raise self._fault("must return a list of the outcomes that are to be scored")

    def _checked_round(self, trials: Iterable[Trial]) -> Sequence[Trial]:
        sample = self._sample
        if self.rounds_begun == len(self._bounds):
            raise self._fault(f"has a round {self.rounds_begun + 1}. Give its calls_per_query a number for each round")
        if trials is sample.single_demo_trials:
            return trials
        listed, demos = list(trials), set(sample.demos)
        for trial in listed:
            if not (isinstance(trial, Trial) and trial.query in sample.queries and demos.issuperset(trial.demos)):
                raise self._fault(
                    f"asks {trial!r}. Yield a list of Trial(query, demos), from sample.queries and sample.demos"
                )
        return [trial if type(trial.demos) is tuple else trial._replace(demos=tuple(trial.demos)) for trial in listed]

    def _fault(self, words: str) -> BenchError:
        return BenchError(f"The experiment {self.arm} {words}.")


class StudyCell:
    """`failures` are the calls of this command's recording that got no reply, by digest."""

    def __init__(self, cell: Cell, catalog: Catalog, failures: Mapping[str, PromptError] | None = None) -> None:
        self.cell, self.spec, self.catalog, self._failures = cell, cell.spec, catalog, failures or {}
        self.sample = Sample(cell.task, cell.seed, cell.spec.entry.limit)
        self._outcomes: dict[Arm, list[Outcome]] = {}
        self._rows: dict[Arm, str] = {}

    def first(self, queries: int) -> "StudyCell":
        """A view of the first queries, to play on. It shares the replies and the outcomes."""
        view = copy(self)
        view.sample = Sample(self.cell.task, self.cell.seed, queries)
        return view

    def arms_of(self, experiments: Iterable[str]) -> list[Arm]:
        return [arm for name in experiments for arm in self.catalog[name].arms(len(self.sample.demos))]

    def play(self, arms: Iterable[Arm], obtain: Obtain | None = None) -> list[ArmPlayer]:
        players = [ArmPlayer(self.sample, self.catalog[name], k) for name, k in arms]
        play(self.cell, players, obtain)
        return players

    def waiting(self, arms: Iterable[Arm]) -> list[ArmPlayer]:
        """Those that the recorded replies do not take to their end."""
        return [player for player in self.play(arms) if player.result is None]

    def diagnose(self, tolerated: float = health.TOLERATED) -> str | None:
        players = self.play(self.arms_of(["matrix", "all_demos", "random_k"]))
        recorded = {one.trial: one for each in players for one in each.result or self.cell.outcomes(each.trials)}
        return health.diagnose(self.cell, list(recorded.values()), len(self.sample.queries), tolerated)

    # Replay: outcomes, provided that they are all recorded and fit to score

    @property
    def queries(self) -> list[str]:
        return list(self.sample.queries)

    @cached_property
    def matrix(self) -> Matrix:
        return Matrix(self.sample, self.run("matrix"))

    def run(self, experiment: str, k: int | None = None) -> list[Outcome]:
        if (arm := Arm(experiment, k)) not in self._outcomes:
            if self._health_fault:
                raise BenchError(f"{self.spec.id} is not scored: {self._health_fault}")
            (player,) = self.play([arm])
            if player.result is None:
                raise self._unfinished(player)
            self._outcomes[arm] = player.result
        return self._outcomes[arm]

    def result(self, arms: Iterable[Arm]) -> StudyResult:
        result = StudyResult(self.cell.info, {})
        for arm in arms:
            if arm not in self._rows:
                self._rows[arm] = write_rows(arm, self.run(*arm))
            result.rows[arm] = self._rows[arm]
            if arm.experiment in ("matrix", "all_demos") and (counted := self._tallies(self.run(*arm))):
                result.tallies[arm.experiment] = counted
        return result

    @cached_property
    def _health_fault(self) -> str | None:
        return self.diagnose()

    def _tallies(self, outcomes: Sequence[Outcome]) -> Tallies | None:
        answers = self.cell.task.answers
        if answers.scorer == "json":
            fields = field_results((one.answer, self.sample.queries[one.trial.query].answer) for one in outcomes)
            return Tallies(fields=fields[:_MOST_FIELDS])
        if answers.scorer == "exact" and answers.kind == "label":
            read = [outcome for outcome in outcomes if outcome.answer is not None]
            return Tallies(labels_read=len(read), not_bare=sum(not self.cell.grader.is_bare(one) for one in read))
        return None

    def _unfinished(self, player: ArmPlayer) -> BenchError:
        spec, experiment, unanswered = self.spec, player.arm.experiment, self.cell.unanswered(player.trials)
        follows_grades = player.rounds_begun > 1 and not self._failures
        if follows_grades and upgrade.was_finished_under_old_grades(spec.run, spec.entry, experiment):
            return upgrade.RegradedError(spec.id, experiment, spec.record_command)
        if overflow := next(filter(None, map(self._overflow_of, unanswered)), None):
            return BenchError(f"{spec.id}: prompts overflow the model's context {overflow}. {self._what_fits()}")
        if why := why_unanswered(self.cell, unanswered, self._failures):
            return BenchError(f"{spec.id}: {why}")
        # Arms that wait for the same round get the same words, so that they are said once.
        needed = "matrix" if player.trials is self.sample.single_demo_trials else player.arm
        lack = "are not recorded or not judged" if spec.judge else "are not recorded"
        return BenchError(
            f"{spec.id}: {len(unanswered)} of the {len(player.trials)} replies of {needed} {lack}. With "
            f"OPENAI_BASE_URL or --icl-base-url set, record them:\n  {spec.record_command}"
        )

    def _overflow_of(self, trial: Trial) -> PromptError | None:
        error = self._failures.get(self.cell.request(trial).digest()) if self._failures else None
        return error if isinstance(error, ContextOverflowError) else None

    def _what_fits(self) -> str:
        players = self.play(self.spec.arms)
        trials = asked(players)
        too_many = min(len(trial.demos) for trial in self.cell.unanswered(trials) if self._overflow_of(trial))
        answered = self.cell.outcomes(trials) + [outcome for player in players for outcome in player.result or ()]
        fitting = [count for outcome in answered if (count := len(outcome.trial.demos)) < too_many]
        fits = f"The largest demo count that fits is {max(fitting)}" if fitting else "No count that was tried fits"
        return (
            f"{fits}; {too_many} can overflow. Enlarge the context, lower --icl-max-tokens, "
            "or for your own task lower --icl-demo-count."
        )
