"""The value of a cell, the same in every format: as text, as JSON or as gold answers."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from icl_bench.core import BenchError
from icl_bench.tasks.own.files import unix_lines

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Number(str):
    """A number that the file stores as one, so its point is surely a decimal point."""


@dataclass(frozen=True)
class Broken:
    """A cell with no usable value. It is a fault only in a column that the task reads."""

    cause_and_fix: str


def cell_text(cell: object, where: str, role: str) -> str:
    match cell:
        case Number():
            return cell
        case str():
            if _NOT_TEXT.search(cell):
                raise BenchError(f"{where}: the {role} holds a NUL or half of a surrogate pair. Remove it.")
            text = unicodedata.normalize("NFC", unix_lines(cell))
            return text.replace("\u00a0", " ").strip("\ufeff\u200b").strip()
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case int():
            return Number(cell)
        case float():
            # Spreadsheets show 15 digits; the rest is binary noise.
            return Number(f"{Decimal(f'{cell:.15g}'):f}")
        case Broken():
            raise BenchError(f"{where}: the {role} {cell.cause_and_fix}")
    raise BenchError(
        f"{where}: the {role} is a list or an object. Give one text or number, or name one field of it "
        "with --icl-column ROLE=HEADER.FIELD."
    )


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def one_line(text: str) -> str:
    return " ".join(text.split())


def fold(text: str) -> str:
    """What texts share if they differ only in case or spacing."""
    return one_line(text).casefold()


def joined(texts: Iterable[str]) -> str:
    return "\n\n".join([str(text) for text in texts if text])


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


# JSON in a cell

_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
REPEATED = Broken("is given twice. Keep one.")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        members[key] = REPEATED if key in members else value
    return members


# NaN is how Python writes a missing value.
DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_int=Number, parse_constant=lambda _: None)


def literal(text: str) -> list[object] | dict[str, object] | None:
    """The list or object that a text spells as JSON, or in the Python form in which pandas saves one."""
    if text.startswith(("[", "{")) and text.endswith(("]", "}")):
        for parse in (DECODER.decode, ast.literal_eval):
            with suppress(*_NOT_A_LITERAL), warnings.catch_warnings(action="ignore"):
                if isinstance(value := parse(text), list | dict):
                    return value
    return None


def json_text(value: object, where: str, role: str) -> str:
    def plain(part: object) -> object:
        match part:
            case dict():
                return {str(key): plain(member) for key, member in part.items()}
            case list() | tuple():
                return [plain(item) for item in part]
            case Number():
                return int(part)
            case Broken():
                raise BenchError(f"{where}: a key of the {role} {part.cause_and_fix}")
        return part

    try:
        return cell_text(json.dumps(plain(value), ensure_ascii=False), where, role)
    except (RecursionError, TypeError, ValueError):
        raise BenchError(f"{where}: the {role} cannot be written as JSON. Give plain, shallow values.") from None


def input_text(cell: object, where: str, name: str) -> str:
    """A cell as it fills a placeholder."""
    return json_text(cell, where, name) if isinstance(cell, list | dict) else str(cell_text(cell, where, name))


# An answer cell holds one answer, several that are accepted, a set of labels or a JSON value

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


def labels_of(answer: str) -> list[str]:
    return answer.split(LABEL_JOIN)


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
