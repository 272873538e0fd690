"""Read the number that a text starts with, unless what follows makes it an operand or a guess."""

import re

from icl_bench.grading.cleaning import CUT
from icl_bench.grading.numerals import Numeral, numeral_at, plain_decimal
from icl_bench.grading.phrases import FILLER, REMARK, first_sentence
from icl_bench.grading.reading import UNCLEAR

_LEAD = re.compile(rf"(?:[\s:,*_\"'(\[#>•~≈=+]|\.\.\.|- |{FILLER})*+", re.I)
OPERATOR = r"(?:[-+*/×÷±]|x(?![a-z])|plus|minus|times|(?:divided|multiplied) by)"
UNIT = rf"(?: ?[%°]| ?(?!{REMARK}|or\b|and\b|to\b)[a-z]++(?:/[a-z]++|\^?[23]\b)?)"
_OPERATION = re.compile(rf"{UNIT}{{0,2}}?\)? ?(?:{OPERATOR} ?\(?-?[\d.√π]*[\d√π]|[+×÷]|{OPERATOR} ?{CUT})|\(\d", re.I)
_SPELLED_OPERATION = re.compile(
    r" (?:plus|minus|divided by|multiplied by|squared|cubed)\b|(?:% of| times) [a-z ]{0,16}\d", re.I
)
_RESULT_LINK = re.compile(r"\b(?:(?:which|that) (?:is|gives|makes|leaves)|equals|so) ")
_ALTERNATIVE = re.compile(
    rf"({UNIT}{{0,2}}?)(?:,? \(?(?:or|(?:or )?(?:maybe|perhaps|possibly))|(?<![a-z]) to) (?:{FILLER} )?",
    re.I,
)
_NEXT_ITEM = re.compile(r"(?:,| and|, and) (?=-?[\d.]++(?:[,.]|\Z| or | and ))")
SMALLER_UNIT = re.compile(r" ?(?:h|hours?|hrs?|minutes?|f[eo]+t|ft|dollars?|pounds?|years?),?(?: and)? \d", re.I)
_UNFINISHED = re.compile(rf"(?:[,/:e^-]| and| or| point| \d++/?| ?[hmbt][a-z]{{0,2}}l*+)?{CUT}")
PRONOUN = re.compile(r"one (?:of|that|which|who|way|more|can|could|might|must)\b", re.I)


def without_lead(text: str) -> str:
    return _LEAD.sub("", text, count=1)


def leading_number(text: str) -> str | None:
    first = numeral_at(text, 0)
    if not first or PRONOUN.match(text) or _UNFINISHED.match(text, first.end) or text.startswith(f"0.{CUT}"):
        return None
    incomplete = (_OPERATION, _SPELLED_OPERATION, _NEXT_ITEM, SMALLER_UNIT)
    if any(pattern.match(text, first.end) for pattern in incomplete) or _is_hedged(text, first):
        return _worked_out(text)
    return UNCLEAR if first.value is None else plain_decimal(first.value)


def _worked_out(text: str) -> str:
    """The 7 of "3 + 4, which is 7"."""
    _, *results = _RESULT_LINK.split(first_sentence(text))
    return (results and leading_number(without_lead(results[-1]))) or UNCLEAR


def _is_hedged(text: str, first: Numeral) -> bool:
    """Whether a rival follows. "1/2 or 50%" and "2 hours, or 120 minutes" only restate."""
    link = _ALTERNATIVE.match(text, first.end)
    second = link and numeral_at(text, link.end())
    if not link or not second or first.value is None or second.value is None:
        return bool(second)
    first_unit, second_unit = link[1].strip(), first_sentence(text[second.end :]).strip(" .)")
    if second_unit.startswith(("%", "cent", "percent")) and second.value == first.value * 100:
        return False
    if first_unit == "%" and first.value == second.value * 100:
        return False
    converted = first_unit and second_unit[:1].isalpha() and second_unit[:3] != first_unit[:3]
    gap = abs(first.value - second.value)
    is_rounded = gap * 100 < 1 and gap * 10 <= abs(first.value)  # "1/3 or 0.33"
    return not converted and not is_rounded
