"""Builds a request from a compiled pick, as `filling.mjs` does. `export/compiling.py` describes the marks."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from icl_bench.search.export.carried.inputs import Query

MARK = re.compile(r"\0([^\0]*)\0")
TURNS = "\0turns"


def request_body(form: dict[str, Any], query: Query, demos: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
    """`demos` are the retrieved rows, in their order. The caller may change what it gets."""
    values = {f"input {name}": text for name, text in query.columns.items()}
    values["question"] = query.text
    values["choices"] = " ".join(f"({letter}) {text}" for letter, text in query.choices.items())

    def value(mark: str) -> str:
        kind, _, name = mark.partition(" ")
        if kind not in ("demo", "example"):
            return values[name].strip() if kind == "trimmed" else values[mark]
        slot, _, name = name.partition(" ")
        demo = demos[int(slot)]
        return name.join(demo["example"]) if kind == "example" else str(demo[name])

    def filled(text: str) -> str:
        return MARK.sub(lambda mark: value(mark[1]), text)  # in one pass, so that an input stays text

    values["ending"] = filled(form["ending"]).rstrip()
    variant = f"{len(demos)} demos" + "".join(f", no {name}" for name in form["optional"] if not values[name])
    prompt = with_each_text(form["prompts"][variant], filled)
    if isinstance(prompt, list):
        prompt = [turn for message in prompt for turn in _turns(message, demos)]
    return {**with_each_text(form["request"], str), form["field"]: prompt}


def with_each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, (list, tuple)):
        return [with_each_text(item, change) for item in value]
    if isinstance(value, dict):
        return {name: with_each_text(member, change) for name, member in value.items()}
    return change(value) if isinstance(value, str) else value


def _turns(message: dict[str, Any], demos: Sequence[dict[str, Any]]) -> Any:
    if TURNS not in message:
        return [message]
    turns, lead = with_each_text(demos[message[TURNS]]["turns"], str), message["content"]
    if isinstance(content := turns[0].get("content"), str):
        turns[0]["content"] = lead + content
    elif part := next((part for part in content or () if "text" in part), None):
        part["text"] = lead + part["text"]
    return turns
