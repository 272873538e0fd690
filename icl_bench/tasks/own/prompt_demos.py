"""The demos of a prompt file: what each asks and answers, and the wording that they share."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from icl_bench.core import Answers, BenchError, Chat, Examples, Kind, Message, ReplyForm, Template, answer_field
from icl_bench.runtime import PLACEHOLDER
from icl_bench.tasks.fields import headed_fields, marked_fields
from icl_bench.tasks.messages import with_first_text, written_text
from icl_bench.tasks.own.affixes import common_end, common_start
from icl_bench.tasks.own.answers import YES_NO, class_of
from icl_bench.tasks.own.cells import is_structured, joined, listed, quoted, unfenced
from icl_bench.tasks.own.choices import choices_in
from icl_bench.tasks.own.columns import ROLE_PLACEHOLDERS
from icl_bench.tasks.own.demands import check_demos, demos_reply, notes_on_form, reply_form, wording_under
from icl_bench.tasks.own.example_finder import Sought
from icl_bench.tasks.own.examples import Inline, inline_examples, texts_of
from icl_bench.tasks.own.prompt_file import PromptFile
from icl_bench.tasks.own.records import Record, identity_of
from icl_bench.tasks.own.reply_forms import answers_in_fields, json_asked_for
from icl_bench.tasks.own.rules import Rules
from icl_bench.tasks.own.task_file import TaskFile
from icl_bench.tasks.placeholders import render

_NUMBER = r"(?<![\d.,])-?\d+(?:[.,]\d+)*"
_LETTER = r"(?<![A-Za-z])[A-Z](?![A-Za-z])"
_CUE = re.compile(r'.*(?:answer is |[:：>=]\s*["*`]*|```\w*\n)', re.DOTALL)
_CLOSING_MARKS = re.compile(r'(?:</\w+>|[\s."*`}。])*\Z')
_MOST_CLOSING_CHARACTERS = 100
_MARK = "0042424200"  # digits, which no Jinja filter changes


class OwnPrompt(NamedTuple):
    chat: Chat
    template: Template
    demos: list[Record]
    notes: list[str]
    reply: ReplyForm | None
    examples: Examples | None = None


def own_prompt(whole: PromptFile, rows: Sequence[Record], source: TaskFile, form: Answers, rules: Rules) -> OwnPrompt:
    """`rows` are those of the task's files, and the last of them is from `source`, which further demos come from."""
    golds, header = [row.answer for row in rows], source.table.headers[source.roles["answer"][0]]
    demanded = reply_form(whole, golds, header)
    inline = _inline(whole, rows, source, form) if rules.sends_whole_request else None
    file = _as_text(whole, demanded)
    if file.loops:
        gold_names = [name for name, columns in source.demo_only.items() if columns == source.roles["answer"]]
        template = _template_of_loop(file, rows[-1], gold_names)
        if demanded:
            wording = wording_under(demanded, file, template.answer, golds, header)
            template = Template(template.query, wording, wording)
        return OwnPrompt(Chat((), tuple(whole.closing), loops=True), template, [], [], demanded)
    query = file.closing[-1]["content"]
    names = [*(rows[0].columns or ["question"]), "choices"]
    preamble = _preamble(file, names, rows)
    if preamble and with_first_text(first := whole.turns[0][0], lambda text: text.removeprefix(preamble)) == first:
        raise BenchError(
            f"{file.path}: a part of the first demo's message is an instruction, which would go with that demo. "
            "Give it a message of its own, before the demos."
        )
    shown = inline.shown if inline else []
    if shown:  # their answers and their wording are learned as from turns
        file = replace(file, turns=[({"content": one.question}, {"content": one.reply}) for one in shown])
    replies = [reply["content"] for _, reply in file.turns]
    spellings = _spellings(form)
    if demanded and demanded.schema and not file.answer:
        with suppress(BenchError):  # the demos may yet show which field is the answer
            file = replace(file, answer=wording_under(demanded, file, "", golds, header) if file.turns else None)
    in_json = _answers_in_json(file, form.kind, spellings, golds)
    wording, answers = in_json or _answers(replies, file.answer, form.kind, spellings, golds)
    notes = []
    if not in_json and file.answer is None and not (demanded and (demanded.schema or demanded.called)):
        if rules.follows_reply_form:
            wording, answers = _reply_form(file, source, form, golds) or (wording, answers)
        else:
            notes += _notes_on_earlier_form(file, source, form, golds, wording)
    if demanded:
        wording = wording_under(demanded, whole, wording, golds, header)
        check_demos(demanded, wording, form, rows)
        notes += notes_on_form(demanded, wording, rows)
    by_class = {class_of(spelling): answer for spelling, answer in spellings.items()}
    by_class |= YES_NO if form.kind == "yesno" else {}
    answers = [by_class.get(class_of(answer), answer) for answer in answers]

    demos = []
    for number, ((asked, *rest), answer) in enumerate(zip(whole.turns, answers, strict=not shown), 1):
        asked = with_first_text(asked, lambda text: text.removeprefix(preamble)) if number == 1 else asked
        text = written_text(asked)
        values = _values(text, query, names) or {"question": text}
        choices = choices_in(values.pop("choices", ""))
        turns = asked, *rest
        question = joined(value.strip() for value in values.values())
        where, identity = f"{file.path}, demo {number}", identity_of(question, choices)
        demos.append(Record("", question, answer, choices=choices or None, turns=turns, where=where, identity=identity))

    if inline:
        whole, demos, notes = inline.file, _written_demos(inline, answers), inline.notes + notes
    notes += _check_labels(file, answers, set(spellings.values())) if demos else []
    if not file.turns and not inline:
        notes.append(
            "No demos were found in the prompt file. Examples in its text stay in every prompt, and are not tested."
        )
    if not file.turns and file.answer is None and wording == "{answer}" and not demanded:
        notes.append("A demo's reply is its bare answer. The key `answer` of the prompt file sets another wording.")
    if preamble:
        notes.append("The text before the first demo's question is an instruction, so every prompt starts with it.")
    if whole.answer is None and wording != "{answer}":
        notes.append(f"The demos word an answer as {wording!r}. The key `answer` of the prompt file sets another.")
    chat = Chat(tuple(whole.opening), tuple(whole.closing), preamble)
    examples = inline.form if inline else None
    if examples:
        query = examples.form.partition("{answer}")[0]  # with which a reply may go on to invent another
        if demanded and not any(is_structured(unfenced(reply)) for reply in replies):
            examples = replace(examples, reply=_answers(replies, None, form.kind, spellings, golds)[0])
        elif not demanded and wording == "{answer}" and form.kind == "text":
            # A reply may repeat the examples' "Output:", which is no part of its answer.
            cue = shown[0].cued.partition("{answer}")[0].strip().casefold()
            if not any(cue in gold.casefold() for gold in golds):
                examples, wording = replace(examples, reply=wording), shown[0].cued
    return OwnPrompt(chat, Template(query, wording, wording), demos, notes, demanded, examples)


