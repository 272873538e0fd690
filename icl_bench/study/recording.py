"""Records what the chosen experiments lack, cell by cell."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from math import ceil

from icl_bench.core.errors import BenchError
from icl_bench.core.request import Request
from icl_bench.experiments import Part, Trial
from icl_bench.llm.budget import Budget
from icl_bench.llm.endpoint import Endpoint
from icl_bench.llm.faults import ContextOverflowError, PromptError
from icl_bench.llm.recorder import Recorder
from icl_bench.study.cell import MATRIX, Cell
from icl_bench.study.options import Options
from icl_bench.study.plan import plan, trials_following, trials_known_at_once
from icl_bench.study.selection import CellSpec

# A large cell starts with a pilot, so that a wrong setting shows before the rest is paid for.
_PILOT_REPLIES, _LARGE_CELL, _TOLERATED_IN_PILOT = 128, 100, 0.9


class Recording:
    def __init__(self, options: Options, open_cell: Callable[[CellSpec], Cell]) -> None:
        self._options, self._open_cell = options, open_cell
        self._failures: dict[CellSpec, dict[str, PromptError]] = {}  # by digest
        self._endpoint = Endpoint(options.base_url, options.timeout, options.concurrency)

    def record(self, wanted: Mapping[CellSpec, Sequence[Part]]) -> None:
        options = self._options
        budget = Budget(options.prices, options.max_calls, options.budget)
        with next(iter(wanted)).run.locked():
            to_come = {}
            for spec, parts in wanted.items():
                with suppress(BenchError):  # the cell's own tests report what keeps it from opening
                    to_come[spec] = plan(self._open_cell(spec), parts).most.calls
            with closing(Recorder(self._endpoint, budget, options.concurrency, options.retries)) as recorder:
                for spec in list(to_come):
                    recorder.progress.total = recorder.progress.done + sum(to_come.values())
                    self._record_cell(recorder, self._open_cell(spec), wanted[spec], to_come.pop(spec))
                recorder.progress.total = recorder.progress.done

    def _record_cell(self, recorder: Recorder, cell: Cell, parts: Sequence[Part], planned: int) -> None:
        progress, trials = recorder.progress, trials_known_at_once(cell, parts)
        in_later_cells = progress.total - progress.done - planned
        if len(cell.queries) > _LARGE_CELL:
            pilot = set(cell.queries[: ceil(_PILOT_REPLIES / len(cell.sample.demos))])
            self._ask(recorder, cell, (trial for trial in trials if trial.query in pilot))
            if cell.diagnose(_TOLERATED_IN_PILOT):
                return
        self._ask(recorder, cell, trials)
        if cell.diagnose() or cell.missing(MATRIX.trials(cell.matrix)):
            return
        following = cell.missing(dict.fromkeys(trials_following(cell.matrix, parts)))
        progress.total = progress.done + len(following) + in_later_cells
        self._ask(recorder, cell, following)
        if cell.is_complete():
            cell.spec.run.mark_recorded(cell.spec.entry)

    def _ask(self, recorder: Recorder, cell: Cell, trials: Iterable[Trial]) -> None:
        failures = self._failures.setdefault(cell.spec, {})
        # Sorted by demos, prompts that share a prefix follow one another, and hit the server's cache.
        ordered = sorted(cell.missing(dict.fromkeys(trials)), key=lambda trial: (trial.retest, trial.demos))

        def distinct() -> Iterator[Request]:
            asked = set(failures)
            for request in map(cell.request, ordered):
                if (digest := request.digest()) not in asked:
                    asked.add(digest)
                    yield request

        if ordered:
            failures |= recorder.record(cell.cassette, distinct(), cell.spec.run.store_settings)

    def explain_missing(self, cell: Cell, trials: Sequence[Trial]) -> str | None:
        """Why the endpoint gave no reply to these trials."""
        failures = self._failures.get(cell.spec, {})
        errors = [error for trial in trials if (error := failures.get(cell.request(trial).digest()))]
        if overflow := next((error for error in errors if isinstance(error, ContextOverflowError)), None):
            return f"prompts overflow the model's context {overflow}. {self._what_fits(cell)}"
        if errors:
            return f"{len(errors)} calls got no reply: {errors[0]}. The same command asks for them again."
        return None

    def _what_fits(self, cell: Cell) -> str:
        has_matrix = not cell.missing(MATRIX.trials(cell.matrix))
        trials = [t for p in cell.spec.parts if has_matrix or not p.follows_matrix for t in p.trials(cell.matrix)]
        failures = self._failures[cell.spec]
        too_many = min(
            len(trial.demos)
            for trial in cell.missing(trials)
            if isinstance(failures.get(cell.request(trial).digest()), ContextOverflowError)
        )
        fitting = [n for outcome in cell.recorded(trials) if (n := len(outcome.trial.demos)) < too_many]
        fits = f"The largest demo count that fits is {max(fitting)}" if fitting else "No count that was tried fits"
        return (
            f"{fits}; {too_many} can overflow. Enlarge the context, lower --icl-max-tokens, "
            "or for your own task lower --icl-demo-count."
        )
