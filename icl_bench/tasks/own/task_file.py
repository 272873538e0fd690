"""A task's files: what each column is read as, and the record of each row."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from icl_bench.core import ROLES, BenchError, Message
from icl_bench.tasks.messages import calls_of, calls_text
from icl_bench.tasks.own.cells import (
    cell_text,
    fold,
    input_text,
    joined,
    json_text,
    literal,
    one_line,
    quoted,
    read_golds,
)
from icl_bench.tasks.own.choices import choices_separator, read_choices
from icl_bench.tasks.own.columns import ROLE_PLACEHOLDERS, Columns
from icl_bench.tasks.own.files import TaskFiles
from icl_bench.tasks.own.formats import read_table
from icl_bench.tasks.own.records import Record, identity_of
from icl_bench.tasks.own.table import Line, Table, header_key, with_nested_columns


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
    columns = Columns(files.columns, placeholders, joins_instruction=files.rules.joins_instruction)
    paths = {"queries": files.queries, "demos": files.demos, "pool": files.pool, "unlabelled": files.unlabelled}
    tables = {}
    for part, path in paths.items():
        if path:
            finder = replace(columns, answered=part != "unlabelled")
            table, opening = _without_conversations(read_table(path, files, finder, part), finder)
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
        hidden = finder.ignored | {sources["queries"].table.keys[column] for column in golds}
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


# Rows that are conversations: chat fine-tuning files, and the samples of openai/evals


def _without_conversations(table: Table, columns: Columns) -> tuple[Table, list[Message] | None]:
    """The table with a question and an answer in place of each conversation, and the messages that open them all."""
    column = _column_of_conversations(table, columns)
    if column is None:
        return table, None
    headers = list(table.headers)
    if header_key(headers[column]) == "messages":
        headers[column] = "question"
    conversations = [_messages(row, column) for row in table.rows]
    replies = [messages.pop()["content"] if messages[-1]["role"] == "assistant" else None for messages in conversations]
    turns = zip(*(messages[:-1] for messages in conversations), strict=False)
    shared = [same[0] for same in takewhile(lambda same: all(one == same[0] for one in same), turns)]

    rows = []
    for row, messages, reply in zip(table.rows, conversations, replies, strict=True):
        # A reply that stands beside a conversation, as a list of one message, is its text.
        cells = {c: _messages(row, c)[-1]["content"] if _is_conversation(v) else v for c, v in row.cells.items()}
        cells[column] = _question(messages[len(shared) :])
        rows.append(Line(row.where, cells | ({len(headers): reply} if reply else {})))
    joined = sum(len(messages) > len(shared) + 1 for messages in conversations)
    headers = [*headers, "answer"] if any(replies) else headers
    return replace(table, headers=headers, rows=rows, joined_rows=joined), shared


def _column_of_conversations(table: Table, columns: Columns) -> int | None:
    """None also where other columns give the question and the answer, or the user has named a path into this one."""
    for column, cell in table.rows[0].cells.items() if table.rows else ():
        header = table.headers[column]
        if header_key(header) in ("messages", "input", "prompt") and _is_conversation(cell):
            others = [other for other in table.headers if other != header]
            has_path = any(name.startswith(f"{header}.") for name in columns.mentioned)
            return None if has_path or columns.is_header(others) else column
    return None


def _is_conversation(cell: object) -> bool:
    return isinstance(cell, list) and bool(cell) and all(isinstance(item, dict) and "role" in item for item in cell)


def _messages(row: Line, column: int) -> list[Message]:
    cell = row.cells.get(column)
    if not isinstance(cell, list) or not _is_conversation(cell):
        raise BenchError(f"{row.where}: other rows hold a list of messages, and this one does not. Mend it.")
    messages: list[Message] = []
    for message in cell:
        content = message.get("content")
        if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
            content = "\n".join(str(part["text"]) for part in content)
        if not isinstance(content, str):
            raise BenchError(f"{row.where}: a message holds no text. Tool calls and images are not read.")
        role = fold(str(message["role"]))
        if role not in ROLES:
            raise BenchError(f"{row.where}: the role {quoted(role)} is not read. Use one of: {', '.join(ROLES)}.")
        names = {"role": role} | ({"name": str(message["name"])} if message.get("name") else {})
        messages.append(names | {"content": cell_text(content, row.where, "message")})
    return messages


def _question(messages: list[Message]) -> str:
    if any(message["role"] == "assistant" for message in messages):
        return "\n\n".join(f"{message['role']}: {message['content']}" for message in messages)
    return "\n\n".join(message["content"] for message in messages)
