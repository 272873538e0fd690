"""The options of a multiple-choice question, however they are written."""

import ast
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase

from icl_bench.core.errors import BenchError
from icl_bench.tasks.own.cells import cell_text, quoted
from icl_bench.tasks.own.json_file import DECODER

_FIRST_MARK = re.compile(r"([(\[]?)[Aa]([)\]]|[.:](?=\s))")
MARKED_OPTION = re.compile(r"[(\[]?(?P<letter>[A-Za-z])(?:[)\]]|[.:]\s)\s*(?P<text>\S.*)", re.DOTALL)
_SEPARATORS = ("\n", "|", ";", "\t", ", ", ",")  # the least likely inside an option comes first
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def read_choices(cells: Sequence[object], where: str) -> dict[str, str]:
    """Letter -> option text, from one cell with all options or from one cell each."""
    if not cells:
        return {}
    items = _items(cells[0], where) if len(cells) == 1 else cells
    options = [str(cell_text(item, where, "choice")) for item in items]
    while options and not options[-1]:
        options.pop()
    if len(options) == 1 or len(options) > len(ascii_uppercase):
        raise BenchError(f"{where}: it needs 2 to 26 choices, and has {len(options)}. Write them as: red | green")
    choices = dict(zip(ascii_uppercase, options, strict=False))
    for letter, option in choices.items():
        if not option:
            raise BenchError(f"{where}: choice {letter} is empty. Fill it in, or move the later ones up.")
    return _without_marks(choices)


def _items(cell: object, where: str) -> Sequence[object]:
    match cell:
        case {"label": list(labels), "text": list(texts)} if len(labels) == len(texts):
            return _in_label_order(list(zip(labels, texts, strict=True)), where)
        case dict():
            return _in_label_order(list(cell.items()), where)
        case list() if cell and all(isinstance(item, dict) and {"label", "text"} <= set(item) for item in cell):
            return _in_label_order([(item["label"], item["text"]) for item in cell], where)
        case list():
            return cell
    text = cell_text(cell, where, "choices cell")
    if marked := _split_at_marks(text):
        return marked
    if text.startswith(("[", "{")) and text.endswith(("]", "}")):
        return _items(_literal(text, where), where)
    return text.split(next((separator for separator in _SEPARATORS if separator in text), "\n"))


def _in_label_order(pairs: Sequence[tuple[object, object]], where: str) -> list[object]:
    by_label = {str(label).strip("(). ").upper(): option for label, option in pairs}
    for labels in (ascii_uppercase[: len(pairs)], range(len(pairs)), range(1, len(pairs) + 1)):
        if set(by_label) == set(map(str, labels)):
            return [by_label[str(label)] for label in labels]
    raise BenchError(f"{where}: the choices are not labelled A, B, C and so on. Label them so, or give a list.")


def _literal(text: str, where: str) -> object:
    """JSON, or the Python form in which pandas saves a list."""
    for parse in (DECODER.decode, ast.literal_eval):
        with suppress(*_NOT_A_LITERAL), warnings.catch_warnings(action="ignore"):
            if isinstance(value := parse(text), list | dict):
                return value
    raise BenchError(f'{where}: the choices {quoted(text)} are not valid JSON. Write them as ["red", "green"].')


def _split_at_marks(text: str) -> list[str]:
    """The options in "(A) x (B) y" or "a. x, b. y"; none if the text has no such marks."""
    first = _FIRST_MARK.match(text)
    if not first:
        return []
    opening, closing = map(re.escape, first.groups())
    options, rest = [], text[first.end() :]
    for letter in ascii_uppercase[1:]:
        mark = opening + (letter if first[0].isupper() else letter.lower()) + closing
        # "Vitamin B. " may stand inside an option, so a mark that starts a line wins.
        found = re.search(rf"\n *{mark}", rest) or re.search(rf"[\s,;|]{mark}", rest)
        if not found:
            break
        options.append(rest[: found.start()].rstrip(" \t\n,;|"))
        rest = rest[found.end() :]
    return [*options, rest] if options else []


def _without_marks(choices: dict[str, str]) -> dict[str, str]:
    """Drops the letters from options that each start with their own, as in ["A) 5", "B) 7"]."""
    bare = {}
    for letter, option in choices.items():
        marked = MARKED_OPTION.fullmatch(option)
        if not marked or marked["letter"].upper() != letter:
            return choices
        bare[letter] = marked["text"]
    return bare
