"""Whose fault a failure is: the prompt's, if it comes again while the server answers others, and else the server's."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from icl_bench.core import Request
from icl_bench.llm.faults import BlankReplyError, DoubtfulError, FullContextError, RejectedError, StopError


class Doubt(NamedTuple):
    request: Request
    error: DoubtfulError


@dataclass(frozen=True)
class Inquiry:
    ask_alone: Callable[[Request], Awaitable[Doubt | None]]  # so that it need not share the server's context
    back_off: Callable[[int], Awaitable[None]]
    retries: int
    answered: Request | None  # one that has had a real reply, and so can show whether the server works

    async def confirmed(self, doubts: list[Doubt]) -> list[Doubt]:
        """Those that are the prompt's fault. Where the server is at fault, it raises StopError."""
        if not self.answered and all(isinstance(doubt.error, RejectedError) for doubt in doubts):
            raise StopError(str(doubts[0].error))
        if not self.retries:
            return doubts
        remaining = await self._ask_again(doubts)
        if not remaining or all(isinstance(doubt.error, FullContextError) for doubt in remaining):
            return remaining
        mended = (doubt.request for doubt in doubts if doubt.request not in [one.request for one in remaining])
        known = self.answered or next(mended, None)
        working = await self._first_to_work([known] if known else [doubt.request for doubt in remaining])
        return await self._ask_again([doubt for doubt in remaining if doubt.request != working])

    async def _ask_again(self, doubts: list[Doubt]) -> list[Doubt]:
        return [again for doubt in doubts if (again := await self.ask_alone(doubt.request))]

    async def _first_to_work(self, probes: list[Request]) -> Request:
        for failed, probe in enumerate(cycle(probes)):
            if not (doubt := await self.ask_alone(probe)):
                break
            if not isinstance(doubt.error, BlankReplyError | RejectedError):  # it has had its retries
                raise StopError(f"Gave up {doubt.error}. Check the server; the same command then resumes.")
            if isinstance(doubt.error, RejectedError) or failed == self.retries:
                raise StopError(str(doubt.error))
            await self.back_off(failed)
        return probe
