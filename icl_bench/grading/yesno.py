"""Read yes or no."""

import re
from functools import lru_cache

from icl_bench.grading.caveats import without_caveats
from icl_bench.grading.cleaning import CUT, plain
from icl_bench.grading.names import Names, comparable, settled
from icl_bench.grading.reading import UNCLEAR, Cues
from icl_bench.grading.rejections import is_denied
from icl_bench.grading.words import FILLER, REMARK, refuses, sentences, without_appendix

# Before a noun, "no" is no answer: "no one", "no way", "no longer".
_WORD = (
    r"(?a:(yes(?![a-z\d])|no(?![a-z\d]|-[a-z]|\. ?\d)"
    rf"(?! (?!{REMARK}|(?:otherwise|or|and|it|the|he|she|they|we|i|you|this|that|there|is|would|can|in|for"
    rf"|after)\b)[a-z\d])))"
)
_LEADING = re.compile(rf"(?:[\W_]|{FILLER}|a (?:\w+ )?)*+{_WORD}", re.I)
_RIVAL = re.compile(r"[\W_]{0,4}(?:/|\b(?:or|and)(?: maybe| perhaps)? )[\W_]{0,3}(?:yes|no(?! \w))\b", re.I)
_BOTH_WAYS = re.compile(
    r"\W* (?:if|when)\b[^.\n]*[,;] (?:(?:and|but|otherwise) )*(?:yes|no) ?(?:if|when|otherwise|\.|\Z)", re.I
)
_ANYWHERE = re.compile(rf"(?<![^\W_]){_WORD}", re.I)
_UNASSERTED = re.compile(r"\b(?:if|would|whether|might|maybe|perhaps|not)\b|n't\b|\?\Z", re.I)
_UNDECIDED = re.compile(r"\W*+(?:unknown|unclear|uncertain|maybe|neither|both|it depends)\b", re.I)


class YesNo:
    cues = Cues("answer")

    def __init__(self, question: str = "", spellings: tuple[str, str] = ("yes", "no")) -> None:
        """`spellings` are the words for yes and no in the user's file."""
        self._question, self._spellings = question, spellings

    def claims(self, text: str) -> str:
        return without_caveats(text, self.implied)

    def stated(self, words: str) -> str | None:
        text = plain(words)
        word = _LEADING.match(text)
        if not word:
            return UNCLEAR if _UNDECIDED.match(text) else _other_words(self._spellings).leading(comparable(text))
        if _is_rejected(text, word):
            return None
        return UNCLEAR if _RIVAL.match(text, word.end()) or _BOTH_WAYS.match(text, word.end()) else word[1].lower()

    def opening(self, text: str) -> str | None:
        if text.lower() == f"no{CUT}":  # may be the start of "No one"
            return None
        answer = self.stated(text)
        if not answer:
            return None
        _, *later = sentences(text)
        conclusions = [word for sentence in later if (word := _concluded(sentence))]
        return conclusions[-1] if conclusions else answer

    def implied(self, text: str) -> str | None:
        if refuses(text):
            return UNCLEAR
        text = without_appendix(plain(text))
        says_both = len({word[1].lower() for word in _asserted(text)}) > 1
        for sentence in reversed(sentences(text)):
            if found := _asserted(sentence):
                before = re.split(r"[,;:] |\b(?:so|but)\b", sentence[: found[-1].start()])[-1]
                if _UNASSERTED.search(before.replace("would say", "")) or sentence.endswith("?"):
                    return UNCLEAR
                return found[-1][1].lower() if len({word[1].lower() for word in found}) == 1 else UNCLEAR
            if says_both or _ANYWHERE.search(sentence):  # then only the closing sentence can decide
                return UNCLEAR
        return next(map(self._closing, sentences(text)[-1:]), None)

    def _closing(self, sentence: str) -> str | None:
        answer = _restated(self._question, sentence)
        # A lone letter or digit stands in many a sentence, and answers none.
        if answer or self._spellings == ("yes", "no") or min(map(len, self._spellings)) == 1:
            return answer
        sentence = comparable(sentence)
        return settled([(sentence, _other_words(self._spellings).mentions(sentence))])


def _asserted(text: str) -> list[re.Match[str]]:
    return [word for word in _ANYWHERE.finditer(text) if not _is_rejected(text, word)]


def _is_rejected(text: str, word: re.Match[str]) -> bool:
    start, end = word.span(1)
    # After a comma, "No, which is wrong" may speak of the question's claim.
    return is_denied(text[max(start - 60, 0) : start], text[end : end + 120].partition(",")[0])


@lru_cache(maxsize=64)
def _other_words(spellings: tuple[str, str]) -> Names:
    yes, no = map(comparable, spellings)
    words = {"true": "yes", "false": "no", yes: "yes", no: "no"}
    return Names({word: answer for word, answer in words.items() if word != answer})


def _concluded(sentence: str) -> str | None:
    """The word of a sentence such as "So yes, ..." or "Wait, actually no."."""
    turn = re.match(rf"(?:(?:so|therefore|thus|actually|wait, actually)\W++){_WORD}", sentence, re.I)
    return turn[1].lower() if turn else None


# A yes or no that is given by saying the question back as a statement

_AUXILIARIES = {"is", "are", "was", "were", "do", "does", "did", "has", "have", "can", "will"}
_SHORT_FORMS = {"no longer": "not still", "cannot": "can not", "can't": "can not", "won't": "will not", "n't": " not"}
_SHORT_FORM = re.compile("|".join(_SHORT_FORMS))
_DOUBT = re.compile(r"\b(?:if|unless|otherwise|whether|either|or|suppos\w*|assum\w*|maybe|perhaps|possibly)\b|\?", re.I)
_CLAUSE_START = re.compile(r"[,;:] |\b(?:so|therefore|thus|hence) ", re.I)


def _restated(question: str, sentence: str) -> str | None:
    """Yes for "so the lamp is on" after "Is the lamp on?", and no for "so the lamp is not on"."""
    asked = [_words(part) for part in sentences(question) if part.endswith("?")]
    if len(asked) != 1 or not _AUXILIARIES.intersection(asked[0][:1]) or _DOUBT.search(sentence):
        return None
    auxiliary, *claim = asked[0]
    said = _words(_CLAUSE_START.split(sentence)[-1])
    if "not" in claim or "or" in claim or not said:
        return None
    if auxiliary not in said:  # "Does it glow?" "It glows."
        return "yes" if auxiliary in ("do", "does") and _stems(said) == _stems(claim) else None
    at = said.index(auxiliary)
    negated = said[at + 1 : at + 2] == ["not"]
    if at == 0 or said[:at] + said[at + 1 + negated :] != claim:
        return None
    return "no" if negated else "yes"


def _words(text: str) -> list[str]:
    spelled_out = _SHORT_FORM.sub(lambda short: _SHORT_FORMS[short[0]], text.lower().replace("’", "'"))
    return [word for word in re.findall(r"[^\W_]+|[^\w\s.?!*\"']", spelled_out) if word not in ("a", "an", "the")]


def _stems(words: list[str]) -> list[str]:
    return [word.removesuffix("s") for word in words]
