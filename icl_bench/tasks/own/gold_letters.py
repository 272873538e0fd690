"""Which option a gold answer means: it may give the letter, the text or the index."""

import re
import unicodedata
from collections.abc import Sequence

from icl_bench.core import BenchError
from icl_bench.tasks.own.cells import fold, quoted
from icl_bench.tasks.own.choices import MARKED_OPTION, choices_in, plain_marks
from icl_bench.tasks.own.records import Record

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
    if found := MARKED_OPTION.fullmatch(plain_marks(record.answer)):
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
