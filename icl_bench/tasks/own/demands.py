"""What a prompt file's request demands of a reply: a tool call, a schema, or going on from a closing turn."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from icl_bench.core import Answers, BenchError, Message, ReplyForm, Schema, answer_field
from icl_bench.tasks.fields import field_name
from icl_bench.tasks.messages import calls_of, calls_text, written_text
from icl_bench.tasks.own.cells import fold, is_structured, listed, quoted
from icl_bench.tasks.own.prompt_file import PromptFile
from icl_bench.tasks.own.records import Record
from icl_bench.tasks.own.reply_forms import answer_name
from icl_bench.tasks.replies import calls_for, json_reply
from icl_bench.tasks.schemas import fault_in, fields_of, options_of, schema_of_replies

_BEFORE_AN_ANSWER = re.compile(r"think|thought|reason|analy|scratch|step by step", re.IGNORECASE)
_OPEN_TAG = re.compile(r"<(\w+)>\s*\Z")


def reply_form(file: PromptFile, golds: Collection[str], gold_header: str) -> ReplyForm | None:
    form = ReplyForm(file.prefill, schema_of_replies(file.request))
    form = _with_calls(form, file, set(golds), gold_header) or form
    return None if form == ReplyForm() else form


def _with_calls(form: ReplyForm, file: PromptFile, golds: set[str], gold_header: str) -> ReplyForm | None:
    """None where the answers are not tool calls."""
    calling = [turns for turns in file.turns if turns[1].get("tool_calls")]
    shown = {call.name for turns in calling for call in calls_of(turns[1])}
    tools, choice = {**{name: {} for name in sorted(shown)}, **file.tools}, file.request.get("tool_choice")
    if not tools or choice == "none":
        return None
    results = {written_text(turn) for turns in calling for turn in turns if turn["role"] == "tool"}
    last_words = {written_text(turns[-1]) for turns in calling if turns[-1]["role"] == "assistant"}
    form = replace(form, schema=None, tools=tools, result=_shared(results, "ok") or "ok")
    form = replace(form, last_word=_shared(last_words, "Done."))
    if any(calls_of(json.loads(gold)) for gold in golds if is_structured(gold)):
        return replace(form, called="call")
    if len(golds & tools.keys()) >= len(golds) / 2:
        return replace(form, called="name")
    forced = [_forced_by(choice, file)] if isinstance(choice, dict) and "function" in choice else []
    fitting = [name for name, schema in tools.items() if _has_room_for(schema, golds, gold_header)]
    names = forced or sorted(shown) or ([] if file.turns else fitting) or (list(tools) if choice == "required" else [])
    if len(names) > 1:
        raise BenchError(
            f"{file.path}: it has several tools ({listed(names)}), and the answers do not say which is to be called. "
            'Give each answer as a tool\'s name, or as {"name": ..., "arguments": {...}}.'
        )
    return replace(form, called="arguments", tool=names[0], schema=tools.get(names[0], {})) if names else None


def _forced_by(choice: Mapping[str, Any], file: PromptFile) -> str:
    match choice:
        case {"function": {"name": str(name)}}:
            return name
    raise BenchError(f'{file.path}: its tool_choice names no tool. Write "function": {{"name": ...}}.')


def _shared(texts: set[str], otherwise: str) -> str:
    return otherwise if len(texts) > 1 else next(iter(texts), "")


def _has_room_for(schema: Schema, golds: set[str], gold_header: str) -> bool:
    if all(map(is_structured, golds)):
        return all(set(json.loads(gold)) <= schema.get("properties", {}).keys() for gold in golds if gold[0] == "{")
    is_named = any(field_name(path[-1]) == field_name(gold_header) for path, _ in fields_of(schema))
    return is_named or bool(_holding(schema, golds))


def _holding(schema: Schema, golds: Iterable[str]) -> list[str]:
    """The fields that may be one of these answers and little else."""
    labels = {fold(label) for gold in golds for label in gold.split(", ")}
    options = {".".join(path): set(map(fold, options_of(rule, schema))) for path, rule in fields_of(schema)}
    return [name for name in options if len(options[name] & labels) > len(labels) / 2]


def demos_reply(form: ReplyForm | None, reply: Message) -> str:
    """The part of a demo's reply that stands for its answer."""
    if not (form and form.called and (calls := calls_of(reply))):
        return written_text(reply)
    if form.called == "arguments":
        return json.dumps(calls[0].arguments, ensure_ascii=False)
    return calls[0].name if form.called == "name" else calls_text(calls)


