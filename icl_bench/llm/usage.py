"""The `usage` of a response <-> the token counts of a reply. Servers differ in what each count includes."""

from typing import Any

from icl_bench.core import Reply


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


def with_usage(reply: Reply, usage: dict[str, Any]) -> Reply:
    """The reply with the server's counts, such that the prompt and the completion are all that is billed."""
    of_prompt, of_output = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
    cached = _count(usage.get("prompt_cache_hit_tokens", of_prompt.get("cached_tokens")))
    written = _count(of_prompt.get("cache_write_tokens", usage.get("cache_creation_input_tokens")))
    reasoning = _count(of_output.get("reasoning_tokens", usage.get("reasoning_tokens")))
    prompt = _count(usage.get("prompt_tokens")) or None  # some servers send zeros for "unknown"
    completion = _count(usage.get("completion_tokens")) if prompt else None
    total = _count(usage.get("total_tokens"))

    if prompt and total:
        unexplained = total - prompt - (completion or 0)
        in_cache = (cached or 0) + (written or 0)
        if prompt < in_cache <= unexplained:  # the prompt's count left out what the cache handled
            prompt, unexplained = prompt + in_cache, unexplained - in_cache
        if unexplained > 0:  # thinking that is counted in the total alone
            completion, reasoning = (completion or 0) + unexplained, max(reasoning or 0, unexplained)
    if completion is not None and reasoning and reasoning > completion:  # thinking that is counted apart
        completion += reasoning
    return reply._replace(
        prompt_tokens=prompt,
        cached_tokens=cached,
        completion_tokens=completion,
        reasoning_tokens=reasoning,
        cache_write_tokens=written,
    )


def usage_of(reply: Reply) -> dict[str, Any]:
    """The usage from which `with_usage` reads this reply's counts."""
    return {
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": reply.cache_write_tokens},
        "completion_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
    }
