"""Takes the examples that are written out in a message as demos, if putting them back gives the very message."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from icl_bench.core import EXAMPLES, NUMBER, BenchError, Examples, Message
from icl_bench.runtime import PLACEHOLDER, fill
from icl_bench.tasks.messages import with_texts
from icl_bench.tasks.own.affixes import common_end
from icl_bench.tasks.own.cells import joined, listed, one_line, quoted
from icl_bench.tasks.own.example_finder import Example, Finding, Sought, find_examples
from icl_bench.tasks.own.example_shapes import EXAMPLE_WORD, REACH, RULE
from icl_bench.tasks.own.prompt_file import PromptFile
from icl_bench.tasks.placeholders import render

_PLACE, _NUMBER = f"{{{EXAMPLES}}}", f"{{{NUMBER}}}"
# A line that says nothing but that examples follow. One that also instructs must stay when they go.
_HEADING = re.compile(
    rf"(?:^|(?<=[.!?] ))[^\w\n]{{0,12}}(?:(?:here|below|these|following|the|are|is|some|an?|few|several|two|three|four"
    rf"|five|\d+|for|see|consider|worked|labell?ed|shot)[ -]){{0,6}}{EXAMPLE_WORD}"
    rf"(?: (?:are|is|provided|given|below|follow)){{0,3}}[^\w\n]{{0,12}}\n\s*(?:{RULE}\s*)?\Z",
    re.I | re.M,
)
_OPENING = re.compile(rf"^[ \t]*(?:<([\w-]+)>|({RULE}))\s*\Z", re.M)
_CLOSING = re.compile(rf"\s*(?:</([\w-]+)>|({RULE})(?=\s|\Z))")


class Shown(NamedTuple):
    text: str
    question: str
    reply: str
    cued: str  # {answer} with the label or the tags around the reply


class Inline(NamedTuple):
    file: PromptFile  # with a placeholder where the demos go
    form: Examples | None
    shown: list[Shown]
    are_demos: bool  # otherwise they stay in the text, and only show how further demos are worded
    notes: list[str]


def texts_of(file: PromptFile) -> list[str]:
    return [text for message in file.opening + file.closing for text in _texts(message)]


def inline_examples(file: PromptFile, sought: Sought, values: Mapping[str, str], has_demos: bool) -> Inline | None:
    """`values` fill the placeholders for some row. `has_demos` says that a file of demos is given too."""
    found = [(finding, text) for text in sought.texts if (finding := find_examples(text, sought))]
    if not found:
        return None
    finding, text = max(found, key=lambda one: one[0].rank[0])
    run = finding.runs[-1]
    first = _first_number(run, text)
    texts = [_numbered(example, text, None if first is None else first + n, {}) for n, example in enumerate(run)]
    gaps = [text[one.stop : other.start] for one, other in pairwise(run)]
    between = common_end(gaps) if gaps else "\n\n" if "\n" in texts[0] else "\n"
    texts = [own + gap.removesuffix(between) for own, gap in zip(texts, [*gaps, ""], strict=True)]
    shown = [
        Shown(own, _question(example, text, finding), example.reply.value(text), _cued(example, text))
        for own, example in zip(texts, run, strict=True)
    ]
    form = Examples(_form(finding, text, first), between, first=1 if first is None else first)
    before, after = text[: run[0].start], _with_next_number(text[run[-1].stop :], form, len(run))
    start, stop = _enclosure(before, after)

    count = sum(one.rank[0] for one, _ in found)
    notes = [_what_was_found(count, [(example, one, text) for one, text in found for example in _ends(one)])]
    cause = _cause_to_keep(count, len(run), has_demos, before + after)
    whole = replace(form, opening=before[start:], closing=after[:stop])
    cut = _with_text(file, text, before[:start] + _PLACE + after[stop:])
    if not cause and _is_same(file, cut, whole, texts, values):
        if "\n\n" in (last := shown[-1].reply):  # where such an answer ends is a guess
            notes.append(f"The last ends with {one_line(last)[-40:]!r}. If it ends earlier, put a line of --- there.")
        notes.append("They are today's demos. With all of them in order, the request is yours to the byte.")
        return Inline(cut, whole, shown, True, notes + _notes_on_form(form, finding, sought))
    cause = cause or "they cannot be taken out and put back to the byte"
    notes.append(f"They stay in every prompt, and only added demos are tested, since {cause}.")
    further = replace(form, opening=between, first=form.first + len(run))
    kept = _with_text(file, text, text[: run[-1].stop] + _PLACE + after)
    if _is_same(file, kept, further, [], values):
        return Inline(kept, further, shown, False, notes + _notes_on_form(form, finding, sought))
    return Inline(file, None, [], False, notes)


def _cause_to_keep(count: int, together: int, has_demos: bool, rest: str) -> str:
    causes = {
        "--icl-demos gives the demos. To test the examples, give that file as --icl-pool": has_demos,
        "one example is too few to choose among": count == 1,
        "other text stands between them. To test them, write them one after another": together < count,
        "their message would be empty without them. To test them, put a heading above them": not rest.strip(),
    }
    return next((cause for cause, holds in causes.items() if holds), "")


def _texts(message: Message) -> list[str]:
    content = message.get("content") or ""
    return [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]


def _with_text(file: PromptFile, old: str, new: str) -> PromptFile:
    def changed(messages: Sequence[Message]) -> list[Message]:
        return [with_texts(message, lambda text: new if text == old else text) for message in messages]

    return replace(file, opening=changed(file.opening), closing=changed(file.closing))


def _is_same(own: PromptFile, new: PromptFile, form: Examples, texts: Sequence[str], values: Mapping[str, str]) -> bool:
    def sent(file: PromptFile, values: Mapping[str, str]) -> list[Message]:
        messages = [*file.opening, *file.closing, *filter(None, [file.prefill])]
        return [with_texts(message, lambda text: render(text, values)) for message in messages]

    numbered = [fill(text, {NUMBER: str(number)}) for number, text in enumerate(texts, form.first)]
    written = form.opening + form.between.join(numbered) + form.closing if texts else ""
    ours = {EXAMPLES: written, NUMBER: str(form.first + len(texts))}
    # The second values are no row's, so that no example can hold one by chance.
    rows = [values, {name: f"\0{name}" for name in values}]
    try:
        return all(sent(own, row) == sent(new, {**row, **ours}) for row in rows)
    except BenchError:
        return False


# The form of one example


def _frame(example: Example, text: str) -> Iterator[str]:
    """The texts around its inputs and its reply."""
    places = [example.start, *(n for field in (*example.inputs, example.reply) for n in (field.first, field.last))]
    return (text[one:other] for one, other in zip(places[::2], [*places[1::2], example.stop], strict=True))


def _first_number(run: Sequence[Example], text: str) -> int | None:
    numbers = [re.search(r"(?<!\d)(?:0|[1-9][0-9]{0,5})(?!\d)", next(_frame(example, text))) for example in run]
    firsts = {int(number[0]) - place if number else None for place, number in enumerate(numbers)}
    return firsts.pop() if len(firsts) == 1 else None


def _numbered(example: Example, text: str, number: int | None, slots: Mapping[int, str]) -> str:
    """Its text with a placeholder for its number, and with `slots` for the values at those places."""
    frame = list(_frame(example, text))
    if number is not None:
        frame = [re.sub(rf"(?<!\d){number}(?!\d)", _NUMBER, piece, count=1) for piece in frame]
    values = [slots.get(place, field.value(text)) for place, field in enumerate((*example.inputs, example.reply))]
    return "".join(piece + value for piece, value in zip(frame, [*values, ""], strict=True))


def _form(finding: Finding, text: str, first: int | None) -> str:
    run = finding.runs[-1]
    place, model = max(enumerate(run), key=lambda one: len(one[1].inputs))
    slots = {n: finding.slots[field.key] or "\0" for n, field in enumerate(model.inputs) if field.key in finding.slots}
    form = _numbered(model, text, None if first is None else first + place, slots | {len(model.inputs): "{answer}"})
    for field in model.inputs:
        if finding.slots.get(field.key) == "":  # no column fills it, so its label goes too
            label, closing = text[field.start : field.first], text[field.last : field.stop]
            form = re.sub(f"{re.escape(label)}\0{re.escape(closing)}" + r"\s*", "", form, count=1)
    heads = [re.sub(r"\d+", "", text[example.start : example.inputs[0].start]) for example in run]
    if len(set(heads)) > 1:  # each has a title of its own
        form = re.sub(rf"\A([^\w\n]*\w+[ #]*{re.escape(_NUMBER)}:?)[^\r\n]*", r"\1", form)
    return form.replace("\0", "")


def _question(example: Example, text: str, finding: Finding) -> str:
    return joined(field.value(text) for field in example.inputs if finding.slots.get(field.key))


def _cued(example: Example, text: str) -> str:
    reply = example.reply
    return f"{text[reply.start : reply.first].lstrip()}{{answer}}{text[reply.last : reply.stop]}"


def _with_next_number(after: str, form: Examples, count: int) -> str:
    """Where the query is numbered like the examples, its number follows theirs."""
    for line in form.form.split("\n"):
        lead, number, rest = line.strip().partition(_NUMBER)
        if number:
            rest = PLACEHOLDER.split(rest)[0].rstrip()
            # A bare number is the query's only on its line, since a list of rules may be numbered too.
            is_query = "" if re.search(r"\w", lead + rest) else r"(?=.*\{)"
            pattern = rf"^([ \t]*{re.escape(lead)}){form.first + count}(?!\d)(?={re.escape(rest)}){is_query}"
            after = re.sub(pattern, rf"\1{_NUMBER}", after, count=1, flags=re.M)
    return after


def _enclosure(before: str, after: str) -> tuple[int, int]:
    """Where the text that is there only for the examples starts in `before`, and where it stops in `after`."""
    start, stop = len(before), 0
    opening, closing = _OPENING.search(before, max(start - REACH, 0)), _CLOSING.match(after)
    if opening and closing and opening[1] == closing[1] and (opening[2] or "")[:3] == (closing[2] or "")[:3]:
        start, stop = opening.start(), closing.end()
    if heading := _HEADING.search(before, max(start - REACH, 0), start):
        start = heading.start() + len(heading[0]) - len(heading[0].lstrip(" "))
    if not (before[:start] + after[stop:]).strip():  # some servers refuse an empty text
        return len(before), 0
    if after[stop:].strip() and before[start - 1 : start] in ("", "\n"):
        blank = after[stop : len(after) - len(after[stop:].lstrip())]
        return start, stop + blank.rfind("\n") + 1
    return len(before[:start].rstrip()), stop


# What the user is told


def _ends(finding: Finding) -> list[Example]:
    return [finding.runs[0][0], finding.runs[-1][-1]]


def _what_was_found(count: int, ends: Sequence[tuple[Example, Finding, str]]) -> str:
    first, last = (
        f"{quoted(one_line(_question(example, text, finding)))} -> {quoted(one_line(example.reply.value(text)))}"
        for example, finding, text in (ends[0], ends[-1])
    )
    if count == 1:
        return f"The prompt file's text holds 1 example: {first}."
    return f"The prompt file's text holds {count} examples, from {first} to {last}."


def _notes_on_form(form: Examples, finding: Finding, sought: Sought) -> list[str]:
    notes = [f"Added demos go in the same place, as {form.form.replace(_NUMBER, 'N')!r}."]
    if unfilled := [key for key, slot in finding.slots.items() if not slot]:
        notes.append(f"No column fills the examples' {listed(unfilled)}, so added demos lack that.")
    if unshown := [f"{{{name}}}" for name in sought.names if f"{{{name}}}" not in form.form]:
        notes.append(f"The examples have no place for {listed(unshown)}, so added demos lack that.")
    return notes
