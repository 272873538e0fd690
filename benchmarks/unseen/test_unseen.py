"""What a search recommends and what its rivals chose, on rows that none of them saw."""

import pytest


@pytest.mark.experiment("search")
def test_unseen(search, unseen_cell, standings, report):
    unseen, (ours, *others) = unseen_cell.task.unseen, standings

    seen = {row.question for row in (*unseen_cell.rows, *unseen_cell.task.askable)}
    assert seen.isdisjoint(row.question for row in unseen)
    for one in standings:
        assert one.accuracy.n == len(unseen)
        assert one.accuracy.is_mean_of(one.scores)
    for other in others:
        assert ours.lead_over(other).value == pytest.approx(ours.accuracy.value - other.accuracy.value)
    report(standings)
