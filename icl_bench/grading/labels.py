"""Read a class label."""

import re

from icl_bench.grading.names import Names, affirmed, comparable, settled
from icl_bench.grading.phrases import first_sentence, is_comment, refuses, sentences, without_appendix
from icl_bench.grading.reading import UNCLEAR
from icl_bench.grading.statements import Cues
from icl_bench.grading.words import is_unspaced

_SHORT_ANSWER = re.compile(
    r"[^\w\n]*+(?!sure|ok|well|hmm|certainly|of course|let|step|analysis|reasoning|explanation|\d\.)"
    r"[a-z]++(?: [a-z]++)?[*\"'`]*+(?:\.|\n|\Z)"
)
# A label that the model made up, such as card_lost_abroad, is not the card_lost that it holds.
_IDENTIFIER = re.compile(r"\W*+[^\W_]++(?:_[^\W_]++)++[^\w\n]*+(?:\n|\Z)")
_MOST_WORDS_IN_A_NAME = 4


class Labels:
    cues = Cues("answer|label|class|classification|category|sentiment|intent|prediction")

    def __init__(self, labels: tuple[str, ...]) -> None:
        self._spellings = set(labels)
        self._names = Names({comparable(label).strip(): label for label in reversed(labels)})

    def stated(self, words: str) -> str | None:
        if (label := self._leading(words)) is not None:
            return label
        sentence = first_sentence(comparable(words).lstrip(" :*\n"))
        mentions = self._names.mentions(sentence)
        if not re.search(r"\w", sentence) or is_comment(sentence):
            return None
        if len(re.split(r",| because ", sentence)[0].split()) <= _MOST_WORDS_IN_A_NAME and not is_unspaced(sentence):
            if not sentence.startswith("not "):
                return UNCLEAR
            return next(iter(keys)) if len(keys := affirmed(sentence, mentions)) == 1 else None
        return settled([(sentence, mentions)])

    def opening(self, text: str) -> str | None:
        label = self._leading(text)
        if label is None and _IDENTIFIER.match(text):
            return UNCLEAR
        if label is None and _SHORT_ANSWER.match(text := comparable(text)):
            return self.implied(first_sentence(text)) if _is_sentence(text) else UNCLEAR
        return label

    def implied(self, text: str) -> str | None:
        if refuses(text):
            return UNCLEAR
        parts = sentences(comparable(without_appendix(text)))
        return settled((sentence, self._names.mentions(sentence)) for sentence in parts)

    def _leading(self, text: str) -> str | None:
        # The exact spelling comes first: it alone tells "US" from "us".
        text = text.strip()
        for spelling in (text, text.removesuffix(".")):
            if spelling in self._spellings:
                return spelling
        return self._names.leading(comparable(text))


def _is_sentence(text: str) -> bool:
    return text.startswith(("not ", "looks ", "seems ", "sounds "))
