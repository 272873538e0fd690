"""What has the shape of an example in a text: labelled lines, tags, or one line with an arrow.

Every pattern is bounded or runs once over a line, so that the time grows in step with the text.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from icl_bench.tasks.own.table import header_key

EXAMPLE_WORD = (
    r"(?:examples?|samples?|demos?|demonstrations?|beispiele?|exemples?|ejemplos?|exemplos?|esempio?|示例|例子?)"
)
RULE = r"(?:[-=#*_~]{3,200}|`{3}\w{0,12})"
REACH = 200  # characters before an example in which its heading may stand

_ARROW = r"(?:-{1,2}>|={1,2}>|[→⇒⟶➔➜])"
_BULLET = r"[ \t>]{0,40}(?:(?:[-*•]|\d{1,3}[.)]) {1,3})?"
_NAME = r"[^\W\d_](?:[\w'/-]| (?=[\w#(])|[#()]){0,30}"
_LABEL = rf"[*_\[]{{0,2}}({_NAME})[*_\]]{{0,2}} ?[:：](?!//)[*_]{{0,2}}"
_MARKER = re.compile(
    rf"^{_BULLET}(?:(?:#{{1,6}} )?{_LABEL}|(?:#{{1,6}} |\[|\*\*)({_NAME})(?:\]|\*\*)?(?=\r?$)|({_ARROW}))", re.M
)
_TAG = re.compile(r"<(/?)([^\W\d][\w-]{0,40})(?: [^<>\n]{0,80})?>")
_OPEN_TAG = re.compile(r"(?:^[ \t]*)?<([\w-]+)(?: [^<>\n]*)?>\s*\Z", re.M)
_CLOSE_TAG = re.compile(r"\s{0,80}</([\w-]{1,41})>")
_NUMBERED = rf"(?:{EXAMPLE_WORD}|case|shot)[ #]{{0,2}}\d{{1,4}}\b"
_HEADER = rf"[^\w\n]{{0,12}}(?:{_NUMBERED}[^\n]{{0,60}}|(?:example|(?<!#### )\b\d{{1,3}})[^\w\n]{{0,12}})"
_HEAD = re.compile(rf"^{_HEADER}\n\s*(?:{RULE}\s*)?\Z", re.I | re.M)
_BOUNDARY = re.compile(rf"\s*(?:{RULE}\s*$|{_HEADER}$|</{EXAMPLE_WORD}>|-\w[\w ]{{0,30}}-\s*$)", re.I)
_INSTRUCTION = re.compile(
    r"\s*(?:#|<\w+>|.{0,200}[:：][*\s]*$|(?:now|remember|note|important|please|your|you|always|never|only|do not|don't"
    r"|reply|respond|answer|return|output|use|keep|here|make sure|follow"
    r"|translate|classify|summari[sz]e|extract|write|rewrite|convert|given|be|do|if)\b)",
    re.I,
)
_LINE = re.compile(r"^.*$", re.M)
_MOST_KEYS = 8


class Field(NamedTuple):
    """Places in the text: `start` and `stop` include the label or the tags, `first` and `last` only the value."""

    key: str
    start: int
    first: int
    last: int
    stop: int

    def value(self, text: str) -> str:
        return text[self.first : self.last]


class Shape(NamedTuple):
    start: int
    stop: int
    fields: tuple[Field, ...]


def shapes_in(text: str, asking: re.Pattern[str]) -> Iterator[list[Shape]]:
    """Each reading of the text as things with the same fields. `asking` finds the placeholders of the query."""
    for fields in (labelled(text), tagged(text)):
        for key, _ in Counter(field.key for field in fields).most_common(_MOST_KEYS):
            if shapes := _starting_with(key, fields, text, asking):
                yield _with_heads(shapes, text)
    by_keys: dict[tuple[str, ...], list[Shape]] = {}
    lines = (_one_line(text, line.start(), line.start() + len(line[0].rstrip())) for line in _LINE.finditer(text))
    for shape in [*filter(None, lines), *map(_two_lines, _QUOTED_ABOVE.finditer(text))]:
        by_keys.setdefault(tuple(field.key for field in shape.fields), []).append(shape)
    for shapes in sorted(by_keys.values(), key=len, reverse=True)[:_MOST_KEYS]:
        yield _with_heads(sorted(shapes), text)


def labelled(text: str) -> list[Field]:
    """Each value runs up to the next label."""
    marks = [mark for mark in _MARKER.finditer(text) if not re.match(_NUMBERED, mark[mark.lastindex or 0], re.I)]
    stops = [mark.start() for mark in marks[1:]] + [len(text)]
    return [
        _trimmed(text, _key(mark[mark.lastindex or 0]), mark.start(), mark.end(), stop)
        for mark, stop in zip(marks, stops, strict=False)
    ]


def tagged(text: str) -> list[Field]:
    """The innermost elements, and the labels outside them."""
    leaves = [
        _trimmed(text, _key(one[2]), one.start(), one.end(), other.start())._replace(stop=other.end())
        for one, other in pairwise(_TAG.finditer(text))
        if not one[1] and other[1] and one[2] == other[2]
    ]
    starts = [leaf.start for leaf in leaves]

    def is_apart(field: Field) -> bool:
        place = bisect_right(starts, field.first)
        return not place or leaves[place - 1].stop <= field.start

    return sorted([*leaves, *filter(is_apart, labelled(text))], key=lambda field: field.start) if leaves else []


def _key(label: str) -> str:
    return header_key(re.sub(r"[#\d]", "", label)) or label


def _trimmed(text: str, key: str, start: int, first: int, last: int) -> Field:
    value = text[first:last]
    first += len(value) - len(value.lstrip()) if value.strip() else 0
    return Field(key, start, first, first + len(value.strip()), first + len(value.strip()))


def _starting_with(key: str, fields: Sequence[Field], text: str, asking: re.Pattern[str]) -> list[Shape]:
    places = [place for place, field in enumerate(fields) if field.key == key]
    blocks = [fields[one:other] for one, other in pairwise([*places, len(fields)])]
    blocks = [block for block in blocks if not asking.search(block[0].value(text).partition("\n\n")[0])]
    if len(blocks) == 1:  # nothing repeats, so only a blank line says where it ends
        apart = (n for n, (one, other) in enumerate(pairwise(blocks[0]), 1) if "\n\n" in text[one.first : other.start])
        blocks = [blocks[0][: next(apart, None)]]
    counts = Counter(name for block in blocks for name in dict.fromkeys(field.key for field in block))
    # A label that only some have, such as a "Note:", is part of a value.
    keys = [name for name in counts if counts[name] > len(blocks) / 2 and not re.fullmatch(EXAMPLE_WORD, name)]
    if not 2 <= len(keys) <= _MOST_KEYS or keys[0] != key:
        return []
    above = fields[places[0] - 1] if places[0] else None
    recurs = above and counts[above.key] and not re.fullmatch(EXAMPLE_WORD, above.key)
    if above and recurs and "\n\n" not in text[above.start : fields[places[0]].start]:
        return []  # they start with that label
    stops = {fields[one].start: fields[other].start for one, other in pairwise(places)}
    rows = []
    for block in blocks:
        firsts = {field.key: field for field in reversed(block)}
        row = [firsts[name] for name in keys if name in firsts]
        if len(row) >= 2 and row[-1].key == keys[-1] and row == sorted(row, key=lambda field: field.start):
            ends = [*(field.start for field in row[1:]), stops.get(row[0].start, len(text))]
            rows.append([_up_to(text, field, end) for field, end in zip(row, ends, strict=True)])
    # Nothing closes the last answer, so it gets no more room than the others take.
    rows = [[*row[:-1], _closed(text, row[-1], asking, "")] for row in rows[:-1]] + rows[-1:]
    others = [row[-1].value(text).replace("\r", "") for row in rows[:-1]]
    ending = next((end for end in ("\n", "\n\n") if not any(end in value for value in others)), "")
    if rows:
        rows[-1][-1] = _closed(text, rows[-1][-1], asking, ending if others else "\n\n")
    return [Shape(row[0].start, row[-1].stop, tuple(row)) for row in rows]


def _up_to(text: str, field: Field, end: int) -> Field:
    return field if field.stop > field.last else _trimmed(text, field.key, field.start, field.first, end)


def _closed(text: str, field: Field, asking: re.Pattern[str], ending: str) -> Field:
    """An example's last field, without what follows the example."""
    if field.stop > field.last:
        return field
    value, kept, place, is_after_blank = field.value(text), 0, 0, False
    is_fenced, depth = False, 0
    for line in value.split("\n"):
        is_inside = is_fenced or depth > 0
        if asking.search(line) or (not kept and _BOUNDARY.match(line) and not line.startswith("```")):
            break
        opens_fence = line.lstrip().startswith("```") and (not kept or len(line.strip()) > 3)
        if kept and not is_inside and line.strip():
            is_over = ending == "\n" or (is_after_blank and (ending or _INSTRUCTION.match(line)))
            if is_over or (_BOUNDARY.match(line) and not opens_fence):
                break
        is_fenced = line.count("```") % 2 == 0 if is_fenced else opens_fence and line.count("```") == 1
        if value.startswith(("{", "[")):
            depth += sum(map(line.count, "{[")) - sum(map(line.count, "}]"))
        is_after_blank = not line.strip()
        kept = kept if is_after_blank else place + len(line.rstrip())
        place += len(line) + 1
    kept = len(re.sub(rf"</{EXAMPLE_WORD}>\Z", "", value[:kept]).rstrip())
    return field._replace(last=field.first + kept, stop=field.first + kept)


