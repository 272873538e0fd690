"""One model on one dataset under one strategy: trials in, outcomes out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from icl_bench.core.errors import BenchError
from icl_bench.core.request import Request
from icl_bench.core.trial import Outcome
from icl_bench.experiments import Matrix, Part, Sample, Trial
from icl_bench.grading.grader import GradeHook, Grader
from icl_bench.llm.cassette import Cassette
from icl_bench.prompts import Prompter
from icl_bench.study import health
from icl_bench.study.selection import CellSpec

MATRIX, ALL_DEMOS = Part("matrix"), Part("all_demos")


class Cell:
    def __init__(self, spec: CellSpec, judge: GradeHook | None = None) -> None:
        self.spec = spec
        task, settings, strategy = spec.source.task, spec.run.settings, spec.entry.strategy
        self.sample = Sample(task, settings.seed, spec.entry.limit)
        self.matrix = Matrix(self.sample, lambda: self.run("matrix"))
        self.cassette = Cassette(spec.run.cassette_path(task.name, strategy))
        self.completed: dict[Part, list[Outcome]] = {}
        # A recording sets this to say why a reply is missing.
        self.explain_missing: Callable[[Sequence[Trial]], str | None] = lambda trials: None
        self._prompters = [
            Prompter(task, strategy, settings.layout, settings.system, retest=retest) for retest in (False, True)
        ]
        self._grader = Grader(task, strategy, judge)
        self._outcomes: dict[Trial, Outcome] = {}

    @property
    def queries(self) -> list[str]:
        return list(self.sample.queries)

    def request(self, trial: Trial) -> Request:
        prompt = self._prompters[trial.retest].prompt(self.sample.queries[trial.query], trial.demos)
        return self.spec.run.settings.request(prompt, trial.draw)

    def recorded(self, trials: Iterable[Trial]) -> list[Outcome]:
        """The outcomes of those trials that have a reply."""
        return [outcome for trial in trials if (outcome := self._outcomes.get(trial) or self._replay(trial))]

    def missing(self, trials: Iterable[Trial]) -> list[Trial]:
        return [trial for trial in trials if trial not in self._outcomes and not self._replay(trial)]

    def _replay(self, trial: Trial) -> Outcome | None:
        reply = self.cassette.replies.get(self.request(trial).digest())
        if reply is None:
            return None
        outcome = self._outcomes[trial] = Outcome(
            trial, reply, self._grader.score(self.sample.queries[trial.query], reply)
        )
        return outcome

    def run(self, experiment: str, k: int | None = None) -> list[Outcome]:
        """Every outcome of an experiment, provided that all are recorded and the cell is healthy."""
        if (part := Part(experiment, k)) not in self.completed:
            if self._fault:
                raise BenchError(f"{self.spec.id} is not scored: {self._fault}")
            trials = part.trials(self.matrix)
            outcomes = self.recorded(trials)
            if len(outcomes) < len(trials):
                missing = self.missing(trials)
                cause = self.explain_missing(missing) or (
                    f"{len(missing)} of the {len(trials)} replies of {part} are not recorded. With "
                    f"OPENAI_BASE_URL or --icl-base-url set, record them:\n  {self.spec.record_command}"
                )
                raise BenchError(f"{self.spec.id}: {cause}")
            self.completed[part] = outcomes
        return self.completed[part]

    def is_complete(self) -> bool:
        return not self.missing(MATRIX.trials(self.matrix)) and not any(
            self.missing(part.trials(self.matrix)) for part in self.spec.parts
        )

    def diagnose(self, tolerated: float = 0.5) -> str | None:
        """What makes the replies that are recorded so far unfit to score, if anything."""
        core = self.recorded(MATRIX.trials(self.matrix) + ALL_DEMOS.trials(self.matrix))
        tokens: dict[str, dict[tuple[int, ...], int]] = defaultdict(dict)
        sweep = [t for part in self.spec.parts if part.experiment == "random_k" for t in part.trials(self.matrix)]
        for outcome in core + self.recorded(sweep):
            if outcome.reply.prompt_tokens:
                tokens[outcome.trial.query][outcome.trial.demos] = outcome.reply.prompt_tokens
        dropped = next(filter(None, map(health.dropped_demos, tokens.values())), None)
        # A few replies of a recording that stopped early are no evidence.
        enough = len(core) >= len(self.sample.queries) or len(core) >= 100
        return dropped or (health.unusable_replies(core, tolerated) if enough else None)

    @cached_property
    def _fault(self) -> str | None:
        return self.diagnose()
