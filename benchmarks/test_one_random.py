"""Figures 1 and 2: one random demo for each query."""

import pytest


@pytest.mark.experiment("one_random")
def test_one_random(cell, outcomes, figures):
    assert [outcome.trial.query for outcome in outcomes] == cell.queries
    assert all(len(outcome.trial.demos) == 1 for outcome in outcomes)
    assert figures["one_random"].is_mean_of(outcome.score.value for outcome in outcomes)
