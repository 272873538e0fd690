"""Figures 1 and 2: one positive demo wherever there is one. It needs the gold answer, so it is an oracle."""

import pytest


@pytest.mark.experiment("one_positive", "matrix")
def test_one_positive(outcomes, matrix, figures):
    assert [outcome.right for outcome in outcomes] == [bool(demos) for demos in matrix.positive.values()]
    assert figures["one_positive"].is_mean_of(outcome.score.value for outcome in outcomes)
