"""The options of a multiple-choice question, however they are written, and which one a gold means."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import cell_text, fold, literal, quoted
from icl_bench.tasks.own.records import Record

_FIRST_MARK = re.compile(r"([(\[]?)[Aa]([)\]]|[.:](?=\s))")
_MARKED_OPTION = re.compile(r"[(\[]?(?P<letter>[A-Za-z])(?:[)\]]|[.:]\s)\s*(?P<text>\S.*)", re.DOTALL)
_SEPARATORS = ("\n", "|", ";", "\t", ", ", ",")  # the least likely inside an option comes first
_WIDE_MARK = re.compile(r"（[A-ZＡ-Ｚa-z]）|(?<!\S)[A-ZＡ-Ｚa-z][）．：、]")
_MARK_IN_QUESTION = re.compile(r"(?<!\S)(?:[(\[]?[Aa][)\]]|A[.:](?=\s))")


def choices_separator(cells: Mapping[str, object]) -> str | None:
    """The one separator of a column, by where each cell is. Any other is then part of an option."""
    texts = {where: _plain_marks(cell.strip()) for where, cell in cells.items() if isinstance(cell, str)}
    texts = {
        where: text
        for where, text in texts.items()
        if any(mark in text for mark in _SEPARATORS) and not _split_at_marks(text) and not _is_bracketed(text)
    }
    if not texts:
        return None
    shared = [mark for mark in _SEPARATORS if all(mark in text for text in texts.values())]
    uneven_commas = shared and "," in shared[0] and len({text.count(shared[0]) for text in texts.values()}) > 1
    if not shared or shared[:2] == ["|", ";"] or uneven_commas:
        where, text = max(texts.items(), key=lambda cell: sum(map(cell[1].count, _SEPARATORS)))
        raise BenchError(
            f"{where}: it is not clear where the choices {quoted(text)} part, as the rows differ in their separators "
            'or hold several. Write them as ["red", "green"] or as (A) red (B) green.'
        )
    return shared[0]


def _plain_marks(text: str) -> str:
    """Full-width marks in the form that the rest of this file reads."""

    def plain(mark: re.Match[str]) -> str:
        letter = unicodedata.normalize("NFKC", mark[0].lstrip("（")[0])
        return f" ({letter}) "

    return _WIDE_MARK.sub(plain, text).strip() if _WIDE_MARK.match(text) else text


def choices_in(question: str) -> dict[str, str]:
    """The options that a question lists in its own text; none if it has no such list."""
    if wide := _WIDE_MARK.search(question):
        question = f"{question[: wide.start()]} {_plain_marks(question[wide.start() :])}"
    for mark in reversed(list(_MARK_IN_QUESTION.finditer(question))[-5:]):
        if options := [option.strip() for option in _split_at_marks(question[mark.start() :])]:
            options[-1] = options[-1].partition("\n")[0]
            return dict(zip(ascii_uppercase, options, strict=False))
    return {}


def read_choices(cells: Sequence[object], where: str, separator: str | None, wide_marks: bool) -> dict[str, str]:
    """Letter -> option text, from one cell with all options or from one cell each."""
    if not cells:
        return {}
    if wide_marks and len(cells) == 1 and isinstance(cells[0], str):
        cells = [_plain_marks(cells[0].strip())]
    items = _items(cells[0], where, separator) if len(cells) == 1 else cells
    options = [str(cell_text(item, where, "choice")) for item in items]
    while options and not options[-1]:
        options.pop()
    if len(options) == 1 or len(options) > len(ascii_uppercase):
        raise BenchError(f"{where}: it needs 2 to 26 choices, and has {len(options)}. Write them as: red | green")
    choices = dict(zip(ascii_uppercase, options, strict=False))
    for letter, option in choices.items():
        if not option:
            raise BenchError(f"{where}: choice {letter} is empty. Fill it in, or move the later ones up.")
    return _without_marks(choices, wide_marks)


def _items(cell: object, where: str, separator: str | None) -> Sequence[object]:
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
    if not _is_bracketed(text):
        return text.split(separator or next((mark for mark in _SEPARATORS if mark in text), "\n"))
    if (value := literal(text)) is None:
        raise BenchError(f'{where}: the choices {quoted(text)} are not valid JSON. Write them as ["red", "green"].')
    return _items(value, where, separator)


def _is_bracketed(text: str) -> bool:
    return text.startswith(("[", "{")) and text.endswith(("]", "}"))


def _in_label_order(pairs: Sequence[tuple[object, object]], where: str) -> list[object]:
    by_label = {str(label).strip("(). ").upper(): option for label, option in pairs}
    for labels in (ascii_uppercase[: len(pairs)], range(len(pairs)), range(1, len(pairs) + 1)):
        if set(by_label) == set(map(str, labels)):
            return [by_label[str(label)] for label in labels]
    raise BenchError(f"{where}: the choices are not labelled A, B, C and so on. Label them so, or give a list.")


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


def _without_marks(choices: dict[str, str], wide_marks: bool) -> dict[str, str]:
    """Drops the letters from options that each start with their own, as in ["A) 5", "B) 7"]."""
    bare = {}
    for letter, option in choices.items():
        marked = _MARKED_OPTION.fullmatch(_plain_marks(option) if wide_marks else option)
        if not marked or marked["letter"].upper() != letter:
            return choices
        bare[letter] = marked["text"]
    return bare


# A gold may give the letter, the text or the index

_LETTER = re.compile(r"(?:option |choice )?[(\[]?([a-z])[)\].]?", re.IGNORECASE | re.ASCII)
_INDEX = re.compile(r"([0-9]{1,2})(?:\.0)?")


def have_choices_in_questions(records: Sequence[Record]) -> bool:
    """Whether nearly all golds are letters of options that their questions list."""
    most = 0.9 * len(records)  # a slip then gets a message, and does not turn the letters into labels
    return (
        sum(bool(_letter_of(record.answer)) for record in records) >= most
        and sum(bool(choices_in(record.question)) for record in records) >= most
    )


def gold_letters(records: Sequence[Record]) -> list[str]:
    """A reading that fits every row wins, so "B" stays a letter in a question about blood groups."""
    for record in records:
        if not record.choices:
            raise BenchError(
                f"{record.where}: it has no choices. Fill them in, name their column with "
                "--icl-column choices=HEADER, or set another --icl-kind."
            )
    by_word = [list(map(_by_letter, records)), list(map(_by_text, records))]
    by_index = [[_by_index(record, first) for record in records] for first in (0, 1)]
    readings = list(filter(all, by_word)) or list(filter(all, by_index)) or by_word
    return [_only_letter(record, set(letters) - {""}) for record, *letters in zip(records, *readings, strict=True)]


def _only_letter(record: Record, letters: set[str]) -> str:
    if len(letters) == 1:
        return letters.pop()
    cause = f"could mean choice {' or '.join(sorted(letters))}" if letters else "does not name exactly one choice"
    raise BenchError(
        f"{record.where}: the answer {quoted(record.answer)} {cause}. Give the letter, written as (A) or (B), "
        "or set another --icl-kind if these are no choices."
    )


def _letter_of(answer: str) -> str:
    found = _LETTER.fullmatch(unicodedata.normalize("NFKC", answer))
    return found[1].upper() if found else ""


def _by_letter(record: Record) -> str:
    choices = record.choices or {}
    if letter := _letter_of(record.answer):
        return letter if letter in choices else ""
    if found := _MARKED_OPTION.fullmatch(_plain_marks(record.answer)):
        letter = found["letter"].upper()
        return letter if fold(choices.get(letter, "")) == fold(found["text"]) else ""
    return ""


def _by_text(record: Record) -> str:
    choices = record.choices or {}
    letters = [letter for letter, option in choices.items() if option == record.answer] or [
        letter for letter, option in choices.items() if fold(option) == fold(record.answer)
    ]
    return letters[0] if len(letters) == 1 else ""


def _by_index(record: Record, first: int) -> str:
    letters = dict(enumerate(record.choices or (), first))
    index = _INDEX.fullmatch(record.answer)
    return letters.get(int(index[1]), "") if index else ""
