"""A prompt file: the request that the user's program sends, with its demos and its placeholders."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from icl_bench.core import ROLES, TOKEN_FIELDS, BenchError, Message, Schema
from icl_bench.tasks.messages import calls_of, with_texts, written_text
from icl_bench.tasks.own.cells import cell_text
from icl_bench.tasks.own.prompt_formats import read_saved_prompt
from icl_bench.tasks.own.rules import Rules
from icl_bench.tasks.own.saved_prompt import EXAMPLE, SavedPrompt
from icl_bench.tasks.own.syntaxes import Translator, syntax_of
from icl_bench.tasks.own.table import header_key
from icl_bench.tasks.own.unfilled import placeholders_in
from icl_bench.tasks.placeholders import is_jinja, jinja_names
from icl_bench.tasks.schemas import fields_of, schema_of_replies

_OUR_KEYS = ("system", "answer")
_DEMO = re.compile("u(?:(?:ct+)+a?|a)")  # in the letters of `_roles`
_DOUBLE_BRACES = re.compile(r"\{\{ *([^\W\d][\w.]*) *\}\}")
_EACH_CHOICE = re.compile(r"\(A\) \{choice A\}(?: \([B-Z]\) \{choice [B-Z]\})+")  # as `icl-bench prompt` prints them
_OVER_DEMOS = re.compile(r"\{%[^%]*\b(?:in|if|=) +\(?demos\b")
_JINJA_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)


@dataclass(frozen=True)
class PromptFile:
    path: Path
    opening: list[Message]
    turns: list[tuple[Message, ...]]  # today's demos: a question, a reply, and what follows a tool call
    closing: list[Message]
    prefill: Message | None
    request: dict[str, Any]  # empty if it has nothing but messages
    answer: str | None = None  # the wording of a demo's answer, if the file states it
    placeholders: list[str] = field(default_factory=list)
    demo_placeholders: list[str] = field(default_factory=list)
    loops: bool = False
    unused_keys: list[str] = field(default_factory=list)
    translator: Translator | None = None  # which knows the names in its templates; None under an earlier wording
    notes: tuple[str, ...] = ()

    @property
    def tools(self) -> dict[str, Schema]:
        """Each function's parameters, by its name."""
        functions = (tool.get("function") for tool in self.request.get("tools") or () if isinstance(tool, dict))
        return {
            one["name"]: one.get("parameters") or {} for one in functions if isinstance(one, dict) and "name" in one
        }

    @property
    def reply_fields(self) -> list[str]:
        """Those of its schemas, which columns of their names may fill in a demo."""
        schemas = [schema_of_replies(self.request) or {}, *self.tools.values()]
        return [path[-1] for schema in schemas for path, _ in fields_of(schema)]


