"""The table in a file of any format."""

import csv
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import DECODER, REPEATED, Broken, Number, cell_text, is_blank
from icl_bench.tasks.own.files import MAX_BYTES, TaskFiles, check_size, line_at, read_bytes, read_text
from icl_bench.tasks.own.table import (
    HeaderTest,
    Line,
    Table,
    find_header,
    grid_table,
    header_key,
    make_line,
    names_of,
    pick_part,
    top_rows,
    within_limit,
)


def read_table(path: Path, files: TaskFiles, test: HeaderTest, part: str) -> Table:
    names = [files.sheet or part] if part == "queries" else [part, files.sheet or part]
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            table = csv_table(path, read_text(path, files.encoding), test)
            if files.rules.refuses_likely_mistakes:
                _refuse_swallowed_rows(table)
            return table
        case ".json" | ".jsonl" | ".ndjson":
            names = [*names, part] if part == "queries" else [part, "train", *names]
            return _json_table(path, read_text(path, files.encoding), test, names)
        case ".xlsx" | ".xlsm":
            return _xlsx_table(path, test, names, required=files.sheet if part == "queries" else None)
    read_bytes(path)  # a wrong path is the likelier fault, and has its own message
    raise BenchError(f"{path}: this type of file is not read. Save it as .csv, .tsv, .jsonl, .json or .xlsx.")


# CSV and TSV

_SEPARATORS = ",;\t|"
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)', re.IGNORECASE)
_LINE = re.compile(r".+\n?|\n")
_SAMPLE_CHARACTERS = 2**17


def csv_table(path: Path, text: str, test: HeaderTest) -> Table:
    if text.startswith("```"):  # copied from a chat; the opening fence is passed over like a title
        text = text.rstrip().removesuffix("```")
    separator = _separator_of(path, text, test)
    widths: dict[str, int] = {}

    def measured_rows() -> Iterator[Line]:
        for where, cells in _split(path, text, separator, strict=True):
            widths[where] = len(cells)
            yield make_line(where, cells)

    table = grid_table(str(path), measured_rows(), test)
    # An unquoted separator may push nothing but an empty cell beyond the header.
    usual = Counter(widths[row.where] for row in table.rows).most_common(1)
    for row in table.rows:
        if widths[row.where] > max(usual[0][0], widths[table.where] if table.has_header else 0):
            norm = f"the header has {widths[table.where]}" if table.has_header else f"most rows have {usual[0][0]}"
            raise BenchError(
                f"{row.where}: it has {widths[row.where]} cells and {norm}. "
                f"Put a cell that holds {separator!r} in double quotes."
            )
    return replace(table, separator=separator)


def _refuse_swallowed_rows(table: Table) -> None:
    """Stops at a cell that holds whole rows, because one stray quote opened it and another closed it."""
    width, separator = len(table.headers), table.separator
    last_cells = {row.cells.get(width - 1) for row in table.rows}
    for row in table.rows:
        text = separator.join(str(row.cells.get(column, "")) for column in range(width))
        if width == 1 or "\n" not in text:
            continue
        lines = [line.split(separator) for line in text.split("\n") if line]
        like_rows = len(lines) > 1 and all(len(cells) >= width for cells in lines)
        # A text seldom holds a tab on each line, but it may well hold a comma.
        if like_rows and (lines[0][-1].strip() in last_cells or (separator == "\t" and lines[0][-1])):
            raise BenchError(
                f"{row.where}: a double quote opens a cell that takes in {len(lines)} lines, and each looks like a "
                "row. If they are rows, put each cell that holds a quote in double quotes and write that quote twice "
                '(""). If they are one cell, save the file as .xlsx or .jsonl.'
            )


def _separator_of(path: Path, text: str, test: HeaderTest) -> str:
    """The separator that reveals the header; failing that, one that gives rows of one width; or the commonest."""
    csv.field_size_limit(MAX_BYTES)
    sample = text[:_SAMPLE_CHARACTERS]
    declared = _DECLARED_SEPARATOR.match(sample)
    if declared and declared[1] != '"':
        return declared[1]
    for separator in _SEPARATORS:
        rows = (make_line(*row) for row in _split(path, sample, separator, strict=False))
        if find_header(top_rows(rows), test):
            return separator
    for separator in "\t;|,":  # the least likely inside a cell comes first
        widths = Counter(len(cells) for _, cells in _split(path, sample, separator, strict=False))
        if any(width > 1 and count > 0.9 * widths.total() for width, count in widths.items()):
            return separator
    first_line = next((line for line in sample.split("\n") if set(line) & set(_SEPARATORS)), "")
    return max(_SEPARATORS, key=first_line.count)


