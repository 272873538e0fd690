"""What a search recommends and what its rivals chose, on rows that none of them saw."""

import pytest


@pytest.mark.experiment("search")
def test_unseen(search, unseen_cell, standings, report):
    unseen = [row.question for row in unseen_cell.task.unseen]
    assert set(unseen).isdisjoint(unseen_cell.queries[outcome.trial.query].question for outcome in search.outcomes)

    for standing in (one for one in standings if one.requests):
        for question, request in zip(unseen, standing.requests, strict=True):
            *shown, asked = (turn["content"] for turn in request.body["messages"] if turn["role"] == "user")
            assert asked == question
            assert set(unseen).isdisjoint(shown)
            assert request.model == standing.model
    report(standings)
