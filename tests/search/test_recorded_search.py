"""A search over HTTP: recorded, capped, killed, replayed and compared."""

import csv
import json
import re
import shlex
import shutil
import time
from io import StringIO

import pytest

from icl_bench.core import BenchError
from icl_bench.search.report.table import decision_table
from icl_bench.search.report.words import decision_text, headline
from tests.simulated.routing import (
    NEEDS_EACH_TEAM,
    NEEDS_ITS_TOPIC,
    answering,
    has_a_demo_of_its_team,
    team,
    tickets_in,
    write_routing_task,
    write_rows,
)
from tests.simulated.searches import recorded_search
from tests.simulated.server import Raw, SimulatedServer, completion
from tests.simulated.shortcuts import without_http
from tests.simulated.study import Study

PRICES = ["--icl-price-in", "1000", "--icl-price-out", "0"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("searched") / "study")
    flags = write_routing_task(study.folder)
    with SimulatedServer(NEEDS_EACH_TEAM) as server:
        said = study.record_here(server, *flags, *PRICES)
    return study.folder, flags, said, server.calls


@pytest.fixture
def searched(recording, study):
    shutil.copytree(recording[0], study.folder, dirs_exist_ok=True)
    return study


def picks(study, model="simulated"):
    return {row["pick"]: row for row in study.rows("decisions.csv", model)}


def bodies(calls):
    return sorted(json.dumps(call.body) for call in calls)


def test_it_confirms_one_demo_for_each_team(recording, searched):
    _, _, said, calls = recording
    shortest = picks(searched)["shortest"]
    assert (shortest["selector"], shortest["k"], shortest["verdict"]) == ("fixed", "3", "enough")
    assert float(shortest["estimate"]) == pytest.approx(0, abs=0.01)
    assert int(shortest["calls"]) == len(calls) == len(set(bodies(calls)))
    search = recorded_search(searched.folder)
    assert search.recommended is search.shortest
    assert decision_text(search) in said
    assert headline(search) in searched.report("recommendation.md").split("\n\n")[1]


def test_pytest_replays_it_to_the_same_bytes_in_both_ways(searched):
    before = searched.files()
    shutil.rmtree(searched.folder / "reports")
    assert "1 passed" in searched.pytest("-n1")
    assert searched.files() == before
    assert "differs" not in searched.replay_here("--icl-check", "--icl-replay", "vcr")


def test_a_killed_search_resumes_and_ends_as_an_unbroken_one(recording, study, serve):
    folder, flags, _, calls = recording
    write_routing_task(study.folder)

    def stalling(call):
        time.sleep(60 * (100 < call.number <= 102))
        return NEEDS_EACH_TEAM(call)

    server = serve(stalling)
    process = study.start(*study.record_command(server, *flags, *PRICES, "--icl-concurrency", "2"))
    while len(server.calls) < 102 and process.poll() is None:
        time.sleep(0.02)
    process.kill()
    process.communicate()
    study.replay_here()
    assert [(row["k"], row["verdict"]) for row in study.rows("decisions.csv")] == [("", "undecided")] * 2

    with without_http(server):
        study.record_here(server, *flags, *PRICES)
    assert len(server.calls) == len(calls) + 2  # the two that were in flight
    assert study.report("decisions.csv") == (folder / "reports/simulated/decisions.csv").read_text()


def test_a_cap_holds_and_a_larger_one_confirms_the_same_picks(study, serve_directly):
    server, flags = (
        serve_directly(NEEDS_EACH_TEAM),
        [*write_routing_task(study.folder, queries=400), "--icl-margin", "5"],
    )
    study.record_here(server, *flags, "--icl-max-calls", 320)
    assert recorded_search(study.folder).shortest.cut_short
    capped, prompt = picks(study), study.cli("prompt", "--pick", "shortest", "--unconfirmed", with_stderr=False)
    assert 200 < len(server.calls) <= 320
    assert capped["shortest"]["verdict"] == "undecided"

    study.record_here(server, *flags, "--icl-max-calls", 800)
    assert len(server.calls) == len(set(bodies(server.calls))) <= 800
    assert int(picks(study)["shortest"]["n"]) > int(capped["shortest"]["n"])
    assert study.cli("prompt", "--pick", "shortest", "--unconfirmed", with_stderr=False) == prompt


@pytest.mark.parametrize(("flag", "cap"), [("--icl-max-calls", 320), ("--icl-budget", 45)])
def test_the_cap_that_stopped_a_search_is_named_until_the_search_is_finished(study, serve_directly, flag, cap):
    server = serve_directly(NEEDS_EACH_TEAM)
    flags = [*write_routing_task(study.folder, queries=400), *PRICES, "--icl-margin", "5"]
    sentence = f"Stopped, since the next step does not fit {flag} {cap}. Raise it and run again to go on."

    assert sentence in study.record_here(server, *flags, flag, cap)
    assert sentence in study.replay_here()
    assert sentence in study.report("recommendation.md")

    said = study.record_here(server, *flags, flag, 10 * cap)
    path = recorded_search(study.folder).path
    assert (path.finished, path.stopped_at) == (True, "")
    assert "Stopped" not in said + study.replay_here() + study.report("recommendation.md")


