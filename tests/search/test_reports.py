"""What the reports say of searches of simulated models."""

import csv
import re
from collections import Counter
from dataclasses import replace
from io import StringIO
from pathlib import Path
from statistics import NormalDist
from tempfile import TemporaryDirectory

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.api.reports import Reports
from icl_bench.core import Drawn, Reply, Score
from icl_bench.grading.json_values import FieldResult
from icl_bench.search.audit import reorderings
from icl_bench.search.decision import rows_to_label
from icl_bench.search.report.details import by_field, sections
from icl_bench.search.report.table import decision_table
from icl_bench.search.report.words import decision_text, headline, on_several
from measurements.search_looks import tango_z
from tests.simulated import search_worlds as worlds
from tests.simulated.search_worlds import Run, changed, overflowing, result_of, with_task
from tests.simulated.shortcuts import undrawn_figures
from tests.simulated.snapshots import assert_is_snapshot

SNAPSHOTS = Path(__file__).with_name("snapshots")


def pages_of(*results):
    with TemporaryDirectory() as root, undrawn_figures():
        reports = Reports.write(StudyFolder.open(Path(root)), results).folder
        return {path.name: path.read_text("utf-8") for path in reports.rglob("*.*")}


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
        == "model,dataset,strategy,pick,selector,k,verdict,estimate,low,high,n,accuracy,prompt_tokens,calls,"
        "recommended,chance,pick_model,pick_prompt,usd_per_1000,metric"
    )
    assert (shortest["pick"], best["pick"], best["verdict"]) == ("shortest", "best", "better")
    demos, queries = tuple(int(row[1:]) for row in run.best.candidate.rows), run.path.confirming[: int(best["n"])]
    calls = [outcome for trial, outcome in world.recorded.items() if trial.demos == demos and trial.query in queries]
    accuracy, tokens = sum(outcome.right for outcome in calls) / len(queries), calls[0].reply.prompt_tokens
    assert (float(best["accuracy"]), float(best["prompt_tokens"])) == pytest.approx((accuracy, tokens), abs=1e-6)
    assert 0 < float(best["low"]) < float(best["estimate"]) < float(best["high"])
    search = result_of(run)
    assert [row["recommended"] for row in (shortest, best)].count("true") == 1
    assert float(best["usd_per_1000"]) == pytest.approx((2 * tokens + 10 * 2) / 1000)
    name, *_, k, shown, _change, length, price, verdict = decision_table(search)[1][-1]
    assert (name, k, shown, verdict) == ("best", str(len(demos)), f"{accuracy:.1%}", "better")
    assert (length, price) == (str(tokens), f"{(2 * tokens + 10 * 2) / 1000:.2f}")
    spent = sum(2 * outcome.reply.prompt_tokens + 10 * 2 for outcome in world.recorded.values()) / 1e6
    assert f"{len(world.recorded):,} calls, ${spent:.2f}" in decision_text(search)
    assert [(suspect.row, suspect.mislabelled) for suspect in search.suspects] == [(f"d{world.culprit}", True)]


def test_the_whole_page(mislabelled):
    assert_is_snapshot(pages_of(result_of(mislabelled[1]))["standard.md"], SNAPSHOTS / "page.md")


def test_the_page_has_the_demos_the_labels_and_the_confusions(mislabelled):
    world, run = mislabelled
    page = pages_of(result_of(run))["standard.md"]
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
    assert (24, True) in [(each.k, each.of_today) for each in reorderings(run.evidence)]


def test_a_published_dataset_leaves_no_text(mislabelled):
    _, run = mislabelled
    pages = pages_of(result_of(run, with_text=False))
    assert set(worlds.FILLER).isdisjoint(re.findall(r"\w+", "".join(pages.values())))
    assert all(f"| {row} " in pages["standard.md"] for row in run.best.candidate.rows)


