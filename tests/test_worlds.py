"""Simulated worlds whose truth is known must get the right verdicts and the right advice."""

import random

import pytest

from tests.simulated.models import by_chance, following, write_planted_task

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


def advice(study, serve_directly, model, queries, demos, *flags):
    output = study.record_here(serve_directly(model), *write_planted_task(study.folder, queries, demos), *flags)
    verdict = next(line for line in output.splitlines() if line.startswith("planted, standard: ")).split(": ", 1)[1]
    assert verdict.replace("$", "\\$") in study.report("recommendation.md")
    assert "at worst" in verdict
    return verdict


@pytest.mark.parametrize(
    ("enough", "words"), [(0, "Use no demos"), (1, "Use 1 of the 6"), (4, "Use 4 of the 6"), (6, "Keep all 6 demos.")]
)
def test_it_recommends_the_count_that_is_truly_enough(study, serve_directly, enough, words):
    model = following(lambda asked: asked.query % 5 and len(asked.demos) >= enough)

    assert advice(study, serve_directly, model, 70, 6, "--icl-margin", "20").startswith(words)
    assert "not recorded" in study.report("claims.md")


def test_the_one_good_demo_is_chosen_confirmed_and_priced(study, serve_directly):
    prices = "--icl-price-in", "100", "--icl-price-cached", "10", "--icl-price-out", "400", "--icl-cache-minimum", "0"
    verdict = advice(
        study, serve_directly, following(lambda asked: 3 in asked.demos), 120, 3, *prices, "--icl-margin", "10"
    )

    assert verdict.startswith("Use 1 of the 3 demos (demo 3)")
    assert "That prompt scores 100.0% on 60 queries that had no part in the choice." in verdict
    # A demo is 11 words, so two fewer save 22 tokens a query: $2.20 per 1,000 queries.
    assert "saves 22,000 prompt tokens, with as many reply tokens. That saves $2.20" in verdict
    # A bare prompt has 16 words, and one demo makes 17, so all 22 are in the cached prefix.
    assert "$0.2200 where the demos are cached" in verdict
    assert "Keep: demo 3." in study.report("recommendation.md")


def test_a_demo_that_adds_nothing_is_named(study, serve_directly):
    # Alone, demo 1 solves the odd queries, 2 the even ones, and 3 those of demo 1 but for query 3.
    solves = {1: lambda query: query % 2, 2: lambda query: not query % 2, 3: lambda query: query % 2 and query != 3}
    model = following(lambda asked: any(solves[demo](asked.query) for demo in asked.demos))
    study.record_here(serve_directly(model), *write_planted_task(study.folder, 90, 3))

    assert "Redundant: demo 3." in study.report("recommendation.md")


def test_an_undecided_study_names_the_shorter_prompt_that_risks_least(study, serve_directly):
    # Of 30 queries, fewer than two demos lose 4. Two lose none, which 30 queries cannot show to be within 5 points.
    verdict = advice(
        study, serve_directly, following(lambda asked: len(asked.demos) >= 2 or asked.query % 8 != 1), 30, 4
    )

    assert verdict.startswith("Keep all 4 demos for now")
    assert "The nearest has 2 random demos" in verdict


def test_on_pure_noise_it_claims_no_best_demo_and_no_selector_gain(study, serve_directly):
    verdict = advice(study, serve_directly, by_chance(lambda asked: 0.5), 100, 8)

    assert "No shorter prompt is confirmed" in verdict
    assert "queries in all would decide" in verdict
    assert "No demo is shown to be best. No selector is shown to beat a random demo." in study.report(
        "recommendation.md"
    )