def test_a_budget_holds_and_still_ends_with_decisions(study, serve_directly):
    server, flags = serve_directly(NEEDS_EACH_TEAM), write_routing_task(study.folder, queries=400)
    study.record_here(server, *flags, *PRICES, "--icl-budget", 60, "--icl-margin", 5)
    assert 30 < sum(len(call.text.split()) for call in server.calls) / 1000 <= 60
    assert int(picks(study)["shortest"]["n"]) > 0


@pytest.mark.parametrize(
    ("queries", "more", "message"),
    [(12, [], "too few to tell prompts apart"), (120, ["--icl-max-calls", 40], "too small to decide anything")],
)
def test_a_search_that_cannot_decide_is_refused_before_any_call(study, serve, queries, more, message):
    server = serve(NEEDS_EACH_TEAM)
    with pytest.raises(BenchError, match=message):
        study.record_here(server, *write_routing_task(study.folder, queries), *more)
    assert not server.calls


def test_the_plan_bounds_the_calls(recording, study):
    _, flags, _, calls = recording
    write_routing_task(study.folder)
    plan = study.pytest(*flags, "--icl-plan", "--icl-model", "simulated")
    _, _, usual, _, most = (
        next(line for line in plan.splitlines() if line.startswith("total")).replace(",", "").split()[:5]
    )
    assert len(calls) / 2 < int(usual) <= int(most) >= len(calls)


def test_a_new_grader_replays_the_stored_path(searched):
    hook = "\n\ndef pytest_icl_grade(gold, answer):\n    return gold == 'billing' and answer == gold\n"
    with (searched.folder / "conftest.py").open("a") as conftest:
        conftest.write(hook)
    before = picks(searched)["shortest"]
    searched.replay_here()
    after = picks(searched)["shortest"]
    assert after["calls"] == before["calls"]
    assert float(after["accuracy"]) < 0.5 < float(before["accuracy"])


def test_other_demos_take_the_old_decision_out_of_the_reports(searched):
    write_rows(searched.folder / "demos.csv", range(4500, 4506))
    with pytest.raises(BenchError, match="today's demos have changed"):
        searched.replay_here()
    searched.cli("report")
    assert {name.split("/")[2] for name in searched.files("reports/simulated")} == {"earlier"}


def test_pruning_and_merging_keep_the_search(searched, tmp_path):
    before = searched.files()
    assert "pruned 0 replies" in searched.cli("cassettes", "--prune")
    shutil.move(searched.folder / "cassettes", tmp_path / "theirs")
    searched.cli("cassettes", "--merge", tmp_path / "theirs")
    shutil.rmtree(searched.folder / "reports")
    searched.replay_here()
    assert searched.files("reports") == {name: data for name, data in before.items() if name.startswith("reports")}


def test_the_baseline_and_compare_cover_the_pick_with_its_cost(recording, searched, serve_directly):
    shutil.copytree(searched.folder / "reports", searched.folder / "baseline")
    weaker = serve_directly(answering(lambda demos, query: has_a_demo_of_its_team(demos, query) and query % 10 > 2))
    said = searched.record_here(weaker, *recording[1], *PRICES, "--icl-baseline", "baseline", model="weaker")
    assert "weaker, tickets, standard: shortest fell from" in said
    tokens = float(picks(searched)["shortest"]["prompt_tokens"])
    row = next(line for line in searched.cli("compare", "simulated", "weaker").splitlines() if "shortest" in line)
    assert f"{tokens:.0f}" in row.split()


def test_a_pick_costs_the_same_in_the_decision_and_in_compare_where_tokens_are_cached(study, serve_directly):
    def caching(call):
        body = completion(call, NEEDS_EACH_TEAM(call))
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": 20 * (len(call.texts) > 5)}
        return body

    server, flags = serve_directly(caching), [*write_routing_task(study.folder), *PRICES, "--icl-price-cached", 100]
    study.record_here(server, *flags)

    headers, rows = decision_table(recorded_search(study.folder))
    shortest = dict(zip(headers[1:], rows[1][1:], strict=True))
    (tokens,) = {len(call.text.split()) for call in server.calls if len(tickets_in(call.text)[0]) == 3}
    price = f"{((tokens - 20) * 1000 + 20 * 100) / 1000:.2f}"
    assert (shortest["demos"], shortest["$ per 1,000"]) == ("3", price)
    row = next(line for line in study.cli("compare", "simulated", "simulated").splitlines() if "shortest" in line)
    assert row.count(f"${price} per 1,000") == 2


