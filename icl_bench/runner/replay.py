"""A cell's outcomes, provided that they are all recorded and fit to score."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from icl_bench.core import BenchError, Outcome
from icl_bench.experiments.experiment import Arm
from icl_bench.experiments.matrix import Matrix
from icl_bench.llm.faults import ContextOverflowError, PromptError
from icl_bench.runner import health
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import Player, asked, play
from icl_bench.runner.tallies import tallies_of
from icl_bench.store import format_1
from icl_bench.store.outcomes import columns_for, write_rows
from icl_bench.store.results import CellResult


class RegradedError(BenchError):
    """An arm that the first release recorded would now choose other demos. It is left out, and fails nothing."""


class Replay:
    """`failures` are the calls of this run's recording that got no reply, by digest."""

    def __init__(self, cell: Cell, failures: Mapping[str, PromptError] | None = None) -> None:
        self.cell, self.spec, self.sample, self._failures = cell, cell.spec, cell.sample, failures or {}
        self._outcomes: dict[Arm, list[Outcome]] = {}
        self._rows: dict[Arm, str] = {}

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
            (player,) = play(self.cell, [arm])
            if player.result is None and self._is_regraded(player):
                raise RegradedError(
                    f"{self.spec.id}: {experiment} is left out. The first release made this recording, and the demos "
                    "that today's grading calls positive lead to prompts that it lacks. To record them:\n  "
                    f"{self.spec.record_command}"
                )
            if player.result is None:
                raise BenchError(f"{self.spec.id}: {self._why_unfinished(player)}")
            self._outcomes[arm] = player.result
        return self._outcomes[arm]

    def result(self, arms: Iterable[Arm]) -> CellResult:
        info, rows, tallies = self.cell.info, {}, {}
        for arm in arms:
            if arm not in self._rows:
                self._rows[arm] = write_rows(arm, self.run(*arm), columns_for(info.grading))
            rows[arm] = self._rows[arm]
            if counted := tallies_of(self.cell, arm, self.run(*arm)):
                tallies[arm] = counted
        return CellResult(info, rows, tallies)

    @cached_property
    def _health_fault(self) -> str | None:
        return health.diagnose(self.cell)

    def _is_regraded(self, player: Player) -> bool:
        """Whether the first release finished this arm for a user's task, and only what follows the matrix lacks."""
        entry = self.spec.entry
        lines = [line for line in self.spec.run.begun if line.key == entry.key]
        if not entry.task or entry.grading or self._failures or any(line.wording for line in lines):
            return False
        was_finished = any(line.limit == entry.limit and line.controls >= entry.controls for line in lines)
        is_built_in = player.arm.experiment in format_1.experiments_of(self.spec.groups)
        return was_finished and is_built_in and player.rounds_begun > 1

    def _why_unfinished(self, player: Player) -> str:
        unanswered = self.cell.unanswered(player.trials)
        if given_up := self.cell.judging.fault(unanswered):
            return given_up
        requests = self.cell.lacking_requests(unanswered)
        failed = [(request.role, self._failures.get(request.digest())) for request in requests]
        if of_judge := [error for role, error in failed if error and role == "judge"]:
            return (
                f"the judge sent no reply for {len(of_judge)} answers: {of_judge[0]}. The same command asks it again."
            )
        errors = [error for _, error in failed if error]
        if overflow := next((error for error in errors if isinstance(error, ContextOverflowError)), None):
            return f"prompts overflow the model's context {overflow}. {self._what_fits()}"
        if errors:
            return f"{len(errors)} calls got no reply: {errors[0]}. The same command asks for them again."
        # Arms that wait for the same round get the same words, so that they are said once.
        needed = "matrix" if player.trials is self.sample.single_demo_trials else player.arm
        lack = "are not recorded or not judged" if self.spec.judge else "are not recorded"
        return (
            f"{len(unanswered)} of the {len(player.trials)} replies of {needed} {lack}. With "
            f"OPENAI_BASE_URL or --icl-base-url set, record them:\n  {self.spec.record_command}"
        )

    def _what_fits(self) -> str:
        cell = self.cell
        players = play(cell, self.spec.arms)
        trials = asked(players)
        too_many = min(
            len(trial.demos)
            for trial in cell.unanswered(trials)
            if isinstance(self._failures.get(cell.request(trial).digest()), ContextOverflowError)
        )
        answered = cell.outcomes(trials) + [outcome for player in players for outcome in player.result or ()]
        fitting = [count for outcome in answered if (count := len(outcome.trial.demos)) < too_many]
        fits = f"The largest demo count that fits is {max(fitting)}" if fitting else "No count that was tried fits"
        return (
            f"{fits}; {too_many} can overflow. Enlarge the context, lower --icl-max-tokens, "
            "or for your own task lower --icl-demo-count."
        )