def test_the_files_are_written_checked_and_removed(mislabelled, tmp_path):
    folder, results = StudyFolder.open(tmp_path), [result_of(mislabelled[1])]
    assert len(list(Reports(folder, results).differences())) > 3
    Reports.write(folder, results)
    assert not list(Reports(folder, results).differences())
    figure = (tmp_path / "reports/simulated/figures/search.svg").read_text()
    assert all(f'id="panel-1-{series}"' in figure for series in ("tried", "today", "shortest", "best"))
    assert "simulated/recommendation.md" in (tmp_path / "reports/README.md").read_text()


def test_the_index_opens_with_a_row_for_each_search(mislabelled):
    results = [result_of(mislabelled[1], dataset) for dataset in ("mail", "tickets")]
    _, answer, table, *_ = pages_of(*results)["README.md"].split("\n\n")
    best = next(row for row in decisions_of(results[0]) if row["recommended"] == "true")
    accuracy, gain = float(best["accuracy"]), float(best["estimate"])
    assert answer == "Of 2 searches, 2 found a better prompt."
    assert re.search(rf"\| mail .* proved better than yours[^|]+\| {accuracy - gain:.1%} +\| {accuracy:.1%} ", table)


def test_beside_retrieval_stands_the_nearest_rows_label():
    world = worlds.SimilarHelps(0, queries=300)
    run = Run(world, max_calls=900)
    calls = [pair.pick.trial for pair in run.best.pairs]
    copied = sum(world.demo_topic[trial.demos[-1]] % 6 == world.topic[trial.query] % 6 for trial in calls) / len(calls)
    assert result_of(run).without_a_model.value == pytest.approx(copied)
    assert copied >= run.best.accuracy
    assert decision_table(result_of(run))[1][3][:3] == ["no model", "nearest row's label", f"{copied:.1%}"]
    own_grader = replace(result_of(run).info, grading="exact, pytest_icl_grade")
    assert replace(result_of(run), info=own_grader).without_a_model is None


def one_answer_to_all():
    def constant(outcome):
        right = world.topic[outcome.trial.query] == 0
        return outcome._replace(score=Score(float(right), "billing", "right" if right else "wrong"))

    world = worlds.World(0, queries=400)
    return Run(changed(world, constant))


def test_where_nothing_works_fewer_demos_are_not_advised():
    search = result_of(one_answer_to_all())
    assert (search.shortest.verdict, search.nothing_works, search.recommended) == ("enough", True, None)


def test_a_capped_search_is_undecided_and_knows_how_to_go_on():
    shortest = Run(worlds.AnyTwo(0), max_calls=500).shortest
    assert (shortest.verdict, shortest.cut_short) == ("undecided", True)
    assert shortest.queries_to_decide > shortest.change.n


def needs_a_longer_set():
    return worlds.AnyTwo(0, 0.3, 600)


def test_a_longer_set_that_was_tested_is_reported_though_it_is_no_pick():
    run = Run(needs_a_longer_set())
    longer, confirming = run.path.contenders[2], set(run.path.confirming)
    k = run.path.candidates[longer.candidate].k
    scores = {(one.trial.query, len(one.trial.demos)): one.score.value for one in run.outcomes}
    today = run.path.candidates[0].k
    gains = [scores[query, k] - scores[query, today] for query in confirming if (query, k) in scores]

    assert k not in (run.shortest.candidate.k, run.best.candidate.k)
    assert run.shortest.fallback.candidate.k == k
    assert run.shortest.fallback.change.is_mean_of(gains)
    assert not Run(needs_a_longer_set(), max_calls=500).shortest.fallback