def test_what_overflowed_is_not_asked_again_after_another_call_has_failed(study, serve_directly):
    def failing(call):
        demos = tickets_in(call.text)[0]
        if not demos:
            return Raw(400, {"error": {"code": "context_length_exceeded", "message": "maximum context length"}})
        return Raw(402) if (len(demos), tickets_in(call.text)[1]) == (4, 10) else NEEDS_EACH_TEAM(call)

    server, flags = serve_directly(failing), write_routing_task(study.folder, queries=40)
    with pytest.raises(BenchError, match="quota is exhausted"):
        study.record_here(server, *flags, "--icl-retries", 0)

    overflowed = [call for call in server.calls if not tickets_in(call.text)[0]]
    assert len(recorded_search(study.folder).path.unanswerable) == len(overflowed) > 0


def test_a_candidate_that_overflows_is_dropped_and_not_asked_again(study, serve_directly):
    def small_context(call):
        if any(demo >= 6000 for demo in tickets_in(call.text)[0]) and len(tickets_in(call.text)[0]) > 3:
            return Raw(400, {"error": {"code": "context_length_exceeded", "message": "maximum context length"}})
        return NEEDS_EACH_TEAM(call)

    server, flags = serve_directly(small_context), write_routing_task(study.folder, queries=60, pool=30)
    study.record_here(server, *flags)
    assert recorded_search(study.folder).overflowing
    asked = len(server.calls)
    study.record_here(server, *flags)
    assert len(server.calls) == asked


def test_retrieval_wins_where_only_a_similar_demo_helps_and_replays_without_the_vectors(study, serve_directly):
    server, flags = serve_directly(NEEDS_ITS_TOPIC), write_routing_task(study.folder, pool=60)
    study.record_here(server, *flags, "--icl-embedding-model", "words")
    best = picks(study)["best"]
    assert (best["k"], best["verdict"], float(best["accuracy"])) == ("2", "better", pytest.approx(1, abs=0.05))
    assert recorded_search(study.folder).without_a_model.n == int(best["n"])
    assert any("/embeddings" in call.path for call in server.calls)

    (study.folder / "cassettes/simulated/embeddings.jsonl").unlink()
    assert "differs" not in study.replay_here("--icl-check")


def test_unlabelled_rows_are_labelled_only_where_the_prompts_differ(study, serve_directly):
    def fewer_demos_miss_a_few(demos, query):
        return has_a_demo_of_its_team(demos, query) and (len(demos) == 6 or query < 1000 or query % 20 > 0)

    server = serve_directly(answering(fewer_demos_miss_a_few))
    write_rows(study.folder / "log.csv", range(1000, 1100), labelled=False)
    study.record_here(server, *write_routing_task(study.folder, queries=40), "--icl-unlabelled", "log.csv")
    to_label, asked = study.folder / "log.to-label.csv", len(server.calls)
    rows = list(csv.DictReader(StringIO(to_label.read_text("utf-8-sig"))))
    assert sorted(tickets_in(row["question"])[1] for row in rows) == list(range(1000, 1100, 20))

    with to_label.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"answer": team(tickets_in(row["question"])[1])} for row in rows)
    study.replay_here()
    shortest = picks(study)["shortest"]
    assert float(shortest["estimate"]) == pytest.approx(-5 / 140, abs=0.01)
    assert (shortest["n"], len(server.calls)) == ("140", asked)


def test_merging_keeps_the_settings_of_the_latest_search(searched, serve_directly, tmp_path):
    write_rows(searched.folder / "others.csv", range(4500, 4506))
    flags = ["--icl-search", "--icl-queries", "tickets.csv", "--icl-demos", "others.csv", "--icl-margin", "15"]
    searched.record_here(serve_directly(NEEDS_EACH_TEAM), *flags)
    decided = searched.rows("decisions.csv")
    shutil.move(searched.folder / "cassettes", tmp_path / "theirs")
    shutil.rmtree(searched.folder / "reports")

    searched.cli("cassettes", "--merge", tmp_path / "theirs")
    searched.replay_here()

    assert searched.rows("decisions.csv") == decided


def test_a_study_with_other_flags_leaves_the_search_as_it_is(searched, serve_directly):
    searches = searched.files("reports/simulated/searches")
    flags = ["--icl-queries", "tickets.csv", "--icl-demo-count", "2", "--icl-limit", "4", "--icl-margin", "1"]

    searched.record_here(serve_directly(NEEDS_EACH_TEAM), *flags)

    assert searches
    assert searched.files("reports/simulated/searches") == searches


def test_the_next_command_finds_its_search_among_those_of_other_models(recording, searched, serve_directly):
    said = searched.record_here(serve_directly(NEEDS_EACH_TEAM), *recording[1], model="other")

    for text in (said, searched.report("recommendation.md")):
        (command,) = re.findall(r"Next: `?icl-bench ([^`\n]+)", text)
        assert "is within" in searched.cli(*shlex.split(command))