def _inline(file: PromptFile, rows: Sequence[Record], source: TaskFile, form: Answers) -> Inline | None:
    if file.turns or file.loops:
        return None
    values = {"question": rows[0].question, "choices": "", **(rows[0].columns or {})}
    names = [name for name in file.placeholders if name in (*(rows[0].columns or ["question"]), "choices")]
    classes = [*_spellings(form)] or form.labels
    header = source.table.headers[source.roles["answer"][0]]
    sought = Sought(texts_of(file), names, form.kind, classes, header, is_structured(rows[0].question))
    return inline_examples(file, sought, values, has_demos=source.part == "demos")


def _written_demos(inline: Inline, answers: Sequence[str]) -> list[Record]:
    return [
        Record(
            "",
            one.question,
            answer,
            turns=({"role": "user", "content": one.text},),
            where=f"{inline.file.path}, example {number}",
            identity=identity_of(one.question, {}),
        )
        for number, (one, answer) in enumerate(zip(inline.shown, answers, strict=True), 1)
        if inline.are_demos
    ]


def _as_text(file: PromptFile, form: ReplyForm | None) -> PromptFile:
    """With a plain text for each content, and for each demo's reply the part that stands for its answer."""

    def plain(message: Message) -> Message:
        return {**message, "content": written_text(message)}

    turns: list[tuple[Message, ...]] = [
        (plain(asked), {"content": demos_reply(form, reply)}) for asked, reply, *_ in file.turns
    ]
    return replace(file, opening=list(map(plain, file.opening)), turns=turns, closing=list(map(plain, file.closing)))


def _reply_form(
    file: PromptFile, source: TaskFile, form: Answers, golds: Sequence[str]
) -> tuple[str, list[str]] | None:
    """The wording and the demos' answers, where replies have fields and the golds are one of them."""
    if any(marked_fields(gold) or headed_fields(gold) or is_structured(gold) for gold in golds):
        return None
    header, spellings = source.table.headers[source.roles["answer"][0]], _spellings(form)
    if file.turns:
        return answers_in_fields(file, lambda values: _could_answer(values, form.kind, spellings), header)
    is_bare = (form.kind == "number" and form.decimal != ",") or form.yes_no == ("true", "false")
    wording = json_asked_for(file, form.labels, header, is_bare)
    return (wording, []) if wording else None


