"""Replies that are made of named fields, in whichever markup. Demos and graded replies are cut alike."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

_NAME = r"[^\W\d][\w -]{0,30}?"
_MARKER = re.compile(rf"\[\[ ?## ?({_NAME}) ?## ?\]\]")  # DSPy's
_ELEMENT = re.compile(r"\s*<([^\W\d][\w-]{0,30})>(.*?)</\1>\s*", re.S)
_HEADING = re.compile(
    rf"^(?:#{{1,4}} ({_NAME}):?|\*\*({_NAME}):?\*\*:?|\[({_NAME})\]|[=-]{{2,5}} ?({_NAME}) ?[=-]{{2,5}}) *$", re.M
)
_LABEL = re.compile(rf"^(?:- )?\**({_NAME})\**[:：]\**(?=\s)", re.M)
_FENCE = re.compile(r"```\w*\n(.*)```", re.S)
_COMMENTARY = re.compile(
    r"(?:\w+ )*(?:reason(?:s|ing)?|rationale|explanation|justification|why|thoughts?|thinking|analysis|steps|working"
    r"|evidence|notes?|comments?|confidence|certainty|alternatives?|runner up|second choice)(?: score| level| process)?"
)


class Field(NamedTuple):
    name: str  # in lower case, with spaces between its words
    value: str
    before: str = ""  # the markup around the value, unless that is JSON
    after: str = ""


def field_name(key: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key))).lower()


def is_commentary(name: str) -> bool:
    """Whether a field of this name speaks about an answer, and holds none."""
    return _COMMENTARY.fullmatch(field_name(name)) is not None


def without_commentary(names: Iterable[str]) -> list[str]:
    """All of the names if none would be left, since a reason may be what is asked for."""
    names = list(names)
    return [name for name in names if not is_commentary(name)] or names


def marked_fields(reply: str) -> list[Field]:
    """The fields of a reply that consists of them, in markup that no prose has. Empty for any other reply."""
    reply = reply.strip()
    if block := _FENCE.fullmatch(reply):
        reply = block[1].strip()
    if reply.startswith("{"):
        return _of_json(reply)
    return _of_elements(reply) if reply.startswith("<") else _cut_at(_MARKER, reply)


def headed_fields(reply: str) -> list[Field]:
    """Those under headings or after "Name:". Prose has these too, so one field must be commentary on another."""
    if "\n" not in reply:
        return []
    for pattern in (_HEADING, _LABEL):
        fields = _cut_at(pattern, reply.strip())
        if len(fields) > 1 and any(is_commentary(field.name) for field in fields):
            return fields
    return []


def _cut_at(pattern: re.Pattern[str], reply: str) -> list[Field]:
    if not pattern.match(reply):
        return []
    marks, fields = list(pattern.finditer(reply)), []
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(reply)], strict=True):
        value = reply[mark.end() : end].lstrip()
        fields.append(
            Field(field_name(mark[mark.lastindex or 0]), value.rstrip(), reply[mark.start() : end - len(value)])
        )
    return fields


def _of_elements(reply: str) -> list[Field]:
    fields, position = list[Field](), 0
    while element := _ELEMENT.match(reply, position):
        tag, value, position = element[1], element[2].strip(), element.end()
        before, _, after = element[0].strip().rpartition(element[2] + f"</{tag}>")
        inner = _of_elements(value) if not fields and position == len(reply) else []  # inside a root element
        fields += inner or [Field(field_name(tag), value, before, f"{after}</{tag}>")]
    return fields if position == len(reply) else []


def _of_json(reply: str) -> list[Field]:
    try:
        return _members(json.loads(reply, strict=False, parse_float=str, parse_int=str))
    except (ValueError, RecursionError):
        return []


def _members(value: dict[str, object]) -> list[Field]:
    fields = []
    for key, member in value.items():
        if isinstance(member, dict):
            fields += [] if is_commentary(key) else _members(member)
        else:
            items = member if isinstance(member, list) else [member]
            text = ", ".join(item if isinstance(item, str) else json.dumps(item) for item in items if item is not None)
            # An escape such as \ud800 gives half a character, which no file can hold.
            fields.append(Field(field_name(key), text.encode(errors="replace").decode()))
    return fields
