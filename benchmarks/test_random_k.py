"""The title's question: accuracy with 0, 1, 2, 4, ... N random demos."""

import pytest


@pytest.mark.experiment("random_k")
def test_random_k(cell, outcomes, figures, k):
    assert [outcome.trial.query for outcome in outcomes] == cell.queries
    assert all(len(outcome.trial.demos) == k for outcome in outcomes)
    assert figures["random_k", k].is_mean_of(outcome.score.value for outcome in outcomes)
