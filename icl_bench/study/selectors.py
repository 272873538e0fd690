"""Ways to pick demos without the query's gold answer. Whatever learns from outcomes is cross-validated."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from icl_bench.core import Outcome, Trial
from icl_bench.engine.loop import Rounds
from icl_bench.runtime import Bm25, words
from icl_bench.study.experiment import FOLDS, Matrix, Sample, single_demos, trial_of

NEIGHBOURS = 10
# Neighbours come from this many queries at most, which keeps the time linear in the queries.
NEIGHBOUR_POOL = 1000
_TEXTS_AT_ONCE = 256


def most_similar(texts: Sequence[str], pool: Sequence[str], top: int, folds: Sequence[int] = ()) -> Iterator[list[int]]:
    """For each text, the positions of the best matches in the pool, among those that share a word with it.

    With `folds`, the pool is the start of `texts`, and a text never matches one of its own fold.
    """
    import numpy as np  # every replay compares a thousand queries with each other, which plain Python is too slow for

    from icl_bench.stats import highest

    index, pool_folds = Bm25(map(words, pool)).weights, np.array(folds[: len(pool)])
    weights, numbers = _sparse(index.values(), len(pool)), {word: number for number, word in enumerate(index)}
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        block = texts[start : start + _TEXTS_AT_ONCE]
        counts = (Counter(numbers[word] for word in words(text) if word in numbers) for text in block)
        asking = _sparse(((held.keys(), held.values()) for held in counts), len(numbers))
        for position, scores in enumerate((asking @ weights).toarray().round(6), start):  # so that a tie stays a tie
            if folds:
                scores[pool_folds == folds[position]] = 0
            yield [match for match in highest(scores, top) if scores[match] > 0]


def _sparse(rows: Iterable[tuple[Iterable[int], Iterable[float]]], width: int) -> Any:
    """A matrix from each row's columns and their values."""
    from scipy.sparse import csr_array

    columns, values, starts = array("q"), array("d"), [0]
    for own_columns, own_values in rows:
        columns.extend(own_columns)
        values.extend(own_values)
        starts.append(len(columns))
    return csr_array((values, columns, starts), shape=(len(starts) - 1, width))


def _wins(matrix: Matrix, queries: Iterable[str]) -> Counter[int]:
    return Counter(demo for query in queries for demo in matrix.positive[query])


def _wins_outside_each_fold(matrix: Matrix, folds: dict[str, int]) -> list[Counter[int]]:
    total = _wins(matrix, folds)
    return [total - _wins(matrix, (q for q in folds if folds[q] == fold)) for fold in range(FOLDS)]


def best_fixed(sample: Sample) -> Rounds[list[Outcome]]:
    """The demo that did best in the other folds."""
    matrix = yield from single_demos(sample)
    best = [max(sample.demos, key=wins.__getitem__) for wins in _wins_outside_each_fold(matrix, sample.folds)]
    return [matrix.rows[query][best[fold]] for query, fold in sample.folds.items()]


def bm25(sample: Sample) -> Rounds[list[Outcome]]:
    """The demo whose question is most like the query."""
    demos = [demo.question for demo in sample.task.demos]
    nearest = most_similar([query.question for query in sample.queries.values()], demos, top=1)
    picks = zip(sample.rankings.items(), nearest, strict=True)
    return (yield [Trial(query, (found[0] + 1 if found else ranking[0],)) for (query, ranking), found in picks])


def neighbours(sample: Sample) -> Rounds[list[Outcome]]:
    """The demo that did best on the most similar queries of the other folds; then the best one there."""
    matrix, folds = (yield from single_demos(sample)), sample.folds
    ids, questions = list(sample.queries), [query.question for query in sample.queries.values()]
    nearest = most_similar(questions, questions[:NEIGHBOUR_POOL], top=NEIGHBOURS, folds=list(folds.values()))
    by_record = [sorted(sample.demos, key=lambda d: -wins[d]) for wins in _wins_outside_each_fold(matrix, folds)]
    outcomes = []
    for query, found in zip(ids, nearest, strict=True):
        nearby_wins = _wins(matrix, (ids[index] for index in found))
        outcomes.append(matrix.rows[query][max(by_record[folds[query]], key=nearby_wins.__getitem__)])
    return outcomes


def majority_vote(sample: Sample) -> Rounds[list[Outcome]]:
    """A one-demo trial that gave the commonest answer. The query's ranking breaks ties."""
    matrix = yield from single_demos(sample)
    outcomes = []
    for query, row in matrix.rows.items():
        ranked = [row[demo] for demo in sample.rankings[query]]
        answers = [outcome.score.answer for outcome in ranked]
        votes = [0 if answer is None else answers.count(answer) for answer in answers]
        outcomes.append(ranked[votes.index(max(votes))])
    return outcomes


def chosen_k(sample: Sample, k: int) -> Rounds[list[Outcome]]:
    """One fixed set: the k demos that did best alone on half of the queries, asked on the other half."""
    matrix = yield from single_demos(sample)
    wins = _wins(matrix, (query for query, fold in sample.folds.items() if fold % 2 == 0))
    best = sorted(sample.demos, key=lambda demo: -wins[demo])[:k]
    return (yield [trial_of(query, best) for query, fold in sample.folds.items() if fold % 2])
