"""Records what the chosen arms lack, cell by cell."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from icl_bench.core import BenchError, Request, Trial
from icl_bench.experiments.experiment import Arm
from icl_bench.llm.budget import Budget
from icl_bench.llm.endpoint import Endpoint
from icl_bench.llm.faults import PromptError, StopError
from icl_bench.llm.journal import check_writable
from icl_bench.llm.recorder import Recorder
from icl_bench.runner import health
from icl_bench.runner.blocks import block_ends, by_query
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import play
from icl_bench.runner.options import Options
from icl_bench.runner.plan import plan
from icl_bench.runner.searching.recording import SearchRecording
from icl_bench.runner.searching.sizing import Caps, plan_search
from icl_bench.runner.selection import CellSpec
from icl_bench.store.results import CellKey
from icl_bench.store.runs import SETTINGS_FILE

# A wrong setting should show before the rest is paid for, but a few bad queries should stop nothing.
_TOLERATED_IN_BLOCK = 0.9


class Recording:
    def __init__(self, options: Options, open_cell: Callable[[CellSpec], Cell]) -> None:
        self._options, self._open_cell = options, open_cell
        self._endpoint = Endpoint(
            options.base_url,
            options.timeout,
            options.concurrency,
            judge_url=options.judge_url,
            embedding_url=options.embedding_url,
        )
        self.failures: dict[str, PromptError] = {}  # by digest
        self.search_faults: dict[CellKey, str] = {}  # what stopped a search

    def record(self, wanted: Mapping[CellSpec, Sequence[Arm]]) -> None:
        options = self._options
        budget = Budget(max_calls=options.max_calls, max_dollars=options.budget)
        with next(iter(wanted)).run.locked():
            to_come, caps = {}, Caps.shared_by(len(wanted), options)
            for spec, arms in wanted.items():
                try:
                    cell = self._open_cell(spec)
                    to_come[spec] = (
                        plan_search(cell, caps).least.calls if spec.entry.search else plan(cell, arms).most.calls
                    )
                except BenchError as fault:  # the cell's own tests report what keeps it from opening
                    self.search_faults[spec.key] = str(fault)
            with closing(Recorder(self._endpoint, budget, options.concurrency, options.retries)) as recorder:
                for spec in list(to_come):
                    recorder.progress.total = recorder.progress.done + sum(to_come.values())
                    del to_come[spec]
                    cell = self._open_cell(spec)
                    budget.prices, budget.prices_by_role = spec.prices, spec.prices_by_role
                    budget.learn_from(cell.cassette.replies.values())
                    if spec.entry.search:
                        self._record_search(recorder, cell, caps)
                    else:
                        self._record_cell(recorder, cell, wanted[spec])
                recorder.progress.total = recorder.progress.done

    def _record_search(self, recorder: Recorder, cell: Cell, caps: Caps) -> None:
        try:
            SearchRecording(cell, recorder, partial(self._ask, recorder, cell), self.failures).record(caps)
        except StopError:
            raise
        except BenchError as fault:  # its test says so, and the other searches go on
            self.search_faults[cell.spec.key] = str(fault)

    def _record_cell(self, recorder: Recorder, cell: Cell, arms: Sequence[Arm]) -> None:
        ask = partial(self._ask, recorder, cell)
        for end in block_ends(len(cell.sample.queries), self._options.concurrency):
            block = cell.first(end)
            play(block, by_query(arms), ask)
            # The whole cell must agree, or replay would not know why the recording stopped.
            if health.diagnose(block, _TOLERATED_IN_BLOCK) and health.diagnose(cell):
                return
        play(cell, arms, lambda trials: not health.diagnose(cell) and ask(trials))
        if not health.diagnose(cell) and all(player.result is not None for player in play(cell, cell.spec.arms)):
            cell.spec.run.remember(cell.spec.entry)

    def _ask(self, recorder: Recorder, cell: Cell, trials: Sequence[Trial]) -> bool:
        """Whether any reply arrived."""
        # Sorted by demos, prompts that share a prefix follow one another, and hit the server's cache.
        ordered = sorted(trials, key=lambda trial: (trial.retest, trial.demos))

        def distinct() -> Iterator[Request]:
            asked = set(self.failures)
            for request in cell.lacking_requests(ordered):
                if (digest := request.digest()) not in asked:
                    asked.add(digest)
                    yield request

        check_writable(cell.spec.run.folder / SETTINGS_FILE)
        begun, before = replace(cell.spec.entry, unfinished=True), len(cell.cassette.replies)
        self.failures |= recorder.record(cell.cassette, distinct(), lambda: cell.spec.run.remember(begun))
        return len(cell.cassette.replies) > before
