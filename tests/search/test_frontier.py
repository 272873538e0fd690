"""What the reports say and draw of a search over several models and wordings."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest

from icl_bench.core import Prices
from icl_bench.search.grid import Wording
from icl_bench.search.report.charts import plotted
from icl_bench.search.report.frontier import entries, frontier_of
from icl_bench.search.report.grids import frontier_section, tried_section
from icl_bench.search.report.names import row_name
from icl_bench.search.report.pages import page_of, search_files
from tests.simulated.grid_worlds import PRICES, SmallNeedsRetrieval
from tests.simulated.search_worlds import Run, result_of

FRONTIER, BY_TOKENS = Path("figures/frontier.svg"), Path("figures/search.svg")


class Small(SmallNeedsRetrieval):
    rows, wordings = 80, ("route.yaml", "terse.yaml")


def searched(prices, *further_wordings):
    world = Small(1)
    problem = world.problem()
    grid = replace(problem.grid, prices=prices, wordings=problem.grid.wordings + further_wordings)
    world.variants = grid.variants
    search = result_of(Run(world, replace(problem, grid=grid, prices=prices["large"])))
    return replace(search, info=replace(search.info, prices=prices["large"]))


@cache
def priced():
    return searched(PRICES)


def page(search):
    return search_files([search])[page_of(search)]


def test_no_prompt_is_both_cheaper_and_better_than_one_of_the_frontier():
    found = entries(priced())
    front = frontier_of(found)
    assert len(found) == len(priced().tried) + 1
    for one in found:
        assert any(on.usd_per_1000 <= one.usd_per_1000 and on.gain.value > one.gain.value - 0.001 for on in front)
        assert not any(one.usd_per_1000 < on.usd_per_1000 and one.gain.value > on.gain.value for on in front)


def test_a_pick_stands_where_the_decision_puts_it_and_any_other_at_its_likely_gain():
    search = priced()
    expected = {one.candidate: search.today_accuracy.value + one.gain for one in search.tried}
    expected |= {pick.candidate: pick.accuracy for pick in search.shown_picks}
    points = {entry.candidate: point.value for entry, point in plotted(search)[1:]}
    assert points == pytest.approx(expected, abs=0.001)
    raw = {one: search.evidence.score(search.outcomes_under(one)) for one in points}
    assert points != pytest.approx(raw, abs=0.02)


def test_the_page_explains_cheapest_and_names_each_model_and_wording():
    text = page(priced())
    assert "and cheapest, the one with the fewest dollars" in text
    assert "Wordings: route.yaml (yours) and terse.yaml." in text
    assert all(f"model, {model}: " in text for model in PRICES)
    assert "demos (small" not in text
    assert {"Model", "Wording", "$ per 1,000"} <= set(tried_section(priced()).table[0])


def test_a_model_with_no_price_is_named_and_never_drawn_by_its_tokens():
    search = searched(PRICES | {"small": None})
    files = search_files([search])
    assert BY_TOKENS not in files
    assert "small" not in repr(files[FRONTIER])
    assert "Left out, since no price is known: small." in frontier_section(search).findings
    headers, rows = tried_section(search).table
    assert {row[headers.index("$ per 1,000")] for row in rows if "small" in row} == {"unknown"}
    assert "Tokens against yours" not in headers


def test_with_no_price_at_all_only_the_wordings_of_one_model_get_a_figure():
    assert not {FRONTIER, BY_TOKENS} & search_files([searched(dict.fromkeys(PRICES))]).keys()
    files = search_files([searched({"large": None})])
    assert FRONTIER not in files
    assert files[BY_TOKENS].svg()


@pytest.mark.parametrize("todays", [None, PRICES["large"]])
def test_names_stay_text_and_a_free_model_is_drawn(todays):
    name = "<i>$x$|_y_"
    prices = {"large": todays, "small": Prices(0, 0, 0)}
    search = searched(prices, Wording(name, (), is_written=True))
    search = replace(
        search,
        path=replace(
            search.path,
            variants={
                key: one._replace(model=name) if one.model == "small" else one
                for key, one in search.path.variants.items()
            },
        ),
        facts=replace(search.facts, prices={"large": todays, name: prices["small"]}),
    )
    assert "<i>" not in page(search)
    assert "(written by the teacher)" in page(search)
    chart, points = search_files([search])[FRONTIER], [point for _, point in plotted(search)]
    for narrow in (False, True):
        assert name in ElementTree.fromstring(chart.svg(narrow=narrow)).itertext()
        (width, height), places = chart.places(points, narrow=narrow)
        assert all(0 < x < width and 0 < y < height for x, y in places)


def test_only_a_row_whose_answer_the_teacher_gave_is_model_labelled():
    assert row_name(priced(), "teacher:l7") == "model-labelled row l7"
    assert row_name(priced(), "teacher:row:q7") == "row q7 (filled in by the teacher)"
