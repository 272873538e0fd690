"""What calls cost, and the prices of known models. The list is installed with genai-prices: nothing is downloaded."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import cache
from importlib.metadata import version
from math import fsum
from statistics import fmean
from typing import Any, NamedTuple

from icl_bench.core import Prices, Reply

PRICE_LIST = "genai-prices"
_USUAL_CACHE_MINIMUM, _USUAL_CACHE_WRITE_FACTOR = 1024, 1.25
# These models cannot be run at home, so an unknown host that serves one is a gateway to its maker.
_MAKERS = {
    "openai": r"gpt-(?!oss)|o\d|text-embedding-(3|ada)",
    "anthropic": r"claude",
    "google": r"gemini",
    "x-ai": r"grok",
}


class Tokens(NamedTuple):
    """Those of one call, or their means. The cached and the written ones are parts of the prompt."""

    prompt: float
    completion: float
    cached: float = 0
    written: float = 0


def mean_tokens(replies: Iterable[Reply]) -> Tokens | None:
    """As the server counted them, or None where it counted none."""
    counts = [
        (reply.prompt_tokens, reply.completion_tokens or 0, reply.cached_tokens or 0, reply.cache_write_tokens or 0)
        for reply in replies
        if reply.prompt_tokens
    ]
    return Tokens(*map(fmean, zip(*counts, strict=True))) if counts else None


def steady_tokens(replies: Sequence[Reply]) -> Tokens | None:
    """As under steady traffic. A search's first calls, and its turns between prompts, find the server's cache cold."""
    by_warmth = sorted(replies, key=lambda reply: (reply.cached_tokens or 0) / (reply.prompt_tokens or 1))
    whole, warm = mean_tokens(replies), mean_tokens(by_warmth[len(replies) // 3 :])
    if not (whole and warm):
        return whole
    scale = whole.prompt / warm.prompt
    return whole._replace(cached=warm.cached * scale, written=warm.written * scale)


def cost(prices: Prices, tokens: Tokens) -> float:
    """The dollars for one call. Every figure in dollars comes from here, or from `highest_cost`."""
    plain = tokens.prompt - tokens.cached - tokens.written
    if plain < -1e-6:  # the counts contradict each other, so take the dearer reading: they are not parts of it
        plain = tokens.prompt
    of_prompt = plain * prices.prompt + tokens.cached * prices.cached + tokens.written * _write_price(prices)
    return (of_prompt + tokens.completion * prices.completion) / 1e6


def billed(prices: Prices, reply: Reply) -> float | None:
    """None where the server reported no usage."""
    tokens = mean_tokens([reply])
    return cost(prices, tokens) if tokens and reply.completion_tokens is not None else None


class Spent(NamedTuple):
    """What one role's recorded calls have cost."""

    calls: int
    dollars: float | None  # None where the price is not known, or the server counts no tokens


def spent_on(replies: Sequence[Reply], prices: Prices | None) -> Spent:
    """A reply that came with no usage is taken to have cost what the others did, unless it is empty."""
    known = [cost for reply in replies if prices and (cost := billed(prices, reply)) is not None]
    uncounted = sum(bool(reply.text) and None in (reply.prompt_tokens, reply.completion_tokens) for reply in replies)
    return Spent(len(replies), round(fsum(known) + uncounted * fmean(known), 9) if known else None)


def highest_cost(prices: Prices, tokens: Tokens) -> float:
    """The dollars for one call, if the cache does the worst that it can."""
    dearest = max(prices.prompt, prices.cached, _write_price(prices))
    return (tokens.prompt * dearest + tokens.completion * prices.completion) / 1e6


def with_cached_prefix(prices: Prices, tokens: Tokens, prefix: float) -> Tokens:
    """What the server would count for one of many calls whose prompts all start with the same `prefix` tokens."""
    if charges_for_writes(prices):  # such a server reads back only a prefix that is marked, and writes all the rest
        return tokens._replace(cached=0, written=tokens.prompt if tokens.prompt >= prices.cache_minimum else 0)
    cached = max(0, min(prefix, tokens.prompt)) if prefix >= prices.cache_minimum else 0
    return tokens._replace(cached=cached, written=0)


def charges_for_writes(prices: Prices) -> bool:
    return prices.cache_write is not None and prices.cache_write > prices.prompt


def _write_price(prices: Prices) -> float:
    """A server that counts its cache writes bills them, so an unknown price is taken to be the usual one.

    A price below the prompt's is a fee for storage, and no discount.
    """
    if prices.cache_write is None:
        return prices.prompt * _USUAL_CACHE_WRITE_FACTOR
    return max(prices.cache_write, prices.prompt)


def describe_prices(prices: Prices) -> str:
    """Such as "$2 prompt, $0.2 cached and $8 reply per million tokens, from the options"."""
    written = f", ${prices.cache_write:g} cache write" if charges_for_writes(prices) else ""
    figures = f"${prices.prompt:g} prompt, ${prices.cached:g} cached{written} and ${prices.completion:g} reply"
    return f"{figures} per million tokens, from {prices.source or 'the options'}"


def _look_up(model: str, url: str) -> Any:
    """The list's entry for this model at this URL or, failing that, at the model's maker."""
    maker = next((maker for maker, names in _MAKERS.items() if re.match(names, model.lower())), None)
    if not (maker or url.startswith("https:")):
        return None  # a local server, for which it is not worth loading the list
    from genai_prices import Usage, calc_price

    with suppress(LookupError):
        return calc_price(Usage(), model.removeprefix("models/"), provider_api_url=url)
    with suppress(LookupError):
        return calc_price(Usage(), model, provider_id=maker) if maker else None
    return None


def _dearest_today(entry: Any, name: str) -> float | None:
    """Some prices change with the hour, and a budget must hold at any. Those for very long prompts are left out."""
    hours = (datetime.combine(datetime.now(UTC), time(hour), UTC) for hour in range(24))
    prices = [getattr(entry.model.get_prices(hour), name) for hour in hours]
    return max((float(getattr(price, "base", price)) for price in prices if price is not None), default=None)


def writes_to_its_cache_for_a_fee(model: str) -> bool:
    """OpenAI's models do from GPT-5.6 on, for every long prompt, unless the request turns that off."""
    found = re.match(r"gpt-(\d)(?:\.(\d+))?(?!\d)", model.lower())
    return bool(found and (int(found[1]), int(found[2] or 0)) >= (5, 6))


def cache_minimum(model: str) -> int:
    """The shortest prefix that is cached. The list lacks it, so it is from the providers' own pages on caching."""
    if "gemini" in model:
        return 2048 if "gemini-2" in model else 4096
    return _USUAL_CACHE_MINIMUM


@cache
def listed_prices(model: str, url: str) -> Prices | None:
    """None where the list has no price by the token for this model."""
    entry = _look_up(model, url)
    if not entry or _dearest_today(entry, "requests_kcount"):
        return None
    prompt, cached, completion, cache_write = (
        _dearest_today(entry, name) for name in ("input_mtok", "cache_read_mtok", "output_mtok", "cache_write_mtok")
    )
    if prompt is None:
        return None
    if "claude" in entry.model.id:  # it caches only on request, and its OpenAI-compatible endpoint not at all
        cached = cache_write = None
    return Prices(
        prompt=prompt,
        cached=prompt if cached is None else cached,
        completion=completion or 0.0,
        cache_write=cache_write,
        cache_minimum=cache_minimum(entry.model.id),
        source=f"{PRICE_LIST} {version(PRICE_LIST)} ({entry.provider.name}, {entry.model.id})",
    )
