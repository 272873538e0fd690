"""The search: other prompts are tested against today's, and no test shows its own row."""

from collections import defaultdict
from statistics import fmean

import pytest


@pytest.mark.experiment("search")
def test_search(search, search_task, search_rows):
    path, queries = search.path, {query.id: query for query in search_task.askable}

    for trial, _, _ in search.outcomes:  # no request shows its own row, or one of its group
        asked, shown = queries[trial.query], [search_rows[number - 1] for number in trial.demos]
        assert all((demo.question, demo.choices) != (asked.question, asked.choices) for demo in shown)
        if path.uses_every_row and not search.notes:
            assert not asked.group or all(demo.group != asked.group for demo in shown)

    for decision in (decision for decision in search.decisions if decision.pairs):
        tested_on = [pair.pick.trial.query for pair in decision.pairs]
        assert tested_on == [pair.today.trial.query for pair in decision.pairs]
        assert len(set(tested_on)) == decision.change.n
        assert set(path.choosing).isdisjoint(tested_on)
        assert decision.change.low <= decision.change.value <= decision.change.high
        assert max(len(pair.pick.trial.demos) for pair in decision.pairs) <= decision.candidate.k
        if not search_task.drawn.demos:  # the user's own prompt is sent as it stands
            assert {pair.today.trial.demos for pair in decision.pairs} == {tuple(range(1, len(search_task.demos) + 1))}
        if not path.unlabelled and not path.metric:  # whatever the interval's formula, it agrees with the plain scores
            gains = defaultdict(list)
            for pick, today in decision.pairs:
                gains[path.group_of(pick.trial.query)].append(pick.score.value - today.score.value)
            gain = fmean(map(fmean, gains.values()))
            assert path.raced or decision.change.value == pytest.approx(gain, abs=1e-6)
            assert decision.change.low <= gain <= decision.change.high
            assert decision.verdict != "better" or gain > 0
            assert decision.verdict != "enough" or gain >= -path.margin
            assert decision.verdict != "worse" or gain < -path.margin