def read_prompt_file(path: Path, plain: Collection[str], rules: Rules) -> PromptFile:
    """`plain` holds the keys of the names in braces that are meant to stay as they are."""
    saved = read_saved_prompt(path)
    keys = saved.request
    messages, answer = _messages(path, keys.get("messages"), rules), keys.get("answer")
    request = {name: None if name == "messages" else value for name, value in keys.items() if name not in _OUR_KEYS}
    unused = [] if rules.sends_whole_request else [str(name) for name in request if name != "messages"]
    if rules.sends_whole_request:
        _check_fields(path, request)
    if system := keys.get("system"):  # where Anthropic's API has it
        messages = [_message(f"{path}, key system", {"role": "system", "content": system}, rules), *messages]
    prefill = messages.pop() if messages[-1]["role"] == "assistant" else None
    if answer is not None and not (isinstance(answer, str) and "{answer}" in answer):
        raise BenchError(f'{path}: its key answer must be a text that holds {{answer}}, such as "Team: {{answer}}".')
    loops = any(_loops_over_demos(path, message, rules) for message in messages)
    start, end = (0, 0) if loops else _span_of_demos(path, messages)
    messages += [prefill] if prefill else []
    translator = _translator(saved, messages[:start] + messages[end:], plain) if rules.renders_templates else None
    messages = [
        _translated(f"{path}, message {place + 1}", message, translator, is_demo=start <= place < end, plain=plain)
        for place, message in enumerate(messages)
    ]
    prefill = prefill and messages.pop()
    opening, closing = messages[:start], messages[end:]

    placeholders, fields = [], placeholders_in([answer or ""])
    for message in opening + closing + ([prefill] if prefill else []):
        variables, message_fields = _jinja_names(path, message)
        placeholders += placeholders_in([without_jinja(message)]) + [name for name in variables if name != "demos"]
        fields += message_fields
    if translator:
        placeholders = _without_literals(path, placeholders, translator)
    return PromptFile(
        path=path,
        opening=opening,
        turns=[
            tuple(messages[start + demo.start() : start + demo.end()])
            for demo in _DEMO.finditer(_roles(messages[start:end]))
        ],
        closing=closing,
        prefill=prefill,
        request=request if len(request) > 1 and not unused else {},
        answer=answer,
        placeholders=list(dict.fromkeys(placeholders)),
        demo_placeholders=fields,
        loops=loops,
        unused_keys=unused,
        translator=translator,
        notes=saved.notes,
    )


def _check_fields(path: Path, request: Mapping[str, Any]) -> None:
    """Stops at a field that cannot be sent as it is given."""
    if request.get("stream") or request.get("stream_options"):
        raise BenchError(f"{path}: it sets `stream`, and only whole replies are recorded. Remove that field.")
    if request.get("n") not in (None, 1):
        raise BenchError(f"{path}: it sets `n`, and a request has one answer to score. Remove that field.")
    if "functions" in request:
        raise BenchError(f"{path}: it sets `functions`, whose calls are not read. Give them as `tools`.")
    for name in TOKEN_FIELDS:
        if (cap := request.get(name)) is not None and not (type(cap) is int and cap > 0):
            raise BenchError(f"{path}: its {name} is {cap!r:.40}. Give a whole number above 0, or remove it.")
    if not isinstance(request.get("model", ""), str) or not isinstance(request.get("tools") or [], list):
        raise BenchError(f"{path}: `model` must be a name, and `tools` a list. Mend it.")
    _check_is_json(str(path), request)


def _check_is_json(where: str, value: object) -> None:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise BenchError(f"{where}: it holds a value that JSON lacks ({error}). Put it in quotes.") from None
    cell_text(text, where, "request")  # refuses what no request can hold


def _messages(path: Path, items: object, rules: Rules) -> list[Message]:
    if not isinstance(items, list) or not items:
        raise BenchError(f"{path}: it needs a list of chat messages, or an object with `messages`, as in {EXAMPLE}.")
    messages = [_message(f"{path}, message {number}", item, rules) for number, item in enumerate(items, 1)]
    if not re.search("ua?$", _roles(messages)):
        raise BenchError(
            f"{path}: the last message must be the user's, and hold the question. Only the start of the reply may "
            "follow it. Remove the rest."
        )
    if lacking := re.search("c(?!t)|(?<![ct])t", _roles(messages)):
        raise BenchError(
            f"{path}, message {lacking.start() + 1}: each tool call needs its result right after it, as a message "
            'such as {"role": "tool", "tool_call_id": ..., "content": "ok"}. Mend it.'
        )
    return messages


def _message(where: str, item: object, rules: Rules) -> Message:
    has_content = isinstance(item, dict) and (item.get("content") is not None or item.get("tool_calls"))
    if not isinstance(item, dict) or item.get("role") not in (*ROLES, "tool") or not has_content:
        raise BenchError(f"{where}: it needs a content and a role, which is one of {', '.join(ROLES)} and tool.")
    match item.get("content"):
        case [{"type": "text", "text": str(text)}] if not rules.sends_whole_request:
            item = item | {"content": text}
        case list(parts) if all(isinstance(part, dict) and isinstance(part.get("text", ""), str) for part in parts):
            pass
        case str() | None:
            pass
        case _:
            raise BenchError(f"{where}: its content is neither a text nor a list of parts. Put it in quotes.")
    _check_is_json(where, item)
    cell_text(written_text(item), where, "content")
    calls = calls_of(item)
    if item.get("tool_calls") and not (calls and all(isinstance(call.arguments, dict) for call in calls)):
        raise BenchError(
            f"{where}: a tool call needs a function's name, and arguments that are a JSON object. Mend it."
        )
    return item


