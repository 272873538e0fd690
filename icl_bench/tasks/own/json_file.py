"""The rows of a JSON or JSON Lines file."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import Broken, Number, cell_text, is_blank
from icl_bench.tasks.own.files import line_at
from icl_bench.tasks.own.table import (
    HeaderTest,
    Line,
    Table,
    grid_table,
    header_key,
    make_line,
    names_of,
    pick_part,
    within_limit,
)

_VALUE_START = re.compile(r"[^\s\ufeff]")
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_REPEATED = Broken("is given twice. Keep one.")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        members[key] = _REPEATED if key in members else value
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


def json_table(path: Path, text: str, test: HeaderTest, preferred: Sequence[str]) -> Table:
    values = within_limit(_values(path, text), path)
    if len(values) == 1 and (items := _only_list(path, values[0][1], test, preferred)) is not None:
        values = within_limit(((f"{path}, item {n}", item) for n, item in enumerate(items, 1)), path)
    if not values:
        raise BenchError(f"{path}: it is empty. It needs one object per question.")
    if all(isinstance(value, list) for _, value in values):
        grid = (make_line(where, value) for where, value in values if isinstance(value, list))
        return replace(grid_table(str(path), grid, test), typed=True)

    headers: list[str] = []
    by_key: dict[str, int] = {}
    by_spelling: dict[str, int] = {}
    rows = []
    for where, value in values:
        if not isinstance(value, dict):
            raise BenchError(f'{where}: this is not an object. Write {{"question": ..., "answer": ...}}.')
        cells: dict[int, object] = {}
        for spelling, cell in value.items():
            if spelling not in by_spelling:
                header = cell_text(spelling, where, "key")
                by_spelling[spelling] = by_key.setdefault(header_key(header), len(headers))
                if len(by_key) > len(headers):
                    headers.append(header)
            if not is_blank(cell):
                column = by_spelling[spelling]
                cells[column] = _REPEATED if column in cells else cell
        if cells:
            rows.append(Line(where, cells))
    return Table(str(path), headers, rows, typed=True)


def _values(path: Path, text: str) -> Iterator[tuple[str, object]]:
    """The top-level values: one in JSON, many in JSON Lines."""
    line, start, end = 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A row that is cut short is noticed where the next one starts, but the fault is its own.
            cut_short = text[error.pos : error.pos + 1] in ("{", "")
            line = line_at(text, len(text[: error.pos].rstrip()) if cut_short else error.pos)
            raise BenchError(f"{path}, line {line}: this is not valid JSON ({error.msg}). Mend it.") from None
        except RecursionError:
            raise BenchError(f"{path}, line {line}: the JSON is nested too deeply. Flatten it.") from None
        yield f"{path}, line {line}", value


def _only_list(path: Path, value: object, test: HeaderTest, preferred: Sequence[str]) -> list[object] | None:
    """The list of rows that a document is or holds; None if the document is itself a row."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or test.is_header(list(value)):
        return None
    filled = {key: items for key, items in value.items() if isinstance(items, list) and items}
    lists = {key: items for key, items in filled.items() if type(items[0]) is dict}
    lists = lists or {key: items for key, items in filled.items() if type(items[0]) is list}
    if len(lists) <= 1:
        return next(iter(lists.values()), None)
    if items := pick_part(lists, preferred):
        return items
    raise BenchError(f"{path}: it holds the lists {names_of(lists)}. Choose one with --icl-sheet NAME.")
