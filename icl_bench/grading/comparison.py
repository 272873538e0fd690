"""Compare an extracted answer with the gold answer."""

import re
from decimal import MAX_EMAX, MAX_PREC, Context, Decimal
from functools import lru_cache

from icl_bench.grading.extraction import extract_answer
from icl_bench.grading.texts import normalised

_KINDS = ("number", "choice", "yesno", "label", "text")
_TOLERANCE = Decimal("1e-5")  # some published golds are rounded repeating decimals
_RELATIVE_TOLERANCE = Decimal("5e-4")  # or all small numbers would be equal
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX)
_PLAIN_DECIMAL = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)")


def is_right(answer: str | None, gold: str, kind: str) -> bool:
    if kind not in _KINDS:
        raise ValueError(f"unknown kind {kind!r}; the valid kinds are {', '.join(_KINDS)}")
    if answer is None:
        return False
    if answer == gold:
        return True
    if kind == "number":
        return _are_close(answer, gold)
    if kind == "text":
        return answer in _readings(gold) or normalised(answer) == normalised(gold)
    return kind != "label" and answer.lower() == gold.lower()


def _are_close(answer: str, gold: str) -> bool:
    if not (_PLAIN_DECIMAL.fullmatch(answer) and _PLAIN_DECIMAL.fullmatch(gold)):
        return False
    gap = _EXACT.subtract(Decimal(answer), Decimal(gold)).copy_abs()
    return gap <= _TOLERANCE and gap <= _EXACT.multiply(Decimal(gold).copy_abs(), _RELATIVE_TOLERANCE)


@lru_cache(maxsize=4096)
def _readings(gold: str) -> tuple[str | None, ...]:
    """What is read from a reply that gives the gold, which may itself hold a cue or a second sentence."""
    return extract_answer(gold, "text"), extract_answer(f"The answer is {gold}.", "text")
