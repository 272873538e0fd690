"""Rows as labelling and tracing tools export them, with their inputs and answers inside objects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from icl_bench.tasks.own.cells import LABEL_JOIN, Broken, is_blank, literal
from icl_bench.tasks.own.columns import Columns
from icl_bench.tasks.own.table import Line, Table, header_key

_INPUTS = ("inputs", "input", "data", "vars")
_OUTPUTS = ("outputs", "referenceoutputs")
_DISPUTED = Broken("differs between annotations. Mark one as the ground truth, or delete the others.")
_SPANS = Broken("is made of spans or regions, which are not read. Export it as JSON-MIN, and name its column.")

Fields = dict[str, Any]


class ExportHeader:
    """Finds the header of a sheet whose question and answer are both inside its cells."""

    by_position = False

    def is_header(self, headers: Sequence[str]) -> bool:
        keys = set(map(header_key, headers))
        has_objects = keys.intersection(_INPUTS) and keys.intersection((*_OUTPUTS, "annotations"))
        return bool(has_objects or keys & {"messages", "conversation", "conversations"})


def with_objects_opened(table: Table, columns: Columns) -> Table:
    """Leaves alone any column that the user names, or names a path into."""
    named = {header_key(name.partition(".")[0]) for name in columns.mentioned}
    free = {key: column for column, key in enumerate(table.keys) if key not in named}
    if {"data", "annotations"} <= free.keys() and (data := _objects(table, free["data"])):
        bookkeeping = [column for column, key in enumerate(table.keys) if key != "id" and key not in named]
        golds = [_annotated(row.cells.get(free["annotations"])) for row in table.rows]
        table = _with_columns(table, bookkeeping, _as_input(data, columns))
        return _with_columns(table, [], _renamed(golds, "answer", columns))
    for key in _INPUTS:
        is_needless = key in ("data", "vars") and columns.is_header(table.headers)
        if key in free and not is_needless and (inputs := _objects(table, free[key])):
            table = _with_columns(table, [free[key]], _as_input(inputs, columns))
            break
    for key in _OUTPUTS:
        if key in free and not columns.is_header(table.headers) and (outputs := _objects(table, free[key])):
            names = {name for fields in outputs for name in fields}
            is_one_value = len(names) > 1 and "answer" not in names and not named & set(map(header_key, names))
            golds = [{"answer": fields or None} for fields in outputs] if is_one_value else outputs
            table = _with_columns(table, [free[key]], _renamed(golds, "answer", columns))
    return table


def _objects(table: Table, column: int) -> list[Fields]:
    """Each row's object; none unless the whole column holds objects."""
    objects = []
    for row in table.rows:
        cell = row.cells.get(column, {})
        value = literal(cell.strip()) if isinstance(cell, str) and not table.typed else cell
        # In CSV, a column `input` of JSON texts is a question like any other.
        if not isinstance(value, dict) or (cell and not table.typed and table.keys[column] == "input"):
            return []
        objects.append(value)
    return objects if any(objects) else []


def _as_input(objects: list[Fields], columns: Columns) -> list[Fields]:
    is_needed = "question" in columns.placeholders and not any("messages" in fields for fields in objects)
    return _renamed(objects, "question", columns) if is_needed else objects


def _renamed(objects: list[Fields], role: str, columns: Columns) -> list[Fields]:
    """A lone field has the role, whatever its name."""
    names = {header_key(str(name)) for fields in objects for name in fields}
    if len(names) > 1 or names & set(map(header_key, columns.mentioned)):
        return objects
    return [{role: next(iter(fields.values()), None)} for fields in objects]


def _with_columns(table: Table, dropped: list[int], added: list[Fields]) -> Table:
    names = list(dict.fromkeys(name for fields in added for name in fields))
    has_own_id = "id" in names
    dropped = dropped + [column for column, key in enumerate(table.keys) if key == "id" and has_own_id]
    place = {name: column for column, name in enumerate(names, len(table.headers))}
    rows = [
        Line(
            row.where,
            {column: cell for column, cell in row.cells.items() if column not in dropped}
            | {place[name]: cell for name, cell in fields.items() if not is_blank(cell)},
        )
        for row, fields in zip(table.rows, added, strict=True)
    ]
    headers = ["" if column in dropped else header for column, header in enumerate(table.headers)]
    return replace(table, headers=[*headers, *map(str, names)], rows=rows)


def _annotated(annotations: object) -> Fields:
    """The value of each control in a task of Label Studio."""
    annotations = literal(annotations.strip()) if isinstance(annotations, str) else annotations
    given = annotations if isinstance(annotations, list) else []
    done = [one for one in given if isinstance(one, dict) and not one.get("was_cancelled")]
    values: Fields = {}
    for annotation in [one for one in done if one.get("ground_truth")] or done:
        for result in annotation.get("result") or ():
            name, value = _control(result)
            values[name] = value if value is _SPANS or values.get(name, value) == value else _DISPUTED
    return values


def _control(result: object) -> tuple[str, object]:
    name = str(result.get("from_name", "answer")) if isinstance(result, dict) else "answer"
    match result:
        case {"value": {"start": _} | {"x": _}}:
            pass
        case {"value": {"choices": list(labels)}}:
            return name, LABEL_JOIN.join(sorted(map(str, labels)))
        case {"value": {"text": [value]} | {"text": value} | {"rating": value} | {"number": value}}:
            return name, value
    return name, _SPANS
