"""Figures 1 and 2: one random demo for each query."""

import pytest


@pytest.mark.experiment("one_random", "matrix")
def test_one_random(cell, matrix):
    outcomes = cell.run("one_random")

    assert [outcome.trial.query for outcome in outcomes] == cell.queries
    for outcome in outcomes:
        (demo,) = outcome.trial.demos
        assert outcome.right == (demo in matrix.positive[outcome.trial.query])
