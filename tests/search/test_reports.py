"""What the reports say of searches of simulated models."""

import csv
import re
from collections import Counter
from dataclasses import replace
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

import pytest

from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.core import Prices, Score
from icl_bench.experiments.experiment import SEARCH
from icl_bench.experiments.search import Problem, facts_of
from icl_bench.grading.json_values import FieldResult
from icl_bench.reporting.build import Reports
from icl_bench.reporting.search.decision import decision_text, on_several
from icl_bench.reporting.search.tables import by_field
from icl_bench.store.outcomes import columns_for, write_rows
from icl_bench.store.results import CellInfo
from icl_bench.store.runs import Settings
from icl_bench.store.searches import SearchResult
from tests.measure.search_looks import tango_z
from tests.simulated import search_worlds as worlds
from tests.simulated.search_worlds import Run, changed, overflowing, with_task


def result_of(run, dataset="tickets", with_text=True, **cell):
    task = run.problem.task
    info = CellInfo(
        settings=Settings(name="simulated", model="simulated"),
        dataset=dataset,
        strategy="standard",
        kind=task.answers.kind,
        demos=len(task.demos),
        queries=len(task.queries),
        all_queries=len(task.queries),
        task_digest="",
        groups=(),
        arms=(SEARCH,),
        notes=(),
        margin=5,
        prices=Prices(2, 2, 10),
        **cell,
    )
    rows = write_rows(SEARCH, run.outcomes, columns_for(info.grading))
    return SearchResult(info, run.path, facts_of(run.problem, run.path, with_text=with_text), rows)


def pages_of(result):
    return {path.name: text for path, text in Reports(Path("nowhere"), [], [result]).texts.items()}


def said(run):
    return decision_text(SearchSummary(result_of(run)))


def decisions_of(result):
    return list(csv.DictReader(StringIO(pages_of(result)["decisions.csv"])))


@pytest.fixture(scope="module")
def mislabelled():
    world = worlds.Mislabelled(1)
    return world, Run(world)


def test_the_decision_gives_what_the_confirming_calls_gave(mislabelled):
    world, run = mislabelled
    shortest, best = decisions_of(result_of(run))
    assert (
        ",".join(best)
        == "model,dataset,strategy,pick,selector,k,verdict,estimate,low,high,n,accuracy,prompt_tokens,calls"
    )
    assert (shortest["pick"], best["pick"], best["verdict"]) == ("shortest", "best", "better")
    demos, queries = tuple(int(row[1:]) for row in run.best.candidate.rows), run.path.confirming[: int(best["n"])]
    calls = [outcome for trial, outcome in world.recorded.items() if trial.demos == demos and trial.query in queries]
    accuracy, tokens = sum(outcome.right for outcome in calls) / len(queries), calls[0].reply.prompt_tokens
    assert (float(best["accuracy"]), float(best["prompt_tokens"])) == pytest.approx((accuracy, tokens), abs=1e-6)
    assert 0 < float(best["low"]) < float(best["estimate"]) < float(best["high"])
    text = said(run)
    assert text.startswith(f"tickets: {len(demos)} demos do better than your 24.")
    assert re.search(
        rf"best +{len(demos)} +{accuracy:.1%} .* {tokens} +{(2 * tokens + 10 * 2) / 1000:.2f} +better", text
    )
    spent = sum(2 * outcome.reply.prompt_tokens + 10 * 2 for outcome in world.recorded.values()) / 1e6
    assert f"{len(world.recorded):,} calls, ${spent:.2f}" in text
    assert f"Demo {world.culprit} may be mislabelled" in text
    assert text.endswith("Next: icl-bench prompt tickets --pick best")


