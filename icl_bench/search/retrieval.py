"""The nearest rows to a question, by BM25 or by the cosine of embeddings."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError, Row, Selector
from icl_bench.runtime import Bm25, words
from icl_bench.search.problem import text_of
from icl_bench.stats import highest

Embed = Callable[[Sequence[str]], NDArray[np.floating]]  # texts -> one vector a row
# Questions and k -> for each, the positions of its k nearest rows, the nearest first. Among equals, the earlier wins.
Retrieve = Callable[[Sequence[Row], int], list[list[int]]]
_QUESTIONS_AT_ONCE = 64  # bounds the memory that their scores against a large pool take


def retriever(pool: Iterable[Row], selector: Selector, embed: Embed | None = None) -> Retrieve:
    """Making one indexes or embeds every row."""
    texts = list(map(text_of, pool))
    if selector == "bm25":
        index = Bm25(words(text) or [""] for text in texts)
        return lambda questions, k: [index.nearest(text_of(question), k) for question in questions]
    if embed is None:
        raise BenchError("Retrieval by embedding needs an embedding model. Name it with --icl-embedding-model.")
    rows = np.asarray(embed(texts), dtype=np.float32)
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)

    def by_cosine(questions: Sequence[Row], k: int) -> list[list[int]]:
        vectors = np.asarray(embed(list(map(text_of, questions))), dtype=np.float32)
        vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        blocks = (vectors[start : start + _QUESTIONS_AT_ONCE] for start in range(0, len(vectors), _QUESTIONS_AT_ONCE))
        # Rounded, so that a tie stays a tie however the sum was taken.
        return [highest(scores.round(5), k) for block in blocks for scores in block @ rows.T / lengths]

    return by_cosine
