"""A control: the oracle gets N tries, so its fair rival is N sampled replies to one fixed one-demo prompt."""

import pytest


@pytest.mark.experiment("pass_at")
def test_pass_at(cell):
    trials = {outcome.trial for outcome in cell.run("pass_at")}

    assert len(trials) == len(cell.queries) * len(cell.sample.demos)
    assert len({(trial.query, trial.demos) for trial in trials}) == len(cell.queries)
