"""The search: two prompts are chosen on some queries, and confirmed against today's on the others."""

import pytest

VERDICT_HOLDS = {
    "better": lambda change, margin: change.low > 0,
    "enough": lambda change, margin: change.low > -margin,
    "worse": lambda change, margin: change.high < -margin,
    "undecided": lambda change, margin: not change.low > -margin,
}


@pytest.mark.experiment("search")
def test_search(search):
    path = search.path

    assert set(path.choosing).isdisjoint(path.confirming)
    assert [decision.pick for decision in search.decisions] == ["shortest", "best"]
    for decision in search.decisions:
        pairs = decision.pairs
        assert {pair.pick.trial.query for pair in pairs} <= set(path.confirming)
        assert decision.change.n == len(pairs)
        assert VERDICT_HOLDS[decision.verdict](decision.change, path.margin)
        if not path.unlabelled:
            assert decision.change.is_mean_of(pair.pick.score.value - pair.today.score.value for pair in pairs)
