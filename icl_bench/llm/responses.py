"""The JSON of a response <-> a reply. Servers differ in their finish reasons, and in what each count includes."""

import json
import re
from typing import Any

from icl_bench.core import Reply, Request
from icl_bench.tasks.messages import calls_of, said

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

EMPTY = "empty"  # the finish of a blank reply that came again while the server answered other prompts
REFUSED = "refused"  # that of a request which the server will not answer
_MOST_TOKENS_OF_NOTHING = 3  # servers count an end token or so
_LONGEST_VERSION = 200

_SERVER_GAVE_UP = {"error", "abort", "aborted", "insufficient_system_resource"}
_OUT_OF_TOKENS = {
    *("length", "max_tokens", "max_output_tokens", "max_completion_tokens", "token_limit"),
    *("model_length", "model_context_window_exceeded"),
}
_FILTERED = ("content_filter", "safety", "recitation", "blocklist", "prohibited_content", "guardrail_intervened")
_CAP_USED_UP = re.compile(rb"output limit was reached", re.IGNORECASE)


def usual_finish(finish: str) -> str:
    """A finish reason as OpenAI spells it, where it means that the reply was cut off."""
    if finish.lower() in _OUT_OF_TOKENS:
        return "length"
    return "content_filter" if finish.lower().startswith(_FILTERED) else finish


def is_blank(reply: Reply) -> bool:
    """Whether it says nothing, for no stated reason. That may be the server's fault, and not the model's answer."""
    if reply.text.strip() or reply.finish in ("length", "content_filter", "repetition", EMPTY, REFUSED):
        return False
    lost_its_calls = reply.finish == "tool_calls"  # earlier releases did not store them
    return lost_its_calls or (reply.completion_tokens or 0) <= _MOST_TOKENS_OF_NOTHING


def _version(served: object) -> str:
    """Without the vendor that a gateway puts first, or the folder of a local file."""
    return re.split(r"[/\\]", served)[-1][:_LONGEST_VERSION] if isinstance(served, str) else ""


def _text(choice: dict[str, Any], finish: str) -> str:
    """The visible reply. Thinking in a field of its own is no part of it."""
    if "text" not in choice and choice.get("message") is None and finish not in ("content_filter", "length"):
        raise KeyError("message")
    message = choice.get("message") or {}
    content = message.get("content") or message.get("refusal") or choice.get("text")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    if calls_of(message):
        content = said({"content": content, "tool_calls": message.get("tool_calls") or message["function_call"]})
    # Half of a character pair can end a reply that was cut, and no file can hold that.
    return str((content or "").encode(errors="replace").decode())


def _unstated_finish(reply: Reply, usage: dict[str, Any], request: Request) -> str:
    if usage.get("prompt_tokens") == 0:  # how Ollama ends a reply that it caught in a loop
        return "repetition"
    return "length" if (reply.completion_tokens or 0) >= request.token_cap else "stop"


def load_body(content: bytes) -> Any:
    return json.loads(content.decode("utf-8-sig", "replace"))  # the cap can cut a reply inside a character


def error_in(content: bytes) -> Any:
    """The error object in a 200 response, if there is one."""
    try:
        body = load_body(content)
        return body.get("error") or body["choices"][0]["error"]
    except MALFORMED:
        return None


def parse_reply(content: bytes, request: Request) -> Reply | None:
    """The reply in a 200 response, or None where the body holds no valid one."""
    try:
        body = load_body(content)
        choice, usage = body["choices"][0], body.get("usage") or {}
        finish = usual_finish(choice.get("finish_reason") or "")
        if body.get("error") or choice.get("error") or finish.lower() in _SERVER_GAVE_UP:
            return None
        text = _text(choice, finish)
        if calls_of(choice.get("message")) and finish not in ("length", "content_filter"):
            finish = "tool_calls"  # a call that was forced can end with "stop"
        elif (message := choice.get("message") or {}).get("refusal") and not message.get("content"):
            finish = "content_filter"
        reply = Reply(text, finish, model=request.body["model"], served=_version(body.get("model")))
        reply = with_usage(reply, usage)
        if not (finish or reply.text or reply.completion_tokens):  # no sign that the model ran
            return None
        return reply if finish else reply._replace(finish=_unstated_finish(reply, usage, request))
    except MALFORMED:
        return None


def reply_in_refusal(status: int, content: bytes) -> Reply | None:
    """OpenAI and Azure can answer with a 400 where thinking used up the token cap. That is a reply that was cut off."""
    return Reply("", "length") if status == 400 and _CAP_USED_UP.search(content) else None


def response_for(reply: Reply, request: Request) -> bytes:
    """A response body from which the SDK reads this reply."""
    message = {"role": "assistant", "content": reply.text}
    answer = {"message": message} if "messages" in request.body else {"text": reply.text}
    usage = {
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": reply.cache_write_tokens},
        "completion_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
    }
    choice = {"index": 0, "finish_reason": reply.finish, **answer}
    return json.dumps({"model": reply.served, "choices": [choice], "usage": usage}).encode()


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
