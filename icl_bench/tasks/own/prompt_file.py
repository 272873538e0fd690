"""The chat messages that the user's program sends, from a JSON or YAML file."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from icl_bench.core import ROLES, BenchError, Message
from icl_bench.tasks.own.cells import cell_text, listed
from icl_bench.tasks.own.files import read_text
from icl_bench.tasks.own.records import TaskFile
from icl_bench.tasks.own.table import header_key
from icl_bench.tasks.own.wording import needs_choices, placeholders_in, refuse_unfilled
from icl_bench.tasks.placeholders import is_jinja, jinja_names

_EXAMPLE = '[{"role": "user", "content": "Ticket: {question}"}]'
_DOUBLE_BRACES = re.compile(r"\{\{ *([^\W\d][\w.]*) *\}\}")
_EACH_CHOICE = re.compile(r"\(A\) \{choice A\}(?: \([B-Z]\) \{choice [B-Z]\})+")  # as `icl-bench prompt` prints them
_FORMATTED = re.compile(r"\{([^\W\d][\w.]*)(?:![rsa]|:[<>^,.\d]+[dfs%]?)\}")  # as in Python's {price:.2f}
# As in {{ price | round }}, $price and %(price)s.
_OTHER_SYNTAX = re.compile(r"(?:\{\{-? *(?=\w+ *\|)|\$|%\()([^\W\d]\w*)(?: *\|[^{}]*\}\}|\)s)?")
_JINJA_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)


@dataclass(frozen=True)
class PromptFile:
    path: Path
    opening: list[Message]
    turns: list[tuple[Message, Message]]  # today's demos
    closing: list[Message]
    answer: str | None  # the wording of a demo's answer, if the file states it
    placeholders: list[str]
    demo_placeholders: list[str]
    loops: bool
    other_keys: list[str]


def read_prompt_file(path: Path, plain: Collection[str]) -> PromptFile:
    """`plain` holds the keys of the names in braces that are meant to stay as they are."""
    document = _document(path)
    keys = document if isinstance(document, dict) else {"messages": document}
    messages, answer = _messages(path, keys.get("messages")), keys.get("answer")
    if system := keys.get("system"):  # where Anthropic's API has it
        messages = [_message(f"{path}, key system", {"role": "system", "content": system}), *messages]
    if answer is not None and not (isinstance(answer, str) and "{answer}" in answer):
        raise BenchError(f'{path}: its key answer must be a text that holds {{answer}}, such as "Team: {{answer}}".')
    loops = any("demos" in _jinja_names(path, message)[0] for message in messages)
    start, end = (0, 0) if loops else _span_of_demos(path, messages)
    opening, closing = (
        [_with_plain_placeholders(m, plain) for m in part] for part in (messages[:start], messages[end:])
    )

    placeholders, fields = [], placeholders_in([answer or ""])
    for message in opening + closing:
        variables, message_fields = _jinja_names(path, message)
        placeholders += placeholders_in([_without_jinja(message)]) + [name for name in variables if name != "demos"]
        fields += message_fields
    return PromptFile(
        path=path,
        opening=opening,
        turns=list(zip(messages[start:end:2], messages[start + 1 : end : 2], strict=True)),
        closing=closing,
        answer=answer,
        placeholders=list(dict.fromkeys(placeholders)),
        demo_placeholders=fields,
        loops=loops,
        other_keys=[str(key) for key in keys if key not in ("messages", "system", "answer")],
    )


def check_prompt_file(prompt: PromptFile, queries: TaskFile, plain: Collection[str]) -> list[str]:
    """Stops at placeholders that do not fit the columns. Returns notes."""
    filled = [*queries.inputs, *(["choices"] if queries.roles["choices"] else [])]
    golds = {"answer", header_key(queries.table.headers[queries.roles["answer"][0]])}
    for message in prompt.opening + prompt.closing:
        place = f"a {message['role']} message"
        refuse_unfilled(prompt.path, place, _without_jinja(message), filled, {*plain, *golds}, queries)
    _refuse_unfilled_columns(prompt, queries, {*plain, *golds})
    if not queries.inputs:
        raise BenchError(f"{prompt.path}: it has no placeholder. Write {{question}} where the question should stand.")
    if needs_choices(queries) and "choices" not in prompt.placeholders:
        raise BenchError(f"{prompt.path}: it lacks {{choices}}. Add it where the choices should stand.")
    notes = [
        f"{{{name}}} in the prompt file is sent as it stands, since filling it would give the answer away."
        for name in prompt.placeholders
        if header_key(name) in golds and name not in filled
    ]
    wording = "\n".join(map(_without_jinja, prompt.opening + prompt.closing))
    leftovers = ['{{"', *(f"${{{name}}}" for name in queries.inputs)]  # the syntax of other template languages
    if found := [mark for mark in leftovers if mark in wording]:
        notes.append(f"The prompt file holds {listed(found)}. Doubled braces and a $ are sent as they stand.")
    if prompt.other_keys:
        notes.append(
            f"Only the messages of the prompt file are used, and not: {listed(prompt.other_keys)}. "
            "Send further request fields with --icl-extra."
        )
    return notes


def _refuse_unfilled_columns(prompt: PromptFile, queries: TaskFile, plain: Collection[str]) -> None:
    """Stops where a column is named in a place or a form that nothing fills."""
    columns = set(map(header_key, queries.table.headers)).difference(plain)
    for number, (asked, _) in enumerate(prompt.turns, 1):
        for name in placeholders_in([asked["content"]]):
            if header_key(name) in columns:
                raise BenchError(
                    f"{prompt.path}: {{{name}}} stands in demo {number}, and demos are sent as they are. Move it to "
                    "the system message or the last one. If it is plain text, give the column another name."
                )
    for message in prompt.opening + prompt.closing:
        for found in _FORMATTED.finditer(_without_jinja(message)):
            if header_key(found[1]) in columns:
                raise BenchError(
                    f"{prompt.path}: {found[0]} has a format, and none is applied. Write {{{found[1]}}}, and format "
                    f"the column in {queries.path.name}."
                )
        for found in _OTHER_SYNTAX.finditer(_without_jinja(message)):
            if header_key(found[1]) in columns:
                raise BenchError(
                    f"{prompt.path}: {found[0]} would be sent as it stands. Write {{{found[1]}}} to fill in the "
                    f"column. If it is plain text, say --icl-column ignore={found[1]}."
                )


def _document(path: Path) -> object:
    import yaml

    text = read_text(path, "utf-8")
    try:
        return json.loads(text) if path.suffix.lower() in (".json", ".jsonl") else yaml.safe_load(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise BenchError(f"{path}: this is not valid JSON or YAML ({cause}). Write messages as {_EXAMPLE}.") from None


def _messages(path: Path, items: object) -> list[Message]:
    if not isinstance(items, list) or not items:
        raise BenchError(f"{path}: it needs a list of chat messages, or an object with `messages`, as in {_EXAMPLE}.")
    messages = [_message(f"{path}, message {number}", item) for number, item in enumerate(items, 1)]
    if messages[-1]["role"] != "user":
        raise BenchError(f"{path}: the last message must be the user's, and hold the question. Remove what follows it.")
    return messages


def _message(where: str, item: object) -> Message:
    if not isinstance(item, dict) or item.get("role") not in ROLES or "content" not in item:
        raise BenchError(f"{where}: it needs a content and a role, which is one of {', '.join(ROLES)}.")
    match item["content"]:
        case [{"type": "text", "text": text}]:  # as playgrounds export a plain message
            item = item | {"content": text}
    for key, value in item.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise BenchError(
                f"{where}: its {key} is not a text. Put it in quotes; images, tools and several parts are not read."
            )
        cell_text(value, where, key)  # refuses what no request can hold
    return item


def _span_of_demos(path: Path, messages: Sequence[Message]) -> tuple[int, int]:
    """Where the pairs of a user's and an assistant's turn start and end."""
    roles = "".join(message["role"][0] for message in messages[:-1])
    runs = list(re.finditer("(?:ua)+", roles))
    if len(runs) > 1:
        raise BenchError(
            f"{path}, message {runs[0].end() + 1}: it stands between demos. Each demo is one user turn and one "
            "assistant turn, so move this message before or after them all."
        )
    return runs[0].span() if runs else (len(roles), len(roles))


def _with_plain_placeholders(message: Message, plain: Collection[str]) -> Message:
    content = _EACH_CHOICE.sub("{choices}", message["content"])
    if not is_jinja(content):
        content = _DOUBLE_BRACES.sub(lambda m: m[0] if header_key(m[1]) in plain else f"{{{m[1]}}}", content)
    return {**message, "content": content}


def _without_jinja(message: Message) -> str:
    return _JINJA_TAG.sub(" ", message["content"]) if is_jinja(message["content"]) else message["content"]


def _jinja_names(path: Path, message: Message) -> tuple[list[str], list[str]]:
    if not is_jinja(message["content"]):
        return [], []
    from jinja2 import TemplateSyntaxError

    try:
        return jinja_names(message["content"])
    except TemplateSyntaxError as error:
        raise BenchError(
            f"{path}: line {error.lineno} of a {message['role']} message is not valid Jinja ({error.message}). Mend it."
        ) from None
