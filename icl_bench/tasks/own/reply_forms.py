"""The wording of a demo's reply, where the prompt asks for JSON or its demos reply in named fields."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from icl_bench.core import BenchError
from icl_bench.tasks.fields import field_name, headed_fields, marked_fields, without_commentary
from icl_bench.tasks.own.cells import listed
from icl_bench.tasks.own.prompt_file import PromptFile

# Whether these values of one field could be the task's answers.
Fits = Callable[[Sequence[str]], bool]

_ANSWER_NAMES = ("final answer", "answer", "label", "result", "output", "category", "class")


def answer_name(file: PromptFile, names: Sequence[str], gold_header: str) -> str:
    """The one of the possible fields that holds the answer."""
    names = without_commentary(names)
    for wanted in (field_name(gold_header), *_ANSWER_NAMES):
        names = [name for name in names if field_name(name) == wanted] or names
    if len(names) > 1:
        raise BenchError(
            f"{file.path}: its replies have several fields, and it is not clear which is the answer ({listed(names)}). "
            "Give the column of the golds that field's name, or add a key `answer` beside `messages` that shows a "
            "reply with {answer} in its place."
        )
    return names[0]


def answers_in_fields(file: PromptFile, fits: Fits, gold_header: str) -> tuple[str, list[str]] | None:
    """The wording around an answer, and the answer of each demo. None if the demos do not reply in fields."""
    texts = [reply["content"] for _, reply in file.turns]
    replies = [{field.name: field for field in marked_fields(text) or headed_fields(text)} for text in texts]
    if not replies or not all(len(reply) > 1 for reply in replies):
        return None
    filled = [name for name in replies[0] if all(name in reply and reply[name].value for reply in replies)]
    fitting = [name for name in filled if replies[0][name].before and fits([reply[name].value for reply in replies])]
    if not fitting:
        return None
    name = answer_name(file, fitting, gold_header)
    field, last = replies[0][name], list(replies[0].values())[-1]
    end_marker = "" if last.value else f"\n\n{last.before}{last.after}"
    return f"{field.before}{{answer}}{field.after}{end_marker}", [reply[name].value for reply in replies]


# The JSON that a prompt with no demos asks for

_ASKS_FOR_JSON = re.compile(r"json|\b(?:reply|respond|answer|return|output|format)\b[^.{]{0,40}\{+\s*\"", re.I)
_FORBIDS_JSON = re.compile(r"(?:\bno|\bnot|n't|\bnever|\bwithout) (?:\w+ ){0,2}json", re.I)
_ABOUT_THE_REPLY = re.compile(r"\b(?:repl|respon|answer|return|output|format|give|produce|emit|only|schema)|json", re.I)
_ABOUT_THE_INPUT = re.compile(r"\b(?:input|receive|given|get|sent|arrives?|comes?|context)\b", re.I)
_OPENING = re.compile(r"\{\s*[\"']")
# A sketch is seldom valid JSON: {"score": <1-5>, "team": "billing" | "post"}.
_MEMBER = re.compile(
    r"""["']([^"'\n]+)["']\s*:\s*+(?!\{)(\[[^\]]*\]|(?:"[^"\n]*"|'[^'\n]*'|<[^>\n]*>|[^,}\n])+)(?:(,)[ \t]*(?://|#).*)?"""
)
_KEYS_IN_WORDS = re.compile(r"json[^.\n]{0,60}?\b(?:keys?|fields?|propert(?:y|ies))\b((?:[^.]|\.\S){1,300})", re.I)
_QUOTED_KEY = re.compile(r"""["'`](\w+)["'`]""")
_BARE_KEYS = re.compile(r":? (\w+(?:(?:,| and|, and) \w+)*)\s*\Z")
_TEXT_TYPE = re.compile(r"[\"']|str", re.I)