_LEAD = re.compile(rf"(?:<{EXAMPLE_WORD}>)?{_BULLET}(?:\| *|{_LABEL} *)?")
_SEPARATORS = [
    re.compile(rf"{_ARROW} *(?:{_LABEL} *)?"),
    re.compile(rf"(?:(?<= )(?:\||//|::)|\t) *(?=[^|]{{1,200}}\|?$)(?:{_LABEL} *)?"),
    re.compile(r"(?<=[\"”'.?!,; ]) ?\**([A-Z][a-z]{0,15})\**:\** +(?=[^:]{1,200}$)"),
    re.compile(r"(?<=[\"”]) ?[:=–—-] +"),
]
_QUOTED_ABOVE = re.compile(rf"^{_BULLET}([\"“].*[\"”])\r?\n[ \t]*+(?:{_LABEL}|({_ARROW})) *(.*)", re.M)


def _one_line(text: str, start: int, stop: int) -> Shape | None:
    lead = _LEAD.match(text, start, stop)
    between = lead and next(filter(None, (one.search(text, lead.end() + 1, stop) for one in _SEPARATORS)), None)
    if not lead or not between or text[lead.end()] in "{[":  # a row would break a line of JSON
        return None
    last = start + len(re.sub(rf"(?:\||</{EXAMPLE_WORD}>)\Z", "", text[start:stop]))
    asked = _trimmed(text, _key(lead[1] or ""), start, lead.end(), between.start())
    key = _key(between[between.lastindex]) if between.lastindex else between[0].strip()
    return Shape(start, stop, (asked, _trimmed(text, key, between.start(), between.end(), last)))


