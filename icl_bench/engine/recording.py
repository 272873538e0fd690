"""Asks the endpoint for what a cell's trials lack."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError, Model, Prices, Request, Role, Trial
from icl_bench.engine.cell import Cell
from icl_bench.engine.options import Options
from icl_bench.engine.plan import Plan, Usage
from icl_bench.engine.refusals import settle_refusals
from icl_bench.llm.addresses import find_addresses
from icl_bench.llm.budget import Budget, above_default_cap
from icl_bench.llm.cassette import check_writable
from icl_bench.llm.embeddings import BATCH_SIZES, Embeddings
from icl_bench.llm.endpoint import Endpoint
from icl_bench.llm.faults import AboveAgreedError, CapReachedError, PromptError, RejectedError, StopError
from icl_bench.llm.recorder import Recorder
from icl_bench.store.runs import SETTINGS_FILE

_ROWS_TOGETHER = 4
_ADDRESS = re.compile(r"https?://\S*[^\s.,)]")
_WELL_ABOVE, _NOT_WORTH_ASKING = 2, 0.5  # times the plan, and dollars beyond it


class Recording:
    """All the calls of one command, which share its caps."""

    def __init__(self, options: Options, models: Sequence[Model], default_budget: float | None = None) -> None:
        """`default_budget` is for a caller that cannot be asked. It stops a search, but does not shape it."""
        urls: dict[Role, str | None] = {
            "model": options.base_url,
            "judge": options.judge_url,
            "embedding": options.embedding_url,
        }
        endpoint = Endpoint(find_addresses(urls, models), options.timeout, options.concurrency)
        is_default = options.budget is None
        self._budget = Budget(options.max_calls, default_budget if is_default else options.budget, is_default)
        self._recorder = Recorder(endpoint, self._budget, options.concurrency, options.retries)
        self._is_routed, self._spent_before, self._planned = options.router, 0.0, 0.0
        self._batch_sizes = list(BATCH_SIZES)  # of embeddings; the first is the largest that may still work
        self.concurrency, self.progress = options.concurrency, self._recorder.progress
        self.failures: dict[str, PromptError] = {}  # by digest

    def close(self) -> None:
        self._recorder.close()

    # Money

    def expect(self, plan: Plan, usual: Usage) -> None:
        """Take note of a cell's plan, before any call."""
        self._budget.calls += plan.spent.calls
        self._budget.dollars += plan.spent.cost
        self._spent_before += plan.spent.cost
        self._planned += usual.cost

    def check_outlook(self, dollars_to_come: Callable[[], float]) -> None:
        """Stop if the bill is heading well above the plan. A budget says by itself what the user has agreed to."""
        budget, spent = self._budget, self._budget.dollars - self._spent_before
        if not budget.is_default or not (spent or self._planned) or not (to_come := dollars_to_come()):
            return
        if budget.max_dollars is not None:
            if (whole := budget.dollars + to_come) > budget.max_dollars:
                raise above_default_cap(budget.max_dollars, f"The search will cost about ${whole:.2f}, which is above")
        elif spent + to_come > self._most_unasked:
            raise self._above_plan(f"the replies so far put it at about ${spent + to_come:.2f}")

    @property
    def _most_unasked(self) -> float:
        return max(_WELL_ABOVE * self._planned, self._planned + _NOT_WORTH_ASKING)

    def _above_plan(self, finding: str) -> AboveAgreedError:
        return AboveAgreedError(
            f"The plan was ${self._planned:.2f}, but {finding}. Every reply is kept. "
            "To agree to that, run the same command again, or cap it with --icl-budget."
        )

    def _check_spending(self) -> None:
        """Between two estimates, one recipe's replies may turn out far longer than the others'."""
        spent = self._budget.dollars - self._spent_before
        if self._budget.max_dollars is None and self._planned and spent > self._most_unasked:
            raise self._above_plan(f"${spent:.2f} is spent and it is not finished")

    # Calls

    def begin(self, cell: Cell, calls_to_come: int) -> None:
        self.progress.total = self.progress.done + calls_to_come
        self._budget.learn_from(cell.cassette.replies.values())
        cell.cassette.is_routed = self._is_routed
        cell.cassette.is_timed = bool(cell.spec.entry.models or cell.spec.entry.teacher or cell.task.wordings)

    def ask(self, cell: Cell, trials: Sequence[Trial]) -> bool:
        """Whether any reply arrived, or any request turned out to be unanswerable."""

        def settled() -> int:
            return (
                len(cell.cassette.replies) + len(cell.cassette.spares) + len(cell.unanswerable or ()) + len(cell.down)
            )

        before, by_model = settled(), defaultdict(list)
        for trial in _in_sending_order(trials):
            is_further = trial.variant not in cell.teaching and trial not in cell.judging.awaited
            name = cell.recipes[trial.variant].model.name
            by_model[name if is_further and name != cell.spec.model.name else ""].append(trial)
        try:
            self.send(cell, map(cell.lacking_request, by_model.pop("", ())))
            for name, own in by_model.items():
                self._send_to_further_model(cell, name, own)
        finally:  # however it ends, what was refused is not asked again
            if self.failures:
                settle_refusals(cell, trials, self.failures)
        return settled() > before

    def _send_to_further_model(self, cell: Cell, name: str, trials: Sequence[Trial]) -> None:
        """If it fails, the others go on."""
        try:
            self.send(cell, map(cell.lacking_request, trials))
        except (CapReachedError, AboveAgreedError):
            raise
        except StopError as fault:
            cell.down[name] = _ADDRESS.sub("its endpoint", str(fault))  # it is stored, and no host ever is
            cell.down[name] += f' Its own settings go in [tool.icl-bench.models."{name}"].'
            self.progress.say(f"{name} failed, and takes no further part.")

    def send(self, cell: Cell, requests: Iterable[Request]) -> None:
        def distinct() -> Iterator[Request]:
            asked = set(self.failures)
            for request in requests:
                if (digest := request.digest()) not in asked:
                    asked.add(digest)
                    yield request

        def on_reply() -> None:
            cell.spec.run.remember(begun)
            self._check_spending()

        check_writable(cell.spec.run.folder / SETTINGS_FILE)
        begun = replace(cell.spec.entry, unfinished=True)
        for model, request in cell.answered.items():
            self._recorder.answered.setdefault(model, cell.spec.priced(request))
        self._recorder.record(cell.cassette, distinct(), on_reply, self.failures)

    def embed(self, prices: Prices | None, store: Embeddings, texts: Sequence[str]) -> NDArray[np.float32]:
        """Servers do not agree on how many texts a request may hold, nor on how they say so."""
        while True:
            batches = store.requests(texts, self._batch_sizes[0])
            failures = self._recorder.record(store, (one._replace(prices=prices) for one in batches), lambda: None)
            if not (failure := next(iter(failures.values()), None)):
                return store.vectors(texts)
            if not isinstance(failure, RejectedError):
                raise BenchError(f"{len(failures)} calls for embeddings got no reply: {failure}.")
            largest = max(len(batch.body["input"]) for batch in batches)
            if not (smaller := [size for size in self._batch_sizes if size < largest]):
                raise StopError(str(failure))
            self._batch_sizes = smaller


def _in_sending_order(trials: Sequence[Trial]) -> list[Trial]:
    """A few rows at a time, so that an outage hits all recipes alike, and these by recipe, for the server's cache."""
    places = {query: place for place, query in enumerate(dict.fromkeys(trial.query for trial in trials))}
    return sorted(trials, key=lambda one: (places[one.query] // _ROWS_TOGETHER, one.variant, one.retest, one.demos))
