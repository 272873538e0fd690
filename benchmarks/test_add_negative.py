"""Figures 9 to 12: hard queries get more and more of their own negative demos."""

import pytest


@pytest.mark.experiment("add_negative")
def test_add_negative(cell, matrix, k):
    outcomes = cell.run("add_negative", k)

    assert [outcome.trial.query for outcome in outcomes] == matrix.hard
    assert all(len(outcome.trial.demos) == k for outcome in outcomes)
    if k == 1:
        assert not any(outcome.right for outcome in outcomes)
