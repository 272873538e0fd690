"""The file in which the user labels the inputs that two prompts disagree on. It is only ever added to."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from icl_bench.core import Answers, BenchError, Row, Task, content_id
from icl_bench.tasks.own.answers import canonical_answers, class_of
from icl_bench.tasks.own.cells import LABEL_JOIN, cell_text, fold, labels_of, listed, quoted, read_golds
from icl_bench.tasks.own.files import read_bytes, unix_lines
from icl_bench.tasks.own.formats import csv_table
from icl_bench.tasks.own.records import Record
from icl_bench.tasks.own.table import Line, Table, header_key

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class _LabelHeader:
    by_position = False

    def is_header(self, headers: Sequence[str]) -> bool:
        return {"id", "answer"} <= set(map(header_key, headers))


def to_label_path(unlabelled: Path) -> Path:
    return unlabelled.with_name(f"{unlabelled.stem}.to-label.csv")


def unlabelled_id(record: Record) -> str:
    """The letter keeps a spreadsheet from taking it for a number."""
    return f"u-{content_id(*record.identity)}"


def unlabelled_queries(name: str, form: Answers, records: Sequence[Record], unlabelled: Path) -> tuple[Row, ...]:
    """The inputs, each with the label that the user has given it, if any."""
    by_id = {unlabelled_id(record): record for record in records}
    answers: dict[str, list[str]] = {}
    if table := _read(to_label_path(unlabelled)):
        id_column, answer_column = map(table.keys.index, ("id", "answer"))
        for row in _rows_of(name, table):
            row_id = cell_text(row.cells.get(id_column), row.where, "id").lower()
            golds = read_golds(row.cells.get(answer_column), row.where, form.scorer, lists_as_text=True)
            if golds and not row_id:
                raise BenchError(f"{row.where}: this row has a label but no id. Restore its id, or delete the row.")
            if golds and row_id in by_id:
                labels = [_canonical(replace(by_id[row_id], where=row.where, answer=gold), form) for gold in golds]
                if answers.setdefault(row_id, labels) != labels:
                    raise BenchError(f"{row.where}: an earlier row gives {row_id} another answer. Keep one.")
    queries = []
    for row_id, record in sorted(by_id.items()):
        answer, *accepted = answers.get(row_id, [""])
        queries.append(replace(record, answer=answer, accepted=tuple(accepted)).as_row(row_id))
    return tuple(queries)


def _canonical(record: Record, form: Answers) -> str:
    if form.kind != "label":
        return canonical_answers(form.kind, [[record]], form.decimal)[0]
    known = {class_of(label): label for label in form.labels}
    labels = labels_of(record.answer) if form.scorer == "set" else [record.answer]
    for label in labels:
        if class_of(label) not in known:
            raise BenchError(
                f"{record.where}: the label {quoted(label)} is not one of the task's: {listed(form.labels, 30)}. "
                "Mend it or, if it is a new label, add a row that has it to the queries."
            )
    return LABEL_JOIN.join(dict.fromkeys(known[class_of(label)] for label in labels))


def ask_for_labels(task: Task, unlabelled: Path, ids: Iterable[str]) -> int:
    """Adds those of the rows that the file lacks, with an empty answer. Returns how many it added."""
    path = to_label_path(unlabelled)
    wanted = set(ids)
    rows = [_cells(task, query) for query in task.unlabelled if query.id in wanted]
    text = io.StringIO()
    if table := _read(path):
        keys, separator = table.keys, table.separator
        present = {str(row.cells.get(keys.index("id"), "")).strip().lower() for row in _rows_of(task.name, table)}
        rows = [row for row in rows if row["id"] not in present]
        lines = [[{header_key(name): cell for name, cell in row.items()}.get(key, "") for key in keys] for row in rows]
        text.write("" if read_bytes(path).endswith((b"\n", b"\r")) else "\r\n")
    else:
        separator, lines = ",", [list(row) for row in rows[:1]] + [list(row.values()) for row in rows]
        text.write("\ufeff")  # or Excel would not read it as UTF-8
    if rows:
        # Quoted throughout, so that no separator that a spreadsheet knows can start a cell inside a text.
        writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerows([f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell for cell in line] for line in lines)
        try:
            with path.open("ab") as file:
                file.write(text.getvalue().encode())
        except OSError as error:
            raise BenchError(f"Cannot write to {path}: {error.strerror}. Close it if it is open.") from None
    return len(rows)


def _cells(task: Task, query: Row) -> dict[str, str]:
    cells = {"id": query.id, "task": task.name}
    for name in task.prompt.inputs:
        header = f"input {name}" if header_key(name) in ("id", "task", "answer") else name
        cells[header] = query.columns[name] if query.columns else query.question
    if query.choices and not task.prompt.choices_in_question:
        cells["choices"] = "\n".join(f"({letter}) {option}" for letter, option in query.choices.items())
    return cells | {"answer": ""}


def _rows_of(name: str, table: Table) -> list[Line]:
    """Several tasks can share one log of inputs, and each has its own labels. A row that names none is for any."""
    if "task" not in table.keys:
        return list(table.rows)
    column, own = table.keys.index("task"), {"", fold(name), fold(f"'{name}")}
    return [row for row in table.rows if fold(cell_text(row.cells.get(column), row.where, "task")) in own]


def _read(path: Path) -> Table | None:
    """None if there is no such file yet."""
    if not path.exists() or not (data := read_bytes(path)):
        return None
    try:
        text = unix_lines(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BenchError(f"{path}: this is not UTF-8 text. Save it again as CSV UTF-8.") from None
    table = csv_table(path, text, _LabelHeader())
    if not _LabelHeader().is_header(table.headers):
        raise BenchError(f"{path}: it needs the columns id and answer. Restore its header.")
    return table
