"""The JSON of a successful response <-> a reply."""

import json
from typing import Any

from icl_bench.core.request import Reply, Request

_SERVER_GAVE_UP = {"error", "abort", "aborted", "insufficient_system_resource"}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def token_cap(request: Request) -> int:
    return int(request.body.get("max_tokens") or request.body["max_completion_tokens"])


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


def _text(choice: dict[str, Any], finish: str) -> str:
    """The visible reply. Thinking in a field of its own is no part of it."""
    if "text" in choice:
        content = choice["text"]
    else:
        message = (choice.get("message") or {}) if finish == "content_filter" else choice["message"]
        content = message.get("content") or message.get("refusal")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    # Half of a character pair can end a reply that was cut, and no file can hold that.
    return str((content or "").encode(errors="replace").decode())


def _loads(content: bytes) -> Any:
    return json.loads(content.decode("utf-8-sig", "replace"))  # the cap can cut a reply inside a character


def error_in(content: bytes) -> Any:
    """The error object in a 200 response, if there is one."""
    try:
        body = _loads(content)
        return body.get("error") or body["choices"][0]["error"]
    except _MALFORMED:
        return None


def parse_reply(content: bytes, request: Request) -> Reply | None:
    """The reply in a 200 response, or None where the body holds no valid one."""
    try:
        body = _loads(content)
        choice, usage = body["choices"][0], body.get("usage") or {}
        finish = choice.get("finish_reason") or ""
        if body.get("error") or choice.get("error") or finish in _SERVER_GAVE_UP:
            return None
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        prompt_tokens = _count(usage.get("prompt_tokens")) or None  # some servers send zeros for "unknown"
        completion_tokens = _count(usage.get("completion_tokens")) if prompt_tokens else None
        if finish.startswith("content_filter"):
            finish = "content_filter"
        text = _text(choice, finish)
        if not (finish or text or completion_tokens):  # no sign that the model ran
            return None
        if not finish:
            finish = "length" if (completion_tokens or 0) >= token_cap(request) else "stop"
        cached_tokens = _count(usage.get("prompt_cache_hit_tokens", cached))
        return Reply(text, finish, prompt_tokens, cached_tokens, completion_tokens)
    except _MALFORMED:
        return None


def response_for(reply: Reply, request: Request) -> bytes:
    """A response body from which the SDK reads this reply."""
    said = {"message": {"role": "assistant", "content": reply.text}}
    choice = said if "messages" in request.body else {"text": reply.text}
    usage = {
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }
    return json.dumps({"choices": [{"index": 0, "finish_reason": reply.finish, **choice}], "usage": usage}).encode()
