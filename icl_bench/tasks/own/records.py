"""A task's files as records: the text of each row, by role."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from icl_bench.core import BenchError, Message, Row
from icl_bench.tasks.own.cells import cell_text, fold, one_line
from icl_bench.tasks.own.chat_rows import without_conversations
from icl_bench.tasks.own.choices import choices_separator, read_choices
from icl_bench.tasks.own.columns import ROLE_PLACEHOLDERS, Columns
from icl_bench.tasks.own.csv_file import csv_table, refuse_swallowed_rows, separator_of
from icl_bench.tasks.own.files import TaskFiles, read_bytes, read_text
from icl_bench.tasks.own.golds import read_golds
from icl_bench.tasks.own.json_file import json_table, json_text
from icl_bench.tasks.own.nested import with_nested_columns
from icl_bench.tasks.own.table import Line, Table, header_key
from icl_bench.tasks.own.xlsx_file import xlsx_table

Identity = tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Record(Row):
    """A row of a user's file."""

    where: str  # file and row, as messages name them
    identity: Identity  # what rows share if they ask the same question

    def as_row(self, id: str) -> Row:
        return Row(
            id,
            self.question,
            self.answer,
            self.rationale,
            self.choices,
            self.accepted,
            self.columns,
            self.demo_columns,
            self.turns,
        )


def identity_of(question: str, choices: Mapping[str, str]) -> Identity:
    return (fold(question), *sorted(map(fold, choices.values())))


def distinct(records: Iterable[Record]) -> list[Record]:
    firsts: dict[Identity, Record] = {}
    for record in records:
        firsts.setdefault(record.identity, record)
    return list(firsts.values())


@dataclass(frozen=True)
class TaskFile:
    """One file of a task, and what its columns are read as."""

    part: str  # queries, demos, pool or unlabelled
    path: Path
    table: Table
    roles: dict[str, list[int]]
    inputs: dict[str, list[int]]  # by the placeholder that a query fills with them
    demo_only: dict[str, list[int]]  # by the placeholder that only a demo fills
    opening: list[Message] | None  # if the rows are conversations, the messages that all start with

    @property
    def unused(self) -> list[int]:
        """The columns that hold something and are not read."""
        filled = {column for row in self.table.rows for column in row.cells}
        unread = filled.difference(*(self.roles | {"ignore": []}).values(), *self.inputs.values())
        headers = self.table.headers
        opened = {header.rpartition(".")[0] for header in headers} - {""}
        return sorted(c for c in unread.difference(*self.demo_only.values()) if headers[c] not in opened)


def read_sources(
    files: TaskFiles, placeholders: Sequence[str], demo_placeholders: Sequence[str]
) -> dict[str, TaskFile]:
    columns = Columns(files.columns, placeholders, joins_instruction=not files.first_wording)
    paths = {"queries": files.queries, "demos": files.demos, "pool": files.pool, "unlabelled": files.unlabelled}
    tables = {}
    for part, path in paths.items():
        if path:
            finder = replace(columns, answered=part != "unlabelled")
            table, opening = without_conversations(_read_table(path, files, finder, part), finder)
            if part == "demos":
                table = replace(table, rows=table.rows[: files.demo_count])
            tables[part] = path, finder, with_nested_columns(table, [*columns.mentioned, *demo_placeholders]), opening
    columns.check_named([table for _, _, table, _ in tables.values()])

    sources: dict[str, TaskFile] = {}
    for part, (path, finder, table, opening) in tables.items():
        roles = finder.locate(table)
        if files.kind not in (None, "choice") or files.scorer in ("json", "set"):
            roles["choices"] = []
        golds = sources["queries"].roles["answer"] if part == "unlabelled" else []
        hidden = finder.ignored | {header_key(sources["queries"].table.headers[column]) for column in golds}
        shown = [
            name for name in placeholders if header_key(name) not in hidden and name not in ("choices", "rationale")
        ]
        # The gold never fills a placeholder of its own query.
        inputs = {name: found for name, found in _named(shown, table).items() if found != roles["answer"]}
        inputs = {name: roles[name] if name == "question" else inputs.get(name, []) for name in placeholders}
        inputs = {name: found for name, found in inputs.items() if found}
        demo_only = _named([name for name in demo_placeholders if name not in ROLE_PLACEHOLDERS], table)
        sources[part] = TaskFile(part, path, table, roles, inputs, demo_only, opening)
    return sources


def _named(placeholders: Sequence[str], table: Table) -> dict[str, list[int]]:
    keys = [header_key(header) for header in table.headers]
    wanted = {name: header_key(name) for name in placeholders}
    return {name: [keys.index(key)] for name, key in wanted.items() if key and key in keys}


def _read_table(path: Path, files: TaskFiles, columns: Columns, part: str) -> Table:
    names = [files.sheet or part] if part == "queries" else [part, files.sheet or part]
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            text = read_text(path, files.encoding)
            table = csv_table(path, text, columns)
            if not files.first_wording:
                refuse_swallowed_rows(table, separator_of(path, text, columns))
            return table
        case ".json" | ".jsonl" | ".ndjson":
            names = [*names, part] if part == "queries" else [part, "train", *names]
            return json_table(path, read_text(path, files.encoding), columns, names)
        case ".xlsx" | ".xlsm":
            return xlsx_table(path, columns, names, required=files.sheet if part == "queries" else None)
    read_bytes(path)  # a wrong path is the likelier fault, and has its own message
    raise BenchError(f"{path}: this type of file is not read. Save it as .csv, .tsv, .jsonl, .json or .xlsx.")


def read_records(source: TaskFile, files: TaskFiles) -> list[Record]:
    rows, choices = source.table.rows, source.roles["choices"]
    if not rows:
        raise BenchError(f"{source.table.where}: no rows follow the header. Add one row per question.")
    separator = None
    if len(choices) == 1 and not files.first_wording:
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
        lists_as_text = not source.table.typed and not files.first_wording
        answers = read_golds(cells("answer")[0], row.where, files.scorer, lists_as_text=lists_as_text)
        if not answers:
            raise BenchError(f"{row.where}: the answer is empty. Fill it in, or delete the row.")
    answer = answers[0]
    if not rationale and "\n#### " in answer:  # GSM8K's convention: the working, then the answer
        working, _, last_line = answer.rpartition("\n#### ")
        if "\n" not in last_line or files.first_wording:  # or it is a heading in Markdown
            rationale, answer = working, last_line
    row_id = one_line(text("id"))
    choices = read_choices(cells("choices"), row.where, separator, wide_marks=not files.first_wording)
    return Record(
        id=row_id,
        question=question,
        answer=answer,
        rationale=rationale,
        choices=choices or None,
        accepted=tuple(answers[1:]),
        columns=None if list(inputs) == ["question"] else inputs,
        demo_columns={name: value for name, value in values(source.demo_only).items() if name not in inputs} or None,
        where=row.where,
        identity=identity_of(question, choices),
    )


def input_text(cell: object, where: str, name: str) -> str:
    """A cell as it fills a placeholder."""
    return json_text(cell, where, name) if isinstance(cell, list | dict) else str(cell_text(cell, where, name))


def joined(texts: Iterable[str]) -> str:
    return "\n\n".join([str(text) for text in texts if text])
