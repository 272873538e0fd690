"""Figures 5 to 8 and Table 2: how many positive demos each query has, and accuracy by that number."""

from collections import Counter

import pytest


@pytest.mark.experiment("matrix")
def test_positive_share(cell, matrix):
    queries_with = Counter(map(len, matrix.positive.values()))
    shares = [queries_with[count] / len(cell.queries) for count in range(len(cell.sample.demos) + 1)]

    assert sum(shares) == pytest.approx(1)
    assert set(matrix.easy).isdisjoint(matrix.hard)


@pytest.mark.experiment("matrix", "all_demos", "one_random")
def test_accuracy_by_count(cell, matrix):
    for every, one in zip(cell.run("all_demos"), cell.run("one_random"), strict=True):
        query = one.trial.query
        assert every.trial.query == query
        assert matrix.positive[query] if one.right else matrix.negative[query]
