"""Read a number."""

import re

from icl_bench.grading.cleaning import CUT
from icl_bench.grading.markup import plain
from icl_bench.grading.numerals import Numeral, numeral_at, numerals, plain_decimal
from icl_bench.grading.phrases import (
    CONCLUSION,
    FILLER,
    REMARK,
    first_sentence,
    refuses,
    sentences,
    without_appendix,
)
from icl_bench.grading.reading import UNCLEAR
from icl_bench.grading.statements import Cues

_ALREADY_PLAIN = re.compile(r" ?([1-9][0-9]{0,30}(?:\.[0-9]{0,30}[1-9])?)\.?")
_LEAD = re.compile(rf"(?:[\s:,*_\"'(\[#>•~≈=+]|\.\.\.|- |{FILLER})*+", re.I)
_LIST_START = re.compile(r"1[.)] +\S")
_OPERATOR = r"(?:[-+*/×÷±]|x(?![a-z])|plus|minus|times|(?:divided|multiplied) by)"
_UNIT = rf"(?: ?[%°]| ?(?!{REMARK}|or\b|and\b|to\b)[a-z]++(?:/[a-z]++|\^?[23]\b)?)"
_CLAUSE_END = re.compile(rf"[,;:] |(?<=[\w%]) \(|\b(?:{REMARK}|so\b|and (?=\D{{9}})|for\b|with\b)", re.I)
_EQUALS = re.compile(r"(?<![<>!])[=≈]")

# What follows a number
_OPERATION = re.compile(
    rf"{_UNIT}??\)? ?(?:{_OPERATOR} ?\(?-?[\d.√π]*[\d√π]|[+×÷]|{_OPERATOR} ?{CUT})|\(\d", re.I
)
_SPELLED_OPERATION = re.compile(r" (?:plus|minus|divided by|multiplied by|squared|cubed) ?|% of \d", re.I)
_ALTERNATIVE = re.compile(
    rf"({_UNIT}{{0,2}}?)(?:,? \(?(?:or|(?:or )?(?:maybe|perhaps|possibly))|(?<![a-z]) to) (?:{FILLER} )?",
    re.I,
)
_NEXT_ITEM = re.compile(r"(?:,| and|, and) (?=-?[\d.]++(?:[,.]|\Z| or | and ))")
_SMALLER_UNIT = re.compile(
    r" ?(?:h|hours?|hrs?|minutes?|f[eo]+t|ft|dollars?|pounds?|years?),?(?: and)? \d", re.I
)
_UNFINISHED = re.compile(rf"(?:[,/:e^-]| and| or| point| \d++/?| ?[hmbt][a-z]{{0,2}}l*+)?{CUT}")
_PRONOUN = re.compile(r"one (?:of|that|which|who|way|more|can|could|might|must)\b", re.I)
_ALONE = re.compile(
    rf"({_UNIT}{{0,2}}?)[*_\"')\]]*+ ?(?:\Z|\n|[.!](?:\s|\Z|{CUT})|\(|- \D|,? ?(?:because|since)\b)", re.I
)

# What precedes a number
_OPERAND = re.compile(rf"(?:[\d)%] ?{_OPERATOR}|[+×÷±√^<>]|[a-z] [*/]|\)/) ?\(?\Z", re.I)
_UNSETTLED = re.compile(
    r"(?:\bnot|n't(?: be)?|\b(?:more|less|greater|fewer) than|\d{1,9}(?: [a-z]+)?,? or(?: maybe)?"
    r"|\b(?:between|(?:sum|product|difference) of) \S+ and|(?<!from )(?<![\d.])[\d.]+ to) \Z",
    re.I,
)
_RESULT_VERB = re.compile(
    r"(?:\A|=|\b(?:is|are|was|were|be|ha[sd]|have|(?:make|get|give|leave|equal|need|take|cost)s?|total of)) ?\Z",
    re.I,
)

_NUMBERING = re.compile(r"\bstep \d++|^[ #*]{0,8}\d{1,2}[.)](?= +\S)", re.I | re.M)
_BOLD = re.compile(r"\*\*([^*\n]{1,60})\*\*")
_ASIDE = re.compile(r"(?<=[\w%.]) \((?![^()]{0,80}\) ?[=*/+×])[^()]{0,80}\)|,? (?:and )?not -?[\d.,]++")
_REASON = re.compile(r",? (?:because|since) ", re.I)
_CIRCUMSTANCE = re.compile(
    r"(?:[ /][a-z]++){0,5}? (?:in|for|after|over|across|on|among|from|per) [a-z ]{0,12}"
)


