"""Section 4: every query with each single demo. A demo is positive for a query that it gets right."""

import pytest


@pytest.mark.experiment("matrix")
def test_matrix(cell, matrix, figures):
    demos = cell.sample.demos

    assert all(tuple(row) == demos for row in matrix.rows.values())
    assert figures["one_expected"].is_mean_of(
        sum(row[demo].score.value for demo in demos) / len(demos) for row in matrix.rows.values()
    )
