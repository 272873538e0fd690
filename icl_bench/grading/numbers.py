"""Read a number."""

import re

from icl_bench.grading.cleaning import CUT
from icl_bench.grading.markup import plain
from icl_bench.grading.numerals import numeral_at
from icl_bench.grading.phrases import CONCLUSION, REMARK, first_sentence, refuses, without_appendix
from icl_bench.grading.quantities import UNIT, leading_number, without_lead
from icl_bench.grading.reading import UNCLEAR
from icl_bench.grading.statements import Cues
from icl_bench.grading.working import REASON, last_result

_ALREADY_PLAIN = re.compile(r" ?([1-9][0-9]{0,30}(?:\.[0-9]{0,30}[1-9])?)\.?")
_LIST_START = re.compile(rf"\s*+(?:#++ \**\d++[.)] +\S|\**1[.)] ++(?=\S)(?s:.*?)(?:=|\s\**2[.)] |{CUT}))")
_CLAUSE_END = re.compile(rf"[,;:] |(?<=[\w%]) \(|\b(?:{REMARK}|so\b|and (?=\D{{9}})|for\b|with\b)", re.I)
_BOUND = re.compile(
    r"(?:at (?:least|most)|(?:no )?(?:more|less|fewer) than|up to|over|under|above|below|[<>≤≥]=?) ?-?\d"
)
_EQUALS = re.compile(r"(?<![<>!])[=≈]")
_ALONE = re.compile(
    rf"({UNIT}{{0,2}}?)[*_\"')\]]*+ ?"
    rf"(?:\Z|\n|[.!](?:\s|\Z|{CUT})|\(|- \D|,? ?(?:because|since|or(?= [\d.]))\b)",
    re.I,
)
_NUMBERING = re.compile(r"\bstep \d++|^[ #*]{0,8}\d{1,2}[.)](?= +\S)", re.I | re.M)


class Numbers:
    cues = Cues("answer")

    def stated(self, words: str) -> str | None:
        usual = _ALREADY_PLAIN.fullmatch(words)
        return usual[1] if usual else stated_number(words)

    def opening(self, text: str) -> str | None:
        if _LIST_START.match(text):
            return None
        text = without_lead(plain(text))
        first = numeral_at(text, 0)
        alone = first and _ALONE.match(text, first.end)
        if not alone:
            return None
        rest = text[alone.end() :]
        if alone[0].endswith("("):  # "12 (3 boxes of 4)", but not "12 (boxes) * 4 = 48"
            rest = rest.partition(")")[2]
            if first_sentence(rest).strip(".") and not rest.startswith("\n"):
                return None
        if alone[1].strip() and CONCLUSION.search(without_appendix(f"\n{rest}")) and not REASON.search(alone[0]):
            return None  # "3 boxes. Each holds 4, so ..."
        return None if alone[1] and CUT in rest and "\n" not in alone[0] + rest[:1] else leading_number(text)

    def implied(self, text: str) -> str | None:
        if refuses(text):
            return UNCLEAR
        text = _NUMBERING.sub("", text)
        body = without_appendix(text)
        answer = last_result(body)
        return last_result(text[len(body) :]) if answer is None else answer


def stated_number(words: str) -> str | None:
    """The number that the words start with, or the result of the equation that they start with."""
    if words.lstrip(" ").startswith("\n") and _LIST_START.match(words):
        return None
    text = without_lead(plain(words))
    if _BOUND.match(text):
        return UNCLEAR
    sentence = first_sentence(text)
    sides = _EQUALS.split(_CLAUSE_END.split(sentence, maxsplit=1)[0])
    if len(sides) == 1:
        return leading_number(sentence)
    if CUT in sides[-1]:
        return leading_number(without_lead(sides[-1])) or None
    equation = "=".join(sides)
    sides[-1] += sentence[len(equation) :]
    result = next(filter(None, (leading_number(without_lead(side)) for side in reversed(sides))), UNCLEAR)
    return _carried_on(equation, result, text[len(equation) :])


def _carried_on(equation: str, result: str, rest: str) -> str:
    """The end of the working, where "9 - 3 = 6" goes on with "6 / 2 = 3" and that is no check."""
    working = REASON.split(without_appendix(rest.partition("\n")[0]))[0]
    if "=" not in working or result not in _operands(working.partition("=")[0]):
        return result
    steps, _, last_step = working.rpartition("=")  # a number in a later sentence is no result of the working
    final = UNCLEAR if CUT in working else last_result(f"{steps}={first_sentence(last_step)}") or UNCLEAR
    return result if final in _operands(equation)[:1] else final


def _operands(text: str) -> list[str]:
    return re.findall(r"\d++(?:\.\d++)?", text.replace(",", ""))
