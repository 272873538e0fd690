"""Find the result of working that states no answer."""

import re

from icl_bench.grading.markup import plain
from icl_bench.grading.numerals import Numeral, numerals
from icl_bench.grading.phrases import sentences
from icl_bench.grading.quantities import OPERATOR, PRONOUN, SMALLER_UNIT, leading_number
from icl_bench.grading.reading import UNCLEAR

_OPERAND = re.compile(rf"(?:[\d)%] ?{OPERATOR}|[+×÷±√^<>]|[a-z)](?:[*/]| [*/] )) ?\(?\Z", re.I)
_UNSETTLED = re.compile(
    r"(?:\bnot|n't(?: be)?|\b(?:more|less|greater|fewer) than|\d{1,9}(?: [a-z]+)?,? or(?: maybe)?"
    r"|\b(?:between|(?:sum|product|difference) of) \S+ and|(?<!from )(?<![\d.])[\d.]+ to) \Z",
    re.I,
)
_RESULT_VERB = re.compile(
    r"(?:\A|=|\b(?:is|are|was|were|be|ha[sd]|have"
    r"|(?:make|get|give|leave|equal|need|take|cost)s?|total of)) ?\Z",
    re.I,
)
_GIVEN = re.compile(r"\b(?:the|all|these|those|both) \Z", re.I)
_RESTATED = re.compile(r"%?,? or |(?: [a-z]++)? out of (?:a possible )?")
_BOLD = re.compile(r"\*\*([^*\n]{1,60})\*\*")
_ASIDE = re.compile(r"(?<=[\w%.]) \((?![^()]{0,80}\) ?[=*/+×])[^()]{0,80}\)|,? (?:and )?not -?[\d.,]++")
REASON = re.compile(r",? (?:because|since) ", re.I)
_CIRCUMSTANCE = re.compile(r"(?:[ /][a-z]++){0,5}? (?:in|for|after|over|across|on|among|from|per) [a-z ]{0,12}")


def last_result(text: str) -> str | None:
    return next((answer for answer in map(_result, reversed(sentences(text))) if answer is not None), None)


def _result(sentence: str) -> str | None:
    """The number that a sentence arrives at: its only bold one, or else its last."""
    bold = [span for span in map(plain, _BOLD.findall(sentence)) if len(list(numerals(span))) == 1]
    if len(bold) == 1 and not bold[0].endswith(":") and "=" not in sentence.rpartition("**")[2]:
        sentence = bold[0]
    whole = plain(sentence)
    claim = REASON.split(whole, maxsplit=1)[0]
    for text in dict.fromkeys((_ASIDE.sub("", claim), _ASIDE.sub("", whole), whole)):
        if found := [numeral for numeral in numerals(text) if _is_quantity(text, numeral)]:
            return UNCLEAR if text.endswith("?") else _final_quantity(text, found)
    return None


def _is_quantity(text: str, numeral: Numeral) -> bool:
    """Digits always are; a word only where a result would stand, so not in "the two boys"."""
    if not numeral.spelled:
        return True
    follows_verb = _RESULT_VERB.search(text, max(numeral.start - 12, 0), numeral.start)
    return bool(follows_verb) and not PRONOUN.match(text, numeral.start)


def _final_quantity(text: str, found: list[Numeral]) -> str:
    last = found[-1]
    before = text[max(last.start - 40, 0) : last.start]
    if len(found) > 1:
        previous = found[-2]
        is_result = previous.start == 0 or text[: previous.start].rstrip().endswith("=")
        if is_result and _CIRCUMSTANCE.fullmatch(text, previous.end, last.start):  # "= 12 eggs in 3 days"
            last, before = previous, ""
        elif _GIVEN.search(before) or _RESTATED.fullmatch(text, previous.end, last.start):
            # "45 cards for all 3 albums"; "2 out of 5"; "0.4, or 40%", which is then told apart from "4 or 5"
            last, before = previous, text[max(previous.start - 40, 0) : previous.start]
        elif not text[previous.end : last.start].strip() or SMALLER_UNIT.fullmatch(
            text, previous.end, last.start + 1
        ):  # "9 -4"
            return UNCLEAR
    if _OPERAND.search(before) or _UNSETTLED.search(before):
        return UNCLEAR
    return leading_number(text[last.start :]) or UNCLEAR