def _roles(messages: Sequence[Message]) -> str:
    """A letter for each message: its role's first, or c for a tool call."""
    return "".join("c" if message.get("tool_calls") else message["role"][0] for message in messages)


def _span_of_demos(path: Path, messages: Sequence[Message]) -> tuple[int, int]:
    roles = _roles(messages[:-1])
    runs = list(re.finditer(f"(?:{_DEMO.pattern})+", roles))
    if len(runs) > 1:
        raise BenchError(
            f"{path}, message {runs[0].end() + 1}: it stands between demos. Each demo is one user turn and one "
            "assistant turn, so move this message before or after them all."
        )
    return runs[0].span() if runs else (len(roles), len(roles))


def _loops_over_demos(path: Path, message: Message, rules: Rules) -> bool:
    if rules.renders_templates:
        return bool(_OVER_DEMOS.search(written_text(message)))
    return "demos" in _jinja_names(path, message)[0]


def _translator(saved: SavedPrompt, wording: Sequence[Message], plain: Collection[str]) -> Translator:
    texts = [text for message in wording for text in _texts(message)]
    # A file of a template language that has no tag at all means its {name} as any other file does.
    stated = saved.syntax if saved.syntax == "format" or re.search(r"\{[{%]", "".join(texts)) else None
    return Translator(stated or syntax_of(texts), stated is not None, plain, saved.constants)


def _texts(message: Message) -> list[str]:
    texts: list[str] = []

    def noted(text: str) -> str:
        texts.append(text)
        return text

    with_texts(message, noted)
    return texts


def _translated(
    where: str, message: Message, translator: Translator | None, is_demo: bool, plain: Collection[str]
) -> Message:
    if translator is None:
        return message if is_demo else _with_plain_placeholders(message, plain)
    if is_demo:
        return with_texts(message, lambda text: translator.demo(text, where))
    return with_texts(message, lambda text: translator.wording(_EACH_CHOICE.sub("{choices}", text), where))


def _without_literals(path: Path, placeholders: Sequence[str], translator: Translator) -> list[str]:
    if both := sorted(translator.literal & {*translator.needed, "question", "choices"}):
        raise BenchError(
            f"{path}: {{{both[0]}}} is meant as plain text, and would be filled in. Use another word in these braces."
        )
    return [name for name in placeholders if name not in translator.literal]


def _with_plain_placeholders(message: Message, plain: Collection[str]) -> Message:
    def plainer(text: str) -> str:
        text = _EACH_CHOICE.sub("{choices}", text)
        if is_jinja(text):
            return text
        return _DOUBLE_BRACES.sub(lambda m: m[0] if header_key(m[1]) in plain else f"{{{m[1]}}}", text)

    return with_texts(message, plainer)


def without_jinja(message: Message) -> str:
    return "\n".join(_JINJA_TAG.sub(" ", text) if is_jinja(text) else text for text in _texts(message))


def _jinja_names(path: Path, message: Message) -> tuple[list[str], list[str]]:
    if not (texts := list(filter(is_jinja, _texts(message)))):
        return [], []
    from jinja2 import TemplateSyntaxError

    try:
        variables, fields = zip(*map(jinja_names, texts), strict=True)
        return list(chain(*variables)), list(chain(*fields))
    except TemplateSyntaxError as error:
        raise BenchError(
            f"{path}: line {error.lineno} of a {message['role']} message is not valid Jinja ({error.message}). Mend it."
        ) from None
