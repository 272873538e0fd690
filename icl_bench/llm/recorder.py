"""Asks an endpoint for what a cassette lacks: concurrently, with retries, within the caps."""

import asyncio
import random
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

from icl_bench.core import BenchError, Reply, Request
from icl_bench.llm.budget import Budget
from icl_bench.llm.cassette import Cassette, check_writable
from icl_bench.llm.doubts import Doubt, Inquiry
from icl_bench.llm.embeddings import Embeddings
from icl_bench.llm.endpoint import Endpoint
from icl_bench.llm.faults import (
    BlankReplyError,
    CapReachedError,
    DoubtfulError,
    NoReplyError,
    OutOfTriesError,
    PromptError,
    StopError,
    TransientError,
    UnreachableError,
)
from icl_bench.llm.interception import intercept
from icl_bench.llm.progress import Progress
from icl_bench.llm.responses import EMPTY, is_blank

_MOST_DOUBTS = 8  # before they are looked into, so that a broken server is not sent the whole queue
_ONLY_BLANKS = (
    "The endpoint sends only empty replies. If it is at fault, the same command resumes. An instruction-tuned model "
    "often says nothing in the `completion` layout: use --icl-layout chat. --icl-retries 0 takes them as they are."
)
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 30.0
_LONGEST_BACKOFF_AT_RATE_LIMIT = 90.0  # quotas are counted by the minute, so the waits must outlast one
_RETRIES_ON_FIRST_CONTACT = 2  # a server that was never reached is more likely mistyped than busy


@dataclass
class _Job:
    """One call of `record`."""

    cassette: Cassette | Embeddings
    on_reply: Callable[[], None]
    failures: dict[str, PromptError]


