"""A task's files as records: the text of each row, by role."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from icl_bench.core.errors import BenchError
from icl_bench.tasks.own.cells import cell_text, fold, one_line
from icl_bench.tasks.own.choices import read_choices
from icl_bench.tasks.own.columns import Columns
from icl_bench.tasks.own.csv_file import csv_table
from icl_bench.tasks.own.files import TaskFiles, read_bytes, read_text
from icl_bench.tasks.own.json_file import json_table
from icl_bench.tasks.own.table import Row, Table
from icl_bench.tasks.own.xlsx_file import xlsx_table


@dataclass(slots=True, eq=False)
class Record:
    where: str
    id: str
    question: str
    answer: str
    rationale: str
    choices: dict[str, str]

    @property
    def identity(self) -> tuple[str, ...]:
        """What rows share if they ask the same question."""
        return (fold(self.question), *sorted(map(fold, self.choices.values())))


@dataclass(frozen=True)
class Records:
    queries: list[Record]
    demos: list[Record]
    ignored_columns: list[str]


def read_records(files: TaskFiles) -> Records:
    columns = Columns(files.columns)
    tables = [_read_table(files.queries, files, columns, "queries")]
    if files.demos:
        demos = _read_table(files.demos, files, columns, "demos")
        tables.append(Table(demos.where, demos.headers, demos.rows[: files.demo_count]))
    columns.check_named(tables)

    records: list[list[Record]] = [[], []]
    ignored: set[str] = set()
    for number, table in enumerate(tables):
        located = columns.locate(table)
        if not table.rows:
            raise BenchError(f"{table.where}: no rows follow the header. Add one row per question.")
        if files.kind not in (None, "choice"):
            located["choices"] = []
        records[number] = [_record(row, located) for row in table.rows]
        unread = {column for row in table.rows for column in row.cells}.difference(*located.values())
        ignored.update(fold(table.headers[column]) for column in unread)
    return Records(records[0], records[1], sorted(ignored - {""}))


def _read_table(path: Path, files: TaskFiles, columns: Columns, part: str) -> Table:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            return csv_table(path, read_text(path, files.encoding), columns.is_header)
        case ".json" | ".jsonl" | ".ndjson":
            return json_table(path, read_text(path, files.encoding), columns.is_header, [part])
        case ".xlsx" | ".xlsm" if part == "queries":
            return xlsx_table(path, columns.is_header, [files.sheet or part], required=files.sheet)
        case ".xlsx" | ".xlsm":
            return xlsx_table(path, columns.is_header, [part, files.sheet or part], required=None)
    read_bytes(path)  # a wrong path is the likelier fault, and has its own message
    raise BenchError(f"{path}: this type of file is not read. Save it as .csv, .tsv, .jsonl, .json or .xlsx.")


def _record(row: Row, located: dict[str, list[int]]) -> Record:
    def cells(role: str) -> Sequence[object]:
        return [row.cells.get(column) for column in located[role]]

    def text(role: str) -> str:
        return cell_text(row.cells.get(located[role][0]), row.where, role) if located[role] else ""

    question, answer, rationale = text("question"), text("answer"), text("rationale")
    if not rationale and "\n#### " in answer:  # GSM8K's convention: the working, then the answer
        rationale, _, answer = answer.rpartition("\n#### ")
    for role, value in (("question", question), ("answer", answer)):
        if not value:
            raise BenchError(f"{row.where}: the {role} is empty. Fill it in, or delete the row.")
    choices = read_choices(cells("choices"), row.where)
    return Record(row.where, one_line(text("id")), str(question), answer, str(rationale), choices)