def test_the_page_has_the_demos_the_labels_and_the_confusions(mislabelled):
    world, run = mislabelled
    page = pages_of(result_of(run))["recommendation.md"]
    assert all(run.problem.rows[row].question in page for row in run.best.candidate.rows)
    harmed, queries = worlds.LABELS[world.culprit % 6], run.path.confirming[: max(d.change.n for d in run.decisions)]
    answers = Counter(
        outcome.answer
        for trial, outcome in world.recorded.items()
        if trial.demos == world.today and trial.query in queries and world.topic[trial.query] == world.culprit % 6
    )
    assert re.search(rf"\| {harmed} +\| 3 +\| {answers[harmed] / answers.total():.0%} of {answers.total()} ", page)
    wrong = world.label_shown(world.culprit)
    assert re.search(rf"\| yours +\| {harmed} +\| {wrong} +\| {answers[wrong]} of {answers.total()} ", page)
    assert "Order alone: your 24 demos in another order" in page.partition("### Exploratory")[2]


def test_a_published_dataset_leaves_no_text(mislabelled):
    _, run = mislabelled
    pages = pages_of(result_of(run, with_text=False))
    assert not re.search(r"word\d", "".join(pages.values()))
    assert all(f"| {row} " in pages["recommendation.md"] for row in run.best.candidate.rows)


def test_the_files_are_written_checked_and_removed(mislabelled, tmp_path):
    reports = Reports(tmp_path, [], [result_of(mislabelled[1])])
    assert len(list(reports.differences())) > 3
    reports.write()
    assert not list(reports.differences())
    figure = (tmp_path / "simulated/figures/search.svg").read_text()
    assert all(f'id="panel-1-{series}"' in figure for series in ("tried", "today", "shortest", "best"))
    assert "simulated/recommendation.md" in (tmp_path / "README.md").read_text()


def test_the_index_opens_with_a_row_for_each_search(mislabelled):
    results = [result_of(mislabelled[1], dataset) for dataset in ("mail", "tickets")]
    _, answer, table, *_ = Reports(Path("nowhere"), [], results).texts[Path("README.md")].split("\n\n")
    best = decisions_of(results[0])[1]
    accuracy, gain = float(best["accuracy"]), float(best["estimate"])
    assert answer == "Of 2 searches, 2 found a better prompt."
    assert re.search(rf"\| mail .* do better than your 24\. +\| {accuracy - gain:.1%} +\| {accuracy:.1%} ", table)


def test_beside_retrieval_stands_the_nearest_rows_label():
    world = worlds.SimilarHelps(0, queries=300)
    run = Run(world, max_calls=900)
    calls = [pair.pick.trial for pair in run.best.pairs]
    copied = sum(world.demo_topic[trial.demos[-1]] % 6 == world.topic[trial.query] % 6 for trial in calls) / len(calls)
    assert re.search(rf"no model +nearest row's label +{copied:.1%}", said(run))
    assert "needs no model" in said(run)


def test_where_nothing_works_fewer_demos_are_not_advised():
    def constant(outcome):
        right = world.topic[outcome.trial.query] == 0
        return outcome._replace(score=Score(float(right), "billing", "right" if right else "wrong"))

    world = worlds.World(0, queries=400)
    run = Run(changed(world, constant))
    assert run.shortest.verdict == "enough"
    assert SearchSummary(result_of(run)).recommended is None
    assert said(run).startswith("tickets: Nothing works")
    assert "--pick" not in said(run)


def test_undecided_says_what_is_ruled_out_and_how_to_go_on():
    run = Run(worlds.AnyTwo(0), max_calls=500)
    loss = float(re.search(r"a loss of more than ([\d.]+) points is ruled out", said(run))[1])
    assert 0 <= loss + 100 * run.shortest.change.low < 0.1
    assert "confirming queries would decide" in said(run)
    assert "larger cap" in said(run)


def test_a_longer_set_that_was_tested_is_reported_though_it_is_no_pick():
    run = Run(worlds.AnyTwo(3), max_calls=1500)
    longer, confirming = run.path.contenders[2], set(run.path.confirming)
    k = run.path.candidates[longer.candidate].k
    scores = {(one.trial.query, len(one.trial.demos)): one.score.value for one in run.outcomes}
    today = run.path.candidates[0].k
    gains = [scores[query, k] - scores[query, today] for query in confirming if (query, k) in scores]

    assert k not in (run.shortest.candidate.k, run.best.candidate.k)
    assert f"with {k} demos was tested on {len(gains)} queries: {100 * sum(gains) / len(gains):+.1f} (" in said(run)
    assert "After shortest" not in said(Run(worlds.AnyTwo(3), max_calls=500))


