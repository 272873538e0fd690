"""The rows of a CSV or TSV file."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.tasks.own.files import MAX_BYTES
from icl_bench.tasks.own.table import HeaderTest, Line, Table, find_header, grid_table, make_line, top_rows

_SEPARATORS = ",;\t|"
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)', re.IGNORECASE)
_LINE = re.compile(r".+\n?|\n")
_SAMPLE_CHARACTERS = 2**17


def csv_table(path: Path, text: str, test: HeaderTest) -> Table:
    if text.startswith("```"):  # copied from a chat; the opening fence is passed over like a title
        text = text.rstrip().removesuffix("```")
    separator = separator_of(path, text, test)
    widths: dict[str, int] = {}

    def measured_rows() -> Iterator[Line]:
        for where, cells in _split(path, text, separator, strict=True):
            widths[where] = len(cells)
            yield make_line(where, cells)

    table = grid_table(str(path), measured_rows(), test)
    # An unquoted separator may push nothing but an empty cell beyond the header.
    usual = Counter(widths[row.where] for row in table.rows).most_common(1)
    for row in table.rows:
        if not table.has_header and widths[row.where] > usual[0][0]:
            raise BenchError(
                f"{row.where}: it has {widths[row.where]} cells and most rows have {usual[0][0]}. "
                f"Put a cell that holds {separator!r} in double quotes."
            )
        if widths[row.where] > max(widths[table.where], usual[0][0]):
            raise BenchError(
                f"{row.where}: it has {widths[row.where]} cells and the header has {widths[table.where]}. "
                f"Put a cell that holds {separator!r} in double quotes."
            )
    return table


def refuse_swallowed_rows(table: Table, separator: str) -> None:
    """Stops at a cell that holds whole rows, because one stray quote opened it and another closed it."""
    width = len(table.headers)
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


def separator_of(path: Path, text: str, test: HeaderTest) -> str:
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
