"""Section 4: every query with each single demo. A demo is positive for a query that it gets right."""

import pytest


@pytest.mark.experiment("matrix")
def test_matrix(cell, matrix):
    for query in cell.queries:
        assert tuple(sorted(matrix.positive[query] + matrix.negative[query])) == cell.sample.demos
