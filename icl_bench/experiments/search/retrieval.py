"""The nearest rows to a question, by BM25 or by the cosine of embeddings."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import BenchError, Row, Task
from icl_bench.experiments.search.path import Candidate, Selector
from icl_bench.experiments.search.problem import row_ids, text_of
from icl_bench.experiments.similarity import words

Scores = NDArray[np.floating]
Embed = Callable[[Sequence[str]], Scores]  # texts -> one vector a row
_QUESTIONS_AT_ONCE = 64  # bounds the memory that their scores against a large pool take


class Retriever:
    """An index of today's demos and the pool. Making one embeds or indexes every row."""

    def __init__(self, task: Task, selector: Selector, embed: Embed | None = None) -> None:
        texts = [text_of(row) for row in task.demos + task.pool]
        self._ids = row_ids(task)
        if selector == "bm25":
            self._scores = _bm25(texts)
        elif embed is None:
            raise BenchError("Retrieval by embedding needs an embedding model. Name it with --icl-embedding-model.")
        else:
            self._scores = _cosine(texts, embed)

    def nearest(self, queries: Sequence[Row], k: int) -> list[tuple[str, ...]]:
        """For each query, the ids of its k nearest rows, the nearest first."""
        scores = self._scores([text_of(query) for query in queries])
        return [tuple(self._ids[position] for position in _highest(row, k)) for row in scores]


def demos_for(task: Task, candidate: Candidate, query: Row, embed: Embed | None = None) -> tuple[int, ...]:
    """The demos that a candidate shows before any question, numbered as in a trial."""
    rows = candidate.rows
    if candidate.selector != "fixed":
        rows = Retriever(task, candidate.selector, embed).nearest([query], candidate.k)[0][::-1]
    numbers = {row: number for number, row in enumerate(row_ids(task), 1)}
    if lost := [row for row in rows if row not in numbers]:
        raise BenchError(f"The picked demo {lost[0]} is no longer among the demos or the pool. Search again.")
    return tuple(numbers[row] for row in rows)


def _highest(scores: Scores, k: int) -> list[int]:
    """The positions of the k highest scores. Among equals, the earlier row wins."""
    k = min(k, len(scores))
    rounded = scores.round(5)  # so that a tie stays a tie however the sum was taken
    leaders = np.flatnonzero(rounded >= np.partition(rounded, -k)[-k])
    return [int(position) for position in leaders[np.argsort(-rounded[leaders], kind="stable")[:k]]]


def _bm25(texts: Sequence[str]) -> Callable[[Sequence[str]], Iterator[Scores]]:
    import bm25s  # here, since replay needs no retrieval

    vocabulary = {"": 0}  # stands for a text with no words, which the library cannot take
    rows = [[vocabulary.setdefault(word, len(vocabulary)) for word in words(text)] or [0] for text in texts]
    index = bm25s.BM25(dtype="float64")
    index.index((rows, vocabulary), show_progress=False)

    def scores(questions: Sequence[str]) -> Iterator[Scores]:
        for question in questions:
            # Each word counts once, which keeps long questions cheap.
            known = [vocabulary[word] for word in dict.fromkeys(words(question)) if word in vocabulary]
            yield index.get_scores(known) if known else np.zeros(len(texts))

    return scores


def _cosine(texts: Sequence[str], embed: Embed) -> Callable[[Sequence[str]], Iterator[Scores]]:
    rows = np.asarray(embed(texts), dtype=np.float32)
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)

    def scores(questions: Sequence[str]) -> Iterator[Scores]:
        vectors = np.asarray(embed(questions), dtype=np.float32)
        vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        for start in range(0, len(vectors), _QUESTIONS_AT_ONCE):
            yield from vectors[start : start + _QUESTIONS_AT_ONCE] @ rows.T / lengths

    return scores
