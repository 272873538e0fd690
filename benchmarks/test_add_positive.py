"""Figures 9 to 12: easy queries get more and more of their own positive demos."""

import pytest


@pytest.mark.experiment("add_positive")
def test_add_positive(cell, matrix, k):
    outcomes = cell.run("add_positive", k)

    assert [outcome.trial.query for outcome in outcomes] == matrix.easy
    assert all(len(outcome.trial.demos) == k for outcome in outcomes)
    if k == 1:
        assert all(outcome.right for outcome in outcomes)
