"""What tokens cost."""

from typing import Any, NamedTuple

from icl_bench.core.request import Reply

PRICE_LIST = "genai-prices"
USUAL_CACHE_MINIMUM = 1024
_USUAL_CACHE_WRITE_FACTOR = 1.25


class Prices(NamedTuple):
    """Dollars per million tokens."""

    prompt: float
    cached: float
    completion: float
    cache_write: float | None = None  # None where it is not known
    cache_minimum: int = USUAL_CACHE_MINIMUM  # a prefix of fewer tokens is never cached
    source: str = ""  # where they came from, unless the user gave them all

    @property
    def is_listed(self) -> bool:
        """Whether they are the price list's own, with no change by the user."""
        return self.source.startswith(PRICE_LIST)

    def to_json(self) -> list[float] | dict[str, Any]:
        """A list of three, as in format 1, where that says it all."""
        three = [self.prompt, self.cached, self.completion]
        return three if self == Prices.from_json(three) else self._asdict()

    @classmethod
    def from_json(cls, stored: list[Any] | dict[str, Any]) -> "Prices":
        return cls(**stored) if isinstance(stored, dict) else cls(*stored)

    @property
    def _write_price(self) -> float:
        """A server that counts its cache writes bills them, so an unknown price is taken to be the usual one."""
        return self.prompt * _USUAL_CACHE_WRITE_FACTOR if self.cache_write is None else self.cache_write

    def cost(self, prompt: float, cached: float, completion: float, written: float = 0) -> float:
        """The dollars for one call. The cached and the written tokens are parts of the prompt."""
        plain = prompt - cached - written
        if plain < 0:  # the counts contradict each other, so take the dearer reading: they are not parts of it
            plain = prompt
        dollars = plain * self.prompt + cached * self.cached + written * self._write_price
        return (dollars + completion * self.completion) / 1e6

    def cost_of(self, reply: Reply) -> float | None:
        """What a reply was billed, or None where the server reported no usage."""
        if not reply.prompt_tokens or reply.completion_tokens is None:
            return None
        cached, written = reply.cached_tokens or 0, reply.cache_write_tokens or 0
        return self.cost(reply.prompt_tokens, cached, reply.completion_tokens, written)

    def highest_cost(self, prompt: float, completion: float) -> float:
        """The dollars for one call, if the cache does the worst that it can."""
        return (prompt * max(self.prompt, self.cached, self._write_price) + completion * self.completion) / 1e6

    def cost_with_cache(self, prompt: float, prefix: float, completion: float) -> float:
        """The dollars for one of many calls whose prompts all start with the same `prefix` tokens."""
        cached = max(0, min(prefix, prompt)) if prefix >= self.cache_minimum else 0
        # Where writes have a price, the server also writes the rest of each prompt that is long enough.
        written = prompt - cached if self.cache_write is not None and prompt >= self.cache_minimum else 0
        return self.cost(prompt, cached, completion, written)

    def describe(self) -> str:
        """Such as "$2 prompt, $0.2 cached and $8 reply per million tokens, from the options"."""
        written = f", ${self.cache_write:g} cache write" if self.cache_write not in (None, self.prompt) else ""
        figures = f"${self.prompt:g} prompt, ${self.cached:g} cached{written} and ${self.completion:g} reply"
        return f"{figures} per million tokens, from {self.source or 'the options'}"