def on_half_of_the_queries(world, **settings):
    queries = world.task.queries
    return Run(world, Problem(world.task, queries[: len(queries) // 2], seed=world.seed, **settings))


def test_a_longer_set_that_overflows_is_reported():
    world = worlds.AnyTwo(3)
    path = Run(world, max_calls=1500).path
    k = path.candidates[path.contenders[2].candidate].k
    changed(world, overflowing(lambda trial: len(trial.demos) == k and trial.query == path.confirming[100]))
    assert f"with {k} demos was tested.\nFor that prompt, there is no verdict" in said(Run(world, max_calls=1500))


def test_a_confirmed_longer_set_stays_recommended_while_added_queries_wait():
    world = worlds.AnyTwo(10095, 0.3, 800, 4)
    before = on_half_of_the_queries(world)
    after = Run(world, stored=before.path, max_calls=2100)
    assert (before.shortest.verdict, bool(before.shortest.replaces)) == ("enough", True)
    assert (after.shortest.verdict, after.shortest.candidate) == ("enough", before.shortest.candidate)


def test_a_longer_set_is_left_out_once_added_queries_confirm_the_shortest():
    world = worlds.Fickle(10073, 0, 400, 24)
    before = on_half_of_the_queries(world)
    assert "After shortest" in said(before)
    assert "After shortest" not in said(Run(world, stored=before.path))


def test_a_test_that_gave_up_says_so_and_promises_no_look():
    run = Run(worlds.MoreIsBetter(3))
    assert run.path.finished
    assert run.best.change.n < len(run.path.confirming)
    assert re.search("For best, .* stopped, since the other queries were unlikely to show that it is better", said(run))


def test_the_forecast_allows_for_queries_that_overflow_todays_prompt():
    world = worlds.OneForEachLabel(141, 0, 800, 2)
    changed(world, overflowing(lambda trial: trial.demos == world.today and int(trial.query[1:]) % 4 == 0))
    run = Run(world, margin=0.02, max_calls=900)
    assert {pair.pick.score.value - pair.today.score.value for pair in run.best.pairs} == {0}
    passed = [n for n, z in run.path.contenders[1].looks if tango_z(0, 0, 0.75 * n, -0.02) > z]
    assert run.best.queries_to_decide == passed[0]


@pytest.mark.parametrize("seed", range(8))
def test_the_forecast_is_the_first_look_that_the_same_rates_would_pass(seed):
    run = Run(worlds.AnyTwo(seed), max_calls=600)
    changes = Counter(pair.pick.score.value - pair.today.score.value for pair in run.shortest.pairs)
    so_far = changes.total()

    def passes(n, z):
        gains, losses = changes[1] * n / so_far, changes[-1] * n / so_far
        return max(tango_z(gains, losses, n, -0.05), tango_z(losses, gains, n, 0.05)) > z

    looks, forecast = run.path.contenders[0].looks, run.shortest.queries_to_decide
    if passed := [n for n, z in looks if n > so_far and passes(n, z)]:
        assert forecast == passed[0]
    else:  # a further look spends 0.1% or a little more, so its z is 3.02 to 3.09
        assert passes(forecast, 3.02)
        assert not passes(0.9 * forecast, 3.09)


@pytest.mark.parametrize(("high", "is_shown"), [(-0.01, True), (0.01, False)])
def test_an_undecided_pick_that_surely_loses_says_so(high, is_shown):
    search = SearchSummary(result_of(Run(worlds.AnyTwo(0), max_calls=500)))
    change = search.shortest.change._replace(value=-0.08, low=-0.15, high=high)
    search.decisions = [replace(decision, change=change) for decision in search.decisions]
    assert ("some loss is shown, but a loss of more than 15.0 points" in decision_text(search)) == is_shown


def test_partial_credit_is_named_only_where_it_is_given():
    def halved(outcome):
        return outcome._replace(score=outcome.score._replace(value=max(outcome.score.value, 0.5)))

    def text(world):
        return decision_text(SearchSummary(result_of(Run(world, max_calls=500), grading="json")))

    assert "partial credit" in text(changed(worlds.AnyTwo(0), halved))
    assert "partial credit" not in text(worlds.AnyTwo(0))


def test_fields_that_no_gold_has_share_the_last_row():
    fields = {
        "yours": [FieldResult("city", 4, 4, 2), FieldResult("mood", 0, 3, 0), FieldResult("day", 0, 1, 0)],
        "best": [FieldResult("city", 4, 4, 4), FieldResult("day", 1, 0, 0), FieldResult("year", 0, 1, 0)],
    }
    assert by_field(SimpleNamespace(fields=fields))[1] == [
        ["day", "0.0 (0 of 0)", "0.0 (0 of 1)"],
        ["city", "50.0 (2 of 4)", "100.0 (4 of 4)"],
        ["In no gold: mood, year", "3 values", "1 value"],
    ]


def test_a_long_table_of_fields_keeps_the_worst_and_counts_the_rest():
    fields = {"yours": [FieldResult(f"f{wrong}", 200, 200, 200 - wrong) for wrong in range(130)]}
    rows = by_field(SimpleNamespace(fields=fields))[1]
    assert [row[0] for row in rows] == [*(f"f{wrong}" for wrong in range(129, 29, -1)), "30 more"]


@pytest.mark.parametrize("calls", [0, 50, 700])
def test_a_search_that_was_stopped_early_has_both_rows_and_no_figures(calls):
    result = result_of(Run(worlds.AnyTwo(0), most_calls=calls))
    assert [(row["verdict"], row["n"], row["estimate"]) for row in decisions_of(result)] == [("undecided", "0", "")] * 2
    assert "no decision yet" in pages_of(result)["recommendation.md"]


def test_a_search_that_was_stopped_early_is_not_counted_as_finding_nothing(mislabelled):
    runs = [mislabelled[1], Run(worlds.AnyTwo(0), most_calls=100)]
    tally = on_several([SearchSummary(result_of(run)) for run in runs])
    assert tally == "Of 2 searches, 1 found a better prompt and 1 stopped before choosing."


def test_labels_that_no_demo_covers_and_candidates_that_overflow_are_named():
    run = Run(changed(worlds.VariedPool(0, queries=100, demos=4), overflowing(lambda trial: len(trial.demos) > 6)))
    assert re.search("None of your demos shows (billing, upgrade|upgrade, billing):", said(run))
    assert "overflowed the model's context and took no further part; the smallest had 8" in said(run)


def test_unlabelled_rows_give_no_accuracy_and_ask_for_labels():
    world = worlds.AnyTwo(0, queries=400)
    unlabelled = tuple(replace(row, answer="") for row in world.task.queries[60:])
    run = Run(with_task(world, queries=world.task.queries[:60], unlabelled=unlabelled))
    assert [(row["n"], row["accuracy"]) for row in decisions_of(result_of(run))] == [("340", "")] * 2
    assert "waits for the labels" in said(run)


@pytest.mark.parametrize("demos", [0, 1, 3])
def test_few_demos_free_text_and_no_token_counts(demos, tmp_path):
    world = with_task(worlds.AnyTwo(0, queries=60, demos=demos), kind="text", labels=())
    run = Run(changed(world, lambda outcome: outcome._replace(reply=outcome.reply._replace(prompt_tokens=None))))
    pages = pages_of(result_of(run))
    assert "By label" not in pages["recommendation.md"]
    assert not re.search(r"\bnan\b|\$", said(run) + pages["recommendation.md"] + pages["decisions.csv"])


def test_text_stays_text():
    world = worlds.AnyTwo(0, queries=300)
    demos = tuple(replace(demo, question=f"<b>|\x1b[2J\n# {demo.question}") for demo in world.task.demos)
    pages = pages_of(result_of(Run(with_task(world, demos=demos), max_calls=400), dataset="=a`<i>"))
    assert "&lt;b&gt;\\|" in pages["recommendation.md"]
    assert not re.search("<b>|<i>|\x1b", pages["recommendation.md"] + pages["README.md"])
    assert "simulated,'=a" in pages["decisions.csv"]
