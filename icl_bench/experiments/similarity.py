"""Which texts are most like which, by BM25, for the study's selectors.

The formula is written out because these picks are made anew in every replay: they must not move with a library's
version, nor wait for its import. The search stores what it retrieved, and so it can use `bm25s`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

K1, B = 1.5, 0.75
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_TEXTS_AT_ONCE = 256


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _counts(texts: Sequence[str], vocabulary: dict[str, int], *, learn: bool) -> Any:
    """A sparse matrix of how often each text holds each word. With `learn`, new words join the vocabulary."""
    from scipy.sparse import csr_array  # here, to keep it out of start-up

    counts, columns, starts = [], [], [0]
    for text in texts:
        for word, count in Counter(words(text)).items():
            if learn or word in vocabulary:
                columns.append(vocabulary.setdefault(word, len(vocabulary)))
                counts.append(count)
        starts.append(len(columns))
    return csr_array((counts, columns, starts), shape=(len(texts), len(vocabulary) + 1), dtype=float)


def _weights(counts: Any) -> Any:
    """Words x texts: what each word adds to each text's score, with Lucene's inverse document frequency."""
    import numpy as np

    lengths, weights = counts.sum(axis=1), counts.T.tocsr()
    holders = np.diff(weights.indptr)
    rarity = np.log(1 + (len(lengths) - holders + 0.5) / (holders + 0.5))
    damping = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
    weights.data = np.repeat(rarity, holders) * weights.data / (weights.data + damping[weights.indices])
    return weights


def most_similar(
    texts: Sequence[str], pool: Sequence[str], *, top: int, groups: Sequence[int] | None = None
) -> Iterator[list[int]]:
    """For each text, the positions of the best matches in the pool, among those that share a word with it.

    With `groups`, the pool is the start of `texts`, and a text never matches one of its own group.
    """
    import numpy as np

    vocabulary: dict[str, int] = {}
    weights = _weights(_counts(pool, vocabulary, learn=True))
    pool_groups = np.array(groups[: len(pool)] if groups else [])
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        counts = _counts(texts[start : start + _TEXTS_AT_ONCE], vocabulary, learn=False)
        # Rounded, so that a tie stays a tie.
        for position, scores in enumerate((counts @ weights).toarray().round(6), start):
            if groups:
                scores[pool_groups == groups[position]] = 0
            leaders = np.flatnonzero((scores > 0) & (scores >= np.sort(scores)[-top:][0]))
            yield leaders[np.argsort(-scores[leaders], kind="stable")[:top]].tolist()
