"""The parts of a reply that weigh another answer, and do not give it."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import cache, lru_cache

from icl_bench.grading.cleaning import CUT
from icl_bench.grading.rejections import is_denied

_MAY = r"(?:could|might|may)"
_CONCEDED = (
    r"\A[\W_]*(?:(?:and|but) )?(?:(?:al|even )?though|even if|despite|in spite of|unless|albeit|admittedly|otherwise"
    r"|alternatively|failing that|assuming|provided that|with the caveat|on the surface)\b(?=,? \S)"
    r"|\b(?:at first|initially)(?: glance| sight|,? (?:\w+ ){1,3}(?:seem|look|thought|appear|sound))"
    r"|\A\s*\((?:if|(?:or )?\S+ (?:if|with|when|counting|including))\b"
)
_ALSO_POSSIBLE = (
    rf"\b(?:{_MAY}|can|would) (?:\w+ )?(?:also|alternatively|arguably|conceivably|equally) be\b(?! written| expressed)"
    rf"|\b{_MAY} be (?:\w+ ){{1,3}}(?:too|as well)\b|\b{_MAY} (?:seem|sound|look|appear)\b"
    r"|\b(?:also (?:be )?(?:an? )?|but \S+ is )(?:possib|plausib|conceivab|defensib|arguab|reasonab)"
    r"|(?:cannot|can't) be (?:\w+ly )?(?:ruled out|excluded)|(?:not|n't) (?:\w+ly )?rule out"
    r"|\b(?:it|that|answer|result) would (?:only )?(?:be|have been) \S+(?: only)? (?:if|had)\b"
    r"|\A\W*but (?:it|that) would (?:be|come to) \S+ (?:with|without|counting|including)\b"
    r"|\A\W*had (?:he|she|they|we|it|the)\b"
)
_SAID_BY_OTHERS = (
    rf"\b(?:some|many|others|one|someone|people|you|(?:an?|but) \w+) (?:\w+ )?{_MAY} (?:\w+ )?"
    r"(?:say|argue|think|pick|choose|answer|suggest|expect|guess|call|consider|prefer|assume|read|see)\b"
    r"|\b(?:some|many|others)(?: \w+)? (?:say|argue|think|believe)\b|\bcase \w+ be made\b|\btempt(?:ing|ed)\b"
    r"|\b(?:people|students|others) (?:often|sometimes|commonly) (?:say|answer|think|pick|choose|guess)\b"
    r"|\bcommon (?:mistake|error|misconception)\b|\beasy to (?:get|say|think|pick)\b"
)
_CAVEAT = re.compile(f"{_CONCEDED}|{_ALSO_POSSIBLE}|{_SAID_BY_OTHERS}", re.I)

# A word problem may itself be about a runner-up, or ask what would happen. So in working these two are no caveats.
_RANKED_LOWER = re.compile(
    r"\brunner.up\b|\b(?:close|distant) second\b|\bcomes? close\b"
    r"|\b(?:second|next).(?:best|most|closest|choice|guess)\b"
    r"|\bless (?:likely|plausible|probable)\b|\b(?:remote|slight|small|outside) (?:possibility|chance)\b"
    r"|\b(?:another|my other|alternat(?:iv)?e|secondary|fallback|backup)(?: \w+)?"
    r" (?:answer|option|choice|label|category|class|possibility|candidate|reading)\b"
    rf"|\b(?:{_MAY}|can|would) (?:\w+ )?also\b|\bsecondarily\b|\bin passing\b|\boverlaps?\b|\bto a lesser\b"
    r"|\A\W*whil(?:e|st)\b",
    re.I,
)
_IF = r"\b(?:if|in case)\b(?! (?:i (?:had|have|must|were)|forced|anything)\b)"
_OWN_IF = re.compile(_IF)
_OTHER_CASE = re.compile(
    rf"\A\W*(?:(?:however|but|so|and),? )?(?:(?:should|had|were) (?:the|it|you|he|she|we|they|this)\b|{_IF})"
    rf"|\bwould\b.{{0,80}}{_IF}|\A\W*that said\b.{{0,80}}\b{_MAY}\b",
    re.I,
)

_GUESS = re.compile(rf"\b{_MAY} be\b", re.I)
_SECOND_GUESS = re.compile(r"\b(?:also|equally|alternatively|too|as well)\b", re.I)
_UNDECIDED = "I cannot tell"
_SENTENCE = re.compile(r"(?<=\n)|(?<=[.!?] )")
_EARLIER_SENTENCES = re.compile(r"\A.*(?:\n|[.!?] )", re.S)
_CLAUSE = re.compile(r"(?=[,;] )|(?<=[^,;])(?<!even)(?= (?:but|(?:al|even )?though|unless|-) | \((?!\w\)))", re.I)
_TURN = re.compile(r"\W*(?:but|yet|however|still)\b", re.I)
_CONCLUSION = re.compile(r"\W*(?:and )?(?:so|therefore|thus|hence|then|finally|in (?:total|the end))\b(?!,? if)", re.I)
_CHANGE_OF_MIND = re.compile(
    r"\b(?:wait|actually|oops|sorry|correction|reconsider\w*|re-?check\w*|on (?:second thought|reflection)"
    r"|my mistake|i made a|i was wrong|(?:that|this)(?: is|'s) (?:wrong|incorrect|not right))\b",
    re.I,
)
_CONDITION = re.compile(
    rf"{_IF}|\b(?:in that case|had (?:the|it)|should (?:the|it|you))\b"
    r"|\A\W*(?:under|without|assuming|otherwise|technically|strictly"
    r"|(?:on|in|by|with) (?:another|a \w+er|a different))\b",
    re.I,
)


class Stance(Enum):
    """How a sentence means its "the answer is"."""

    FIRM = auto()
    DENIED = auto()  # "I doubt that the answer is"
    CAVEAT = auto()  # "Some might say the answer is"
    SUPPOSED = auto()  # "If it rained, the answer would be"
    CONDITIONAL = auto()  # "If it rains, the answer is"


def stance_of(before: str, cue: str, after: str) -> Stance:
    """`before` and `after` are the text on both sides of the cue."""
    stance = _stance_by_lead(_EARLIER_SENTENCES.sub("", before[-200:], count=1), cue)
    if stance is not None:
        return stance
    rest = _SENTENCE.split(after[:200])[0]
    return Stance.CONDITIONAL if _OWN_IF.search(_CLAUSE.split(rest)[0]) else Stance.FIRM


@lru_cache(maxsize=1024)  # the usual lead is "The " or "So the "
def _stance_by_lead(lead: str, cue: str) -> Stance | None:
    clause = _CLAUSE.split(lead)[-1]
    if is_denied(clause):
        return Stance.DENIED
    if _CAVEAT.search(clause + cue) or _RANKED_LOWER.search(clause + cue):
        return Stance.CAVEAT
    if _CONCLUSION.match(lead) or changes_mind(lead) or "final" in lead[-10:].lower():
        return Stance.FIRM
    if " would " in cue:
        return Stance.SUPPOSED
    return Stance.CONDITIONAL if _CONDITION.search(lead) else None


def changes_mind(text: str) -> bool:
    return _CHANGE_OF_MIND.search(text) is not None


def working_without_caveats(text: str) -> str:
    return _without(text, lambda clause, _: "=" not in clause and bool(_CAVEAT.search(clause)))


def without_caveats(text: str, answer_in: Callable[[str], str | None], names: str = "") -> str:
    """`names` holds the task's own labels or options in lower case, whose words start no caveat."""
    answer_in = cache(answer_in)  # a model in a loop repeats its sentences

    def is_caveat(clause: str, earlier: list[str]) -> bool:
        if found := _CAVEAT.search(clause) or _RANKED_LOWER.search(clause):
            return found[0].strip(",; ").lower() not in names
        # Another case is a caveat only beside an answer to this one.
        return bool(_OTHER_CASE.search(clause) and answer_in("".join(earlier[-20:])))

    return _without(text, is_caveat)


def _without(text: str, is_caveat: Callable[[str, list[str]], bool]) -> str:
    kept: list[str] = []
    for sentence in _SENTENCE.split(text):
        body, start = sentence.rstrip(f".!\n {CUT}"), len(kept)
        has_dropped = runs_on = False  # a caveat runs on after a claim, as in "A, though if it rains, B"
        for clause in filter(None, _CLAUSE.split(body)):
            is_firm = _CONCLUSION.match(clause) or changes_mind(clause)
            if not is_firm and is_caveat(clause, kept):
                if _SECOND_GUESS.search(clause) and kept and _GUESS.search(kept[-1]):  # "It may be A, or also B"
                    kept[-1] = f"{_UNDECIDED}. "
                has_dropped = True
                runs_on = (len(kept) > start or bool(_OTHER_CASE.match(clause))) and not clause.endswith(")")
            elif is_firm or not runs_on or _TURN.match(clause):
                kept.append(clause.lstrip(",; ") if has_dropped and len(kept) == start else clause)
                runs_on = False
        if len(kept) > start:
            kept[-1] += sentence[len(body) :]
        elif not body or CUT in sentence:
            kept.append(sentence[len(body) :])
    return "".join(kept)
