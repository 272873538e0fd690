"""Prices, and the caps on one recording."""

from dataclasses import dataclass

from icl_bench.core.prices import Prices
from icl_bench.core.request import Reply, Request
from icl_bench.llm.faults import StopError
from icl_bench.llm.responses import token_cap

# Room for the tokens that a server's chat template adds.
_TEMPLATE_TOKENS, _TOKENS_PER_MESSAGE = 128, 8


@dataclass
class Budget:
    """What was spent, and what the calls in flight may yet cost. No call starts that could break a cap."""

    prices: Prices | None = None
    max_calls: int | None = None
    max_dollars: float | None = None
    calls: int = 0
    tokens: int = 0
    dollars: float = 0
    _in_flight: int = 0
    _reserved: float = 0

    def _worst_cost(self, request: Request) -> float:
        size, messages = request.prompt_size()  # no token is shorter than a byte
        prompt = size + messages * _TOKENS_PER_MESSAGE + _TEMPLATE_TOKENS
        return self.prices.cost(prompt, 0, token_cap(request)) if self.prices else 0

    def reserve(self, request: Request) -> bool:
        """Admit a call. False means that it must wait until others have settled."""
        if self.max_calls is not None and self.calls >= self.max_calls:
            raise StopError(f"Reached --icl-max-calls {self.max_calls}. {_GO_ON}")
        worst = self._worst_cost(request)
        if self.max_dollars is not None and self.dollars + self._reserved + worst > self.max_dollars:
            if self._in_flight:
                return False
            raise StopError(
                f"Reached --icl-budget {self.max_dollars:g}: ${self.dollars:.4f} is spent, "
                f"and the next call could cost ${worst:.4f}. {_GO_ON}"
            )
        self.calls += 1
        self._in_flight += 1
        self._reserved += worst
        return True

    def settle(self, request: Request, reply: Reply | None, *, billed: bool) -> None:
        """Book a finished call. Where its usage is unknown, book the most that it can have cost."""
        worst = self._worst_cost(request)
        self._in_flight -= 1
        self._reserved -= worst
        if reply and reply.prompt_tokens and reply.completion_tokens is not None:
            self.tokens += reply.prompt_tokens + reply.completion_tokens
            if self.prices:
                self.dollars += self.prices.cost(reply.prompt_tokens, reply.cached_tokens or 0, reply.completion_tokens)
        elif billed:
            self.dollars += worst


_GO_ON = "Every reply is kept. To go on, run the same command again, or with a higher cap."
