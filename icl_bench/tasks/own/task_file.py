"""A task's files: what each column is read as, and the record of each row."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from icl_bench.core import BenchError
from icl_bench.tasks.messages import calls_of, calls_text
from icl_bench.tasks.own.cells import (
    cell_text,
    fold,
    input_text,
    joined,
    json_text,
    literal,
    one_line,
    read_golds,
)
from icl_bench.tasks.own.choices import choices_separator, read_choices
from icl_bench.tasks.own.columns import ROLE_PLACEHOLDERS, Columns
from icl_bench.tasks.own.conversations import Shared, without_conversations
from icl_bench.tasks.own.files import TaskFiles
from icl_bench.tasks.own.formats import read_table
from icl_bench.tasks.own.records import Record, identity_of
from icl_bench.tasks.own.table import Line, Table, header_key, with_nested_columns
from icl_bench.tasks.own.tool_exports import ExportHeader, with_objects_opened

_MOST_EMPTY_ROWS = 0.1  # as a share; more suggest a wrong column, or labelling that is not done


@dataclass(frozen=True)
class TaskFile:
    """One file of a task, and what its columns are read as."""

    part: str  # queries, demos, pool or unlabelled
    path: Path
    table: Table
    roles: dict[str, list[int]]
    inputs: dict[str, list[int]]  # by the placeholder that a query fills with them
    demo_only: dict[str, list[int]]  # by the placeholder that only a demo fills
    shared: Shared | None  # if the rows are conversations
    empty_rows: Sequence[str] = ()  # where the rows stand that are left out for lack of a question or an answer

    @property
    def unused(self) -> list[int]:
        """The columns that hold something and are not read."""
        filled = {column for row in self.table.rows for column in row.cells}
        unread = filled.difference(*(self.roles | {"ignore": []}).values(), *self.inputs.values())
        headers = self.table.headers
        opened = {header.rpartition(".")[0] for header in headers} - {""}
        return sorted(c for c in unread.difference(*self.demo_only.values()) if headers[c] not in opened)


def read_sources(
    files: TaskFiles, placeholders: Sequence[str], demo_placeholders: Sequence[str], reply_fields: Sequence[str] = ()
) -> dict[str, TaskFile]:
    columns = Columns(files.columns, placeholders, joins_instruction=files.rules.joins_instruction)
    paths = {"queries": files.queries, "demos": files.demos, "pool": files.pool, "unlabelled": files.unlabelled}
    tables = {}
    for part, path in paths.items():
        if path:
            finder = replace(columns, answered=part != "unlabelled")
            table = read_table(path, files, finder, part)
            if files.rules.reads_rows_as_kept:
                if not table.rows and ExportHeader().is_header(table.headers):
                    table = read_table(path, files, ExportHeader(), part)
                table = with_objects_opened(table, finder)
            table, shared = without_conversations(table, finder, files.rules)
            if part == "demos":
                table = replace(table, rows=table.rows[: files.demo_count])
            tables[part] = path, finder, with_nested_columns(table, [*columns.mentioned, *demo_placeholders]), shared
    columns.check_named([table for _, _, table, _ in tables.values()])

    sources: dict[str, TaskFile] = {}
    for part, (path, finder, table, shared) in tables.items():
        roles = finder.locate(table)
        if files.kind not in (None, "choice") or files.scorer in ("json", "set"):
            roles["choices"] = []
        golds = sources["queries"].roles["answer"] if part == "unlabelled" else []
        hidden = finder.ignored | {sources["queries"].table.keys[column] for column in golds}
        shown = [
            name for name in placeholders if header_key(name) not in hidden and name not in ("choices", "rationale")
        ]
        # The gold never fills a placeholder of its own query.
        inputs = {name: found for name, found in _named(shown, table).items() if found != roles["answer"]}
        inputs = {name: roles[name] if name == "question" else inputs.get(name, []) for name in placeholders}
        inputs = {name: found for name, found in inputs.items() if found}
        demo_only = _named([name for name in demo_placeholders if name not in ROLE_PLACEHOLDERS], table)
        fields = _named([name for name in reply_fields if name not in ROLE_PLACEHOLDERS], table)
        demo_only |= {name: found for name, found in fields.items() if found != roles["answer"]}
        sources[part] = TaskFile(part, path, table, roles, inputs, demo_only, shared)
        if files.rules.reads_rows_as_kept and part != "demos":  # without one of its demos, it is another prompt
            sources[part] = _without_empty_rows(sources[part])
    return sources


def _without_empty_rows(source: TaskFile) -> TaskFile:
    inputs = [column for columns in source.inputs.values() for column in columns]
    needed = [columns for columns in (inputs, source.roles["answer"]) if columns]
    rows = source.table.rows
    empty = [row.where for row in rows if any(row.cells.keys().isdisjoint(columns) for columns in needed)]
    if len(empty) > _MOST_EMPTY_ROWS * len(rows):
        return source  # reading the first of them stops the run
    left_out = set(empty)
    kept = [row for row in rows if row.where not in left_out]
    return replace(source, table=replace(source.table, rows=kept), empty_rows=empty)


def source_of_demos(sources: dict[str, TaskFile]) -> TaskFile:
    return sources.get("demos") or sources.get("pool") or sources["queries"]


def _named(placeholders: Sequence[str], table: Table) -> dict[str, list[int]]:
    wanted = {name: header_key(name) for name in placeholders}
    return {name: [table.keys.index(key)] for name, key in wanted.items() if key and key in table.keys}


def read_records(source: TaskFile, files: TaskFiles) -> list[Record]:
    rows, choices = source.table.rows, source.roles["choices"]
    if not rows:
        raise BenchError(f"{source.table.where}: no rows follow the header. Add one row per question.")
    separator = None
    if len(choices) == 1 and files.rules.shares_choices_separator:
        separator = choices_separator({row.where: row.cells.get(choices[0]) for row in rows})
    return [_record(row, source, files, separator) for row in rows]


def _record(row: Line, source: TaskFile, files: TaskFiles, separator: str | None) -> Record:
    def cells(role: str) -> list[object]:
        return [row.cells.get(column) for column in source.roles[role]]

    def text(role: str) -> str:
        return joined([cell_text(cell, row.where, role) for cell in cells(role)]) if source.roles[role] else ""

    def values(placeholders: dict[str, list[int]]) -> dict[str, str]:
        return {
            name: text(name) if name == "question" else input_text(row.cells.get(columns[0]), row.where, name)
            for name, columns in placeholders.items()
        }

    inputs = values(source.inputs)
    question, rationale, answers = joined(inputs.values()), text("rationale"), [""]
    if not question:
        raise BenchError(f"{row.where}: the question is empty. Fill it in, or delete the row.")
    if source.roles["answer"]:
        lists_as_text = files.rules.reads_lists_in_text and not source.table.typed
        cell = cells("answer")[0]
        if files.rules.sends_whole_request:
            cell = _as_calls(cell, row.where) or cell
        answers = read_golds(cell, row.where, files.scorer, lists_as_text=lists_as_text)
        if not answers:
            raise BenchError(f"{row.where}: the answer is empty. Fill it in, or delete the row.")
    answer = answers[0]
    if not rationale and "\n#### " in answer:  # GSM8K's convention: the working, then the answer
        working, _, last_line = answer.rpartition("\n#### ")
        if "\n" not in last_line or not files.rules.knows_markdown_headings:
            rationale, answer = working, last_line
    row_id = one_line(text("id"))
    choices = read_choices(cells("choices"), row.where, separator, wide_marks=files.rules.reads_wide_marks)
    return Record(
        id=row_id,
        question=question,
        answer=answer,
        rationale=rationale,
        choices=choices or None,
        accepted=tuple(answers[1:]),
        columns=None if list(inputs) == ["question"] else inputs,
        demo_columns={name: value for name, value in values(source.demo_only).items() if name not in inputs} or None,
        group=_group_name(text("group")),
        where=row.where,
        identity=identity_of(question, choices),
    )


def _as_calls(cell: object, where: str) -> str | None:
    """One spelling for a gold that is a tool call, or several."""
    value = literal(cell.strip()) if isinstance(cell, str) else cell
    if not isinstance(value, list | dict) or not (calls := calls_of(json.loads(json_text(value, where, "answer")))):
        return None
    if not all(isinstance(call.arguments, dict) for call in calls):
        raise BenchError(f"{where}: the arguments of the answer's tool call are not a JSON object. Mend them.")
    return calls_text(calls)


def _group_name(cell: str) -> str:
    """One spelling, since a spreadsheet may hold 17.0 where another file has 17."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", "".join(fold(cell).split()))
