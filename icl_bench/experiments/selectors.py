"""Ways to pick demos without the query's gold answer. Whatever learns from outcomes is cross-validated."""

from collections import Counter
from collections.abc import Iterable

from icl_bench.core import Outcome, Trial
from icl_bench.experiments.experiment import Rounds
from icl_bench.experiments.matrix import Matrix, single_demos
from icl_bench.experiments.sample import FOLDS, Sample, trial_of
from icl_bench.experiments.similarity import most_similar

NEIGHBOURS = 10
# Neighbours come from this many queries at most, which keeps the time linear in the queries.
NEIGHBOUR_POOL = 1000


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
    trials = [
        Trial(query, (found[0] + 1 if found else ranking[0],))
        for (query, ranking), found in zip(sample.rankings.items(), nearest, strict=True)
    ]
    return (yield trials)


def neighbours(sample: Sample) -> Rounds[list[Outcome]]:
    """The demo that did best on the most similar queries of the other folds; then the best one there."""
    matrix, folds = (yield from single_demos(sample)), sample.folds
    ids, questions = list(sample.queries), [query.question for query in sample.queries.values()]
    nearest = most_similar(questions, questions[:NEIGHBOUR_POOL], top=NEIGHBOURS, groups=list(folds.values()))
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
