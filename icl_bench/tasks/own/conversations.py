"""Rows that are conversations: chat fine-tuning files, traces, and the samples of openai/evals."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from icl_bench.core import ROLES, BenchError, Message
from icl_bench.tasks.messages import calls_of, calls_text
from icl_bench.tasks.own.cells import cell_text, fold, json_text, literal, quoted
from icl_bench.tasks.own.columns import Columns
from icl_bench.tasks.own.rules import Rules
from icl_bench.tasks.own.table import Line, Table, header_key

_OTHER_ROLES = {"human": "user", "ai": "assistant", "gpt": "assistant", "bot": "assistant", "model": "assistant"}
_HEADERS = ("messages", "input", "prompt")
_MORE_HEADERS = ("conversation", "conversations", "inputs")
_ROWS_LOOKED_AT = 20
_REQUEST_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")


@dataclass(frozen=True)
class Shared:
    """What all conversations of a file have in common."""

    opening: list[Message]
    request: dict[str, Any] = field(default_factory=dict)  # their tools, and the fields that go with those
    other_tools: str = ""  # where a row stands whose tools are not those of the first


def in_api_form(message: Any) -> Any:
    """A message as the chat API spells it, from LangChain's and ShareGPT's ways too. Anything else stays as it is."""
    match message:
        case {"role": str(role)}:
            return message | {"role": _OTHER_ROLES.get(fold(role), fold(role))}
        case [str(role), str(text)] | {"from": str(role), "value": text} | {"type": str(role), "content": text}:
            if (role := _OTHER_ROLES.get(fold(role), fold(role))) in ROLES:
                calls = message.get("tool_calls") if isinstance(message, dict) else None
                return {"role": role, "content": text} | ({"tool_calls": calls} if calls else {})
    return message


def without_conversations(table: Table, columns: Columns, rules: Rules) -> tuple[Table, Shared | None]:
    """The table with a question and an answer in place of each conversation."""
    if not rules.reads_rows_as_kept:
        column = _column_of_conversations(table, table.rows[:1], columns, _HEADERS)
        return (table, None) if column is None else _split(table, column, rules)
    # Several rows are looked at, or a broken first one would have all be sent as raw JSON.
    first_rows = list(map(_with_messages_opened, table.rows[:_ROWS_LOOKED_AT]))
    if (column := _column_of_conversations(table, first_rows, columns, _HEADERS + _MORE_HEADERS)) is None:
        return table, None
    filled = [_with_messages_opened(row) for row in table.rows if column in row.cells]
    split, shared = _split(replace(table, rows=filled), column, rules)
    read = iter(split.rows)
    return replace(split, rows=[next(read) if column in row.cells else row for row in table.rows]), shared


def _split(table: Table, column: int, rules: Rules) -> tuple[Table, Shared]:
    headers = list(table.headers)
    if header_key(headers[column]) in ("messages", "conversation", "conversations"):
        headers[column] = "question"
    conversations = [_messages(row, column, rules) for row in table.rows]
    replies = [messages.pop()["content"] if messages[-1]["role"] == "assistant" else None for messages in conversations]
    turns = zip(*(messages[:-1] for messages in conversations), strict=False)
    opening = [same[0] for same in takewhile(lambda same: all(one == same[0] for one in same), turns)]
    fields = {c: header for c, header in enumerate(headers) if header in _REQUEST_FIELDS and rules.reads_rows_as_kept}

    rows = []
    for row, messages, reply in zip(table.rows, conversations, replies, strict=True):
        # A reply that stands beside a conversation, as a list of one message, is its text.
        cells = {
            c: _messages(row, c, rules)[-1]["content"] if _is_conversation(cell) else cell
            for c, cell in row.cells.items()
            if c not in fields
        }
        cells[column] = _question(messages[len(opening) :])
        rows.append(Line(row.where, cells | ({len(headers): reply} if reply else {})))
    joined = sum(len(messages) > len(opening) + 1 for messages in conversations)
    headers = [*headers, "answer"] if any(replies) else headers
    return replace(table, headers=headers, rows=rows, joined_rows=joined), _shared(table, opening, fields)


def _with_messages_opened(row: Line) -> Line:
    """A cell may hold its messages as a text, inside an object, or one of them alone."""

    def opened(cell: object) -> object:
        value = literal(cell.strip()) if isinstance(cell, str) else cell
        if isinstance(value, dict):
            value = value["messages"] if list(value) == ["messages"] else [value]
        messages = list(map(in_api_form, value)) if isinstance(value, list) else None
        is_said = _is_conversation(messages) and all({"content", "tool_calls"} & set(one) for one in messages or ())
        return messages if is_said else cell

    return Line(row.where, {column: opened(cell) for column, cell in row.cells.items()})


def _shared(table: Table, opening: list[Message], fields: dict[int, str]) -> Shared:
    def value(row: Line, column: int) -> Any:
        cell = row.cells.get(column)
        cell = (
            literal(cell.strip()) or cell if isinstance(cell, str) and fields[column] != "parallel_tool_calls" else cell
        )
        if isinstance(cell, str) and fold(cell) in ("true", "false"):
            return fold(cell) == "true"
        return json.loads(json_text(cell, row.where, fields[column]))

    values = {name: [value(row, column) for row in table.rows] for column, name in fields.items()}
    same = {name: first for name, (first, *rest) in values.items() if all(other == first for other in rest)}
    request = {name: value for name, value in same.items() if value is not None}
    has_tools = isinstance(request.get("tools"), list) and request["tools"]
    tools = values.get("tools", [])
    others = (row.where for row, own in zip(table.rows, tools, strict=False) if own != tools[0])
    return Shared(opening, request if has_tools else {}, next(others, ""))


def _column_of_conversations(table: Table, rows: Sequence[Line], columns: Columns, known: Sequence[str]) -> int | None:
    """None also where other columns give the question and the answer, or the user has named a path into this one."""
    for column in dict.fromkeys(column for row in rows for column in row.cells):
        header = table.headers[column]
        if header_key(header) in known and 2 * sum(_is_conversation(row.cells.get(column)) for row in rows) >= len(
            rows
        ):
            others = [other for other in table.headers if other != header]
            has_path = any(name.startswith(f"{header}.") for name in columns.mentioned)
            return None if has_path or columns.is_header(others) else column
    return None


def _is_conversation(cell: object) -> bool:
    return isinstance(cell, list) and bool(cell) and all(isinstance(item, dict) and "role" in item for item in cell)


def _messages(row: Line, column: int, rules: Rules) -> list[Message]:
    cell = row.cells.get(column)
    if not isinstance(cell, list) or not _is_conversation(cell):
        raise BenchError(f"{row.where}: other rows hold a list of messages, and this one does not. Mend it.")
    messages: list[Message] = []
    for message in cell:
        content = message.get("content")
        if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
            content = "\n".join(str(part["text"]) for part in content)
        if rules.reads_rows_as_kept and (message.get("tool_calls") or message.get("function_call")):
            content = _last_call(row, message, is_last=message is cell[-1])
        if not isinstance(content, str):
            raise BenchError(f"{row.where}: a message holds no text, and images are not read. Mend or delete the row.")
        role = fold(str(message["role"]))
        if role not in ROLES:
            raise BenchError(f"{row.where}: the role {quoted(role)} is not read. Use one of: {', '.join(ROLES)}.")
        names = {"role": role} | ({"name": str(message["name"])} if message.get("name") else {})
        messages.append(names | {"content": cell_text(content, row.where, "message")})
    return messages


def _last_call(row: Line, message: Message, is_last: bool) -> str:
    if not is_last:
        raise BenchError(f"{row.where}: turns follow a tool call, which is read only as the answer. End the row there.")
    calls = calls_of(json.loads(json_text(message, row.where, "tool call")))
    if not calls or not all(isinstance(call.arguments, dict) for call in calls):
        raise BenchError(f"{row.where}: a tool call needs a name, and arguments that are a JSON object. Mend it.")
    return calls_text(calls)


def _question(messages: list[Message]) -> str:
    if any(message["role"] == "assistant" for message in messages):
        return "\n\n".join(f"{message['role']}: {message['content']}" for message in messages)
    return "\n\n".join(message["content"] for message in messages)
