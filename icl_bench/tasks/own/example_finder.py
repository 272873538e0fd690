"""Which shapes in a text are examples of the task, and which of their fields ask and answer."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from icl_bench.core import Kind
from icl_bench.tasks.own.answers import class_of
from icl_bench.tasks.own.cells import is_structured, unfenced
from icl_bench.tasks.own.example_shapes import EXAMPLE_WORD, REACH, Field, Shape, labelled, shapes_in, tagged
from icl_bench.tasks.own.table import header_key

_INPUT_KEY = re.compile(r"q|(?:user|example)?(?:input|question|query|text|message)|user|human|customer|sentence|review")
_ANSWER_KEY = re.compile(r"a|(?:final|ideal|expected|correct)?(?:answer|output|response|label|result|category|class)")
_REASON_KEY = re.compile(r"reason|thought|think|rationale|expla|analysis|why|steps|work|scratch")
_ABOUT_EXAMPLES = re.compile(rf"(?<![a-z]){EXAMPLE_WORD}(?![a-z])|e\.g\.|for instance|few.shot", re.I)
_ABOUT_RULES = re.compile(
    r"\b(?:rule|guideline|keyword|definition|mapping|glossary|term|synonym|format|template)s?\b", re.I
)
_ABOUT_CONTEXT = re.compile(r"\b(?:so far|history|faqs?|knowledge|context|reference|background|facts|tools)\b", re.I)
_COUNTER_EXAMPLES = re.compile(r"\b(?:bad|wrong|incorrect|mistakes?|counter-?examples?|not to do)\b", re.I)
_CONDITION = re.compile(r"(?:if|when|any(?:thing)?|everything|otherwise|else|mentions?|contains?|about)\b", re.I)
_BLANK = re.compile(r"<[^<>]*>|\{+[\w ]*\}+|\[[^\W\d][\w '/|-]*\]|\$\w+|[.…_ ]*|(?:one of|either)\b.*", re.I)
_DESCRIPTION = re.compile(r"(?:the|an?|your|its) [^.?!]*", re.I)
_FORMS = {"number": r"\d", "choice": r"(?<![A-Za-z])[A-Z](?![A-Za-z])"}
_MEMBER = re.compile(r'"([^"\n]{1,40})":\s*"((?:[^"\\\n]|\\.)*+)"')


@dataclass(frozen=True)
class Sought:
    """What the task says of its examples."""

    texts: Sequence[str]  # of all the messages
    names: Sequence[str]  # the placeholders of the query
    kind: Kind
    classes: Collection[str]
    gold_header: str
    asks_in_json: bool

    @cached_property
    def asking(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, self.names))
        return re.compile(rf"\{{(?:{names})\}}|\{{\{{ ?(?:{names})\b[^{{}}]{{0,80}}\}}\}}")

    @cached_property
    def answer(self) -> re.Pattern[str] | None:
        """None where any text may be one."""
        classes = "|".join(map(re.escape, sorted(self.classes, key=len, reverse=True)))
        pattern = _FORMS.get(self.kind, classes and rf"(?ai:(?<!\w)(?:{classes})(?!\w))")
        return re.compile(pattern) if pattern else None

    @cached_property
    def wordings(self) -> dict[str, str]:
        """The placeholders that the query has under each of its labels."""
        found = {}
        for text in self.texts:
            for field in labelled(text) + tagged(text):
                lines = field.value(text).partition("\n\n")[0]
                if marks := list(self.asking.finditer(lines)):
                    found[field.key] = lines[marks[0].start() : marks[-1].end()]
        return {key: wording for key, wording in found.items() if "{{" not in wording}

    @cached_property
    def query_lines(self) -> str:
        return "\n".join(line for text in self.texts for line in text.split("\n") if self.asking.search(line))


class Example(NamedTuple):
    start: int
    stop: int
    inputs: tuple[Field, ...]
    reply: Field


class Finding(NamedTuple):
    runs: list[list[Example]]  # other text stands between one run and the next
    slots: Mapping[str, str]  # what a new demo has in an input, by its key; "" if the input is left out

    @property
    def rank(self) -> tuple[int, int]:
        return sum(map(len, self.runs)), -self.runs[0][0].start


def find_examples(text: str, sought: Sought) -> Finding | None:
    findings = []
    for shapes in shapes_in(text, sought.asking):
        shapes = [shape for shape in shapes if not _is_sketch(shape, text, sought)]
        runs = [run for run in _runs(shapes, text) if _are_examples(run, text, sought)]
        if runs and (finding := _read(runs, text, sought)):
            findings.append(finding)
    return max(findings, key=lambda finding: finding.rank, default=None)


def _unquoted(field: Field, text: str) -> Field:
    value = field.value(text)
    for opening, closing in (('"""', '"""'), ("```", "```"), '""', "“”", "''", "``", "「」"):
        if value.startswith(opening) and value.endswith(closing) and (inner := value[len(opening) : -len(closing)]):
            first = field.first + len(opening) + len(inner) - len(inner.lstrip())
            return field._replace(first=first, last=first + len(inner.strip()))
    return field


def _is_sketch(shape: Shape, text: str, sought: Sought) -> bool:
    """The query, a definition, or a picture of the format."""
    asked, *_, reply = values = [_unquoted(field, text).value(text) for field in shape.fields]
    if sought.asking.search(asked) or not all(values) or _BLANK.fullmatch(asked):
        return True
    classes = set(map(class_of, sought.classes))
    if class_of(asked.strip("*`")) in classes or any(class_of(field.key) in classes for field in shape.fields):
        return True
    options = [class_of(option.strip("\"'[]()<> ")) for option in re.split(r"[|/]| or ", reply)]
    if len(options) > 1 and class_of(reply) not in classes and classes.issuperset(options):
        return True
    named = set(map(class_of, sought.answer.findall(reply))) if sought.answer else set()
    if classes and len(named) > 1 and " or " in reply and not re.search(r"[.\n,] ?\S", reply):
        return True
    if named and not reply.lower().startswith(("one of", "either")):
        return False
    is_header_row = text.startswith("|", shape.start) and re.match(r"\s*\|[ :]*--", text[shape.stop : shape.stop + 9])
    is_described = _DESCRIPTION.fullmatch(asked) and _DESCRIPTION.fullmatch(reply)
    return bool(_BLANK.fullmatch(reply) or is_described or is_header_row)


def _runs(shapes: Sequence[Shape], text: str) -> Iterator[list[Shape]]:
    run = list(shapes[:1])
    for one, other in pairwise(shapes):
        if one.stop > other.start or re.search(r"[^\W_]", re.sub(r"```\w+", "", text[one.stop : other.start])):
            yield run
            run = []
        run.append(other)
    if run:
        yield run


def _are_examples(run: Sequence[Shape], text: str, sought: Sought) -> bool:
    first = run[0].fields[0]
    lines = text[max(run[0].start - REACH, 0) : run[0].start].split("\n")
    above = next((line for line in reversed(lines) if line.strip("-=#*_~` \r") and not line.startswith("|")), "")
    heading = re.split(r"[.!?] (?=[A-Z])", above)[-1] + " " + text[run[0].start : first.first]
    asked = [shape.fields[0].value(text) for shape in run]
    replies = [text[shape.fields[1].first : shape.fields[-1].last] for shape in run]
    if sought.answer and 2 * sum(bool(sought.answer.search(reply)) for reply in replies) < len(run):
        return False
    if _COUNTER_EXAMPLES.search(heading) or any(_COUNTER_EXAMPLES.match(field.key) for field in run[0].fields):
        return False
    if _REASON_KEY.match(first.key) and first.key not in sought.wordings:  # a reply alone
        return False
    is_announced = bool(_ABOUT_EXAMPLES.search(heading))
    is_like_query = first.key in sought.wordings or (
        not first.key and len(key := run[0].fields[1].key) > 0 and f" {key}" in sought.query_lines
    )
    if not is_like_query and 2 * sum(bool(_CONDITION.match(value)) for value in asked) > len(run):
        return False
    is_quoted = bool(sought.answer) and all(value[0] in '"“' and " " in value for value in asked)
    if is_announced:
        # A bare arrow may as well show a rule.
        return bool(is_like_query or first.key or is_quoted or not _ABOUT_RULES.search(heading))
    if _ABOUT_CONTEXT.search(heading):
        return False
    if len(run) == 1:
        return is_like_query and bool(sought.answer) and not _ABOUT_RULES.search(heading)
    is_named = bool(_INPUT_KEY.fullmatch(first.key)) or first.key in map(header_key, sought.names)
    return is_like_query or is_named or (is_quoted and not _ABOUT_RULES.search(heading))


def _read(runs: Sequence[Sequence[Shape]], text: str, sought: Sought) -> Finding | None:
    shapes = [shape for run in runs for shape in run]
    values: dict[str, list[str]] = {field.key: [] for field in max((shape.fields for shape in shapes), key=len)}
    for field in (field for shape in shapes for field in shape.fields):
        values.setdefault(field.key, []).append(field.value(text))
    if len(values) < 2:
        return None
    replying = _reply_keys(values, sought)

    def example(shape: Shape) -> Example:
        asking, reply = (list(fields) for _, fields in groupby(shape.fields, lambda field: field.key in replying))
        inputs = tuple(part for field in asking for part in _parts(field, text, sought))
        first = reply[-1].stop - len(text[reply[0].start : reply[-1].stop].lstrip(" \t-"))
        whole = Field(reply[0].key, first, first, reply[-1].stop, reply[-1].stop)
        return Example(shape.start, shape.stop, inputs, whole if len(replying) > 1 else reply[0])

    if any(len(list(groupby(shape.fields, lambda field: field.key in replying))) != 2 for shape in shapes):
        return None
    examples = [list(map(example, run)) for run in runs]
    return Finding(examples, _slots([one for run in examples for one in run], text, sought))


def _reply_keys(values: Mapping[str, Sequence[str]], sought: Sought) -> list[str]:
    """The answer's field, with those of reasoning and of further answers around it."""
    keys = list(values)
    inputs = [place for place, key in enumerate(keys[:-1]) if _slot(key, sought)]
    rest = keys[max(inputs, default=0) + 1 :]
    if all(any(f"{{{name}}}" in _slot(key, sought) for key in keys[:-1]) for name in sought.names):
        starts = [key for key in rest if len(set(values[key])) > 1]
    else:
        starts = [key for key in rest if _REASON_KEY.search(key)]
    starts += [key for key in rest if _ANSWER_KEY.fullmatch(key) or key == header_key(sought.gold_header)]
    starts += [key for key in rest if all(class_of(value) in map(class_of, sought.classes) for value in values[key])]
    return keys[min(map(keys.index, starts), default=-1) :]


