"""Figures 1 and 2: one positive demo wherever there is one. It needs the gold answer, so it is an oracle."""

from statistics import fmean

import pytest


@pytest.mark.experiment("one_positive")
def test_one_positive(cell, matrix):
    one_positive = fmean(outcome.right for outcome in cell.run("one_positive"))
    counts = [len(demos) for demos in matrix.positive.values()]

    assert one_positive == fmean(count >= 1 for count in counts)
    assert one_positive >= fmean(count / len(cell.sample.demos) for count in counts)  # one_expected
