"""What every format is read into: a header and the rows below it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import cell_text, fold, is_blank, listed, literal, quoted
from icl_bench.tasks.own.files import MAX_DEMOS, MAX_ROWS

HEADER_SEARCH_ROWS = 50

T = TypeVar("T")


class HeaderTest(Protocol):
    @property
    def by_position(self) -> bool:
        """Whether the columns are named by their positions, so that a file needs no header."""

    def is_header(self, headers: Sequence[str]) -> bool: ...


class Line(NamedTuple):
    where: str  # file and row, as messages name them
    cells: Mapping[int, object]  # by column, without the blank ones


@dataclass(frozen=True)
class Table:
    where: str
    headers: Sequence[str]
    rows: Sequence[Line]
    has_header: bool = True
    typed: bool = False  # it is JSON, where a list need not be written as a text
    joined_rows: int = 0  # conversations in which several messages became one question
    separator: str = ""  # if it is CSV

    @cached_property
    def keys(self) -> list[str]:
        return [header_key(header) for header in self.headers]


def make_line(where: str, cells: Iterable[object]) -> Line:
    return Line(where, {column: cell for column, cell in enumerate(cells) if not is_blank(cell)})


def header_key(header: str) -> str:
    return re.sub(r"[ _:*-]", "", fold(header))


def headers_of(row: Line) -> list[str]:
    cells = (row.cells.get(column) for column in range(max(row.cells, default=-1) + 1))
    return ["" if not isinstance(cell, str | int) else cell_text(cell, row.where, "row") for cell in cells]


def top_rows(rows: Iterable[Line]) -> list[Line]:
    return list(islice((row for row in rows if row.cells), HEADER_SEARCH_ROWS))


def find_header(top: Sequence[Line], test: HeaderTest) -> Line | None:
    searched = top[:1] if test.by_position else top  # further down, it would be data that looks like a header
    return next((row for row in searched if test.is_header(headers_of(row))), None)


def within_limit(rows: Iterable[T], where: object, spare: int = 0) -> list[T]:
    most = MAX_ROWS + MAX_DEMOS + spare
    kept = list(islice(rows, most + 1))
    if len(kept) > most:
        raise too_many_rows(where)
    return kept


def too_many_rows(where: object) -> BenchError:
    return BenchError(f"{where}: it has over {MAX_ROWS:,} rows. Use a sample of them.")


def grid_table(where: str, grid: Iterable[Line], test: HeaderTest) -> Table:
    """The table in a sheet's rows, below any title."""
    rows = within_limit((row for row in grid if row.cells), where, spare=HEADER_SEARCH_ROWS)
    if not rows:
        raise BenchError(f"{where}: it is empty. It needs a header row, then one row per question.")
    top = top_rows(rows)
    header = find_header(top, test)
    if header is None and test.by_position:
        width = max(max(row.cells) for row in rows) + 1
        return Table(rows[0].where, [str(position) for position in range(1, width + 1)], rows, has_header=False)
    if header is None:  # the likeliest one, for the message about its missing columns
        header = max(top, key=lambda row: min(len(row.cells), 2))
        return Table(header.where, headers_of(header), [])
    headers = headers_of(header)
    # The header comes again where files were joined.
    body = [row for row in rows[rows.index(header) + 1 :] if row.cells != header.cells]
    for row in body:
        if (last := max(row.cells)) >= len(headers):
            raise BenchError(
                f"{row.where}: {quoted(str(row.cells[last]))} stands beyond the last column. Give its column "
                "a header or, if a cell was split at a separator, put that cell in double quotes."
            )
    return Table(header.where, headers, body)


def pick_part(parts: Mapping[str, T], preferred: Sequence[str]) -> T | None:
    """The sheet or list with the first of the preferred names that exists."""
    by_name = {fold(name): part for name, part in parts.items()}
    return next((by_name[fold(name)] for name in preferred if fold(name) in by_name), None)


def names_of(parts: Iterable[str]) -> str:
    return listed([quoted(name) for name in parts if name]) or "none"


def with_nested_columns(table: Table, names: Iterable[str]) -> Table:
    """Opens each cell that a dotted path leads into. All fields of an object become columns, so none goes unseen."""
    for name in names:
        steps = name.split(".")
        for depth in range(1, len(steps)):
            keys = table.keys
            parent, child = (header_key(".".join(steps[:end])) for end in (depth, depth + 1))
            if parent in keys and child not in keys and header_key(name) not in keys:
                table = _opened(table, keys.index(parent), steps[depth])
    return table


def _opened(table: Table, parent: int, step: str) -> Table:
    headers, rows = list(table.headers), []
    columns = {header: column for column, header in enumerate(headers)}
    for row in table.rows:
        cells = dict(row.cells)
        for name, cell in _fields(cells.get(parent), step).items():
            column = columns.setdefault(header := f"{headers[parent]}.{name}", len(headers))
            if column == len(headers):
                headers.append(header)
            if not is_blank(cell):
                cells[column] = cell
        rows.append(Line(row.where, cells))
    return replace(table, headers=headers, rows=rows)


def _fields(cell: object, step: str) -> dict[str, object]:
    match literal(cell.strip()) if isinstance(cell, str) else cell:
        case dict(fields):
            return fields
        case list(items) if step.isdecimal():
            return {step: items[int(step)]} if int(step) < len(items) else {}
        case list(items):  # the field of each item, as in a list of accepted answers
            values = [item[step] for item in items if isinstance(item, dict) and step in item]
            return {step: values} if values else {}
    return {}
