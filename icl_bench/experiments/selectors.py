"""Ways to pick demos without the query's gold answer. Whatever learns from outcomes is cross-validated."""

from collections import Counter
from collections.abc import Iterable

from icl_bench.experiments.matrix import Matrix
from icl_bench.experiments.sample import FOLDS, Trial, trial_of
from icl_bench.experiments.similarity import most_similar

NEIGHBOURS = 10
# Neighbours come from this many queries at most, which keeps the time linear in the queries.
NEIGHBOUR_POOL = 1000


def _wins(matrix: Matrix, queries: Iterable[str]) -> Counter[int]:
    return Counter(demo for query in queries for demo in matrix.positive[query])


def _wins_outside_each_fold(matrix: Matrix, folds: dict[str, int]) -> list[Counter[int]]:
    total = _wins(matrix, folds)
    return [total - _wins(matrix, (q for q in folds if folds[q] == fold)) for fold in range(FOLDS)]


def best_fixed(matrix: Matrix) -> list[Trial]:
    """The demo that did best in the other folds."""
    folds = matrix.sample.folds()
    best = [max(matrix.sample.demos, key=wins.__getitem__) for wins in _wins_outside_each_fold(matrix, folds)]
    return [Trial(query, (best[fold],)) for query, fold in folds.items()]


def bm25(matrix: Matrix) -> list[Trial]:
    """The demo whose question is most like the query."""
    sample = matrix.sample
    demos = [demo.question for demo in sample.task.demos]
    nearest = most_similar([query.question for query in sample.queries.values()], demos, top=1)
    return [
        Trial(query, (found[0] + 1 if found else ranking[0],))
        for (query, ranking), found in zip(sample.rankings.items(), nearest, strict=True)
    ]


def neighbours(matrix: Matrix) -> list[Trial]:
    """The demo that did best on the most similar queries of the other folds; then the best one there."""
    sample, folds = matrix.sample, matrix.sample.folds()
    ids, questions = list(sample.queries), [query.question for query in sample.queries.values()]
    nearest = most_similar(questions, questions[:NEIGHBOUR_POOL], top=NEIGHBOURS, groups=list(folds.values()))
    by_record = [sorted(sample.demos, key=lambda d: -wins[d]) for wins in _wins_outside_each_fold(matrix, folds)]
    trials = []
    for query, found in zip(ids, nearest, strict=True):
        nearby_wins = _wins(matrix, (ids[index] for index in found))
        trials.append(Trial(query, (max(by_record[folds[query]], key=nearby_wins.__getitem__),)))
    return trials


def majority_vote(matrix: Matrix) -> list[Trial]:
    """A one-demo trial that gave the commonest answer. The query's ranking breaks ties."""
    trials = []
    for query, row in matrix.rows.items():
        ranked = [row[demo] for demo in matrix.sample.rankings[query]]
        answers = [outcome.answer for outcome in ranked]
        votes = [0 if answer is None else answers.count(answer) for answer in answers]
        trials.append(ranked[votes.index(max(votes))].trial)
    return trials


def chosen_k(matrix: Matrix, k: int) -> list[Trial]:
    """One fixed set: the k demos that did best alone on half of the queries, asked on the other half."""
    folds = matrix.sample.folds()
    wins = _wins(matrix, (query for query, fold in folds.items() if fold % 2 == 0))
    best = sorted(matrix.sample.demos, key=lambda demo: -wins[demo])[:k]
    return [trial_of(query, best) for query, fold in folds.items() if fold % 2]
