"""A control: the matrix and the two curves again, under a second wording, with the first wording's labels."""

import pytest


@pytest.mark.experiment("retest_matrix", "matrix")
def test_retest_matrix(cell):
    first = [outcome.trial for outcome in cell.run("matrix")]

    assert [outcome.trial for outcome in cell.run("retest_matrix")] == [t._replace(retest=True) for t in first]


@pytest.mark.experiment("retest_add_positive")
def test_retest_add_positive(cell, matrix, k):
    trials = [outcome.trial for outcome in cell.run("retest_add_positive", k)]

    assert [trial.query for trial in trials] == matrix.easy
    assert all(set(trial.demos) <= set(matrix.positive[trial.query]) for trial in trials)


@pytest.mark.experiment("retest_add_negative")
def test_retest_add_negative(cell, matrix, k):
    trials = [outcome.trial for outcome in cell.run("retest_add_negative", k)]

    assert [trial.query for trial in trials] == matrix.hard
    assert all(set(trial.demos) <= set(matrix.negative[trial.query]) for trial in trials)
