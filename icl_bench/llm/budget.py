"""The caps on one recording, which the model, the judge and the embeddings share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from icl_bench.core import Reply, Request, Role
from icl_bench.llm.faults import AboveAgreedError, CapReachedError
from icl_bench.llm.prices import Tokens, billed, highest_cost

# Room for the tokens that a server's chat template adds.
_TEMPLATE_TOKENS, _TOKENS_PER_MESSAGE = 128, 8
# Where a server lets replies run past the token cap, the next may be longer than any so far.
_ROOM_FOR_UNCAPPED_REPLY = 2
_GO_ON = "Every reply is kept. To go on, run the same command again, or with a higher cap."


def above_default_cap(cap: float, lead: str) -> AboveAgreedError:
    return AboveAgreedError(
        f"{lead} the default cap of ${cap:g}. Give `budget` to set your own. Any replies so far are kept."
    )


@dataclass
class Budget:
    """What was spent, and what the calls in flight may yet cost. No call starts that could break a cap."""

    max_calls: int | None = None
    max_dollars: float | None = None
    is_default: bool = False  # the user did not set `max_dollars`
    calls: int = 0  # these two start at what earlier commands spent on the same searches
    dollars: float = 0
    tokens: int = 0
    _in_flight: list[Request] = field(default_factory=list)
    _longest_reply: dict[Role, int] = field(default_factory=dict)  # in tokens, once a role has had a reply

    def learn_from(self, replies: Iterable[Reply], role: Role = "model") -> None:
        """Note how long replies get, since a server may let thinking run past the token cap."""
        if lengths := [reply.completion_tokens or 0 for reply in replies]:
            self._longest_reply[role] = max(self._longest_reply.get(role, 0), *lengths)

    def reserved_for(self, request: Request) -> float:
        """The dollars that are set aside while this call is in flight."""
        if not request.prices:
            return 0
        size, messages = request.prompt_size()  # no token is shorter than a byte
        prompt_tokens = size + messages * _TOKENS_PER_MESSAGE + _TEMPLATE_TOKENS
        longest = self._longest_reply.get(request.role, 0)
        reply_tokens = request.token_cap if longest <= request.token_cap else longest * _ROOM_FOR_UNCAPPED_REPLY
        return highest_cost(request.prices, Tokens(prompt_tokens, reply_tokens))

    def reserve(self, request: Request) -> bool:
        """Admit a call. False means that it must wait until others have settled."""
        if self.max_calls is not None and self.calls >= self.max_calls:
            raise CapReachedError(f"Reached --icl-max-calls {self.max_calls}. {_GO_ON}")
        if self.max_dollars is not None and not self._can_afford(request, self.max_dollars):
            if self._in_flight:
                return False
            if self.is_default:
                raise above_default_cap(
                    self.max_dollars, f"${self.dollars:.2f} is spent, and the next call could break"
                )
            raise CapReachedError(
                f"Reached --icl-budget {self.max_dollars:g}: ${self.dollars:.4f} is spent, "
                f"and the next call could cost ${self.reserved_for(request):.4f}. {_GO_ON}"
            )
        self.calls += 1
        self._in_flight.append(request)
        return True

    def _can_afford(self, request: Request, max_dollars: float) -> bool:
        # A role's first call goes alone, because only a reply shows whether thinking stays within the token cap.
        if request.role not in self._longest_reply and any(other.role == request.role for other in self._in_flight):
            return False
        return self.dollars + sum(map(self.reserved_for, [*self._in_flight, request])) <= max_dollars

    def settle(self, request: Request, reply: Reply | None, *, is_billed: bool) -> None:
        """Book a finished call. Where its usage is unknown, book the most that it can have cost."""
        self._in_flight.remove(request)
        if reply:
            self.learn_from([reply], request.role)
            self.tokens += (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
        if reply and request.prices and (cost := billed(request.prices, reply)) is not None:
            self.dollars += cost
        elif is_billed:
            self.dollars += self.reserved_for(request)
