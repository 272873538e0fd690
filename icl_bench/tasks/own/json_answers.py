"""Demos that reply in JSON where the golds are plain: a list of labels, or several fields with the answer in one."""

import json
import re
from collections.abc import Collection, Sequence

from icl_bench.core import BenchError, Kind, answer_field
from icl_bench.tasks.own.cells import listed
from icl_bench.tasks.own.golds import is_structured, unfenced
from icl_bench.tasks.own.kinds import class_of
from icl_bench.tasks.own.prompt_file import PromptFile

_FORMS = {"number": r"-?[\d.,]+", "choice": r"\(?[A-Z]\)?"}


def answers_in_json(
    file: PromptFile, kind: Kind, classes: Collection[str], golds: Sequence[str]
) -> tuple[str, list[str]] | None:
    """The wording around an answer, and the answer of each demo. None if the demos are not of this shape."""
    replies = [unfenced(reply["content"]) for _, reply in file.turns]
    if not replies or any(map(is_structured, golds)) or not all(map(is_structured, replies)):
        return None
    values = [json.loads(reply) for reply in replies]
    if not all(isinstance(value, dict) for value in values):
        return file.answer or _place(values[0]), list(map(_text, values))
    objects = list(map(_fields, values))
    if all(len(fields) <= 1 and list not in map(type, fields.values()) for fields in objects):
        return None  # the words around one plain value are the same in each, and are kept as they are
    shared = [name for name in objects[0] if all(name in fields for fields in objects)]
    if file.answer:
        fitting = [name for name in shared if name == answer_field(file.answer)]
    else:
        fitting = [name for name in shared if _could_answer([_text(one[name]) for one in objects], kind, classes)]
    name = next(iter(fitting or shared), "name")
    wording = f"{{{json.dumps(name, ensure_ascii=False)}: {_place(objects[0].get(name, ''))}}}"
    if len(fitting) == 1:
        return file.answer or wording, [_text(fields[name]) for fields in objects]
    if file.answer:
        return None
    raise BenchError(
        f"{file.path}: its demos reply with JSON, and it is not clear which field is the answer "
        f"({listed(fitting or shared) or 'they share none'}). Add a key beside `messages` that shows it, such as "
        f"answer: '{wording}'"
    )


def _fields(value: dict[str, object]) -> dict[str, object]:
    """The plain values by their own keys, however deep they stand."""
    fields: dict[str, object] = {}
    for name, member in value.items():
        fields |= _fields(member) if isinstance(member, dict) else {name: member}
    return fields


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value)


def _could_answer(values: Sequence[str], kind: Kind, classes: Collection[str]) -> bool:
    if classes:
        known = set(map(class_of, classes))
        return sum(class_of(value) in known for value in values) >= len(values) / 2
    return kind not in _FORMS or all(re.fullmatch(_FORMS[kind], value) for value in values)


def _place(example: object) -> str:
    """What stands for an answer that has the example's type."""
    if isinstance(example, list):
        return '["{answer}"]'
    return '"{answer}"' if isinstance(example, str) else "{answer}"
