"""A control: the oracle gets N tries, so its fair rival is N sampled replies to one fixed one-demo prompt."""

import pytest


@pytest.mark.experiment("pass_at")
def test_pass_at(cell, outcomes, figures):
    tries = len(cell.sample.demos)
    solved = {outcome.trial.query for outcome in outcomes if outcome.right}

    assert len({outcome.trial for outcome in outcomes}) == len(cell.queries) * tries
    assert len({(outcome.trial.query, outcome.trial.demos) for outcome in outcomes}) == len(cell.queries)
    assert figures["pass_at", tries].is_mean_of(query in solved for query in cell.queries)
