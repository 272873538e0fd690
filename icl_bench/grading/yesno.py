"""Read yes or no."""

import re
from functools import lru_cache

from icl_bench.grading.cleaning import CUT
from icl_bench.grading.markup import plain
from icl_bench.grading.names import Names, comparable, settled
from icl_bench.grading.phrases import FILLER, REMARK, refuses, sentences, without_appendix
from icl_bench.grading.reading import UNCLEAR
from icl_bench.grading.restatement import restated
from icl_bench.grading.statements import Cues

# Before a noun, "no" is no answer: "no one", "no way", "no longer".
_WORD = (
    r"(?a:(yes(?![a-z\d])|no(?![a-z\d]|-[a-z]|\. ?\d)"
    rf"(?! (?!{REMARK}|(?:or|and|it|the|he|she|they|we|i|you|this|that|there|is|in|for|after)\b)[a-z\d])))"
)
_LEADING = re.compile(rf"(?:[\W_]|{FILLER}|a (?:\w+ )?)*+{_WORD}", re.I)
_RIVAL = re.compile(r"[\W_]{0,4}(?:/|\b(?:or|and)(?: maybe| perhaps)? )[\W_]{0,3}(?:yes|no(?! \w))\b", re.I)
_ANYWHERE = re.compile(rf"(?<![^\W_]){_WORD}", re.I)
_UNASSERTED = re.compile(r"\b(?:if|would|whether|might|maybe|perhaps|not)\b|n't\b|\?\Z", re.I)
_UNDECIDED = re.compile(r"\W*+(?:unknown|unclear|uncertain|maybe|neither|both|it depends)\b", re.I)


class YesNo:
    cues = Cues("answer")

    def __init__(self, question: str = "", spellings: tuple[str, str] = ("yes", "no")) -> None:
        """`spellings` are the words for yes and no in the user's file."""
        self._question, self._spellings = question, spellings

    def stated(self, words: str) -> str | None:
        text = plain(words)
        word = _LEADING.match(text)
        if not word:
            return UNCLEAR if _UNDECIDED.match(text) else _other_words(self._spellings).leading(comparable(text))
        return UNCLEAR if _RIVAL.match(text, word.end()) else word[1].lower()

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
        says_both = len({word.lower() for word in _ANYWHERE.findall(text)}) > 1
        for sentence in reversed(sentences(text)):
            if found := list(_ANYWHERE.finditer(sentence)):
                before = re.split(r"[,;:] |\bso\b", sentence[: found[-1].start()])[-1]
                if _UNASSERTED.search(before.replace("would say", "")) or sentence.endswith("?"):
                    return UNCLEAR
                return found[-1][1].lower() if len({word[1].lower() for word in found}) == 1 else UNCLEAR
            if says_both:  # then only the closing sentence can decide
                return UNCLEAR
        return next(map(self._closing, sentences(text)[-1:]), None)

    def _closing(self, sentence: str) -> str | None:
        answer = restated(self._question, sentence)
        # A lone letter or digit stands in many a sentence, and answers none.
        if answer or self._spellings == ("yes", "no") or min(map(len, self._spellings)) == 1:
            return answer
        sentence = comparable(sentence)
        return settled([(sentence, _other_words(self._spellings).mentions(sentence))])


@lru_cache(maxsize=64)
def _other_words(spellings: tuple[str, str]) -> Names:
    yes, no = map(comparable, spellings)
    words = {"true": "yes", "false": "no", yes: "yes", no: "no"}
    return Names({word: answer for word, answer in words.items() if word != answer})


def _concluded(sentence: str) -> str | None:
    """The word of a sentence such as "So yes, ..." or "Wait, actually no."."""
    turn = re.match(rf"(?:(?:so|therefore|thus|actually|wait, actually)\W++){_WORD}", sentence, re.I)
    return turn[1].lower() if turn else None
