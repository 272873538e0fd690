"""The prices of known models, from the list that is installed with genai-prices. Nothing is downloaded."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import cache
from importlib.metadata import version
from typing import Any

from icl_bench.core import PRICE_LIST, USUAL_CACHE_MINIMUM, Prices

# These models cannot be run at home, so an unknown host that serves one is a gateway to its maker.
_MAKERS = {
    "openai": r"gpt-(?!oss)|o\d|text-embedding-(3|ada)",
    "anthropic": r"claude",
    "google": r"gemini",
    "x-ai": r"grok",
}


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


def cache_minimum(model: str) -> int:
    """The shortest prefix that is cached. The list lacks it, so it is from the providers' own pages on caching."""
    if "gemini" in model:
        return 2048 if "gemini-2" in model else 4096
    return USUAL_CACHE_MINIMUM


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
        completion=completion or 0,
        cache_write=cache_write,
        cache_minimum=cache_minimum(entry.model.id),
        source=f"{PRICE_LIST} {version(PRICE_LIST)} ({entry.provider.name}, {entry.model.id})",
    )
