"""The user's own wording, from a template or a prompt file. Its placeholders must fit the columns."""

import json
import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from icl_bench.core import ROLES, BenchError, Message, Template
from icl_bench.runtime import PLACEHOLDER
from icl_bench.tasks.own.cells import cell_text, listed
from icl_bench.tasks.own.columns import ROLE_PLACEHOLDERS, Columns
from icl_bench.tasks.own.files import TaskFiles, read_bytes, read_text
from icl_bench.tasks.own.table import header_key, names_of
from icl_bench.tasks.own.task_file import TaskFile, read_sources, source_of_demos
from icl_bench.tasks.placeholders import is_jinja, jinja_names

# Braces that are attached to something, as in \frac{a}{b}, are LaTeX and not a misspelt placeholder.
_LIKE_A_PLACEHOLDER = re.compile(r"(?<![\w}^{])\{+ *[^\W\d][\w.]* *\}")
_LATEX = re.compile(r"(?:\\[a-zA-Z]{2,}|\^)(?:\{(?!(?:question|choices|answer|rationale)\})[^{}]*\})+")


def _placeholders_in(texts: Iterable[str]) -> list[str]:
    """The names in braces, in their order. Only those that are columns get filled."""
    return list(dict.fromkeys(name for text in texts for name in PLACEHOLDER.findall(_LATEX.sub("", text))))


def _refuse_unfilled(
    path: Path, place: str, text: str, filled: Collection[str], plain: Collection[str], source: TaskFile
) -> None:
    """`plain` holds the keys of the names that are meant to stay as they are."""
    roles = [f"{{{name}}}" for name in ROLE_PLACEHOLDERS if f"{{{name}}}" in text]
    for found in _LIKE_A_PLACEHOLDER.findall(text) + roles:
        name = found.strip("{ }")
        if found[1:-1] not in filled and header_key(name) not in plain:
            raise BenchError(
                f"{path}: nothing fills {found + '}' * (found.count('{') - 1)} in {place}. The columns of "
                f"{source.path.name} are {names_of(source.table.headers)}. If it is plain text, say "
                f"--icl-column ignore={name}."
            )


def _needs_choices(queries: TaskFile) -> bool:
    """Whether there are options that no placeholder of their own shows."""
    return bool(set(queries.roles["choices"]).difference(*queries.inputs.values()))


# A template, in TOML

_KEYS = ("query", "answer", "cot_answer", "instruction")


def read_template(path: Path) -> tuple[Template, str]:
    """The template and its instruction."""
    texts = _read_texts(path)
    answer = texts.get("answer", "{answer}")
    template = Template(texts.get("query", ""), answer, texts.get("cot_answer", "{rationale} " + answer))
    return template, texts.get("instruction", "")


def _check_template(path: Path, template: Template, queries: TaskFile, demos: TaskFile, plain: Collection[str]) -> None:
    choices = ["choices"] if queries.roles["choices"] else []
    columns = [*demos.inputs, *demos.demo_only]
    parts = {
        "query": (template.query, [*queries.inputs, *choices], choices if _needs_choices(queries) else []),
        "answer": (template.answer, ["answer", *columns], ["answer"]),
        "cot_answer": (template.cot_answer, ["rationale", "answer", *columns], ["rationale", "answer"]),
    }
    for key, (text, filled, needed) in parts.items():
        _refuse_unfilled(path, key, text, filled, plain, queries if key == "query" else demos)
        for name in needed if queries.inputs else ["question"]:
            if f"{{{name}}}" not in text:
                raise BenchError(f"{path}: {key} lacks {{{name}}}. Add it where the {name} should stand.")


def _read_texts(path: Path) -> dict[str, str]:
    try:
        texts = tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BenchError(
            f'{path}: this is not TOML in UTF-8 ({error}). Write keys such as: query = "Text: {{question}}"'
        ) from None
    for key, text in texts.items():
        if key not in _KEYS:
            raise BenchError(f"{path}: the key {key!r} is unknown. Choose from: {names_of(_KEYS)}.")
        if not isinstance(text, str):
            raise BenchError(f"{path}: {key} is not a text. Put it in quotes.")
    return texts


# A prompt file: the chat messages that the user's program sends, in JSON or YAML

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

    placeholders, fields = [], _placeholders_in([answer or ""])
    for message in opening + closing:
        variables, message_fields = _jinja_names(path, message)
        placeholders += _placeholders_in([_without_jinja(message)]) + [name for name in variables if name != "demos"]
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


def _check_prompt_file(prompt: PromptFile, queries: TaskFile, plain: Collection[str]) -> list[str]:
    """Stops at placeholders that do not fit the columns. Returns notes."""
    filled = [*queries.inputs, *(["choices"] if queries.roles["choices"] else [])]
    golds = {"answer", queries.table.keys[queries.roles["answer"][0]]}
    for message in prompt.opening + prompt.closing:
        place = f"a {message['role']} message"
        _refuse_unfilled(prompt.path, place, _without_jinja(message), filled, {*plain, *golds}, queries)
    _refuse_unfilled_columns(prompt, queries, {*plain, *golds})
    if not queries.inputs:
        raise BenchError(f"{prompt.path}: it has no placeholder. Write {{question}} where the question should stand.")
    if _needs_choices(queries) and "choices" not in prompt.placeholders:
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
    columns = set(queries.table.keys).difference(plain)
    for number, (asked, _) in enumerate(prompt.turns, 1):
        for name in _placeholders_in([asked["content"]]):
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


# The task's files under either wording, or under none


def read_worded_sources(
    files: TaskFiles, template: Template | None, prompt: PromptFile | None
) -> tuple[dict[str, TaskFile], list[str]]:
    """The files with the columns that the wording asks for, and notes on the wording."""
    plain, notes = Columns(files.columns).ignored, []
    if prompt:
        if prompt.turns and files.demos:
            raise BenchError(f"{files.prompt} has demos of its own. Give {files.demos} as --icl-pool, or remove them.")
        sources = read_sources(files, prompt.placeholders, prompt.demo_placeholders)
        notes = _check_prompt_file(prompt, sources["queries"], plain)
    elif template and files.template:
        in_answers = _placeholders_in([template.answer, template.cot_answer])
        sources = read_sources(files, _placeholders_in([template.query]), in_answers)
        _check_template(files.template, template, sources["queries"], source_of_demos(sources), plain)
    else:
        sources = read_sources(files, ["question"], [])
    queries, *others = sources.values()
    for source, name in product(others, queries.inputs):
        if name not in source.inputs:
            raise BenchError(
                f"{source.table.where}: no column fills {{{name}}}; there are {names_of(source.table.headers)}. "
                f"Add one, as in {queries.path.name}."
            )
    return sources, notes