def _parts(field: Field, text: str, sought: Sought) -> list[Field]:
    """The texts of an input that is a JSON object, or else the input itself."""
    if not sought.asks_in_json and is_structured(unfenced(field.value(text))):
        members = _MEMBER.finditer(text, field.first, field.last)
        if parts := [Field(header_key(one[1]), one.start(2), *one.span(2), one.end(2)) for one in members]:
            return parts
    return [_unquoted(field, text)]


def _slot(key: str, sought: Sought) -> str:
    return sought.wordings.get(key) or next((f"{{{name}}}" for name in sought.names if header_key(name) == key), "")


def _slots(examples: Sequence[Example], text: str, sought: Sought) -> dict[str, str]:
    """An input that is the same in every example, and that no column fills, has no slot and stays as it is."""
    values: dict[str, set[str]] = {}
    for field in (field for example in examples for field in example.inputs):
        values.setdefault(field.key, set()).add(field.value(text))
    slots = {key: slot for key in values if (slot := _slot(key, sought))}
    free = [key for key in values if key not in slots and (len(values[key]) > 1 or len(examples) == 1 or not slots)]
    unplaced = [f"{{{name}}}" for name in sought.names if not any(f"{{{name}}}" in slot for slot in slots.values())]
    if len(free) == len(unplaced):
        return slots | dict(zip(free, unplaced, strict=True))
    slots |= {key: "" for key in free if len(values[key]) > 1 or len(examples) == 1}
    if free and unplaced:
        is_one_line = "\n" not in text[examples[0].inputs[0].first : examples[0].reply.last]
        slots[max(free, key=lambda key: sum(map(len, values[key])))] = (" " if is_one_line else "\n").join(unplaced)
    return slots
