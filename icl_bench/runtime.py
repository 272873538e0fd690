"""Fill a prompt, and find the nearest rows. It needs only the standard library, so that an export can carry a copy."""

import re
import sys
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from heapq import nlargest
from itertools import islice
from math import log, sqrt
from unicodedata import normalize

PLACEHOLDER = re.compile(r'\{([^{}"%\n]{1,80})\}')

_K1, _B = 1.5, 0.75
_DIGITS = 5  # scores are rounded, so that a tie stays a tie however the sum was taken
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")

_SHORT = 50  # characters: a column whose texts recur and are longer on average is taken for boilerplate
# Ranges are spelled out, since `\w` leaves out vowel signs, and means something else in JavaScript.
_SIGNS = r"\u2070-\u2bff\u3040-\u9fff\U0001f000-\U0003ffff"  # symbols, kana, Chinese characters and emoji
_BREAKS = r"\x00-/:-`{-\xbf\u060c\u061b\u061f\u06d4\u0964\u0965\u2000-\u206f\u3000-\u3004\u3008-\u303f"
_RUN = re.compile(f"[{_SIGNS}]+|[^{_SIGNS}{_BREAKS}]+")
_SIGN = re.compile(f"[{_SIGNS}]")
# The soft hyphen, the Arabic stretch, joiners, direction marks, variation selectors and skin tones.
_IGNORED = re.compile(r"[\xad\u0640\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff\U0001f3fb-\U0001f3ff]")
# Accents, and the vowel points of Hebrew and Arabic: the marks that writers often leave out.
_ACCENT = re.compile(r"[\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u064b-\u065f\u0670]")
GRAM_PATTERNS = {"run": _RUN, "sign": _SIGN, "ignored": _IGNORED, "accent": _ACCENT}  # JavaScript reads them too

_COMMON = 32  # a gram that one text in so many holds is faster to add to all texts at once
_MOST_PACKED = 1 << 24  # numbers that a column keeps for such grams, of 4 bytes each


def fill(text: str, values: Mapping[str, str]) -> str:
    # One pass, so that braces in a question or in JSON wording stay text.
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def grams(text: str) -> set[str]:
    """Every 4 characters in a row, across words too. Outside ASCII, where words are shorter, smaller pieces as well."""
    # Upper case first, since JavaScript has no `casefold`. Decomposing also cuts Korean syllables into letters.
    text = normalize("NFKD", _IGNORED.sub("", text)).upper().lower()
    runs = _RUN.findall(text) or re.findall("[!-~]+", text)  # punctuation counts where there is nothing else
    found = set(_pieces(_ACCENT.sub("", f"  {' '.join(runs)} "), 4))
    for run in runs:
        if not run.isascii():
            found.update([*run, *_pieces(run, 2)] if _SIGN.match(run) else _pieces(f" {run} ", 3))
    return found


def column_texts(
    names: Sequence[str], longest: Sequence[str], question: str, columns: Mapping[str, str], choices: Mapping[str, str]
) -> list[str]:
    """A row as the texts that `Grams` compares. `names` are the pool's columns, and `longest` the same by length."""
    if len(names) < 2:
        return [" ".join([question, *choices.values()])]
    if len(columns) < 2:  # the demos of a prompt file keep only their columns' joined texts
        parts = question.split("\n\n")
        # With too few parts, the shortest columns are taken to be empty. Spare ones are paragraphs of the longest.
        filled = [name for name in names if name in longest[: len(parts)]]
        start = filled.index(longest[0])
        end = start + 1 + len(parts) - len(filled)
        parts[start:end] = ["\n\n".join(parts[start:end])]
        columns = dict(zip(filled, parts, strict=True))
    return [*(columns.get(name, "").strip() for name in names), " ".join(choices.values())]


