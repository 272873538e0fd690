"""Asks an endpoint for what a cassette lacks: concurrently, with retries, within the caps."""

import asyncio
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Never

from tqdm import tqdm

from icl_bench.core import BenchError, Reply, Request, Role
from icl_bench.llm.budget import Budget
from icl_bench.llm.cassette import Cassette, check_writable
from icl_bench.llm.embeddings import Embeddings
from icl_bench.llm.endpoint import Endpoint
from icl_bench.llm.faults import CapReachedError, NoReplyError, PromptError, StopError, TransientError, UnreachableError
from icl_bench.llm.interception import intercept

_SECONDS_BETWEEN_LINES = 15
_FIGURES = "{n_fmt}/{total_fmt} calls, {rate_noinv_fmt}, {remaining} left{postfix}"
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 30.0
_LONGEST_BACKOFF_AT_RATE_LIMIT = 90.0  # quotas are counted by the minute, so the waits must outlast one
_RETRIES_ON_FIRST_CONTACT = 2  # a server that was never reached is more likely mistyped than busy


class Progress:
    """How a recording is going: a live bar on a terminal, a plain line now and then elsewhere."""

    def __init__(self, budget: Budget) -> None:
        self.done = self.total = self.retries = 0
        self._budget, self._started = budget, time.monotonic()
        self._next_line = self._started
        self._bar: tqdm[Never] | None = None

    def show(self, *, last: bool = False) -> None:
        now = time.monotonic()
        cost = f", ${self._budget.dollars:.4f}" if self._budget.dollars else ""
        spent = f"{self._budget.tokens:,} tokens{cost}, {self.retries} retries"
        total = max(self.total, self.done)
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = tqdm(unit="", bar_format="{bar} " + _FIGURES, dynamic_ncols=True, smoothing=0)
            self._bar.n, self._bar.total = self.done, total
            self._bar.set_postfix_str(spent)
            if last:
                self._bar.close()
        elif last or now >= self._next_line:
            self._next_line = now + _SECONDS_BETWEEN_LINES
            elapsed = now - self._started
            self.say(tqdm.format_meter(self.done, total, elapsed, unit="", bar_format=_FIGURES, postfix=spent))

    def say(self, line: str) -> None:
        tqdm.write(f"recording: {line}", file=sys.stderr)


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
        self._answered: set[Role] = set()

    def record(
        self, cassette: Cassette | Embeddings, requests: Iterable[Request], on_reply: Callable[[], None]
    ) -> dict[str, PromptError]:
        """Send the requests in order, and return the failures by digest.

        At a cap this raises CapReachedError, and may be called again, with cheaper requests or a higher cap.
        """
        queue = iter(requests)
        if (first := next(queue, None)) is None:
            return {}
        check_writable(cassette.path)
        if isinstance(self._stop, CapReachedError):
            self._stop = None
            self._stopping.clear()
        failures: dict[str, PromptError] = {}
        with intercept(cassette, self._endpoint.mask):
            self._off_any_loop(partial(self._runner.run, self._work_through(chain([first], queue), failures, on_reply)))
        if self._stop:
            raise self._stop
        return failures

    def close(self) -> None:
        if self._budget.calls:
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

    async def _work_through(
        self, queue: Iterator[Request], failures: dict[str, PromptError], on_reply: Callable[[], None]
    ) -> None:
        async def work() -> None:
            for request in queue:
                try:
                    reply = await self._ask_until_answered(request)
                    on_reply()
                    _check_cap_was_obeyed(request, reply)
                except PromptError as error:
                    failures[request.digest()] = error
                except BenchError as error:
                    self._stop_with(error)
                    return

        workers = {asyncio.create_task(work()) for _ in range(self._concurrency)}
        try:
            while (await asyncio.wait(workers, timeout=0.5))[1]:
                self.progress.show()
        finally:
            for worker in workers:
                worker.cancel()
        for worker in workers:
            worker.result()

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
                self._give_up_if_hopeless(error, failed, request.role)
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
        self.progress.done += 1
        self._answered.add(request.role)
        self._failures_in_a_row = 0
        return reply

    def _give_up_if_hopeless(self, error: TransientError, failed: int, role: Role) -> None:
        unreachable = isinstance(error, UnreachableError)
        never_reached = unreachable and role not in self._answered
        if failed < (min(self._retries, _RETRIES_ON_FIRST_CONTACT) if never_reached else self._retries):
            return
        self._failures_in_a_row += 1
        # A few prompts that always fail end up in flight together. That is no outage, and must not block the rest.
        if unreachable or self._failures_in_a_row > self._concurrency + 1:
            raise StopError(
                f"Gave up after {failed + 1} tries: {error}. "
                f"Check the server and {self._endpoint.addresses[role].names.url_flag}; the same command then resumes."
            )
        raise PromptError(f"after {failed + 1} tries, {error}")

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
    if request.role == "model" and "max_completion_tokens" in request.body and visible > request.token_cap:
        raise StopError(
            "The endpoint ignores max_completion_tokens, so replies have no cap. "
            "Record with --icl-token-field max_tokens under a new --icl-run name."
        )
