"""The search: two prompts are chosen on some queries, and confirmed against today's on the others."""

from statistics import fmean

import pytest


@pytest.mark.experiment("search")
def test_search(search, search_task):
    path, rows = search.path, (*search_task.demos, *search_task.pool)
    queries = {query.id: query for query in (*search_task.queries, *search_task.unlabelled)}

    for trial, _, _ in search.outcomes:  # no request shows its own row
        asked = queries[trial.query]
        assert all((rows[n - 1].question, rows[n - 1].choices) != (asked.question, asked.choices) for n in trial.demos)

    for decision in (decision for decision in search.decisions if decision.pairs):
        tested_on = [pair.pick.trial.query for pair in decision.pairs]
        assert tested_on == [pair.today.trial.query for pair in decision.pairs]
        assert len(set(tested_on)) == decision.change.n
        assert set(path.choosing).isdisjoint(tested_on)
        assert {pair.today.trial.demos for pair in decision.pairs} == {tuple(range(1, len(search_task.demos) + 1))}
        assert {len(pair.pick.trial.demos) for pair in decision.pairs} == {decision.candidate.k}
        if not path.unlabelled:  # whatever the interval's formula, a verdict agrees with the plain scores
            gains = [pair.pick.score.value - pair.today.score.value for pair in decision.pairs]
            assert decision.change.is_mean_of(gains)
            assert decision.verdict != "better" or fmean(gains) > 0
            assert decision.verdict != "enough" or fmean(gains) >= -path.margin
            assert decision.verdict != "worse" or fmean(gains) < -path.margin