def wording_under(form: ReplyForm, file: PromptFile, found: str, golds: Collection[str], gold_header: str) -> str:
    """The wording of an answer, given the one that the demos or the instruction suggest."""
    if file.answer:
        return file.answer
    are_whole = all(map(is_structured, golds))
    if form.called in ("call", "name") or (form.schema is not None and are_whole):
        return "{answer}"
    if form.schema and (paths := {".".join(path): path for path, _ in fields_of(form.schema)}):
        shown = [name for name, path in paths.items() if path[-1] == answer_field(found)]
        names = [name for name in _holding(form.schema, golds) if name in shown or not shown] or shown or list(paths)
        as_the_golds = [name for name in names if field_name(paths[name][-1]) == field_name(gold_header)]
        name = answer_name(file, as_the_golds or names, gold_header)
        return "".join(f"{{{json.dumps(step)}: " for step in paths[name]) + '"{answer}"' + "}" * len(paths[name])
    start = written_text(form.prefill or {})
    if start and not file.turns and not found.partition("{answer}")[0].startswith(start):
        if are_whole and start.strip() in "{[":
            return found
        if start.strip() in "{[" or _BEFORE_AN_ANSWER.search(start):
            raise BenchError(
                f"{file.path}: a reply starts with {quoted(start)}, and it is not clear where its answer stands. Add a "
                "key `answer` beside `messages` that shows a whole reply, with {answer} in its place."
            )
        return _going_on_from(start)
    return found


def _going_on_from(start: str) -> str:
    if tag := _OPEN_TAG.search(start):
        return f"{start}{{answer}}</{tag[1]}>"
    if start.startswith("```"):
        return f"{start.rstrip()}\n{{answer}}\n```"
    if start.startswith("{") and '"' in start:
        return start + ("" if start.endswith('"') else ' "') + '{answer}"' + "}" * start.count("{")
    return f"{start}{'' if start[-1:] in ' ([' else ' '}{{answer}}"


def check_demos(form: ReplyForm, wording: str, answers: Answers, rows: Iterable[Record]) -> None:
    """Stops at a row that cannot be shown as a valid reply."""
    checked: set[str] = set()
    for row in rows if form.schema or form.called else ():
        values = {**(row.columns or {}), **(row.demo_columns or {}), "rationale": row.rationale}
        if (reply := json_reply(form, wording, values | {"answer": answers.spelled(row.answer)})) not in checked:
            checked.add(reply)
            for name, arguments in calls_for(form, reply, values):
                if name not in form.tools:
                    raise BenchError(
                        f"{row.where}: its answer calls {quoted(name)}, which is none of the tools. Mend it."
                    )
                _check(arguments, form.tools[name], row)
            if form.schema and not form.called:
                _check(json.loads(reply) if is_structured(reply) else reply, form.schema, row)


def _check(value: Any, schema: Schema, row: Record) -> None:
    if fault := fault_in(value, schema):
        raise BenchError(
            f"{row.where}: as a demo it breaks the prompt file's schema ({fault}). Mend the row or the schema, or give "
            "the field a column of its name."
        )


def notes_on_form(form: ReplyForm, wording: str, rows: Sequence[Record]) -> list[str]:
    scored = {
        "call": "A reply's tool call is its answer, and is scored by its name and arguments.",
        "name": "A reply's answer is the name of the tool that it calls.",
        "arguments": f"A reply's answer is in the arguments of its call to {form.tool}. Any other reply scores 0.",
    }
    notes = [scored[form.called]] if form.called else []
    columns: Mapping[str, str] = {**(rows[-1].columns or {}), **(rows[-1].demo_columns or {})}
    if form.schema and (name := answer_field(wording)):
        reply = json_reply(form, wording, {**columns, "answer": rows[-1].answer})
        shown = json.loads(reply) if is_structured(reply) else {}
        if blank := [key for key in shown if key != name and key not in columns and not isinstance(shown[key], dict)]:
            notes.append(
                f"Only {name} is scored. Added demos have blank or first values for {listed(blank)}, which a model may "
                "copy. Columns of those names would fill them."
            )
    return notes
