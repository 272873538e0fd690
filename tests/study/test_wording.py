"""Each kind of advice in words. test_advice.py and test_worlds.py test which kind a study gives."""

from dataclasses import replace
from pathlib import Path

from icl_bench.core import Prices
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report import findings
from tests.simulated.snapshots import assert_is_snapshot
from tests.simulated.tables import FOR_ADVICE, result_in


def cell(result_of, queries=200, experiments=FOR_ADVICE, **info):
    """Of 4 demos. A prompt has 10 tokens, and 10 more for each demo."""
    result = result_in(result_of, queries, 4, experiments)
    return Summary(replace(result, info=replace(result.info, **info)))


def test_the_advice_in_words():
    prices = Prices(prompt=100, cached=10, completion=400, cache_minimum=0)
    cells = {
        "every prompt is right": cell(lambda query, demos: True),
        "demo 3 is all that it takes, with prices": cell(lambda query, demos: 3 in demos, 300, prices=prices),
        "demo 3 works only alone": cell(lambda query, demos: demos == (3,)),
        "it takes all demos": cell(lambda query, demos: len(demos) == 4),
        "it takes two demos, on 30 queries": cell(lambda query, demos: len(demos) >= 2, 30),
        "any demo will do, and no set was tested": cell(lambda query, demos: bool(demos), experiments=FOR_ADVICE[:3]),
        "no demos is cut off": cell(lambda query, demos: bool(demos) or "truncated"),
        "all demos are cut off": cell(lambda query, demos: len(demos) < 4 or "truncated"),
        "1 query in 50 is right": cell(lambda query, demos: query % 50 == 0),
        "only the matrix was run": cell(lambda query, demos: True, experiments=["matrix"]),
    }

    def words(one):
        remarks = findings.on_advice(one), one.advice and findings.on_demos(one), findings.on_cut_off_arms(one)
        return "\n".join(filter(None, remarks))

    assert_is_snapshot({world: words(one) for world, one in cells.items()}, Path(__file__).with_name("advice.txt"))