class Recorder:
    def __init__(self, endpoint: Endpoint, budget: Budget, concurrency: int, retries: int) -> None:
        self._endpoint, self._budget = endpoint, budget
        self._concurrency, self._retries = concurrency, retries
        self.progress = Progress(budget)
        self._stop: StopError | None = None
        self._stopping = asyncio.Event()
        self._runner = asyncio.Runner()
        self._paused_until = 0.0
        self._failures_in_a_row = 0
        self._reached: set[str] = set()  # the names of models
        self.answered: dict[str, Request] = {}  # for each model, one that has had a real reply

    def record(
        self,
        cassette: Cassette | Embeddings,
        requests: Iterable[Request],
        on_reply: Callable[[], None],
        failures: dict[str, PromptError] | None = None,
    ) -> dict[str, PromptError]:
        """Send the requests in order, and return the failures by digest. `failures` gets them even if it stops.

        After a StopError it may be called again: with cheaper requests, a higher cap or another model.
        """
        queue = iter(requests)
        if (first := next(queue, None)) is None:
            return {}
        check_writable(cassette.path)
        self._stop = None
        self._stopping.clear()
        job = _Job(cassette, on_reply, {} if failures is None else failures)
        with intercept(cassette, self._endpoint.mask):
            self._off_any_loop(partial(self._runner.run, self._work_through(job, chain([first], queue))))
        if self._stop:
            raise self._stop
        return job.failures

    def close(self) -> None:
        if self._reached or self.progress.retries:
            self.progress.show(last=True)
        self._off_any_loop(self._close_endpoint)

    def _close_endpoint(self) -> None:
        with self._runner:
            self._runner.run(self._endpoint.close())

    def _off_any_loop(self, work: Callable[[], None]) -> None:
        """A thread that already runs an event loop, as a notebook's does, cannot run ours too."""
        if not _is_in_a_loop():
            return work()
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(work).result()
            except KeyboardInterrupt:
                self._stop = StopError("Interrupted.")  # the calls in flight are paid for, so they are waited for
                raise

    async def _work_through(self, job: _Job, queue: Iterator[Request]) -> None:
        while (doubts := await self._ask_each(job, queue, self._concurrency, _MOST_DOUBTS)) and not self._stop:
            if isinstance(cassette := job.cassette, Embeddings):  # a search needs them all, so the rest can wait
                job.failures |= {request.digest(): error for request, error in doubts}
                return
            for model in dict.fromkeys(doubt.request.model for doubt in doubts):
                await self._look_into(job, cassette, [doubt for doubt in doubts if doubt.request.model == model])

    async def _ask_each(self, job: _Job, queue: Iterator[Request], at_once: int, most_doubts: int) -> list[Doubt]:
        doubts: list[Doubt] = []

        async def work() -> None:
            while len(doubts) < most_doubts and (request := next(queue, None)):
                try:
                    self._take(job, request, await self._ask_until_answered(request))
                except DoubtfulError as error:
                    doubts.append(Doubt(request, error))
                except PromptError as error:
                    job.failures[request.digest()] = error
                except BenchError as error:
                    self._stop_with(error)
                    return

        workers = {asyncio.create_task(work()) for _ in range(at_once)}
        try:
            while (await asyncio.wait(workers, timeout=0.5))[1]:
                self.progress.show()
        finally:
            for worker in workers:
                worker.cancel()
        for worker in workers:
            worker.result()
        return doubts

    def _take(self, job: _Job, request: Request, reply: Reply) -> None:
        job.on_reply()
        if isinstance(job.cassette, Embeddings):
            return
        if is_blank(reply):
            raise BlankReplyError(_ONLY_BLANKS)
        self.answered[request.model] = request
        _check_version(job.cassette, reply._replace(served=self._endpoint.mask(reply.served)))
        _check_cap_was_obeyed(request, reply)

    async def _look_into(self, job: _Job, cassette: Cassette, doubts: list[Doubt]) -> None:
        answered = self.answered.get(doubts[0].request.model)
        inquiry = Inquiry(partial(self._ask_alone, job), self._back_off, self._retries, answered)
        for request, error in await inquiry.confirmed(doubts):
            if isinstance(error, BlankReplyError):
                cassette.add(request.digest(), cassette.replies[request.digest()]._replace(finish=EMPTY))
            else:
                job.failures[request.digest()] = error

    async def _ask_alone(self, job: _Job, request: Request) -> Doubt | None:
        self.progress.retries += 1
        self._failures_in_a_row = 0
        doubts = await self._ask_each(job, iter([request]), at_once=1, most_doubts=1)
        if self._stop:
            raise self._stop
        return doubts[0] if doubts else None

    async def _back_off(self, failed: int) -> None:
        await self._sleep(_backoff(TransientError(""), failed))

    def _stop_with(self, error: BenchError) -> None:
        """Start no more calls. Those in flight are paid for, so their workers finish them."""
        if self._stop is None or isinstance(self._stop, CapReachedError):  # a cap must not hide a real fault
            self._stop = error if isinstance(error, StopError) else StopError(str(error))
        self._stopping.set()

    async def _ask_until_answered(self, request: Request) -> Reply:
        failed = 0
        while True:
            answered_before = self.progress.done
            try:
                return await self._ask_once(request)
            except TransientError as error:
                self._pause_everyone(error.retry_after)
                self._give_up_if_hopeless(error, failed, request)
                self.progress.retries += 1
                await self._sleep(_backoff(error, failed))
                # A rate limit that lets other calls through is a queue, not a fault.
                if not (error.rate_limit and self.progress.done > answered_before):
                    failed += 1

    async def _ask_once(self, request: Request) -> Reply:
        while not self._stop and (time.monotonic() < self._paused_until or not self._budget.reserve(request)):
            await self._sleep(max(self._paused_until - time.monotonic(), 0.02))
        if self._stop:
            raise self._stop
        try:
            reply = await self._endpoint.ask(request)
        except BenchError as error:
            self._budget.settle(request, None, is_billed=isinstance(error, NoReplyError))
            raise
        self._budget.settle(request, reply, is_billed=True)
        self.progress.done += request.role == "embedding" or not is_blank(reply)
        self._reached.add(request.model)
        self._failures_in_a_row = 0
        return reply

    def _give_up_if_hopeless(self, error: TransientError, failed: int, request: Request) -> None:
        unreachable = isinstance(error, UnreachableError)
        never_reached = unreachable and request.model not in self._reached
        if failed < (min(self._retries, _RETRIES_ON_FIRST_CONTACT) if never_reached else self._retries):
            return
        self._failures_in_a_row += 1
        # A few prompts that always fail end up in flight together. That is no outage, and must not block the rest.
        if unreachable or self._failures_in_a_row > self._concurrency + 1:
            raise StopError(
                f"Gave up after {failed + 1} tries: {error}. "
                f"Check the server and {self._endpoint.addresses.of(request).names.url_flag}; "
                "the same command then resumes."
            )
        raise OutOfTriesError(f"after {failed + 1} tries, {error}")

    def _pause_everyone(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        if until > max(self._paused_until, time.monotonic()) + 10:
            self.progress.say(f"the endpoint asks for a pause of {seconds:.0f} s")
        self._paused_until = max(self._paused_until, until)

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _backoff(error: TransientError, failed: int) -> float:
    """The seconds to wait before the next try."""
    if error.rate_limit and error.retry_after <= 0:
        seconds = min(_FIRST_BACKOFF * 3.0**failed, _LONGEST_BACKOFF_AT_RATE_LIMIT)
    else:
        seconds = min(_FIRST_BACKOFF * 2.0**failed, _LONGEST_BACKOFF)
    return seconds * random.uniform(0.75, 1)


def _check_cap_was_obeyed(request: Request, reply: Reply) -> None:
    """Some servers do not count thinking against the cap, whichever field sets it. The budget allows for that."""
    visible = (reply.completion_tokens or 0) - (reply.reasoning_tokens or 0)
    if request.role == "model" and request.body.get("max_completion_tokens") and visible > request.token_cap:
        raise StopError(
            "The endpoint ignores max_completion_tokens, so replies have no cap. "
            "Record with --icl-token-field max_tokens under a new --icl-run name."
        )


def _check_version(cassette: Cassette, reply: Reply) -> None:
    if cassette.is_of_another_version(reply):
        raise StopError(
            f"The model behind {reply.model!r} has changed: {cassette.versions[reply.model]!r} gave the recorded "
            f"replies, and {reply.served!r} answers now. Two versions are never compared, so record the new one under "
            "a new name with --icl-run NAME. If the name stands for a router that mixes models, add --icl-router."
        )
