"""Figures 9 to 12: easy queries get more and more of their own positive demos."""

import pytest


@pytest.mark.experiment("add_positive")
def test_add_positive(outcomes, figures, matrix, k):
    assert [outcome.trial.query for outcome in outcomes] == matrix.easy
    assert all(len(set(o.trial.demos) & set(matrix.positive[o.trial.query])) == k for o in outcomes)
    assert figures["add_positive", k].is_mean_of(outcome.score.value for outcome in outcomes)
    if k == 1:
        assert all(outcome.right for outcome in outcomes)
