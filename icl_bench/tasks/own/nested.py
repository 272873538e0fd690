"""Fields inside a cell, as columns of their own."""

from collections.abc import Iterable
from dataclasses import replace

from icl_bench.tasks.own.cells import is_blank
from icl_bench.tasks.own.json_file import literal
from icl_bench.tasks.own.table import Line, Table, header_key


def with_nested_columns(table: Table, names: Iterable[str]) -> Table:
    """Opens each cell that a dotted path leads into. All fields of an object become columns, so none goes unseen."""
    for name in names:
        steps = name.split(".")
        for depth in range(1, len(steps)):
            keys = [header_key(header) for header in table.headers]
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
