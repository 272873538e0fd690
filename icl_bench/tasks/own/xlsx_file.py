"""The rows of an Excel workbook."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, time, timedelta
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import Broken, Number, cell_text
from icl_bench.tasks.own.files import check_size, read_bytes
from icl_bench.tasks.own.table import (
    HeaderTest,
    Line,
    Table,
    find_header,
    grid_table,
    make_line,
    names_of,
    pick_part,
    top_rows,
)

_UNCALCULATED = Broken("is a formula with no saved value. Open the file in a spreadsheet program and save it.")
_PERCENT_FORMAT = re.compile(r"[#0,.]+ ?%")


def xlsx_table(path: Path, test: HeaderTest, preferred: Sequence[str], required: str | None) -> Table:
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
            return grid_table(where, _rows(where, data, sheet), test)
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
    tops = {sheet: top for sheet in visible if (top := top_rows(_rows(str(path), data, sheet)))}
    tables = [sheet for sheet, top in tops.items() if test.by_position or find_header(top, test)]
    if len(tables) > 1:
        titles = names_of(sheet.title for sheet in tables)
        raise BenchError(f"{path}: the sheets {titles} all hold questions. Choose one with --icl-sheet.")
    return (tables or list(tops) or sheets)[0]


def _rows(where: str, data: bytes, sheet: Any) -> Iterator[Line]:
    @cache
    def formula_rows() -> Iterator[tuple[int, Sequence[object]]]:
        return enumerate(_open(data, formulas=True)[sheet.title].values, 1)

    for number, cells in enumerate(sheet.rows, 1):
        values = [_value(cell) for cell in cells]
        # A stored cell with no value is either just styled or a formula; only a second reading tells which.
        unsure = [cell.column - 1 for cell in cells if _is_stored_blank(cell)]
        if unsure:
            formulas = next(row for row_number, row in formula_rows() if row_number == number)
            for column in unsure:
                values[column] = None if formulas[column] is None else _UNCALCULATED
        yield make_line(f"{where}, row {number}", values)


def _is_stored_blank(cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "column")


def _value(cell: Any) -> object:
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
