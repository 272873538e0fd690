"""JSON in replies: finding it, and comparing it field by field."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

_OPENING = re.compile(r"[{\[]")
_MOST_OPENINGS = 200  # each that fails costs time in proportion to the text before it
_NOT_JSON = (ValueError, RecursionError)

Leaf = tuple[tuple[str | int, ...], str]  # a path, and the JSON text of the value there


def _number(digits: str) -> float | int:
    """1.0 is 1, as JSON has one kind of number."""
    number = float(digits)
    return int(number) if number.is_integer() else number


_decoder = json.JSONDecoder(parse_float=_number, strict=False)


def _spelled(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, ensure_ascii=False)
    # An escape such as \ud800 gives half a character, which no file can hold.
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def canonical(text: str) -> str | None:
    """One spelling for equal values; None if the text is not JSON."""
    try:
        return _spelled(_decoder.decode(text))
    except _NOT_JSON:
        return None


def values_in(text: str) -> Iterator[str]:
    """The canonical objects and lists that stand in a text, but none from inside another."""
    position = 0
    for _ in range(_MOST_OPENINGS):
        if not (opening := _OPENING.search(text, position)):
            return
        try:
            value, position = _decoder.raw_decode(text, opening.start())
            yield _spelled(value)
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())
        except _NOT_JSON:
            return


@lru_cache(maxsize=4096)
def leaves(text: str) -> frozenset[Leaf]:
    """Each value that holds no other, with its path. An empty object or list is one too."""
    found = set()
    pending: list[tuple[tuple[str | int, ...], Any]] = [((), _decoder.decode(text))]
    while pending:
        path, value = pending.pop()
        if value and isinstance(value, dict | list):
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*path, key), child) for key, child in children]
        else:
            found.add((path, _spelled(value)))
    return frozenset(found)


def path_of_answer(wording: str) -> str:
    """Such as route.team, where the wording is JSON."""
    marked = wording.replace('"{answer}"', "{answer}").replace("{answer}", '"{answer}"')
    return next((_field(leaf) for value in values_in(marked) for leaf in leaves(value) if leaf[1] == '"{answer}"'), "")


def field_in(text: str, key: str, path: str = "") -> str | None:
    """The value at the path, or else under the key at any depth, in the last JSON that has it. Commas join a list."""
    for value in reversed(list(values_in(text))):
        found = [leaf for leaf in leaves(value) if _field(leaf).rpartition(".")[2] == key]
        if found := [leaf for leaf in found if _field(leaf) == path] or found:
            return ", ".join(json.loads(one) if one.startswith('"') else one for _, one in sorted(found, key=str))
    return None


class FieldResult(NamedTuple):
    """How one field fared over some replies, counted in leaves."""

    field: str  # such as items[].price
    expected: int  # in the golds
    given: int  # in the replies
    right: int  # in both

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.expected + self.given)


def field_results(answers: Iterable[tuple[str | None, str]]) -> list[FieldResult]:
    """The fields of (Score.answer, gold) pairs under the `json` scorer, those that the golds hold most often first."""
    expected, given, right = Counter[str](), Counter[str](), Counter[str]()
    for answer, gold in answers:
        in_gold, in_answer = leaves(gold), leaves(answer) if answer else frozenset()
        expected.update(map(_field, in_gold))
        given.update(map(_field, in_answer))
        right.update(map(_field, in_gold & in_answer))
    fields = sorted(expected | given, key=lambda field: (-expected[field], -given[field], field))
    return [FieldResult(field, expected[field], given[field], right[field]) for field in fields]


def _field(leaf: Leaf) -> str:
    """The items of a list share a field, and a list of plain values shares that of a single one."""
    path, _ = leaf
    name = "".join("[]" if isinstance(step, int) else f".{step}" for step in path)
    return name.removeprefix(".").removesuffix("[]") or "(the whole value)"
