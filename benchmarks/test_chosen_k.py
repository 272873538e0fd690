"""The advice, put to the test: one fixed set of k demos, chosen on half of the queries and asked on the rest."""

import pytest


@pytest.mark.experiment("chosen_k")
def test_chosen_k(cell, outcomes, figures, k):
    assert len(outcomes) < len(cell.queries)
    assert all(outcome.trial.demos == outcomes[0].trial.demos for outcome in outcomes)
    assert all(len(outcome.trial.demos) == k for outcome in outcomes)
    assert figures["chosen_k", k].is_mean_of(outcome.score.value for outcome in outcomes)
