"""A control: the oracle gets N tries, so its fair rival is N sampled replies to one fixed one-demo prompt."""

import pytest


@pytest.mark.experiment("pass_at")
def test_pass_at(cell, outcomes, figures):
    tries = len(cell.sample.demos)
    best = dict.fromkeys(cell.queries, 0.0)
    for trial, _, score in outcomes:
        best[trial.query] = max(best[trial.query], score.value)

    assert len({outcome.trial for outcome in outcomes}) == len(cell.queries) * tries
    assert len({(outcome.trial.query, outcome.trial.demos) for outcome in outcomes}) == len(cell.queries)
    assert figures["pass_at", tries].is_mean_of(best.values())
