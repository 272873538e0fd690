"""The answer that a reply gives, read without sight of the gold answer, and whether the two agree."""

import re
from collections.abc import Iterable, Mapping
from decimal import MAX_EMAX, MAX_PREC, Context, Decimal
from functools import lru_cache

from icl_bench.core import KINDS, Detail
from icl_bench.grading.choices import Choices
from icl_bench.grading.names import Labels
from icl_bench.grading.numbers import Numbers
from icl_bench.grading.reading import Reader, read
from icl_bench.grading.texts import Texts, normalised
from icl_bench.grading.yesno import YesNo

_READERS: dict[str, Reader] = {
    "number": Numbers(),
    "choice": Choices(None),
    "yesno": YesNo(),
    "text": Texts(),
}
_label_reader = lru_cache(maxsize=64)(Labels)
_text_reader = lru_cache(maxsize=8)(Texts)
# Short replies repeat, and labels above all.
_remembered = lru_cache(maxsize=4096)(read)

_TOLERANCE = Decimal("1e-5")  # some published golds are rounded repeating decimals
_RELATIVE_TOLERANCE = Decimal("5e-4")  # or all small numbers would be equal
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX)
_PLAIN_DECIMAL = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)")


def extract_answer(
    text: str, kind: str, choices: Mapping[str, str] | None = None, truncated: bool = False
) -> str | None:
    """A plain decimal, a capital letter, "yes" or "no", or normalised text; None if no answer is clear.

    `choices` maps each letter to its option's text. `truncated` says that the reply hit the token limit.
    """
    if kind not in _READERS:
        raise ValueError(f"unknown kind {kind!r}; the valid kinds are {', '.join(_READERS)}")
    if kind == "choice":
        return read(text, Choices(choices), truncated)
    return _remembered(text, _READERS[kind], truncated)


def extract_label(text: str, labels: Iterable[str], truncated: bool = False) -> str | None:
    """The label that the reply gives, spelled as in `labels`; None if no label is clear."""
    return _remembered(text, _label_reader(tuple(labels)), truncated)


def extract_yesno(
    text: str, question: str, truncated: bool = False, spellings: tuple[str, str] = ("yes", "no")
) -> str | None:
    """As `extract_answer` does, but the reply may also restate the question, or use the file's words for yes and no."""
    return read(text, YesNo(question, spellings), truncated)


def extract_number(text: str, question: str, truncated: bool = False) -> str | None:
    """As `extract_answer` does, but the question shows which numbers of a sentence were given."""
    return read(text, Numbers(question), truncated)


def extract_text(text: str, details: tuple[Detail, ...], truncated: bool = False) -> str | None:
    """As `extract_answer` does, but these details are kept."""
    return _remembered(text, _text_reader(details), truncated)


def is_right(answer: str | None, gold: str, kind: str) -> bool:
    if kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}; the valid kinds are {', '.join(KINDS)}")
    if answer is None:
        return False
    if answer == gold:
        return True
    if kind == "number":
        return _are_close(answer, gold)
    if kind == "text":
        return normalised(answer) == normalised(gold)
    return kind != "label" and answer.lower() == gold.lower()


def _are_close(answer: str, gold: str) -> bool:
    if not (_PLAIN_DECIMAL.fullmatch(answer) and _PLAIN_DECIMAL.fullmatch(gold)):
        return False
    gap = _EXACT.subtract(Decimal(answer), Decimal(gold)).copy_abs()
    return gap <= _TOLERANCE and gap <= _EXACT.multiply(Decimal(gold).copy_abs(), _RELATIVE_TOLERANCE)


@lru_cache(maxsize=4096)
def text_readings(gold: str) -> tuple[str | None, ...]:
    """What is read from a reply that gives the gold, which may itself hold a cue or a second sentence."""
    return extract_answer(gold, "text"), extract_answer(f"The answer is {gold}.", "text")
