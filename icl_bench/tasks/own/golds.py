"""What an answer cell holds: one answer, several that are accepted, a set of labels or a JSON value."""

import json
import re

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import cell_text, quoted
from icl_bench.tasks.own.json_file import json_text, literal

LABEL_JOIN = ", "
_FENCED = re.compile(r"\s*```\w*\n(.*)\n```\s*", re.DOTALL)


def read_golds(cell: object, where: str, scorer: str | None, *, lists_as_text: bool) -> list[str]:
    """The accepted answers; none if the cell is empty. `lists_as_text` is for formats whose cells hold only text."""
    if not isinstance(cell, list | dict):
        text = cell_text(cell, where, "answer")
        if not text:
            return []
        if scorer == "json" and is_json(unfenced(text)):
            return [unfenced(text)]
        value = literal(text) if lists_as_text or scorer in ("json", "set") else None
        if value is None and scorer == "json":
            raise BenchError(f"{where}: the answer {quoted(text)} is not JSON. Mend it, or set another --icl-scorer.")
        if value is None or (scorer != "json" and not _is_flat_list(value)):
            return _label_set(_split_labels(text, where), where) if scorer == "set" else [text]
        cell = value
    if scorer == "json" or not isinstance(cell, list) or not _is_flat_list(cell):
        return [json_text(cell, where, "answer")]
    texts = [text for item in cell if (text := cell_text(item, where, "answer"))]
    return _label_set(texts, where) if scorer == "set" else list(dict.fromkeys(texts))


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def is_structured(text: str) -> bool:
    return text.startswith(("{", "[")) and is_json(text)


def unfenced(text: str) -> str:
    block = _FENCED.fullmatch(text)
    return (block[1] if block else text).strip()


def _split_labels(text: str, where: str) -> list[str]:
    if other := re.search(r"[;|\n]", text):
        raise BenchError(
            f"{where}: the answer {quoted(text)} holds {other[0]!r}, but only commas part labels. Use commas or, if "
            'it is a part of the label, a JSON list such as ["one", "two"].'
        )
    return text.split(",")


def _is_flat_list(value: object) -> bool:
    return isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)


def _label_set(labels: list[str], where: str) -> list[str]:
    for label in labels:
        if "," in label:
            raise BenchError(f"{where}: the label {quoted(label)} holds a comma, which parts labels. Rename it.")
    if not labels:
        raise BenchError(f"{where}: the list of labels is empty. Give such rows a label of their own, such as none.")
    text = LABEL_JOIN.join(label.strip() for label in labels if label.strip())
    return [text] if text else []
