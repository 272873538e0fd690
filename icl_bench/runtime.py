"""Fill a prompt, and find the nearest rows. It needs only the standard library, so that an export can carry a copy."""

import re
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from math import log

PLACEHOLDER = re.compile(r'\{([^{}"%\n]{1,80})\}')

_K1, _B = 1.5, 0.75
_DIGITS = 5  # scores are rounded, so that a tie stays a tie however the sum was taken
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def fill(text: str, values: Mapping[str, str]) -> str:
    # One pass, so that braces in a question or in JSON wording stay text.
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


class Bm25:
    """An index of texts, each given as its words, with Lucene's inverse document frequency.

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
            rarity = self._rarity(holders)
            counts[:] = array("d", [rarity * n / (n + damping[text]) for text, n in zip(holders, counts, strict=True)])

    def nearest(self, question: str, k: int) -> list[int]:
        """The positions of the k best matches, the best first and among equals the earlier. Each word counts once."""
        found = [self.weights[word] for word in dict.fromkeys(words(question)) if word in self.weights]
        to_come = sum(self._rarity(holders) for holders, _ in found)  # the most that any text can still gain
        scores = dict.fromkeys(range(min(k, self.size)), 0.0)
        # Rare words settle most of the order, so that common ones need not be added to every text that holds them.
        for holders, weights in sorted(found, key=lambda word: len(word[0])):
            if (needed := min(nlargest(k, scores.values()), default=0) - to_come - 10**-_DIGITS) > 0:
                scores = {text: score for text, score in scores.items() if score >= needed}
                for text in scores:
                    if (place := bisect_left(holders, text)) < len(holders) and holders[place] == text:
                        scores[text] += weights[place]
            else:
                for text, weight in zip(holders, weights, strict=True):
                    scores[text] = scores.get(text, 0) + weight
            to_come -= self._rarity(holders)
        return nlargest(k, scores, key=lambda text: (round(scores[text], _DIGITS), -text))

    def _rarity(self, holders: Sequence[int]) -> float:
        return log(1 + (self.size - len(holders) + 0.5) / (len(holders) + 0.5))
