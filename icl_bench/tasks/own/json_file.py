"""The rows of a JSON or JSON Lines file."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from icl_bench.core.errors import BenchError
from icl_bench.tasks.own.cells import Broken, Number, cell_text, is_blank
from icl_bench.tasks.own.files import line_at
from icl_bench.tasks.own.table import HeaderTest, Row, Table, header_key, names_of, pick_part, within_limit

_VALUE_START = re.compile(r"[^\s\ufeff]")
_REPEATED = Broken("is given twice. Keep one.")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        members[key] = _REPEATED if key in members else value
    return members


# NaN is how Python writes a missing value.
DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_int=Number, parse_constant=lambda _: None)


def json_table(path: Path, text: str, is_header: HeaderTest, preferred: Sequence[str]) -> Table:
    values = within_limit(_values(path, text), path)
    if len(values) == 1 and (items := _only_list(path, values[0][1], is_header, preferred)) is not None:
        values = within_limit(((f"{path}, item {n}", item) for n, item in enumerate(items, 1)), path)
    if not values:
        raise BenchError(f"{path}: it is empty. It needs one object per question.")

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
            rows.append(Row(where, cells))
    return Table(str(path), headers, rows)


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


def _only_list(path: Path, value: object, is_header: HeaderTest, preferred: Sequence[str]) -> list[object] | None:
    """The list of rows that a document is or holds; None if the document is itself a row."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or is_header(list(value)):
        return None
    lists = {key: items for key, items in value.items() if isinstance(items, list) and items and type(items[0]) is dict}
    if len(lists) <= 1:
        return next(iter(lists.values()), None)
    if items := pick_part(lists, preferred):
        return items
    raise BenchError(f"{path}: it holds the lists {names_of(lists)}. Keep one, or name one {preferred[0]!r}.")
