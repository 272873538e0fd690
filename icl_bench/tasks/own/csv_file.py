"""The rows of a CSV or TSV file."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from icl_bench.core.errors import BenchError
from icl_bench.tasks.own.files import MAX_BYTES
from icl_bench.tasks.own.table import HeaderTest, Row, Table, find_header, grid_table, make_row, top_rows

_SEPARATORS = ",;\t|"
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)', re.IGNORECASE)
_LINE = re.compile(r".+\n?|\n")
_SAMPLE_CHARACTERS = 2**17


def csv_table(path: Path, text: str, is_header: HeaderTest) -> Table:
    csv.field_size_limit(MAX_BYTES)
    separator = _separator(path, text[:_SAMPLE_CHARACTERS], is_header)
    widths: dict[str, int] = {}

    def measured_rows() -> Iterator[Row]:
        for where, cells in _split(path, text, separator, strict=True):
            widths[where] = len(cells)
            yield make_row(where, cells)

    table = grid_table(str(path), measured_rows(), is_header)
    # An unquoted separator may push nothing but an empty cell beyond the header.
    usual = Counter(widths[row.where] for row in table.rows).most_common(1)
    for row in table.rows:
        if widths[row.where] > max(widths[table.where], usual[0][0]):
            raise BenchError(
                f"{row.where}: it has {widths[row.where]} cells and the header has {widths[table.where]}. "
                f"Put a cell that holds {separator!r} in double quotes."
            )
    return table


def _separator(path: Path, sample: str, is_header: HeaderTest) -> str:
    """The separator that reveals the header; failing that, the commonest one."""
    declared = _DECLARED_SEPARATOR.match(sample)
    if declared and declared[1] != '"':
        return declared[1]
    for separator in _SEPARATORS:
        rows = (make_row(*row) for row in _split(path, sample, separator, strict=False))
        if find_header(top_rows(rows), is_header):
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
            if any(cells):
                yield where(), cells
            number, line = number + 1, reader.line_num + 1
    except csv.Error:
        raise BenchError(
            f"{where()}: a double quote opens a cell and does not close at its end. "
            'Put the whole cell in double quotes, and write each quote inside it twice ("").'
        ) from None
