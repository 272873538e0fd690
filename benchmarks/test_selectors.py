"""The paper's open problem: picking a positive demo without the gold answer. The matrix scores each way for free."""

import pytest

SELECTORS = ("best_fixed", "bm25", "neighbours", "majority_vote")


@pytest.mark.experiment(*SELECTORS)
def test_selectors(cell, matrix, figures):
    oracle = sum(map(bool, matrix.positive.values()))

    for selector in SELECTORS:
        outcomes = cell.run(selector)
        assert [outcome.trial.query for outcome in outcomes] == cell.queries
        assert sum(outcome.right for outcome in outcomes) <= oracle
        assert figures[selector].is_mean_of(outcome.score.value for outcome in outcomes)
