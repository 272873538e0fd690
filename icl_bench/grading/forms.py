"""The text that a scorer reads of a reply which is a tool call, or goes on from a closing assistant turn."""

import json
from dataclasses import replace
from typing import NamedTuple

from icl_bench.core import Reply, ReplyForm, Row, Task
from icl_bench.grading.cleaning import CUT_OFF
from icl_bench.tasks.messages import Call, calls_of, calls_said_in, calls_text, written_text
from icl_bench.tasks.own.cells import fold, is_structured

_PLAIN = ReplyForm()
_NO_CALL = ("none", "null", "no call", "no_call", "no tool", "no_tool")  # golds for which any text is right


class Said(NamedTuple):
    text: str  # empty if it holds nothing that the user's program could use
    is_wrong_call: bool = False  # whatever its arguments


def said_in(reply: Reply, query: Row, task: Task) -> Said:
    form = task.prompt.reply or _PLAIN
    calls = calls_said_in(reply.text) if reply.finish == "tool_calls" else []
    if calls and form.called:
        return _of_calls(calls, query, form)
    if calls and "tools" in task.prompt.request:  # the answer is a text
        return Said(calls_text(calls), is_wrong_call=True)
    if calls:  # the tools come from the options, so only the gold says what is wanted
        wanted = replace(form, called="call" if _names_in(query.answer) else "arguments", tool=calls[0].name)
        return _of_calls(calls, query, wanted)
    if form.called and reply.finish in CUT_OFF:  # it has not chosen to call nothing
        return Said("")
    if form.called == "name":
        return Said(_label_for_no_call(reply.text, task, form))
    if form.called == "call" and fold(query.answer) in _NO_CALL and reply.text.strip():
        return Said(query.answer)
    if form.called == "arguments" or (form.called and _names_in(query.answer)):
        return Said("")
    return Said(_after(written_text(form.prefill), reply.text) if form.prefill and reply.text.strip() else reply.text)


def _label_for_no_call(text: str, task: Task, form: ReplyForm) -> str:
    """Naming a tool is not calling it. A lone label that names no tool stands for any other reply."""
    others = [label for label in task.answers.labels if label not in form.tools]
    if len(others) == 1 and text.strip():
        return others[0]
    return "" if any(name in text for name in form.tools) else text


def _of_calls(calls: list[Call], query: Row, form: ReplyForm) -> Said:
    names = sorted(call.name for call in calls)
    if not all(isinstance(call.arguments, dict) for call in calls):
        return Said("")
    if form.called == "name":
        return Said(", ".join(dict.fromkeys(names)), is_wrong_call=not set(names) <= form.tools.keys())
    if form.called == "arguments" and names == [form.tool]:
        return Said(json.dumps(calls[0].arguments, ensure_ascii=False))
    return Said(calls_text(calls), is_wrong_call=form.called == "arguments" or names != _names_in(query.answer))


def _names_in(gold: str) -> list[str]:
    return sorted(call.name for call in calls_of(json.loads(gold))) if is_structured(gold) else []


def _after(start: str, reply: str) -> str:
    """Some servers send the start back with the rest."""
    if "".join(reply.split()).startswith("".join(start.split())):
        return reply
    return f"{start} {reply}" if start[-1:].isalnum() and reply[0].isalnum() else start + reply
