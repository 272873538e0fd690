"""Reads a question as `tasks.questions.new_query` does, and as `inputs.mjs` does."""

import ast
import json
import re
from contextlib import suppress
from decimal import Decimal
from string import ascii_uppercase
from typing import Any, NamedTuple
from unicodedata import normalize

_MARKED_OPTION = re.compile(r"[(\[]?([A-Za-z])(?:[)\]]|[.:]\s)\s*(\S.*)", re.DOTALL)
_WIDE_MARK = re.compile(r"\uff08[A-Z\uff21-\uff3aa-z]\uff09|(?<!\S)[A-Z\uff21-\uff3aa-z][\uff09\uff0e\uff1a\u3001]")


class Query(NamedTuple):
    columns: dict[str, str]  # by placeholder
    choices: dict[str, str]  # by letter

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, self.columns.values()))


def read_arguments(form: dict[str, Any], given: dict[str, Any], choices: Any) -> Query:
    """A first argument alone is the whole question. An argument that is left out is `...`."""
    first, *others = [*given.values(), choices]
    if all(other is ... for other in others) and (isinstance(first, str) or hasattr(first, "items")):
        return read_question(form, first)
    if any(cell is ... for cell in given.values()):
        raise _lacking(form, "An input is missing")
    columns = {name: _input_text(cell) for name, cell in given.items()}
    return Query(columns, form["choices"] if choices is ... else _read_choices(choices))


def read_question(form: dict[str, Any], question: Any, options: Any = ...) -> Query:
    """A text is sent as it is. The cells of a mapping are tidied as the measured rows were."""
    inputs, choices = dict(form["inputs"]), form["choices"] if options is ... else _read_choices(options)
    row = _mapping_in(question) if isinstance(question, str) and form["takesColumns"] else question
    if isinstance(row, str):
        if len(inputs) > 1:
            raise _lacking(form, "A text alone does not fill this prompt")
        return Query(dict.fromkeys(inputs, row), choices)
    cells = {_fold(str(name)): cell for name, cell in row.items()}

    def filling(name: str, columns: list[str]) -> str:
        if missing := [column for column in columns if _fold(column) not in cells]:
            if len(columns) > 1 or _fold(name) not in cells:
                raise _lacking(form, f"The question lacks {missing[0]!r}")
            columns = [name]
        return "\n\n".join(filter(None, (_input_text(cells[_fold(column)]) for column in columns)))

    if choices and "choices" in cells:
        choices = _read_choices(cells["choices"])
    return Query({name: filling(name, columns) for name, columns in inputs.items()}, choices)


def _mapping_in(text: str) -> Any:
    if text.startswith("{") and text.endswith("}"):
        for parse in (lambda text: json.loads(text, parse_constant=lambda _: None), ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(value := parse(text), dict):
                    return value
    return text


def _lacking(form: dict[str, Any], cause: str) -> ValueError:
    example = ", ".join(f'"{column}": "..."' for _, columns in form["inputs"] for column in columns)
    return ValueError(f"{cause}. Give each input column, as in {{{example}}}.")


def _fold(name: str) -> str:
    return " ".join(name.split()).casefold()


def _input_text(cell: Any) -> str:
    return _cell_text(json.dumps(cell, ensure_ascii=False) if isinstance(cell, (list, dict)) else cell)


def _cell_text(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, int):
        return str(cell).lower()
    if isinstance(cell, float):
        return f"{Decimal(f'{cell:.15g}'):f}"
    if not isinstance(cell, str):
        raise ValueError(f"The question holds a {type(cell).__name__}. Give a text or a number.")
    if re.search(r"[\0\ud800-\udfff]", cell):
        raise ValueError("The question holds a NUL or half of a surrogate pair. Remove it.")
    return normalize("NFC", re.sub(r"\r\n?", "\n", cell)).replace("\xa0", " ").strip("\ufeff\u200b").strip()


def _read_choices(given: Any) -> dict[str, str]:
    if isinstance(given, dict):
        by_label = {str(label).strip("(). ").upper(): option for label, option in given.items()}
        size = len(given)
        orders = [list(map(str, labels)) for labels in (ascii_uppercase[:size], range(size), range(1, size + 1))]
        given = next(([by_label[label] for label in order] for order in orders if set(order) == set(by_label)), None)
    if not isinstance(given, list):
        raise ValueError('Give the choices as ["red", "green"] or as {"A": "red", "B": "green"}.')
    options = list(map(_cell_text, given))
    while options and not options[-1]:
        options.pop()
    if len(options) == 1 or len(options) > len(ascii_uppercase) or not all(options):
        raise ValueError("Give 2 to 26 choices, none of them empty.")
    choices = {ascii_uppercase[place]: option for place, option in enumerate(options)}
    # Options that each start with their own letter lose it.
    marked = {letter: _MARKED_OPTION.fullmatch(_plain_marks(option)) for letter, option in choices.items()}
    bare = {letter: found[2] for letter, found in marked.items() if found and found[1].upper() == letter}
    return bare if len(bare) == len(choices) else choices


def _plain_marks(text: str) -> str:
    def plain(mark: re.Match[str]) -> str:
        return " (" + normalize("NFKC", mark[0].lstrip("\uff08")[0]) + ") "

    return _WIDE_MARK.sub(plain, text).strip() if _WIDE_MARK.match(text) else text
