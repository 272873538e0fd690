"""Which texts are most like which, by BM25, for the study's selectors.

The formula is written out because these picks are made anew in every replay: they must not move with a library's
version, nor wait for its import. The search stores what it retrieved, and so it can use `bm25s`.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

K1, B = 1.5, 0.75
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_TEXTS_AT_ONCE = 256


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _counts(texts: Sequence[str]) -> Any:
    """Texts x words, as a sparse matrix: how often each text holds each word."""
    from scipy.sparse import csr_array  # here, to keep it out of start-up

    vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
    counts, columns, starts = array("d"), array("q"), [0]
    for text in texts:
        held = Counter(words(text))
        columns.extend(map(vocabulary.__getitem__, held))
        counts.extend(held.values())
        starts.append(len(columns))
    return csr_array((counts, columns, starts), shape=(len(texts), len(vocabulary) + 1))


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

    counts = _counts(texts if groups else [*pool, *texts])
    weights, asking = _weights(counts[: len(pool)]), counts if groups else counts[len(pool) :]
    pool_groups = np.array(groups[: len(pool)] if groups else [])
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        block = (asking[start : start + _TEXTS_AT_ONCE] @ weights).toarray()
        for position, scores in enumerate(block.round(6), start):  # rounded, so that a tie stays a tie
            if groups:
                scores[pool_groups == groups[position]] = 0
            leaders = np.flatnonzero((scores > 0) & (scores >= np.sort(scores)[-top:][0]))
            yield leaders[np.argsort(-scores[leaders], kind="stable")[:top]].tolist()
