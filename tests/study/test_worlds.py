"""Simulated worlds whose truth is known must get the right verdicts and the right advice."""

import random
from dataclasses import astuple

import pytest

from icl_bench.study.report import findings
from tests.simulated.models import by_chance, following, write_planted_task
from tests.simulated.tables import stored_summary

RETEST_CLAIMS = ("positive_is_stable", "positives_interfere", "negatives_combine")


def own_chance(asked):
    return 0.1 + 0.8 * random.Random(asked.query).betavariate(0.4, 0.4)


def verdicts(study, serve_directly, model, queries):
    study.record_here(serve_directly(model), *write_planted_task(study.folder, queries, 4), "--icl-controls")
    assert study.report("claims.csv").startswith("model,dataset,strategy,claim,verdict,estimate,low,high,n\n")
    return {row["claim"]: row["verdict"] for row in study.rows("claims.csv")}


@pytest.mark.parametrize("second_wording", [0, 0.1, -0.1])
def test_pure_luck_gives_the_papers_findings_and_fails_to_pass_the_controls(study, serve_directly, second_wording):
    found = verdicts(
        study, serve_directly, by_chance(lambda asked: own_chance(asked) + second_wording * asked.retest), 200
    )

    assert [found[claim] for claim in ("one_positive_beats_all", "positives_hurt", "negatives_help")] == ["holds"] * 3
    assert "holds" not in [found[claim] for claim in (*RETEST_CLAIMS, "oracle_beats_resampling")]


def test_an_affinity_between_queries_and_demos_is_stable(study, serve_directly):
    found = verdicts(
        study, serve_directly, by_chance(lambda asked: 0.9 if asked.query % 4 + 1 in asked.demos else 0.1), 60
    )

    assert (found["positive_is_stable"], found["oracle_beats_resampling"]) == ("holds", "holds")
    assert (found["one_demo_suffices"], found["easy_dominates"]) == ("fails", "fails")


def test_interference_is_found(study, serve_directly):
    found = verdicts(study, serve_directly, by_chance(lambda asked: 0.9 if len(asked.demos) == 1 else 0.5), 60)

    assert (found["positives_interfere"], found["easy_dominates"], found["one_demo_suffices"]) == ("holds",) * 3


def test_demos_that_work_only_together_help_hard_queries_alone(study, serve_directly):
    found = verdicts(study, serve_directly, following(lambda asked: asked.query % 4 or len(asked.demos) > 1), 80)

    assert (found["negatives_combine"], found["all_demos_help_hard_only"]) == ("holds", "holds")


def advised(study, serve_directly, model, queries, demos, *flags):
    """The cell, whose advice the terminal and the report both give."""
    output = study.record_here(serve_directly(model), *write_planted_task(study.folder, queries, demos), *flags)
    cell = stored_summary(study)
    assert f"planted, standard: {findings.on_advice(cell)}" in output.splitlines()
    assert findings.on_advice(cell).replace("$", "\\$") in study.report("recommendation.md")
    return cell


@pytest.mark.parametrize("enough", [0, 1, 4, 6])
def test_it_recommends_the_count_that_is_truly_enough(study, serve_directly, enough):
    model = following(lambda asked: asked.query % 5 and len(asked.demos) >= enough)

    cell = advised(study, serve_directly, model, 70, 6, "--icl-margin", "20")

    assert len(cell.advice.demos) == enough
    assert (cell.advice.confirmed is None, cell.advice.is_settled) == (enough == 6, enough == 6)
    assert not any(cell.claims[claim].recorded for claim in RETEST_CLAIMS)


def test_the_one_good_demo_is_chosen_confirmed_and_priced(study, serve_directly):
    prices = "--icl-price-in", "100", "--icl-price-cached", "10", "--icl-price-out", "400", "--icl-cache-minimum", "0"
    model = following(lambda asked: 3 in asked.demos)

    cell = advised(study, serve_directly, model, 120, 3, *prices, "--icl-margin", "10")

    assert cell.advice.demos == (3,)
    assert (cell.advice.confirmed.accuracy.value, cell.advice.confirmed.change.n) == (1, 60)
    # A demo is 11 words, so two fewer save 22 tokens a query: $2.20 per 1,000 queries.
    # A bare prompt has 16 words, and one demo makes 17, so all 22 are in the cached prefix.
    assert astuple(cell.advice.saving) == pytest.approx((22_000, 0, 2.2, 0.22))
    assert [record.demo for record in cell.demos if record.verdict == "keep"] == [3]
    assert findings.on_demos(cell) in study.report("demos.md")


def test_a_demo_that_adds_nothing_is_named(study, serve_directly):
    # Alone, demo 1 solves the odd queries, 2 the even ones, and 3 those of demo 1 but for query 3.
    solves = {1: lambda query: query % 2, 2: lambda query: not query % 2, 3: lambda query: query % 2 and query != 3}
    model = following(lambda asked: any(solves[demo](asked.query) for demo in asked.demos))

    cell = advised(study, serve_directly, model, 90, 3)

    assert [(one.demo, one.redundant_with) for one in cell.demos if one.verdict == "redundant"] == [(3, 1)]


def test_an_undecided_study_names_the_shorter_prompt_that_risks_least(study, serve_directly):
    # Of 30 queries, fewer than two demos lose 4. Two lose none, which 30 queries cannot show to be within 5 points.
    model = following(lambda asked: len(asked.demos) >= 2 or asked.query % 8 != 1)

    advice = advised(study, serve_directly, model, 30, 4).advice

    assert (advice.confirmed, advice.is_settled) == (None, False)
    assert (advice.nearest.k, advice.nearest.demos) == (2, None)


def test_on_pure_noise_it_claims_no_best_demo_and_no_selector_gain(study, serve_directly):
    cell = advised(study, serve_directly, by_chance(lambda asked: 0.5), 100, 8)

    assert (cell.advice.confirmed, cell.advice.is_settled) == (None, False)
    assert cell.advice.nearest.queries_needed > 100
    assert [record.lead.low > 0 for record in cell.demos] == [False] * 8
    assert [record.gain.low > 0 for record in cell.selectors] == [False] * 4