def _pieces(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _rarity(holders: int, size: int) -> float:
    """Lucene's inverse document frequency."""
    return log(1 + (size - holders + 0.5) / (holders + 0.5))


class Grams:
    """An index of rows, each given as the texts of its columns. Each column is compared apart, whatever its length.

    Weights are whole numbers, and the rest is arithmetic that IEEE 754 fixes, so a port gets the very same scores.
    """

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.size = len(rows)
        self.columns = [_indexed(texts) for texts in zip(*rows, strict=True)]

    def nearest(self, question: Sequence[str], k: int, left_out: Iterable[int] = ()) -> list[int]:
        """The positions of the k best matches, the best first and among equals the earlier."""
        scores = [0.0] * self.size
        for number, column in enumerate(self.columns):
            scores = column.added_to(scores, grams(question[number]))
        for row in left_out:
            scores[row] = -1
        return [row for row in nlargest(k, range(self.size), key=scores.__getitem__) if scores[row] >= 0]


class Column:
    """A text is indexed once, however many rows hold it."""

    def __init__(
        self, rows: list[int], holders: Mapping[str, Sequence[int]], weights: list[int], scales: list[float]
    ) -> None:
        self.rows = rows  # the number of each row's text
        self.holders = holders  # gram -> the texts that hold it
        self.weights = weights  # by the number of texts that hold a gram
        self.scales = scales  # by text
        self._packed: dict[str, int] = {}  # threads may both fill in a gram, but with the same value

    def added_to(self, scores: list[float], asked: set[str]) -> list[float]:
        """A row gains the weight that it shares with the question, over the geometric mean of their own weights."""
        if not asked:
            return scores
        length = sqrt(sum(self.weights[len(self.holders.get(gram, ()))] for gram in asked))
        shared, scales = self._shared(asked), self.scales
        return [score + shared[text] * scales[text] / length for score, text in zip(scores, self.rows, strict=True)]

    def _shared(self, asked: set[str]) -> list[int]:
        size = len(self.scales)
        held = {gram: self.holders[gram] for gram in asked if gram in self.holders}
        common = [gram for gram, holders in held.items() if len(holders) * _COMMON > size]
        packed = sum(self._packed.get(gram) or self._pack(gram) for gram in common)
        totals = array("I", packed.to_bytes(4 * size, sys.byteorder)).tolist()
        for gram in held.keys() - common:
            weight = self.weights[len(held[gram])]
            for text in held[gram]:
                totals[text] += weight
        return totals

    def _pack(self, gram: str) -> int:
        """What a gram adds to each text, side by side in one integer, so that one addition serves all texts."""
        gains, weight = array("I", [0]) * len(self.scales), self.weights[len(self.holders[gram])]
        for text in self.holders[gram]:
            gains[text] = weight
        packed = int.from_bytes(gains, sys.byteorder)
        if len(self._packed) * len(gains) < _MOST_PACKED:
            self._packed[gram] = packed
        return packed


def _indexed(texts: Sequence[str]) -> Column:
    numbers: dict[str, int] = {}
    rows = [numbers.setdefault(text, len(numbers)) for text in texts]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for text, number in numbers.items():
        for gram in grams(text):
            holders[gram].append(number)
    weights = [1 + int(100 * _rarity(count, len(numbers))) for count in range(len(numbers) + 1)]
    totals = [0] * len(numbers)
    for own in holders.values():
        weight = weights[len(own)]
        for number in own:
            totals[number] += weight
    # Texts that recur match in full, which would leave other columns no say. Short ones may well be telling.
    filled = [text for text in texts if text]
    variety = len(set(filled)) / len(filled) if filled else 1
    say = variety * variety if sum(map(len, filled)) > _SHORT * len(filled) else sqrt(variety)
    return Column(rows, holders, weights, [say / sqrt(total or 1) for total in totals])


class Bm25:
    """An index of texts, each given as its words.

    The study's picks are made anew in every replay, so this formula never changes.
    """

    def __init__(self, texts: Iterable[Sequence[str]]) -> None:
        # Word -> the texts that hold it, and what it adds to the score of each.
        self.weights: dict[str, tuple[array[int], array[float]]] = {}
        lengths = []
        for position, text in enumerate(texts):
            lengths.append(len(text))
            for word, count in Counter(text).items():
                if word not in self.weights:
                    self.weights[word] = array("q"), array("d")
                holders, counts = self.weights[word]
                holders.append(position)
                counts.append(count)
        self.size = len(lengths)
        usual_length = sum(lengths) / self.size if any(lengths) else 1
        damping = [_K1 * (1 - _B + _B * length / usual_length) for length in lengths]
        for holders, counts in self.weights.values():
            rarity = _rarity(len(holders), self.size)
            counts[:] = array("d", [rarity * n / (n + damping[text]) for text, n in zip(holders, counts, strict=True)])

    def nearest(self, question: str, k: int, left_out: Container[int] = ()) -> list[int]:
        """The positions of the k best matches, the best first and among equals the earlier. Each word counts once."""
        found = [self.weights[word] for word in dict.fromkeys(words(question)) if word in self.weights]
        to_come = sum(_rarity(len(holders), self.size) for holders, _ in found)  # the most that any text can still gain
        scores = dict.fromkeys(islice((text for text in range(self.size) if text not in left_out), k), 0.0)
        # Rare words settle most of the order, so that common ones need not be added to every text that holds them.
        for holders, weights in sorted(found, key=lambda word: len(word[0])):
            if (needed := min(nlargest(k, scores.values()), default=0) - to_come - 10**-_DIGITS) > 0:
                scores = {text: score for text, score in scores.items() if score >= needed}
                for text in scores:
                    if (place := bisect_left(holders, text)) < len(holders) and holders[place] == text:
                        scores[text] += weights[place]
            else:
                for text, weight in zip(holders, weights, strict=True):
                    if text not in left_out:
                        scores[text] = scores.get(text, 0) + weight
            to_come -= _rarity(len(holders), self.size)
        return nlargest(k, scores, key=lambda text: (round(scores[text], _DIGITS), -text))
