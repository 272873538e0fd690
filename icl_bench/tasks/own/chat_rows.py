"""Rows that are conversations: chat fine-tuning files, and the samples of openai/evals."""

from dataclasses import replace
from itertools import takewhile

from icl_bench.core import ROLES, BenchError, Message
from icl_bench.tasks.own.cells import cell_text, fold, quoted
from icl_bench.tasks.own.columns import Columns
from icl_bench.tasks.own.table import Line, Table, header_key


def without_conversations(table: Table, columns: Columns) -> tuple[Table, list[Message] | None]:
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