def _two_lines(found: re.Match[str]) -> Shape:
    """An input with no label but its quotes, above its answer."""
    asked = _trimmed(found.string, "", found.start(), *found.span(1))
    reply = _trimmed(found.string, _key(found[2] or found[3]), found.end(1), *found.span(4))
    return Shape(found.start(), reply.stop, (asked, reply))


def _with_heads(shapes: Sequence[Shape], text: str) -> list[Shape]:
    """With the tags around each, and a line such as "Example 2:" above it."""
    floors = [0, *(shape.stop for shape in shapes)]
    shapes = [_with_tags(shape, text, floor) for shape, floor in zip(shapes, floors, strict=False)]
    floors = [0, *(shape.stop for shape in shapes)]
    heads = [
        _HEAD.search(text, max(floor, shape.start - REACH), shape.start)
        for shape, floor in zip(shapes, floors, strict=False)
    ]
    if sum(map(bool, heads)) == 1 < len(shapes):  # it heads them all
        return shapes
    return [shape._replace(start=head.start()) if head else shape for shape, head in zip(shapes, heads, strict=True)]


def _with_tags(shape: Shape, text: str, floor: int) -> Shape:
    start, stop = shape.start, shape.stop
    for _ in range(4):
        opened = _OPEN_TAG.search(text, max(floor, start - REACH), start)
        closed = _CLOSE_TAG.match(text, stop)
        balance = Counter[str]()
        for tag in _TAG.finditer(text, start, stop):
            balance[tag[2]] += -1 if tag[1] else 1
        if closed and balance[closed[1]] > 0:
            stop = closed.end()
        elif opened and balance[opened[1]] < 0:
            start = opened.start()
        elif opened and closed and opened[1] == closed[1] and not opened[1].endswith("s"):
            start, stop = opened.start(), closed.end()
    indent = re.search(r"\n([ \t]*)\Z", text[max(floor, start - 40) : start])
    return shape._replace(start=start - len(indent[1]) if indent else start, stop=stop)
