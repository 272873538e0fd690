"""The text in a chat message, whose content may be a text, a list of parts, or tool calls."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from icl_bench.core import Message

_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")
_TAGGED_CALL = re.compile(r"^<tool_call>(.*)</tool_call>$", re.MULTILINE)


class Call(NamedTuple):
    name: str
    arguments: Any  # an object, or the text that came in its place if that is broken


def written_text(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] if "text" in part else json.dumps(part, ensure_ascii=False) for part in content)


def said(message: Message) -> str:
    """All of it as one text, to be read or shown. Each tool call has a line of its own."""
    calls = (json.dumps(call._asdict(), ensure_ascii=False) for call in calls_of(message.get("tool_calls")))
    return "\n".join(filter(None, [written_text(message), *(f"<tool_call>{call}</tool_call>" for call in calls)]))


def calls_said_in(text: str) -> list[Call]:
    return [call for line in _TAGGED_CALL.findall(text) for call in calls_of(_decoded(line))]


def calls_of(value: Any) -> list[Call]:
    """The calls in a message, a list of calls or one call, as the API or a dataset writes them."""
    match value:
        case list():
            each = list(map(calls_of, value))
            return [call for calls in each for call in calls] if all(each) else []
        case {"tool_calls": [_, *_] as calls} | {"function": dict(calls)} | {"function_call": dict(calls)}:
            return calls_of(calls)
        case {"name": str(name), "arguments": arguments} if value.keys() <= {
            "name",
            "arguments",
            "id",
            "type",
            "index",
        }:
            return [Call(name, _decoded(arguments.strip() or "{}") if isinstance(arguments, str) else arguments)]
    return []


def calls_text(calls: Iterable[Call]) -> str:
    """Calls as an answer: one object, or a list in an order of its own, since parallel calls have none."""
    ordered = sorted(calls, key=lambda call: json.dumps(call, sort_keys=True))
    objects = [call._asdict() for call in ordered]
    return json.dumps(objects[0] if len(objects) == 1 else objects, ensure_ascii=False)


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def with_texts(message: Message, change: Callable[[str], str]) -> dict[str, Any]:
    """A copy with each text of its content changed, an image's address among them."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(changed, value))
        if isinstance(value, dict):
            return {name: changed(member) for name, member in value.items()}
        return change(value) if isinstance(value, str) else value

    return {name: changed(value) if name == "content" else value for name, value in message.items()}


def with_first_text(message: Message, change: Callable[[str], str]) -> Message:
    content = message.get("content")
    if isinstance(content, str):
        return {**message, "content": change(content)}
    for place, part in enumerate(content or ()):
        if "text" in part:
            parts = list(content or ())
            parts[place] = {**part, "text": change(part["text"])}
            return {**message, "content": parts}
    return message


def prefixed(message: Message, lead: str) -> Message:
    return with_first_text(message, lambda text: lead + text) if lead else message


def without_cache_marks(message: Message) -> dict[str, Any]:
    """A request may hold only a few, so a copy of a marked message must not."""

    def unmarked(part: Message) -> dict[str, Any]:
        return {name: value for name, value in part.items() if name not in _CACHE_MARKS}

    has_parts = isinstance(message.get("content"), list)
    return unmarked(message) | ({"content": list(map(unmarked, message["content"]))} if has_parts else {})