def _notes_on_earlier_form(
    file: PromptFile, source: TaskFile, form: Answers, golds: Sequence[str], wording: str
) -> list[str]:
    with suppress(BenchError):
        if (found := _reply_form(file, source, form, golds)) and found[0] != wording:
            return [
                f"This run began when further demos replied as {wording!r}, so they still do. To have them reply as "
                f"{found[0]!r}, record it under a new name with --icl-run."
            ]
    return []


def _check_labels(file: PromptFile, answers: Sequence[str], labels: set[str]) -> list[str]:
    """Stops if the demos and the golds have no label in common. Returns a note on each demo that has none."""
    strays = {number: answer for number, answer in enumerate(answers, 1) if labels and answer not in labels}
    if len(strays) == len(answers) > 1:
        raise BenchError(
            f"{file.path}: its demos answer {listed(list(dict.fromkeys(map(quoted, answers))), 3)}, but the golds are "
            f"{listed(sorted(labels))}, so no reply like theirs would be right. Use the same labels in both. If the "
            "answers are no classes, set --icl-kind text."
        )
    if not strays:
        return []
    return [
        f"These demos give no label that a gold has: {listed([f'{n} ({quoted(text)})' for n, text in strays.items()])}."
        " If one is an instruction, make it a system message, so that it stays in every prompt."
    ]


def _values(text: str, wording: str, names: Sequence[str]) -> dict[str, str] | None:
    """What fills the wording's placeholders to give the text; None if the text is worded otherwise."""
    marks = [mark for mark in PLACEHOLDER.finditer(wording) if mark[1] in names]
    if not marks:
        return None
    lead, tail = wording[: marks[0].start()], wording[marks[-1].end() :]
    if not (text.startswith(lead) and text.endswith(tail)):
        return None
    rest, values = text[len(lead) : len(text) - len(tail)], {}
    for mark, following in pairwise(marks):
        between = wording[mark.end() : following.start()]
        if not between or between not in rest:
            return None
        values[mark[1]], _, rest = rest.partition(between)
    return values | {marks[-1][1]: rest}


def _preamble(file: PromptFile, names: Sequence[str], rows: Sequence[Record]) -> str:
    """An instruction in the first user turn. It must stay when that demo is left out or moved."""
    if not file.turns:
        return ""
    first, *others = (written_text(asked) for asked, _ in file.turns)
    query = file.closing[-1]["content"]
    lead = query[: next((mark.start() for mark in PLACEHOLDER.finditer(query) if mark[1] in names), 0)]
    if lead.strip():
        return "" if first.startswith(lead) else first[: first.find(f"\n{lead}") + 1]
    # With no words before a question, only a blank line that no question has can end an instruction.
    if "\n\n" in first and not any("\n\n" in text for text in (query, *others, *(row.question for row in rows))):
        return first[: first.rindex("\n\n") + 2]
    return ""


def _spellings(form: Answers) -> dict[str, str]:
    """Each way to write a class, and the answer that it stands for."""
    if form.kind == "yesno":
        return {"yes": "yes", "no": "no"} | dict(zip(form.yes_no, ("yes", "no"), strict=True))
    return {} if form.scorer == "set" else {label: label for label in form.labels}


def _answers(
    replies: Sequence[str], wording: str | None, kind: Kind, spellings: dict[str, str], golds: Sequence[str]
) -> tuple[str, list[str]]:
    """The wording around an answer, and the answer of each reply."""
    if not replies:
        return wording or "{answer}", []
    classes = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    pattern = {"number": _NUMBER, "choice": _LETTER}.get(kind, classes and rf"(?ai:(?<!\w)(?:{classes})(?!\w))")
    found = [every for reply in replies if pattern and (every := list(re.finditer(pattern, reply)))]
    answer_of = {}
    if wording is None and len(found) > len(replies) / 2:
        # A class comes first if the same words always lead up to it. Any other answer follows its reasoning.
        comes_first = bool(spellings) and len({every[0].string[: every[0].start()] for every in found}) == 1
        matches = [every[0] if comes_first else every[-1] for every in found]
        wording, answer_of = _wording_around(matches), {match.string: match[0] for match in matches}
    wording = wording or _shared_wording(replies, golds)
    answers = [
        answer_of.get(reply) or (_values(reply, wording, ["answer"]) or {"answer": reply})["answer"].strip()
        for reply in replies
    ]
    return wording, answers


def _wording_around(answers: Sequence[re.Match[str]]) -> str:
    befores = [answer.string[: answer.start()] for answer in answers]
    afters = [answer.string[answer.end() :] for answer in answers]
    before, after = common_end(befores), common_start(afters)
    if len(set(befores)) > 1:
        before = re.split(r"[.!?]\s+|\n", before)[-1]
    if len(set(afters)) > 1:
        after = re.split(r"[\w\s,]", after)[0]
    return f"{before}{{answer}}{after}"


