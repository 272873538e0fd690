"""Read a number."""

import re
from collections.abc import Collection
from fractions import Fraction

from icl_bench.grading.caveats import working_without_caveats
from icl_bench.grading.cleaning import CUT, plain
from icl_bench.grading.numerals import Numeral, numeral_at, numerals, plain_decimal
from icl_bench.grading.reading import UNCLEAR, Cues
from icl_bench.grading.rejections import is_denied
from icl_bench.grading.words import CONCLUSION, FILLER, REMARK, first_sentence, refuses, sentences, without_appendix

Givens = Collection[Fraction | None]  # the numbers of the question

_OPERATOR = r"(?:[-+*/×÷±]|x(?![a-z])|plus|minus|times|(?:divided|multiplied) by)"
_UNIT = rf"(?: ?[%°]| ?(?!{REMARK}|or\b|and\b|to\b)[a-z]++(?:/[a-z]++|\^?[23]\b)?)"
_ALREADY_PLAIN = re.compile(r" ?([1-9][0-9]{0,30}(?:\.[0-9]{0,30}[1-9])?)\.?")
_LIST_START = re.compile(rf"\s*+(?:#++ \**\d++[.)] +\S|\**1[.)] ++(?=\S)(?s:.*?)(?:=|\s\**2[.)] |{CUT}))")
_CLAUSE_END = re.compile(rf"[,;:] |(?<=[\w%]) \(|\b(?:{REMARK}|so\b|and (?=\D{{9}})|for\b|with\b)", re.I)
_BOUND = re.compile(
    r"(?:at (?:least|most)|(?:no )?(?:more|less|fewer) than|up to|over|under|above|below|[<>≤≥]=?) ?-?\d"
)
_OTHER_CASE = re.compile(r" \(or \S+ (?:if|when|with|without) [^()]*\)")
_EQUALS = re.compile(r"(?<![<>!])[=≈]")
_ALONE = re.compile(
    rf"({_UNIT}{{0,2}}?)[*_\"')\]]*+ ?"
    rf"(?:\Z|\n|[.!](?:\s|\Z|{CUT})|\(|- \D|,? ?(?:because|since|or(?= [\d.]))\b)",
    re.I,
)
_NUMBERING = re.compile(r"\bstep \d++|^[ #*]{0,8}\d{1,2}[.)](?= +\S)", re.I | re.M)


class Numbers:
    cues = Cues("answer")

    def __init__(self, question: str = "") -> None:
        self._question = question

    def claims(self, text: str) -> str:
        return working_without_caveats(text)

    def stated(self, words: str) -> str | None:
        usual = _ALREADY_PLAIN.fullmatch(words)
        return usual[1] if usual else stated_number(words)

    def opening(self, text: str) -> str | None:
        if _LIST_START.match(text):
            return None
        text = _without_lead(plain(text))
        first = numeral_at(text, 0)
        alone = first and not _is_denied(text, first) and _ALONE.match(text, first.end)
        if not alone:
            return None
        rest = text[alone.end() :]
        if alone[0].endswith("("):  # "12 (3 boxes of 4)", but not "12 (boxes) * 4 = 48"
            rest = rest.partition(")")[2]
            if first_sentence(rest).strip(".") and not rest.startswith("\n"):
                return None
        if alone[1].strip() and CONCLUSION.search(without_appendix(f"\n{rest}")) and not _REASON.search(alone[0]):
            return None  # "3 boxes. Each holds 4, so ..."
        return None if alone[1] and CUT in rest and "\n" not in alone[0] + rest[:1] else _leading_number(text)

    def implied(self, text: str) -> str | None:
        if refuses(text):
            return UNCLEAR
        text = _NUMBERING.sub("", text)
        body = without_appendix(text)
        if _supposes_another_result(body):
            return UNCLEAR
        givens = {numeral.value for numeral in numerals(plain(self._question))}
        answer = _last_result(body, givens)
        return _last_result(text[len(body) :], givens) if answer is None else answer


def stated_number(words: str) -> str | None:
    """The number that the words start with, or the result of the equation that they start with."""
    if words.lstrip(" ").startswith("\n") and _LIST_START.match(words):
        return None
    text = _without_lead(plain(words))
    if _BOUND.match(text):
        return UNCLEAR
    sentence = _OTHER_CASE.sub("", first_sentence(text))
    sides = _EQUALS.split(_CLAUSE_END.split(sentence, maxsplit=1)[0])
    if len(sides) == 1:
        return _leading_number(sentence)
    if CUT in sides[-1]:
        return _leading_number(_without_lead(sides[-1])) or None
    equation = "=".join(sides)
    sides[-1] += sentence[len(equation) :]
    result = next(filter(None, (_leading_number(_without_lead(side)) for side in reversed(sides))), UNCLEAR)
    return _carried_on(equation, result, text[len(equation) :])


