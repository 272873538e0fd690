"""The nearest rows to a question, by their words, their character n-grams or the cosine of their embeddings."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError, Matching, Row, Selector
from icl_bench.runtime import Bm25, Grams, column_texts, words
from icl_bench.search.groups import text_of
from icl_bench.stats import highest

Embed = Callable[[Sequence[str]], NDArray[np.floating]]  # texts -> one vector a row
LeftOut = Sequence[Collection[int]]  # for each question, the positions that it must not be given
_QUESTIONS_AT_ONCE = 64  # bounds the memory that their scores against a large pool take
_ROWS_AT_ONCE = 2048  # the same for their vectors in double precision


class Retrieve(Protocol):
    def __call__(self, questions: Sequence[Row], k: int, left_out: LeftOut | None = None) -> list[list[int]]:
        """For each question, the positions of up to k rows, the nearest first. Among equals, the earlier wins."""


def retriever(
    pool: Iterable[Row], selector: Selector, embed: Embed | None = None, matching: Matching = "words"
) -> Retrieve:
    """Making one indexes or embeds every row. `matching` has no bearing on embeddings."""
    rows = list(pool)
    if selector == "bm25" or not rows:
        return _by_words(rows) if matching == "words" else _by_grams(rows)
    return _by_cosine(rows, needed(embed))


def needed(embed: Embed | None) -> Embed:
    if embed is None:
        raise BenchError("Retrieval by embedding needs an embedding model. Name it with --icl-embedding-model.")
    return embed


def lengths_of(vectors: NDArray[np.floating]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    return np.maximum(lengths, 1e-12)


class Columns:
    """Cuts a row into the texts that `Grams` compares, in the same way for a pool's rows and for questions."""

    def __init__(self, pool: Iterable[Row]) -> None:
        lengths = Counter[str]()
        for row in pool:
            lengths.update({name: len(text) for name, text in (row.columns or {}).items()})
        self.names, self.longest = list(lengths), [name for name, _ in lengths.most_common()]

    def texts(self, row: Row) -> list[str]:
        return column_texts(self.names, self.longest, row.question, row.columns or {}, row.choices or {})


def _by_words(pool: Sequence[Row]) -> Retrieve:
    index = Bm25(words(text_of(row)) or [""] for row in pool)
    return lambda questions, k, left_out=None: [
        index.nearest(text_of(question), k, barred) for question, barred in _paired(questions, left_out)
    ]


def _by_grams(pool: Sequence[Row]) -> Retrieve:
    columns = Columns(pool)
    index = Grams(list(map(columns.texts, pool)))
    return lambda questions, k, left_out=None: [
        index.nearest(columns.texts(question), k, barred) for question, barred in _paired(questions, left_out)
    ]


def _by_cosine(pool: Sequence[Row], embed: Embed) -> Retrieve:
    """Stored vectors are float16, so their dot products are exact in float64, and an export gets the same scores."""
    rows = np.asarray(embed(list(map(text_of, pool))), dtype=np.float32)
    lengths, blocks = lengths_of(rows), np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))

    def cosines(questions: Sequence[Row]) -> Iterator[NDArray[np.floating]]:
        vectors = np.asarray(embed(list(map(text_of, questions))), dtype=np.float32)
        if not vectors.size:  # blank texts are not embedded, so nothing gives their width
            vectors = np.zeros((len(questions), rows.shape[1]), np.float32)
        for start in range(0, len(vectors), _QUESTIONS_AT_ONCE):
            asked = vectors[start : start + _QUESTIONS_AT_ONCE].astype(np.float64)
            dots = np.hstack([asked @ block.astype(np.float64).T for block in blocks])
            # To five digits, so that rows which differ only in length tie.
            yield from np.floor(dots / lengths / lengths_of(asked)[:, None] * 1e5 + 0.5)

    def retrieve(questions: Sequence[Row], k: int, left_out: LeftOut | None = None) -> list[list[int]]:
        found = []
        for (_, barred), scores in zip(_paired(questions, left_out), cosines(questions), strict=False):
            scores[list(barred)] = -np.inf
            found.append([position for position in highest(scores, k) if position not in barred])
        return found

    return retrieve


def _paired(questions: Sequence[Row], left_out: LeftOut | None) -> Iterator[tuple[Row, frozenset[int]]]:
    return zip(questions, map(frozenset, [()] * len(questions) if left_out is None else left_out), strict=True)
