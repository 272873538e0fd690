"""Figures 1 and 2: the usual few-shot prompt, with every demo in its given order."""

import pytest


@pytest.mark.experiment("all_demos")
def test_all_demos(cell, outcomes, figures):
    assert [outcome.trial.query for outcome in outcomes] == cell.queries
    assert {outcome.trial.demos for outcome in outcomes} == {cell.sample.demos}
    assert figures["all_demos"].is_mean_of(outcome.score.value for outcome in outcomes)
