"""The prices of known models, from the list that is installed with genai-prices. Nothing is downloaded."""

import re
from datetime import UTC, datetime, time
from typing import Any

from icl_bench.core.prices import USUAL_CACHE_MINIMUM, Prices

# These models cannot be run at home, so an unknown host that serves one is a gateway to its maker.
_MAKERS = {
    "openai": r"gpt-(?!oss)|o\d|text-embedding-(3|ada)",
    "anthropic": r"claude",
    "google": r"gemini",
    "x-ai": r"grok",
}


def _look_up(model: str, url: str) -> Any:
    """The list's entry for this model at this URL or, where the list does not know the URL, at the model's maker."""
    from genai_prices import Usage, calc_price
    from genai_prices.data_snapshot import get_snapshot

    try:
        provider = get_snapshot().find_provider(None, None, url).id
    except LookupError:
        provider = next((maker for maker, names in _MAKERS.items() if re.match(names, model.lower())), "")
    try:
        return calc_price(Usage(), model.removeprefix("models/"), provider_id=provider) if provider else None
    except LookupError:
        return None


def _dearest_today(entry: Any, name: str) -> float | None:
    """Some prices change with the hour, and a budget must hold at any. Those for very long prompts are left out."""
    hours = (datetime.combine(datetime.now(UTC), time(hour), UTC) for hour in range(24))
    prices = [getattr(entry.model.get_prices(hour), name) for hour in hours]
    return max((float(getattr(price, "base", price)) for price in prices if price is not None), default=None)


def _cache_minimum(model: str) -> int:
    """The list does not hold this. It is from the providers' own pages on caching."""
    if "gemini" in model:
        return 2048 if "gemini-2" in model else 4096
    return USUAL_CACHE_MINIMUM


def listed_prices(model: str, url: str) -> Prices | None:
    """None where the list has no price by the token for this model."""
    from genai_prices import __version__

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
        cache_minimum=_cache_minimum(entry.model.id),
        source=f"genai-prices {__version__} ({entry.provider.name}, {entry.model.id})",
    )
