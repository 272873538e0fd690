"""A control: the matrix and the two curves again, under a second wording, with the first wording's labels."""

from statistics import fmean

import pytest


@pytest.mark.experiment("retest_matrix", "matrix")
def test_retest_matrix(cell, outcomes, matrix, figures):
    scores = {(outcome.trial.query, *outcome.trial.demos): outcome.score.value for outcome in outcomes}

    def retest(query, demos):
        return fmean(scores[query, demo] for demo in demos)

    assert [outcome.trial for outcome in outcomes] == [o.trial._replace(retest=True) for o in cell.run("matrix")]
    assert figures["retest_one_expected"].is_mean_of(retest(query, cell.sample.demos) for query in cell.queries)
    assert figures["retest_single_positive"].is_mean_of(retest(q, matrix.positive[q]) for q in matrix.easy)
    assert figures["retest_single_negative"].is_mean_of(retest(q, matrix.negative[q]) for q in matrix.hard)


@pytest.mark.experiment("retest_add_positive")
def test_retest_add_positive(outcomes, matrix, figures, k):
    assert [outcome.trial.query for outcome in outcomes] == matrix.easy
    assert all(set(o.trial.demos) <= set(matrix.positive[o.trial.query]) for o in outcomes)
    assert figures["retest_add_positive", k].is_mean_of(outcome.score.value for outcome in outcomes)


@pytest.mark.experiment("retest_add_negative")
def test_retest_add_negative(outcomes, matrix, figures, k):
    assert [outcome.trial.query for outcome in outcomes] == matrix.hard
    assert all(set(o.trial.demos) <= set(matrix.negative[o.trial.query]) for o in outcomes)
    assert figures["retest_add_negative", k].is_mean_of(outcome.score.value for outcome in outcomes)