def json_asked_for(file: PromptFile, labels: Collection[str], gold_header: str, bare: bool) -> str | None:
    """The wording of a reply in that JSON. `bare` says that the answers are JSON values without quotes."""
    text = "\n".join(message["content"] for message in file.opening + file.closing)
    if not _ASKS_FOR_JSON.search(text) or _FORBIDS_JSON.search(text):
        return None
    sketch = next(reversed(list(_sketches(text))), None) or _keys_in_words(text, labels)
    if not sketch or any(key in labels for key in sketch):
        return None
    examples = dict(_leaves(sketch))
    names = without_commentary(examples)
    showing_labels = [name for name in names if set(re.findall(r"\w[\w -]*\w|\w", examples[name])) & set(labels)]
    name = answer_name(file, showing_labels or names, gold_header)
    if examples[name].startswith("["):
        place = '["{answer}"]'
    else:
        place = "{answer}" if bare and not _TEXT_TYPE.match(examples[name]) else '"{answer}"'
    return _worded(sketch, name, place)


def _sketches(text: str) -> Iterator[dict[str, Any]]:
    """The objects that show a reply. Each value is the text that stands in its place."""
    position = 0
    while opening := _OPENING.search(text, position):
        start, position = opening.span()
        rest = text[start:].replace("{{", "{") if text[:start].endswith("{") else text[start:]
        valid = _MEMBER.sub(lambda m: f"{json.dumps(m[1])}: {json.dumps(m[2].strip())}{m[3] or ''}", rest[:4000])
        try:
            sketch, _ = json.JSONDecoder().raw_decode(valid)
        except (ValueError, RecursionError):
            continue
        for _ in range(json.dumps(sketch).count('": {')):  # the objects inside it are no sketches of their own
            position = inner.end() if (inner := _OPENING.search(text, position)) else position
        lead = re.split(r"[.!?]\s", text[max(start - 120, 0) : start].rstrip(" .\n{"))[-1]
        about_reply = [found.end() for found in _ABOUT_THE_REPLY.finditer(lead) if found[0].lower() != "json"]
        is_input = _ABOUT_THE_INPUT.search(lead, max(about_reply, default=0)) or re.search(
            r"\{\w+\}", json.dumps(sketch)
        )
        if _ABOUT_THE_REPLY.search(lead) and not is_input:
            yield _of_schema(sketch)


def _of_schema(sketch: dict[str, Any]) -> dict[str, Any]:
    """The sketch that a JSON Schema describes. Any other is returned as it is."""
    if not isinstance(properties := sketch.get("properties"), dict):
        return sketch

    def example(rule: dict[str, Any]) -> Any:
        if "properties" in rule:
            return _of_schema(rule)
        kind = str(rule.get("type", "string")).strip('"')
        return "[]" if kind == "array" else f"{kind} {rule.get('enum', '')}"

    return {key: example(rule) for key, rule in properties.items() if isinstance(rule, dict)}


def _keys_in_words(text: str, labels: Collection[str]) -> dict[str, Any]:
    """As in: Reply in JSON with the keys "reason" and "team"."""
    asked = _KEYS_IN_WORDS.search(text)
    if not asked or _ABOUT_THE_INPUT.search(re.split(r"[.!?\n]", text[: asked.start()])[-1]):
        return {}
    bare = _BARE_KEYS.match(asked[1].partition("\n")[0])
    keys = _QUOTED_KEY.findall(asked[1]) or (re.split(r",? and |, ", bare[1]) if bare else [])
    return {key: "" for key in keys if key not in labels}


def _leaves(sketch: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in sketch.items():
        yield from _leaves(value) if isinstance(value, dict) else [(key, value)]


def _worded(sketch: dict[str, Any], name: str, place: str) -> str:
    """The other fields stay, as the user's program may read them, but no row says what they would hold."""

    def value(key: str, example: Any) -> str:
        if isinstance(example, dict):
            return _worded(example, name, place)
        if key == name:
            return place
        return "[]" if example.startswith("[") else '""' if not example or _TEXT_TYPE.match(example) else "null"

    return "{" + ", ".join(f"{json.dumps(k, ensure_ascii=False)}: {value(k, v)}" for k, v in sketch.items()) + "}"
