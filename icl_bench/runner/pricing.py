"""Which prices hold: the options' over the recording's over the list's."""

import os

from icl_bench.core import BenchError, Prices
from icl_bench.llm.price_list import cache_minimum, listed_prices
from icl_bench.llm.roles import OPENAI_URL
from icl_bench.runner.options import Options


def model_url(options: Options) -> str:
    return options.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL


def model_prices(options: Options, model: str, recorded: Prices | None, *, for_recording: bool) -> Prices | None:
    """Replay never reads the list, so that its figures do not change with it."""
    known = recorded
    if options.price_in is not None and options.price_out is not None:
        known = Prices(options.price_in, options.price_in, options.price_out, cache_minimum=cache_minimum(model))
    elif for_recording and (recorded is None or recorded.is_listed):
        known = listed_prices(model, model_url(options)) or recorded

    given = {
        "prompt": options.price_in,
        "cached": options.price_cached,
        "completion": options.price_out,
        "cache_write": options.price_cache_write,
        "cache_minimum": options.cache_minimum,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if known is None:
        if given or (for_recording and options.budget is not None):
            raise BenchError(
                f"No price is known for {model!r}, so costs and --icl-budget need both --icl-price-in and "
                "--icl-price-out."
            )
        return None
    if "prompt" in given and given["prompt"] != known.prompt:  # the cache's prices went with the other prompt price
        given = {"cached": given["prompt"], "cache_write": None} | given
    changed = Prices.from_json(known._asdict() | given)
    return (
        changed._replace(source=f"the options and {known.source}") if known.is_listed and changed != known else changed
    )


def judge_prices(options: Options, judge: str | None) -> Prices | None:
    prompt, completion = options.judge_price_in, options.judge_price_out
    if judge is None:
        return None
    if prompt is not None and completion is not None:
        return Prices(prompt, prompt, completion)
    if prompt is not None or completion is not None:
        raise BenchError("Give both --icl-judge-price-in and --icl-judge-price-out.")
    return listed_prices(judge, options.judge_url or model_url(options))


def embedding_prices(options: Options, model: str | None) -> Prices | None:
    if model is None:
        return None
    url = options.embedding_url or model_url(options)
    is_on_own_local_server = url != model_url(options) and not url.startswith("https:")
    return listed_prices(model, url) or (Prices(0, 0, 0) if is_on_own_local_server else None)
