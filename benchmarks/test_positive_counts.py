"""Figures 5 to 8 and Table 2: how many positive demos each query has, and accuracy by that number."""

import pytest


@pytest.mark.experiment("matrix")
def test_positive_share(cell, matrix, figures):
    easy, hard = set(matrix.easy), set(matrix.hard)

    for count in range(len(cell.sample.demos) + 1):
        assert figures["positive_share", count].is_mean_of(len(demos) == count for demos in matrix.positive.values())
    assert figures["easy_share"].is_mean_of(query in easy for query in cell.queries)
    assert figures["hard_share"].is_mean_of(query in hard for query in cell.queries)
    assert easy.isdisjoint(hard)


@pytest.mark.experiment("matrix", "all_demos", "one_random")
def test_accuracy_by_count(cell, matrix, figures):
    for experiment in ("all_demos", "one_random"):
        scores = {count: [] for count in range(len(cell.sample.demos) + 1)}
        for outcome in cell.run(experiment):
            scores[len(matrix.positive[outcome.trial.query])].append(outcome.score.value)

        for count in scores:
            assert figures[f"{experiment}_by_count", count].is_mean_of(scores[count])
