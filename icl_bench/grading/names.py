"""Find the names of classes or options in a text, and tell which one it settles on."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from icl_bench.grading.caveats import without_caveats
from icl_bench.grading.cleaning import CUT, folded
from icl_bench.grading.reading import UNCLEAR, Cues
from icl_bench.grading.rejections import is_called_unfit, is_faulted, is_negated
from icl_bench.grading.words import (
    FILLER,
    REMARK,
    first_sentence,
    is_comment,
    is_unspaced,
    refuses,
    scripts_apart,
    sentences,
    whole_words,
    without_appendix,
)

_JOINER = re.compile(r"(?<=[^\W_])[-_ ]++(?=[^\W_])|[ \t]{2,}+")
_LEAD = re.compile(rf"[\W_]|(?:{FILLER}|(?:an?|the|very|mostly|overall|in|at|on|to|it is|it's)\b)(?=\W)|\d\. (?=\w)")
_TRAIL = re.compile(
    rf"[^\w\n]*+\Z|[^\w\n]*?[\n.,;:!()\[。]|[^\w\n]* - |[_\W]++(?:{REMARK}|(?:or|and|for|with|here|overall"
    r"|is (?:the )?(?:right|correct|best)|category|class|label|sentiment)\b)|_+(?!\w)"
)
_HEDGE = re.compile(
    r"[^\w.\n]*?(?:[/|&,]|\b(?:or|and|and/or|vs\.?|maybe|possibly|perhaps)\b)[^\w.\n]*+"
    r"(?:(?:maybe|possibly|perhaps|an?|the|option|choice|it could be)\b[^\w.\n]*+)*+",
    re.I,
)
_VERDICT = re.compile(
    r"\b(?:so|therefore|thus|hence|overall|leaves|leaving|(?<!would )only(?! if| when| part)|best|most|closest"
    r"|correct|choose|pick|select"
    r"|go with|say|classif\w+|matches|corresponds|recommend\w*|suggest)\b",
    re.I,
)
# As names, these count in running text only where they end a phrase.
_COMMON_WORDS = re.compile(r"\w|none|no|other|an|the|it|in|on|is|not|all|one|both|so|to|us|this|that")


class Mention(NamedTuple):
    key: str
    start: int
    end: int


def comparable(text: str) -> str:
    return _JOINER.sub(" ", scripts_apart(folded(text)))


class Names:
    """Names and the key that each stands for. Its methods take `comparable` text."""

    def __init__(self, keys: Mapping[str, str]) -> None:
        self._keys = keys
        longest_first = sorted(filter(None, keys), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(whole_words, longest_first)) or "(?!)")

    def is_name(self, text: str) -> bool:
        return bool(text) and text in self._keys

    def mentions(self, text: str) -> list[Mention]:
        return [
            Mention(self._keys[name[0]], *name.span())
            for name in self._pattern.finditer(text)
            if _TRAIL.match(text[name.end() : name.end() + 20]) or not _is_incidental(name[0])
        ]

    def leading(self, text: str) -> str | None:
        """The key of the name that the text starts with, where no further word changes its meaning."""
        position = 0
        while not (name := self._pattern.match(text, position)) or not _TRAIL.match(text, name.end()):
            if not (lead := _LEAD.match(text, position)) or position > 80:
                return None
            position = lead.end()
        key, rest = self._keys[name[0]], text[name.end() :]
        if rest.strip() == CUT and any(other.startswith(name[0]) for other in self._keys.keys() - {name[0]}):
            return None
        rival = next(iter(self.mentions(rest[:200])), None)
        is_contrast = rest.startswith(", not ")  # also where "not spam" is a name
        if rival and rival.key != key and is_hedge(rest[: rival.start]) and not is_contrast:
            return None if " and " in rest[: rival.start] and is_called_unfit(rest[rival.end :]) else UNCLEAR
        return None if is_called_unfit(rest) else key


def is_hedge(between: str) -> bool:
    """Whether the words between two answers offer both."""
    return len(between) < 40 and _HEDGE.fullmatch(between) is not None


def affirmed(sentence: str, mentions: list[Mention]) -> set[str]:
    """The keys that the sentence mentions and does not reject."""
    keys = set()
    edges = [Mention("", 0, 0), *mentions, Mention("", len(sentence), len(sentence))]
    gaps = [sentence[left.end : right.start] for left, right in pairwise(edges)]
    group: set[str] = set()  # "neither A nor B" and "A and B are wrong" reject both
    negated = False
    for mention, (before, after) in zip(mentions, pairwise(gaps), strict=True):
        if not group:
            negated = is_negated(before)
        group.add(mention.key)
        # "not A, B" turns to B, while "not A, B or C" lists all three.
        turns = negated and after.strip(" \"'") == "," and not re.search(r"\bn?or\b", sentence[mention.end :])
        if mention is mentions[-1] or not is_hedge(after) or turns:
            if not negated and not is_faulted(after):
                keys |= group
            group = set()
    return keys


def settled(sentences: Iterable[tuple[str, list[Mention]]]) -> str | None:
    """The only key affirmed, or else the only one in the last verdict."""
    everywhere: set[str] = set()
    verdict: set[str] = set()
    for sentence, mentions in sentences:
        keys = set() if sentence.endswith("?") else affirmed(sentence, mentions)
        rejected = {mention.key for mention in mentions} - keys
        everywhere, verdict = (everywhere - rejected) | keys, verdict - rejected
        if keys and (turn := _VERDICT.search(sentence)):
            verdict = keys & {mention.key for mention in mentions if mention.start >= turn.start()} or keys
    candidates = verdict or everywhere
    return None if not candidates else candidates.pop() if len(candidates) == 1 else UNCLEAR


def _is_incidental(name: str) -> bool:
    return (_COMMON_WORDS.fullmatch(name) is not None and name.isascii()) or not re.search(r"\w", name)


# Reading a class label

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
        self._spellings, self._all_names = set(labels), comparable("\n".join(labels))
        self._names = Names({comparable(label).strip(): label for label in reversed(labels)})

    def claims(self, text: str) -> str:
        return without_caveats(text, self.implied, self._all_names)

    def stated(self, words: str) -> str | None:
        if (label := self._leading(words)) is not None:
            return label
        sentence = self.claims(first_sentence(comparable(words).lstrip(" :*\n")))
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
