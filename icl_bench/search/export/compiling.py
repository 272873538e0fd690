"""A recipe as plain data. The product's own wording is run with marks in place of the inputs and retrieved demos.

A mark is a name between two NULs, which no task holds:

- `input NAME`, `question` and `choices` are the query's texts, and `trimmed …` is one of them stripped.
- `ending` is the worded question, where a layout strips its end.
- `demo SLOT FIELD` is a text of a retrieved row, and `example SLOT NUMBER` is that row written out.

A message with the key `TURNS` stands for a retrieved row's messages, and its content goes before their first text.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import Any

from icl_bench.core import BenchError, Examples, Message, Recipe, Row
from icl_bench.engine.requests import Requests
from icl_bench.search.export.carried.filling import MARK, TURNS, with_each_text
from icl_bench.search.serving import Served
from icl_bench.tasks.questions import takes_columns

Data = dict[str, Any]

_MOST_OPTIONAL = 6  # each one doubles the prompts in the file
_PAD = "\x1f"  # white space around a query's mark, which shows whether the wording trims it
_PADDED = re.compile(f"({_PAD}?)\0([^\0]*)\0({_PAD}?)")


def not_exportable(cause: str) -> BenchError:
    return BenchError(
        f"This prompt {cause}, so an exported file would not send what was measured. Call "
        "icl_bench.load(STUDY).request(question) instead."
    )


def form_of(served: Served) -> Data:
    """All but the pool. It has a prompt for each number of retrieved demos and each set of empty texts that matters."""
    recipe, marked = served.recipe, _Marked(served)
    counts, body = _demo_counts(recipe), marked.body(0, ())
    field = "messages" if "messages" in body else "prompt"
    optional = _optional(marked, field, counts)
    prompts = {
        f"{count} demos" + "".join(f", no {name}" for name in empty): marked.body(count, empty)[field]
        for count in counts
        for empty in _subsets(optional)
    }
    return {
        "request": with_each_text({**body, field: None}, str),
        "field": field,
        "prompts": prompts,
        "optional": optional,
        "ending": _unpadded(marked.ending),
        "inputs": [[name, list(columns)] for name, columns in recipe.prompt.inputs.items()],
        "takesColumns": takes_columns(recipe.prompt),
        "choices": {letter: f"{{choice {letter}}}" for letter in served.letters},
    }


def rows_of(served: Served, form: Data) -> list[Data]:
    """Of each row of the pool, what the prompts show."""
    marks: set[str] = set()

    def noted(text: str) -> str:
        marks.update(MARK.findall(text))
        return text

    with_each_text(form["prompts"], noted)
    fields = {mark.split(" ", 2)[2] for mark in marks if mark.startswith("demo ")}
    marked = _Marked(served)
    return [marked.stored(row, fields) for row in served.recipe.demos.pool]


def fixed_in_pool(recipe: Recipe) -> list[int]:
    ids = {row.id for row in recipe.demos.fixed}
    return [place for place, row in enumerate(recipe.demos.pool) if row.id in ids and row in recipe.demos.fixed]


def _demo_counts(recipe: Recipe) -> range:
    """There is one, unless the pool repeats a fixed row."""
    demos, barred = recipe.demos, len(fixed_in_pool(recipe))
    most = min(demos.k, len(demos.pool) - barred)
    return range(max(0, min(most, len(demos.fixed) + demos.k - barred)), most + 1)


def _optional(marked: "_Marked", field: str, counts: range) -> list[str]:
    """The texts that change more than their own place when they are empty."""

    def matters(name: str, count: int, empty: Collection[str]) -> bool:
        def without(text: str) -> str:
            return text.replace(_mark(name), "").replace(_mark(f"trimmed {name}"), "")

        full, bare = marked.body(count, empty)[field], marked.body(count, {*empty, name})[field]
        return bool(with_each_text(full, without) != bare)

    def surroundings(name: str) -> list[Collection[str]]:
        others = [other for other in marked.names if other != name]
        return list(_subsets(others)) if len(others) <= _MOST_OPTIONAL else [(), others, *zip(others, strict=True)]

    optional = [
        name for name in marked.names if any(matters(name, n, empty) for n in counts for empty in surroundings(name))
    ]
    if len(optional) > _MOST_OPTIONAL:
        raise not_exportable(f"has conditions on more than {_MOST_OPTIONAL} inputs")
    return optional


def _subsets(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return (subset for size in range(len(names) + 1) for subset in combinations(names, size))


def _mark(name: str) -> str:
    return f"\0{name}\0"


def _unpadded(text: str) -> str:
    def plain(found: re.Match[str]) -> str:
        name = found[2]
        is_trimmed = not found[1] and name.startswith(("input ", "question", "choices"))
        return _mark(f"trimmed {name}" if is_trimmed else name)

    return _PADDED.sub(plain, text)


class _Marked(Requests):
    """Words the query and the retrieved demos as marks, and everything else as usual."""

    def __init__(self, served: Served) -> None:
        super().__init__(served.recipe)
        prompt, self._demos = served.recipe.prompt, served.recipe.demos
        self._has_choices = bool(served.letters) and not prompt.choices_in_question
        self._strips_end = not prompt.chat and prompt.layout != "chat" and not self._answer_label
        self._query, self._empty = Row("", "", ""), set[str]()
        self._slots = [Row(_mark(str(slot)), "", "") for slot in range(self._demos.k)]
        self._slot_of = {id(row): slot for slot, row in enumerate(self._slots)}
        self._loops = bool(prompt.chat and prompt.chat.loops)
        self._fields = {name for row in self._demos.pool if self._loops for name in self._demo_values(row)}
        self.ending = ""
        self.names = [*(f"input {name}" for name in prompt.inputs), "question"]
        self.names += ["choices"] * self._has_choices + ["ending"] * self._strips_end

    def body(self, count: int, empty: Collection[str]) -> Data:
        self._empty = set(empty)
        columns = {name: self._text(f"input {name}") for name in self._prompt.inputs}
        self._query = Row("", self._text("question"), "", columns=columns)
        ending, body = self.ending, self.request(self._query, [*self._demos.fixed, *self._slots[:count]]).body
        self.ending = ending or self.ending
        return {
            name: with_each_text(value, _unpadded) if name in ("messages", "prompt") else value
            for name, value in body.items()
        }

    def stored(self, row: Row, fields: Collection[str]) -> Data:
        if not self._prompt.chat:
            return {str(place): turn["content"] for place, turn in enumerate(self.turns(row))}
        stored: Data = {name: text for name, text in self._demo_values(row).items() if name in fields}
        if form := self._prompt.examples:
            return stored | {"example": self.example(form, row, _mark("")).split(_mark(""))}
        return stored if self._loops else {"turns": self.turns(row)}

    def turns(self, demo: Row) -> list[Message]:
        if (slot := self._slot_of.get(id(demo))) is None:
            return super().turns(demo)
        if self._prompt.chat:
            return [{"role": "user", "content": "", TURNS: slot}]
        return [{"content": _mark(f"demo {slot} {place}")} for place in range(2)]

    def example(self, form: Examples, demo: Row, number: str) -> str:
        slot = self._slot_of.get(id(demo))
        return super().example(form, demo, number) if slot is None else _mark(f"example {slot} {number}")

    def _demo_values(self, demo: Row) -> dict[str, str]:
        if (slot := self._slot_of.get(id(demo))) is None:
            return super()._demo_values(demo)
        return {name: _mark(f"demo {slot} {name}") for name in self._fields}

    def _values(self, row: Row) -> dict[str, str]:
        values = super()._values(row)
        if row is self._query and self._has_choices:
            return {**values, "choices": self._text("choices"), **(row.columns or {})}
        return values

    def _question(self, row: Row) -> str:
        if row is not self._query or not self._strips_end:
            return super()._question(row)
        self.ending = super()._question(row)
        return "" if "ending" in self._empty else _mark("ending")

    def _text(self, name: str) -> str:
        return "" if name in self._empty else f"{_PAD}{_mark(name)}{_PAD}"