def _carried_on(equation: str, result: str, rest: str) -> str:
    """The end of the working, where "9 - 3 = 6" goes on with "6 / 2 = 3" and that is no check."""
    working = _REASON.split(without_appendix(rest.partition("\n")[0]))[0]
    if "=" not in working or result not in _operands(working.partition("=")[0]):
        return result
    steps, _, last_step = working.rpartition("=")  # a number in a later sentence is no result of the working
    final = UNCLEAR if CUT in working else _last_result(f"{steps}={first_sentence(last_step)}") or UNCLEAR
    return result if final in _operands(equation)[:1] else final


def _operands(text: str) -> list[str]:
    return re.findall(r"\d++(?:\.\d++)?", text.replace(",", ""))


# The number that a text starts with, unless what follows makes it an operand or a guess

_LEAD = re.compile(rf"(?:[\s:,*_\"'(\[#>•~≈=+]|\.\.\.|- |{FILLER})*+", re.I)
_OPERATION = re.compile(
    rf"{_UNIT}{{0,2}}?\)? ?(?:{_OPERATOR} ?\(?-?[\d.√π]*[\d√π]|[+×÷]|{_OPERATOR} ?{CUT})|\(\d", re.I
)
_SPELLED_OPERATION = re.compile(
    r" (?:plus|minus|divided by|multiplied by|squared|cubed)\b|(?:% of| times) [a-z ]{0,16}\d", re.I
)
_RESULT_LINK = re.compile(r"\b(?:(?:which|that) (?:is|gives|makes|leaves)|equals|so) ")
_ALTERNATIVE = re.compile(
    rf"({_UNIT}{{0,2}}?)[\"']?(?:,? \(?(?:or|(?:or )?(?:maybe|perhaps|possibly))|(?<![a-z]) to) (?:{FILLER} )?[\"']?",
    re.I,
)
_NEXT_ITEM = re.compile(r"(?:,| and|, and) (?=-?[\d.]++(?:[,.]|\Z| or | and ))")
_SMALLER_UNIT = re.compile(r" ?(?:h|hours?|hrs?|minutes?|f[eo]+t|ft|dollars?|pounds?|years?),?(?: and)? \d", re.I)
_UNFINISHED = re.compile(rf"(?:[,/:e^-]| and| or| point| \d++/?| ?[hmbt][a-z]{{0,2}}l*+)?{CUT}")
_PRONOUN = re.compile(r"one (?:of|that|which|who|way|more|can|could|might|must)\b", re.I)


def _without_lead(text: str) -> str:
    return _LEAD.sub("", text, count=1)


def _leading_number(text: str) -> str | None:
    first = numeral_at(text, 0)
    if not first or _PRONOUN.match(text) or _UNFINISHED.match(text, first.end) or text.startswith(f"0.{CUT}"):
        return None
    incomplete = (_OPERATION, _SPELLED_OPERATION, _NEXT_ITEM, _SMALLER_UNIT)
    if any(pattern.match(text, first.end) for pattern in incomplete) or _is_hedged(text, first):
        return _worked_out(text)
    return UNCLEAR if first.value is None else plain_decimal(first.value)


def _worked_out(text: str) -> str:
    """The 7 of "3 + 4, which is 7"."""
    _, *results = _RESULT_LINK.split(first_sentence(text))
    return (results and _leading_number(_without_lead(results[-1]))) or UNCLEAR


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


# The result of working that states no answer

_OPERAND = re.compile(rf"(?:[\d)%] ?{_OPERATOR}|[+×÷±√^<>]|[a-z)](?:[*/]| [*/] )) ?\(?\Z", re.I)
_UNSETTLED = re.compile(
    r"(?:\bnot|n't(?: be)?|\b(?:more|less|greater|fewer) than|\d{1,9}(?: [a-z]+)?[\"']?,? or(?: maybe)?"
    r"|\b(?:between|(?:sum|product|difference) of) \S+ and|(?<!from )(?<![\d.])[\d.]+ to) [\"']?\Z",
    re.I,
)
_RESULT_VERB = re.compile(
    r"(?:\A|=|\b(?:is|are|was|were|be|ha[sd]|have"
    r"|(?:make|get|give|leave|equal|need|take|cost)s?|total of)) ?\Z",
    re.I,
)
_GIVEN = re.compile(r"\b(?:the|all|these|those|both) \Z", re.I)
_RESTATED = re.compile(r"%?,? or |(?: [a-z]++)? out of (?:a possible )?")
_VERDICT = re.compile(r"\W*(?:so|therefore|thus|hence|it is|it's|the \w+ is)\b", re.I)
_PRICE = re.compile(r"[$£€¥₹] ?(\d[\d,]*(?:\.\d+)?)")
_SUPPOSITION = re.compile(r"\b(?:with|without|if|otherwise)\b.*\b(?:it|that) would\b|\b(?:might|could be)\b", re.I)
_BOLD = re.compile(r"\*\*([^*\n]{1,60})\*\*")
_ASIDE = re.compile(r"(?<=[\w%.]) \((?![^()]{0,80}\) ?[=*/+×])[^()]{0,80}\)|,? (?:and )?not -?[\d.,]++")
_REASON = re.compile(r",? (?:because|since) ", re.I)
_CIRCUMSTANCE = re.compile(
    r"(?:[ /][a-z]++){0,5}? (?:in|within|during|for|after|over|across|on|among|from|per) [a-z ]{0,12}"
)