def on_half_of_the_queries(world, **settings):
    queries = world.task.queries
    return Run(world, replace(world.problem(**settings), queries=queries[: len(queries) // 2]))


def longer_set_overflows():
    world = needs_a_longer_set()
    path = Run(world).path
    k = path.candidates[path.contenders[2].candidate].k
    changed(world, overflowing(lambda trial: len(trial.demos) == k and trial.query in path.confirming[20:]))
    return Run(world)


def test_a_longer_set_that_overflows_is_reported():
    fallback = longer_set_overflows().shortest.fallback
    assert (fallback.overflowed, fallback.verdict, fallback.change.n) == (True, "undecided", 0)


def test_a_confirmed_longer_set_stays_recommended_while_added_queries_wait():
    world = worlds.AnyTwo(23, 0.12, 1600, 8)
    before = on_half_of_the_queries(world)
    after = Run(world, stored=before.path, max_calls=before.path.calls + 10)
    assert (before.shortest.verdict, bool(before.shortest.replaces)) == ("enough", True)
    assert (after.shortest.verdict, after.shortest.candidate) == ("enough", before.shortest.candidate)


def test_a_longer_set_is_left_out_once_added_queries_confirm_the_shortest():
    world = worlds.Fickle(12, 0.12, 1000, 24)
    before = on_half_of_the_queries(world)
    assert before.shortest.fallback
    assert not Run(world, stored=before.path).shortest.fallback


def test_a_test_that_gave_up_promises_no_look():
    run = Run(worlds.MoreIsBetter(2))
    assert run.path.finished
    assert run.best.change.n < len(run.path.confirming)
    assert (run.best.gave_up, run.best.queries_to_decide) == (True, None)


def test_the_forecast_allows_for_queries_that_overflow_todays_prompt():
    world = worlds.OneForEachLabel(0, 0, 800, 6)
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
    else:  # a further look spends the new queries' share of 0.2%, and its z is at most that of a test by itself
        alone = NormalDist().inv_cdf(1 - 0.002 * (1 - looks[-1].n / forecast))
        assert passes(forecast, alone - 0.4)
        assert not passes(0.85 * forecast, alone)


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [
        (-0.15, -0.01, "1 to 15 points worse"),
        (-0.151, -0.019, "1 to 16 points worse"),
        (-0.15, -0.004, "up to 15 points worse"),
        (-0.15, 0.001, "between 15 points worse and 1 point better"),
    ],
)
def test_the_range_of_an_undecided_pick_is_rounded_outwards(low, high, said):
    search = result_of(Run(worlds.AnyTwo(0), max_calls=500))
    change = search.shortest.change._replace(value=-0.08, low=low, high=high)
    vars(search)["decisions"] = [replace(decision, change=change) for decision in search.decisions]
    assert f" is {said} than yours." in decision_text(search)


def partial_credit():
    def halved(outcome):
        return outcome._replace(score=outcome.score._replace(value=max(outcome.score.value, 0.5)))

    return Run(changed(worlds.AnyTwo(0), halved), max_calls=500)


def test_fields_that_no_gold_has_share_the_last_row():
    fields = {
        "yours": [FieldResult("city", 4, 4, 2), FieldResult("mood", 0, 3, 0), FieldResult("day", 0, 1, 0)],
        "best": [FieldResult("city", 4, 4, 4), FieldResult("day", 1, 0, 0), FieldResult("year", 0, 1, 0)],
    }
    assert by_field(fields)[1] == [
        ["day", "0.0 (0 of 0)", "0.0 (0 of 1)"],
        ["city", "50.0 (2 of 4)", "100.0 (4 of 4)"],
        ["In no gold: mood, year", "3 values", "1 value"],
    ]


def test_a_long_table_of_fields_keeps_the_worst_and_counts_the_rest():
    fields = {"yours": [FieldResult(f"f{wrong}", 200, 200, 200 - wrong) for wrong in range(130)]}
    rows = by_field(fields)[1]
    assert [row[0] for row in rows] == [*(f"f{wrong}" for wrong in range(129, 29, -1)), "30 more"]


@pytest.mark.parametrize("calls", [0, 50, 700])
def test_a_search_that_was_stopped_early_has_both_rows_and_no_figures(calls):
    result = result_of(Run(worlds.AnyTwo(0), most_calls=calls))
    assert [(row["verdict"], row["n"], row["estimate"]) for row in decisions_of(result)] == [("undecided", "0", "")] * 2
    assert (result.recommended, decision_table(result)) == (None, ([], []))
    assert headline(result) in pages_of(result)["recommendation.md"]


def test_a_search_that_was_stopped_early_is_not_counted_as_finding_nothing(mislabelled):
    runs = [mislabelled[1], Run(worlds.AnyTwo(0), most_calls=100)]
    tally = on_several([result_of(run) for run in runs])
    assert tally == "Of 2 searches, 1 found a better prompt and 1 stopped before choosing."


def few_demos_in_a_small_context():
    return Run(changed(worlds.VariedPool(0, queries=100, demos=4), overflowing(lambda trial: len(trial.demos) > 6)))


def test_labels_that_no_demo_covers_and_candidates_that_overflow_are_known():
    search = result_of(few_demos_in_a_small_context())
    assert search.uncovered(search.today).keys() == {"billing", "upgrade"}
    assert min(candidate.k for candidate in search.overflowing) == 8


def mostly_unlabelled():
    world = worlds.AnyTwo(0, queries=400)
    unlabelled = tuple(replace(row, answer="") for row in world.task.queries[60:])
    return Run(with_task(world, queries=world.task.queries[:60], unlabelled=unlabelled))


def test_unlabelled_rows_give_no_figure_until_they_are_labelled():
    search = result_of(mostly_unlabelled())
    assert [row["n"] for row in decisions_of(search)] == ["60"] * 2
    assert rows_to_label(search.decisions)


@pytest.mark.parametrize("demos", [0, 1, 3])
def test_few_demos_free_text_and_no_token_counts(demos):
    world = with_task(worlds.AnyTwo(0, queries=60, demos=demos), kind="text", labels=())
    run = Run(changed(world, lambda outcome: outcome._replace(reply=outcome.reply._replace(prompt_tokens=None))))
    pages = pages_of(result_of(run))
    assert [section.title for section in sections(result_of(run))] == ["All that was tried"]
    texts = [decision_text(result_of(run)), pages["recommendation.md"], pages["standard.md"], pages["decisions.csv"]]
    assert not re.search(r"\bnan\b|\$", "".join(texts))


def test_text_stays_text():
    world = worlds.AnyTwo(0, queries=300)
    demos = tuple(replace(demo, question=f"<b>|\x1b[2J\n# {demo.question}") for demo in world.task.demos)
    pages = pages_of(result_of(Run(with_task(world, demos=demos), max_calls=400), dataset="=a`<i>"))
    assert "&lt;b&gt;\\|" in pages["standard.md"]
    assert not re.search("<b>|<i>|\x1b", pages["standard.md"] + pages["recommendation.md"] + pages["README.md"])
    assert "simulated,'=a" in pages["decisions.csv"]


def drawn_demos_and_a_content_filter():
    def filtered(outcome):
        refused = outcome._replace(reply=Reply("", "content_filter"), score=Score(0.0, None, "overflow"))
        return refused if outcome.trial.query in ("q7", "q8", "q9") else outcome

    world = with_task(worlds.World(0, disagreement=0, queries=300, demos=6), drawn=Drawn(demos=("some",)))
    return Run(changed(world, filtered))


SITUATIONS = {
    "stopped while choosing": lambda: Run(worlds.AnyTwo(0), most_calls=50),
    "few rows": lambda: Run(worlds.AnyTwo(0, queries=100, demos=12)),
    "few rows and no demos": lambda: Run(worlds.AnyTwo(0, queries=100, demos=0)),
    "capped": lambda: Run(worlds.AnyTwo(0), max_calls=500),
    "partial credit": partial_credit,
    "retrieval wins": lambda: Run(worlds.SimilarHelps(0, queries=300), max_calls=900),
    "a longer set is tested": lambda: Run(needs_a_longer_set()),
    "a longer set overflows": longer_set_overflows,
    "a test gives up": lambda: Run(worlds.MoreIsBetter(2)),
    "one answer to all": one_answer_to_all,
    "few demos in a small context": few_demos_in_a_small_context,
    "mostly unlabelled": mostly_unlabelled,
    "drawn demos and a content filter": drawn_demos_and_a_content_filter,
}


def test_the_whole_decision_in_each_situation():
    texts = (f"=== {name}\n{decision_text(result_of(run()))}\n" for name, run in SITUATIONS.items())
    assert_is_snapshot("\n".join(texts), SNAPSHOTS / "decisions.txt")
