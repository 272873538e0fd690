"""Asks the endpoint for what a cell's trials lack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError, Model, Request, Trial
from icl_bench.engine.cell import Cell
from icl_bench.engine.options import Options
from icl_bench.engine.selection import CellSpec
from icl_bench.llm.addresses import find_addresses
from icl_bench.llm.budget import Budget
from icl_bench.llm.cassette import check_writable
from icl_bench.llm.embeddings import Embeddings
from icl_bench.llm.endpoint import Endpoint
from icl_bench.llm.faults import ContextOverflowError, FilteredPromptError, PromptError
from icl_bench.llm.recorder import Recorder
from icl_bench.store.runs import SETTINGS_FILE

# Failures that asking again would not mend.
_LASTING = {ContextOverflowError: "overflow", FilteredPromptError: "content_filter"}


class Recording:
    """All the calls of one command, which share its caps."""

    def __init__(self, options: Options, model: Model) -> None:
        addresses = find_addresses({"model": model.url, "judge": options.judge_url, "embedding": options.embedding_url})
        endpoint = Endpoint(addresses, options.timeout, options.concurrency)
        self._budget = Budget(max_calls=options.max_calls, max_dollars=options.budget)
        self._recorder = Recorder(endpoint, self._budget, options.concurrency, options.retries)
        self.concurrency, self.progress = options.concurrency, self._recorder.progress
        self.failures: dict[str, PromptError] = {}  # by digest

    def close(self) -> None:
        self._recorder.close()

    def begin(self, cell: Cell, calls_to_come: int) -> None:
        self.progress.total = self.progress.done + calls_to_come
        self._budget.learn_from(cell.cassette.replies.values())

    def ask(self, cell: Cell, trials: Sequence[Trial]) -> bool:
        """Whether any reply arrived, or any request turned out to be unanswerable."""
        # Sorted by demos, prompts that share a prefix follow one another, and hit the server's cache.
        ordered = sorted(trials, key=lambda trial: (trial.variant, trial.retest, trial.demos))

        def distinct() -> Iterator[Request]:
            asked = set(self.failures)
            for request in cell.lacking_requests(ordered):
                if (digest := request.digest()) not in asked:
                    asked.add(digest)
                    yield request

        def settled() -> int:
            return len(cell.cassette.replies) + len(cell.unanswerable or ())

        check_writable(cell.spec.run.folder / SETTINGS_FILE)
        begun, before = replace(cell.spec.entry, unfinished=True), settled()
        self.failures |= self._recorder.record(cell.cassette, distinct(), lambda: cell.spec.run.remember(begun))
        if cell.unanswerable is not None:
            lasting = ((digest, _LASTING.get(type(error))) for digest, error in self.failures.items())
            cell.unanswerable |= {digest: why for digest, why in lasting if why}
        return settled() > before

    def embed(self, spec: CellSpec, store: Embeddings, texts: Sequence[str]) -> NDArray[np.float32]:
        if failures := self._recorder.record(store, map(spec.priced, store.requests(texts)), lambda: None):
            raise BenchError(f"{len(failures)} calls for embeddings got no reply: {next(iter(failures.values()))}.")
        return store.vectors(texts)
