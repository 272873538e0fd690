"""Which texts are most like which, by BM25.

The formula is written out because picks are stored in reports, and must not move with a library's version.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import log

K1, B = 1.5, 0.75
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _weights(pool: Sequence[str]) -> dict[str, dict[int, float]]:
    """What each word adds to the score of each text that holds it, with Lucene's inverse document frequency."""
    texts = [Counter(words(text)) for text in pool]
    mean_length = sum(text.total() for text in texts) / len(texts) or 1
    holders = Counter(word for text in texts for word in text)
    rarity = {word: log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for word, n in holders.items()}
    weights: dict[str, dict[int, float]] = defaultdict(dict)
    for position, text in enumerate(texts):
        damping = K1 * (1 - B + B * text.total() / mean_length)
        for word, count in text.items():
            weights[word][position] = rarity[word] * count / (count + damping)
    return weights


def most_similar(
    texts: Sequence[str], pool: Sequence[str], *, top: int, groups: Sequence[int] | None = None
) -> Iterator[list[int]]:
    """For each text, the positions of the best matches in the pool, among those that share a word with it.

    With `groups`, the pool is the start of `texts`, and a text never matches one of its own group.
    """
    import numpy as np  # here, to keep it out of start-up

    index = {word: (np.array(list(by)), np.array(list(by.values()))) for word, by in _weights(pool).items()}
    pool_groups = np.array(groups[: len(pool)] if groups else [])
    for position, text in enumerate(texts):
        # A word that stands many times is looked up once, or long texts would cost the square of their length.
        shared = [(*index[word], count) for word, count in Counter(words(text)).items() if word in index]
        if not shared:
            yield []
            continue
        holders = np.concatenate([holders for holders, _, _ in shared])
        weights = np.concatenate([weights * count for _, weights, count in shared])
        scores = np.bincount(holders, weights, len(pool)).round(6)  # rounded, so that a tie stays a tie
        if groups:
            scores[pool_groups == groups[position]] = 0
        leaders = np.flatnonzero((scores > 0) & (scores >= np.sort(scores)[-top:][0]))
        yield leaders[np.argsort(-scores[leaders], kind="stable")[:top]].tolist()
