"""Which texts are most like which, by BM25."""

import re
from collections.abc import Iterator, Sequence

# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def most_similar(
    texts: Sequence[str], pool: Sequence[str], *, top: int, groups: Sequence[int] | None = None
) -> Iterator[list[int]]:
    """For each text, the positions of the best matches in the pool, among those that share a word with it.

    With `groups`, the pool is the start of `texts`, and a text never matches one of its own group.
    """
    import bm25s
    import numpy as np

    index = bm25s.BM25(dtype="float64")
    index.index([_words(text) or [""] for text in pool], show_progress=False)
    pool_groups = np.array(groups[: len(pool)] if groups else [])
    for position, text in enumerate(texts):
        # Rounded, so that a tie stays a tie whatever order the library adds in.
        scores = index.get_scores_from_ids(index.get_tokens_ids(_words(text))).round(6)
        if groups:
            scores[pool_groups == groups[position]] = 0
        best = np.argsort(-scores, kind="stable")[:top]
        yield best[scores[best] > 0].tolist()
