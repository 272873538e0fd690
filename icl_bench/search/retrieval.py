"""The nearest rows to a question, by their words, their character n-grams or the cosine of their embeddings."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError, Matching, Row, Selector
from icl_bench.runtime import Bm25, Grams, words
from icl_bench.search.groups import text_of
from icl_bench.stats import highest

Embed = Callable[[Sequence[str]], NDArray[np.floating]]  # texts -> one vector a row
LeftOut = Sequence[Collection[int]]  # for each question, the positions that it must not be given
_QUESTIONS_AT_ONCE = 64  # bounds the memory that their scores against a large pool take
_BETWEEN_COLUMNS = "\n\n"  # in a row's question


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
    if embed is None:
        raise BenchError("Retrieval by embedding needs an embedding model. Name it with --icl-embedding-model.")
    return _by_cosine(rows, embed)


class Columns:
    """Cuts a row into the texts that `Grams` compares, in the same way for a pool's rows and for questions."""

    def __init__(self, pool: Iterable[Row]) -> None:
        self._lengths = Counter[str]()
        for row in pool:
            self._lengths.update({name: len(text) for name, text in (row.columns or {}).items()})
        self.names = list(self._lengths)

    def texts(self, row: Row) -> list[str]:
        if len(self.names) < 2:
            return [text_of(row)]
        columns = row.columns if row.columns and len(row.columns) > 1 else self._split(row.question)
        return [*(columns.get(name, "").strip() for name in self.names), " ".join((row.choices or {}).values())]

    def _split(self, question: str) -> dict[str, str]:
        """The demos of a prompt file keep only their columns' joined texts."""
        parts, longest = question.split(_BETWEEN_COLUMNS), [name for name, _ in self._lengths.most_common()]
        # With too few parts, the shortest columns are taken to be empty. Spare ones are paragraphs of the longest.
        names = [name for name in self.names if name in longest[: len(parts)]]
        start = names.index(longest[0])
        end = start + 1 + len(parts) - len(names)
        parts[start:end] = [_BETWEEN_COLUMNS.join(parts[start:end])]
        return dict(zip(names, parts, strict=True))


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
    rows = np.asarray(embed(list(map(text_of, pool))), dtype=np.float32)
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)

    def cosines(questions: Sequence[Row]) -> Iterator[NDArray[np.floating]]:
        vectors = np.asarray(embed(list(map(text_of, questions))), dtype=np.float32)
        vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        for start in range(0, len(vectors), _QUESTIONS_AT_ONCE):
            # Rounded, so that a tie stays a tie however the sum was taken.
            yield from (vectors[start : start + _QUESTIONS_AT_ONCE] @ rows.T / lengths).round(5)

    def retrieve(questions: Sequence[Row], k: int, left_out: LeftOut | None = None) -> list[list[int]]:
        found = []
        for (_, barred), scores in zip(_paired(questions, left_out), cosines(questions), strict=False):
            scores[list(barred)] = -np.inf
            found.append([position for position in highest(scores, k) if position not in barred])
        return found

    return retrieve


def _paired(questions: Sequence[Row], left_out: LeftOut | None) -> Iterator[tuple[Row, frozenset[int]]]:
    return zip(questions, map(frozenset, [()] * len(questions) if left_out is None else left_out), strict=True)
