"""Figures 9 to 12: hard queries get more and more of their own negative demos."""

import pytest


@pytest.mark.experiment("add_negative")
def test_add_negative(outcomes, figures, matrix, k):
    assert [outcome.trial.query for outcome in outcomes] == matrix.hard
    assert all(len(set(o.trial.demos) & set(matrix.negative[o.trial.query])) == k for o in outcomes)
    assert figures["add_negative", k].is_mean_of(outcome.score.value for outcome in outcomes)
    if k == 1:
        assert not any(outcome.right for outcome in outcomes)