class Numbers:
    cues = Cues("answer")

    def stated(self, words: str) -> str | None:
        usual = _ALREADY_PLAIN.fullmatch(words)
        return usual[1] if usual else stated_number(words)

    def opening(self, text: str) -> str | None:
        text = _without_lead(plain(text))
        first = numeral_at(text, 0)
        alone = first and _ALONE.match(text, first.end)
        if not alone or _LIST_START.match(text):
            return None
        rest = text[alone.end() :]
        if alone[0].endswith("("):  # "12 (3 boxes of 4)", but not "12 (boxes) * 4 = 48"
            rest = rest.partition(")")[2]
            if first_sentence(rest).strip(".") and not rest.startswith("\n"):
                return None
        if (
            alone[1].strip()
            and CONCLUSION.search(without_appendix(f"\n{rest}"))
            and not _REASON.search(alone[0])
        ):
            return None  # "3 boxes. Each holds 4, so ..."
        return None if alone[1] and CUT in rest and "\n" not in alone[0] + rest[:1] else _leading(text)

    def implied(self, text: str) -> str | None:
        if refuses(text):
            return UNCLEAR
        text = _NUMBERING.sub("", text)
        for part in (without_appendix(text), text):
            for sentence in reversed(sentences(part)):
                if (answer := _result(sentence)) is not None:
                    return answer
        return None


def stated_number(words: str) -> str | None:
    """The number that the words start with, or the result of the equation that they start with."""
    text = plain(words)
    sentence = first_sentence(_without_lead(text))
    if _LIST_START.match(_without_lead(text)):
        return None
    sides = _EQUALS.split(_CLAUSE_END.split(sentence, maxsplit=1)[0])
    if len(sides) == 1:
        return _leading(sentence)
    if CUT in sides[-1]:
        return _leading(_without_lead(sides[-1])) or None
    sides[-1] = sentence[sum(map(len, sides[:-1])) + len(sides) - 1 :]
    return next(filter(None, (_leading(_without_lead(side)) for side in reversed(sides))), UNCLEAR)


def _without_lead(text: str) -> str:
    return _LEAD.sub("", text, count=1)


def _leading(text: str) -> str | None:
    first = numeral_at(text, 0)
    if not first or _PRONOUN.match(text) or _UNFINISHED.match(text, first.end) or text.startswith(f"0.{CUT}"):
        return None
    incomplete = (_OPERATION, _SPELLED_OPERATION, _NEXT_ITEM, _SMALLER_UNIT)
    if any(pattern.match(text, first.end) for pattern in incomplete) or _is_hedged(text, first):
        return _worked_out(text)
    return UNCLEAR if first.value is None else plain_decimal(first.value)


def _worked_out(text: str) -> str:
    """The 7 of "3 + 4, which is 7"."""
    _, *results = re.split(r"\b(?:which|that) (?:is|equals|gives|makes) |\bequals ", first_sentence(text))
    return (results and _leading(_without_lead(results[-1]))) or UNCLEAR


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
    return not converted and abs(first.value - second.value) * 100 >= 1


def _result(sentence: str) -> str | None:
    """The number that a sentence arrives at: its only bold one, or else its last."""
    bold = [span for span in map(plain, _BOLD.findall(sentence)) if len(list(numerals(span))) == 1]
    if len(bold) == 1 and not bold[0].endswith(":") and "=" not in sentence.rpartition("**")[2]:
        sentence = bold[0]
    whole = plain(sentence)
    claim = _REASON.split(whole, maxsplit=1)[0]
    for text in (_ASIDE.sub("", claim), _ASIDE.sub("", whole), whole):
        if found := [numeral for numeral in numerals(text) if _is_quantity(text, numeral)]:
            return UNCLEAR if text.endswith("?") else _last(text, found)
    return None


def _is_quantity(text: str, numeral: Numeral) -> bool:
    """Digits always are; a word only where a result would stand, so not in "the two boys"."""
    if not numeral.spelled:
        return True
    follows_verb = _RESULT_VERB.search(text, max(numeral.start - 12, 0), numeral.start)
    return bool(follows_verb) and not _PRONOUN.match(text, numeral.start)


def _last(text: str, found: list[Numeral]) -> str:
    last = found[-1]
    before = text[max(last.start - 40, 0) : last.start]
    if len(found) > 1:
        previous = found[-2]
        is_result = previous.start == 0 or text[: previous.start].rstrip().endswith("=")
        if is_result and _CIRCUMSTANCE.fullmatch(text, previous.end, last.start):  # "= 12 eggs in 3 days"
            last, before = previous, ""
        elif not text[previous.end : last.start].strip() or _SMALLER_UNIT.fullmatch(text, previous.end, last.start + 1):  # "9 -4"
            return UNCLEAR
    if _OPERAND.search(before) or _UNSETTLED.search(before):
        return UNCLEAR
    return _leading(text[last.start :]) or UNCLEAR