def _split(path: Path, text: str, separator: str, strict: bool) -> Iterator[tuple[str, list[str]]]:
    lines = (found[0] for found in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number = line = 1

    def where() -> str:
        # A spreadsheet counts rows and an editor lines; they part after a cell with a line break.
        return f"{path}, row {number}" + (f" (line {line})" if line != number else "")

    try:
        for cells in reader:
            declares_separator = number == 1 and re.fullmatch(r"sep=.?", "".join(cells), re.IGNORECASE)
            if any(cells) and not declares_separator:
                yield where(), cells
            number, line = number + 1, reader.line_num + 1
    except csv.Error:
        raise BenchError(
            f"{where()}: a double quote opens a cell and does not close at its end. "
            'Put the whole cell in double quotes, and write each quote inside it twice ("").'
        ) from None


# JSON and JSON Lines

_VALUE_START = re.compile(r"[^\s\ufeff]")


def _json_table(path: Path, text: str, test: HeaderTest, preferred: Sequence[str]) -> Table:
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
                cells[column] = REPEATED if column in cells else cell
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


# Excel

_UNCALCULATED = Broken("is a formula with no saved value. Open the file in a spreadsheet program and save it.")
_PERCENT_FORMAT = re.compile(r"[#0,.]+ ?%")


def _xlsx_table(path: Path, test: HeaderTest, preferred: Sequence[str], required: str | None) -> Table:
    data = read_bytes(path)
    try:
        with ZipFile(BytesIO(data)) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        # openpyxl warns of styles and extensions, which do not matter here.
        with warnings.catch_warnings(action="ignore"), closing(_open(data, formulas=False)) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            if required and not pick_part(sheets, [required]):
                raise BenchError(f"{path}: it has no sheet {required!r}. Set --icl-sheet to: {names_of(sheets)}.")
            sheet = pick_part(sheets, preferred) or _only_sheet(path, data, book.worksheets, test)
            where = f"{path}, sheet {sheet.title!r}" if len(sheets) > 1 else str(path)
            return grid_table(where, _sheet_rows(where, data, sheet), test)
    except BenchError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each fail in many ways
        raise BenchError(
            f"{path}: this is not a readable xlsx file. Save it again as xlsx, with no password, or as CSV."
        ) from error


def _open(data: bytes, formulas: bool) -> Any:
    from openpyxl import load_workbook  # slow to import

    book: Any = load_workbook(BytesIO(data), read_only=True, data_only=not formulas, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state too small a size, which would drop rows
    return book


def _only_sheet(path: Path, data: bytes, sheets: Sequence[Any], test: HeaderTest) -> Any:
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tops = {sheet: top for sheet in visible if (top := top_rows(_sheet_rows(str(path), data, sheet)))}
    tables = [sheet for sheet, top in tops.items() if test.by_position or find_header(top, test)]
    if len(tables) > 1:
        titles = names_of(sheet.title for sheet in tables)
        raise BenchError(f"{path}: the sheets {titles} all hold questions. Choose one with --icl-sheet.")
    return (tables or list(tops) or sheets)[0]


def _sheet_rows(where: str, data: bytes, sheet: Any) -> Iterator[Line]:
    @cache
    def formula_rows() -> Iterator[tuple[int, Sequence[object]]]:
        return enumerate(_open(data, formulas=True)[sheet.title].values, 1)

    for number, cells in enumerate(sheet.rows, 1):
        values = [_shown_value(cell) for cell in cells]
        # A stored cell with no value is either just styled or a formula; only a second reading tells which.
        unsure = [cell.column - 1 for cell in cells if _is_stored_blank(cell)]
        if unsure:
            formulas = next(row for row_number, row in formula_rows() if row_number == number)
            for column in unsure:
                values[column] = None if formulas[column] is None else _UNCALCULATED
        yield make_line(f"{where}, row {number}", values)


def _is_stored_blank(cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "column")


def _shown_value(cell: Any) -> object:
    """What the user sees in the cell, but with no rounding and with dates in ISO form."""
    match value := cell.value:
        case _ if cell.data_type == "e":
            return Broken(f"is the spreadsheet error {value}. Mend its formula.")
        case str():
            return value.replace("_x000D_", "\r")
        case datetime() if value.time() == time():
            return str(value.date())
        case date() | time() | timedelta():
            return str(value)
        case bool():
            return value
        case int() | float() if _PERCENT_FORMAT.match(cell.number_format):
            return Number(cell_text(value * 100, "", "") + "%")
        case int() if set(cell.number_format) == {"0"}:
            return Number(str(value).zfill(len(cell.number_format)))
    return value