def _last_result(text: str, givens: Givens = ()) -> str | None:
    denied: set[str] = set()
    for sentence in reversed(sentences(text)):
        answer = _result(sentence, givens)
        if answer is not None:
            # Before "12 is wrong", a number may be a mere step.
            return UNCLEAR if denied and (answer in denied or not _VERDICT.match(sentence)) else answer
        whole = plain(sentence)
        denied |= {plain_decimal(one.value or Fraction()) for one in numerals(whole) if _is_denied(whole, one)}
    return UNCLEAR if denied else None


def _supposes_another_result(text: str) -> bool:
    """As in "She pays 40. With tax it would be 44", where only the question could tell which is meant."""
    *earlier, last = sentences(text) or [""]
    if not _SUPPOSITION.search(last) or CONCLUSION.search(last):
        return False
    return len({_result(sentence, ()) for sentence in (*earlier[-1:], last)} - {None}) > 1


def _is_denied(text: str, numeral: Numeral) -> bool:
    before, after = text[max(numeral.start - 60, 0) : numeral.start], text[numeral.end : numeral.end + 120]
    # "So 4 are wrong" counts things.
    return not numeral.spelled and is_denied(before, "" if after.startswith((" are", " have")) else after)


def _result(sentence: str, givens: Givens) -> str | None:
    """The number that a sentence arrives at: its only bold one, or else its last."""
    bold = [span for span in map(plain, _BOLD.findall(sentence)) if len(list(numerals(span))) == 1]
    if len(bold) == 1 and not bold[0].endswith(":") and "=" not in sentence.rpartition("**")[2]:
        sentence = bold[0]
    whole = plain(sentence)
    claim = _REASON.split(whole, maxsplit=1)[0]
    for text in dict.fromkeys((_ASIDE.sub("", claim), _ASIDE.sub("", whole), whole)):
        if found := [numeral for numeral in numerals(text) if _is_quantity(text, numeral)]:
            if text.endswith("?"):
                return UNCLEAR
            found = _without_circumstance(text, found, givens, _PRICE.findall(sentence))
            return _final_quantity(text, found) if found else UNCLEAR
    return None


def _is_quantity(text: str, numeral: Numeral) -> bool:
    """Digits are, unless they are denied; a word only where a result would stand, so not in "the two boys"."""
    if not numeral.spelled:
        return not _is_denied(text, numeral)
    follows_verb = _RESULT_VERB.search(text, max(numeral.start - 12, 0), numeral.start)
    return bool(follows_verb) and not _PRONOUN.match(text, numeral.start)


def _without_circumstance(text: str, found: list[Numeral], givens: Givens, prices: list[str]) -> list[Numeral]:
    """The numbers up to the result: "18 pages in 2 days" has either for one. Empty if nothing tells which."""
    last = found[-1]
    follows_verb = _RESULT_VERB.search(text, max(last.start - 12, 0), last.start)
    if len(found) == 1 or follows_verb or "=" in text or _OPERAND.search(text[max(last.start - 40, 0) : last.start]):
        return found
    previous, new = found[-2], [numeral for numeral in found if numeral.value not in givens]
    is_circumstance = _CIRCUMSTANCE.fullmatch(text, previous.end, last.start)
    if new == [last]:
        return new if is_circumstance else found
    if len(new) == 1:
        return found[: found.index(new[0]) + 1]
    if not is_circumstance or previous.start == 0 or _GIVEN.search(text, 0, last.start):
        return found
    return found[:-1] if last.value in givens or prices == [text[previous.start : previous.end]] else []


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
        elif not text[previous.end : last.start].strip() or _SMALLER_UNIT.fullmatch(
            text, previous.end, last.start + 1
        ):  # "9 -4"
            return UNCLEAR
    if _OPERAND.search(before) or _UNSETTLED.search(before):
        return UNCLEAR
    return _leading_number(text[last.start :]) or UNCLEAR
