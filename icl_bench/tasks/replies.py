"""An added demo's reply, in the form that the user's request demands: under a schema, or as a tool call."""

import json
from collections.abc import Mapping
from typing import Any

from icl_bench.core import Message, ReplyForm, content_id
from icl_bench.runtime import fill
from icl_bench.tasks.messages import Call, calls_of
from icl_bench.tasks.own.cells import is_structured, unfenced
from icl_bench.tasks.schemas import completed


def json_reply(form: ReplyForm, wording: str, values: Mapping[str, str]) -> str:
    """The wording, filled in and made whole under the form's schema."""
    inside_quotes = {
        name: json.dumps(value, ensure_ascii=False)[1:-1]
        for name, value in values.items()
        if f'"{{{name}}}"' in wording
    }
    text = unfenced(fill(wording, {**values, **inside_quotes}))
    if not (form.schema and is_structured(text)) or wording == "{answer}":  # a whole gold is shown as it is
        return text
    return json.dumps(completed(json.loads(text), form.schema, _columns(values)), ensure_ascii=False)


def _columns(values: Mapping[str, str]) -> dict[str, str]:
    """A row's rationale has that role, and not its header, whatever the field for it is called."""
    reasons = dict.fromkeys(("reasoning", "reason", "explanation"), values.get("rationale", ""))
    return reasons | {name: value for name, value in values.items() if value and name != "answer"}


def calls_for(form: ReplyForm, reply: str, values: Mapping[str, str]) -> list[Call]:
    """None where the answer is that no tool is called."""
    if form.called == "name" and reply in form.tools:
        return [Call(reply, completed({}, form.tools[reply], _columns(values)))]
    value: Any = json.loads(reply) if is_structured(reply) else None
    if form.called == "arguments" and value is not None:
        return [Call(form.tool, value)]
    return calls_of(value) if form.called == "call" else []


def call_turns(form: ReplyForm, calls: list[Call], row_id: str) -> list[Message]:
    """Ids have nine letters and digits, and each result follows at once, which every server takes."""
    ids = [f"c{content_id(row_id, str(number))[:8]}" for number in range(len(calls))]
    functions = [{"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)} for name, arguments in calls]
    made = [{"id": id, "type": "function", "function": function} for id, function in zip(ids, functions, strict=True)]
    return [
        {"role": "assistant", "content": None, "tool_calls": made},
        *({"role": "tool", "tool_call_id": id, "content": form.result} for id in ids),
        *([{"role": "assistant", "content": form.last_word}] if form.last_word else []),
    ]