def _shared_wording(replies: Sequence[str], golds: Sequence[str]) -> str:
    """A cue that all replies start with and the golds do not, such as "Summary: ", and the marks that close them."""
    ending = common_end([reply[-_MOST_CLOSING_CHARACTERS:] for reply in replies])
    closing = next(_CLOSING_MARKS.finditer(ending))[0]
    cue = _CUE.match(common_start([reply.removesuffix(closing) for reply in replies]))
    lead = cue[0] if cue else ""
    if any(gold.startswith("{") for gold in golds) and "{" in lead:  # the object is the answer
        lead, closing = lead.partition("{")[0], closing.rpartition("}")[2]
    if not lead.strip() or any(gold.startswith(lead.strip()) for gold in golds):
        return "{answer}"
    return f"{lead}{{answer}}{closing}"


def _template_of_loop(file: PromptFile, row: Record, golds: Sequence[str]) -> Template:
    """Runs the loop on a marked demo, to check that it shows demos and to learn the words around their parts."""
    columns = [*(row.columns or ()), *(row.demo_columns or ())]
    demo = {name: f"{_MARK}{{{name}}}" for name in [*columns, *ROLE_PLACEHOLDERS]}
    demo |= dict.fromkeys(golds, demo["answer"])
    query = dict.fromkeys([*(row.columns or ()), "question", "choices"], "")
    text = "\n".join(render(message["content"], query, [demo]) for message in file.closing)
    marked = [line.replace(_MARK, "") for line in text.split("\n") if _MARK in line]
    if not marked:
        raise BenchError(
            f"{file.path}: its loop shows no demo. Inside {{% for demo in demos %}}, "
            "write {{ demo.question }} and {{ demo.answer }}."
        )
    line = next((line for line in marked if "{answer}" in line), "{answer}")
    before, _, after = line.partition("{answer}")
    wording = file.answer or f"{PLACEHOLDER.split(before)[-1].lstrip()}{{answer}}{PLACEHOLDER.split(after)[0]}"
    return Template(marked[0], wording, wording)


# Demos that reply in JSON where the golds are plain: a list of labels, or several fields with the answer in one

_FORMS = {"number": r"-?[\d.,]+", "choice": r"\(?[A-Z]\)?"}


def _answers_in_json(
    file: PromptFile, kind: Kind, classes: Collection[str], golds: Sequence[str]
) -> tuple[str, list[str]] | None:
    """The wording around an answer, and the answer of each demo. None if the demos are not of this shape."""
    replies = [unfenced(reply["content"]) for _, reply in file.turns]
    if not replies or any(map(is_structured, golds)) or not all(map(is_structured, replies)):
        return None
    values = [json.loads(reply) for reply in replies]
    if not all(isinstance(value, dict) for value in values):
        return file.answer or _place(values[0]), list(map(_text, values))
    objects = list(map(_fields, values))
    if all(len(fields) <= 1 and list not in map(type, fields.values()) for fields in objects):
        return None  # the words around one plain value are the same in each, and are kept as they are
    shared = [name for name in objects[0] if all(name in fields for fields in objects)]
    if file.answer:
        fitting = [name for name in shared if name == answer_field(file.answer)]
    else:
        fitting = [name for name in shared if _could_answer([_text(one[name]) for one in objects], kind, classes)]
    name = next(iter(fitting or shared), "name")
    wording = f"{{{json.dumps(name, ensure_ascii=False)}: {_place(objects[0].get(name, ''))}}}"
    if len(fitting) == 1:
        return file.answer or wording, [_text(fields[name]) for fields in objects]
    if file.answer:
        return None
    raise BenchError(
        f"{file.path}: its demos reply with JSON, and it is not clear which field is the answer "
        f"({listed(fitting or shared) or 'they share none'}). Add a key beside `messages` that shows it, such as "
        f"answer: '{wording}'"
    )


def _fields(value: dict[str, object]) -> dict[str, object]:
    """The plain values by their own keys, however deep they stand."""
    fields: dict[str, object] = {}
    for name, member in value.items():
        fields |= _fields(member) if isinstance(member, dict) else {name: member}
    return fields


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value)


def _could_answer(values: Sequence[str], kind: Kind, classes: Collection[str]) -> bool:
    if classes:
        known = set(map(class_of, classes))
        return sum(class_of(value) in known for value in values) >= len(values) / 2
    return kind not in _FORMS or all(re.fullmatch(_FORMS[kind], value) for value in values)


def _place(example: object) -> str:
    """What stands for an answer that has the example's type."""
    if isinstance(example, list):
        return '["{answer}"]'
    return '"{answer}"' if isinstance(example, str) else "{answer}"
