"""The caps on one recording, which the model, the judge and the embeddings share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from icl_bench.core import Prices, Reply, Request, Role
from icl_bench.llm.faults import CapReachedError

# Room for the tokens that a server's chat template adds.
_TEMPLATE_TOKENS, _TOKENS_PER_MESSAGE = 128, 8
# Where a server lets replies run past the token cap, the next may be longer than any so far.
_ROOM_FOR_UNCAPPED_REPLY = 2
_GO_ON = "Every reply is kept. To go on, run the same command again, or with a higher cap."


def _most_prompt_tokens(request: Request) -> int:
    size, messages = request.prompt_size()  # no token is shorter than a byte
    return size + messages * _TOKENS_PER_MESSAGE + _TEMPLATE_TOKENS


def _most_reply_tokens(token_cap: int, longest_so_far: int) -> int:
    return token_cap if longest_so_far <= token_cap else longest_so_far * _ROOM_FOR_UNCAPPED_REPLY


@dataclass
class Budget:
    """What was spent, and what the calls in flight may yet cost. No call starts that could break a cap."""

    prices: Prices | None = None  # the model's, which also stand in for a role that has none
    max_calls: int | None = None
    max_dollars: float | None = None
    prices_by_role: Mapping[Role, Prices] = field(default_factory=dict)
    calls: int = 0
    tokens: int = 0
    dollars: float = 0
    _in_flight: list[Request] = field(default_factory=list)
    _longest_reply: dict[Role, int] = field(default_factory=dict)  # in tokens, once a role has had a reply

    def prices_of(self, role: Role) -> Prices | None:
        return self.prices_by_role.get(role, self.prices)

    def learn_from(self, replies: Iterable[Reply], role: Role = "model") -> None:
        """Note how long replies get, since a server may let thinking run past the token cap."""
        if lengths := [reply.completion_tokens or 0 for reply in replies]:
            self._longest_reply[role] = max(self._longest_reply.get(role, 0), *lengths)

    def highest_cost(self, request: Request) -> float:
        """The dollars that are set aside while this call is in flight."""
        prices = self.prices_of(request.role)
        if not prices:
            return 0
        reply_tokens = _most_reply_tokens(request.token_cap, self._longest_reply.get(request.role, 0))
        return prices.highest_cost(_most_prompt_tokens(request), reply_tokens)

    def reserve(self, request: Request) -> bool:
        """Admit a call. False means that it must wait until others have settled."""
        if self.max_calls is not None and self.calls >= self.max_calls:
            raise CapReachedError(f"Reached --icl-max-calls {self.max_calls}. {_GO_ON}")
        if self.max_dollars is not None and not self._can_afford(request, self.max_dollars):
            if self._in_flight:
                return False
            raise CapReachedError(
                f"Reached --icl-budget {self.max_dollars:g}: ${self.dollars:.4f} is spent, "
                f"and the next call could cost ${self.highest_cost(request):.4f}. {_GO_ON}"
            )
        self.calls += 1
        self._in_flight.append(request)
        return True

    def _can_afford(self, request: Request, max_dollars: float) -> bool:
        # A role's first call goes alone, because only a reply shows whether thinking stays within the token cap.
        if request.role not in self._longest_reply and any(other.role == request.role for other in self._in_flight):
            return False
        return self.dollars + sum(map(self.highest_cost, [*self._in_flight, request])) <= max_dollars

    def settle(self, request: Request, reply: Reply | None, *, billed: bool) -> None:
        """Book a finished call. Where its usage is unknown, book the most that it can have cost."""
        self._in_flight.remove(request)
        prices, cost = self.prices_of(request.role), None
        if reply:
            self.learn_from([reply], request.role)
            self.tokens += (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
            cost = prices.cost_of(reply) if prices else None
        if cost is not None:
            self.dollars += cost
        elif billed:
            self.dollars += self.highest_cost(request)
