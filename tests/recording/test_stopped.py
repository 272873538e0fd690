"""A recording that stops says what it has and what remains, and reports on the queries that it completed."""

import re

import pytest

from icl_bench.llm.faults import CapReachedError
from tests.recording.support import Planted, asked, honest
from tests.simulated.models import Asked, mixed, read

pytestmark = pytest.mark.usefixtures("no_drawing")


@pytest.fixture
def study(tmp_path):
    return Planted(tmp_path / "study", queries=20, demos=3)


def record_up_to(study, server, calls, *flags):
    with pytest.raises(CapReachedError):
        study.record_here(server, *study.task, "--icl-max-calls", calls, *flags)


def all_demos(study):
    (row,) = (row for row in study.rows("summary.csv") if row["metric"] == "all_demos")
    return float(row["value"]), int(row["n"])


def test_a_capped_study_reports_on_its_first_block_and_resumes_without_a_wasted_call(study, serve, tmp_path):
    server, uncapped = serve(honest), serve(honest)
    Planted(tmp_path / "whole", queries=20, demos=3).run(uncapped)

    # A query takes 6 or 7 calls: 3 single demos, no demos, all demos, a random pair, and perhaps a pair of its curve.
    output = study.record(server, "--icl-max-calls", "60", ok=False)

    first_block = {read(call).query for call in server.calls[:48]}
    right = sum(mixed(Asked(query, (1, 2, 3), False, 0)) for query in first_block)
    assert all_demos(study) == (right / 8, 8)
    assert "It has 60 replies, which complete 8 of 20 queries." in output
    least, most = re.search(r"Calls that remain: (\d+) to (\d+)", output).groups()
    assert int(least) <= len(uncapped.calls) - 60 <= int(most)

    reports = study.files("reports")
    assert "The figures are for the first 8." in study.pytest("-n", "2", "--icl-check")
    assert study.files("reports") == reports

    assert "unfinished" not in study.record_here(server, *study.task)
    assert all_demos(study)[1] == 20
    assert asked(server.calls) == asked(uncapped.calls)


def test_a_recording_of_one_experiment_is_not_called_nothing(study, serve):
    study.run(serve(honest), ["all_demos"])

    output = study.pytest()

    assert "It has 20 replies, which complete 0 of 20 queries." in output
    assert "These experiments are recorded in full: all_demos." in output
    assert "pytest benchmarks --icl-record --icl-model simulated --icl-dataset planted" in output
    assert "Nothing is recorded" not in output


def test_a_stopped_recording_replaces_a_finished_one_only_once_it_has_more_queries(study, serve):
    server = serve(honest)
    study.record_here(server, *study.task, "--icl-limit", 10)

    record_up_to(study, server, 3)
    assert "complete 10 of 20 queries" in study.replay_here()
    assert "chosen_k" in study.report("summary.csv")

    record_up_to(study, server, 45)
    assert "The figures are for the first 16." in study.replay_here()
    assert all_demos(study)[1] == 16


def test_a_limit_within_the_complete_queries_replays(study, serve):
    record_up_to(study, serve(honest), 60)

    assert "The figures are for the first 5." in study.replay_here("--icl-limit", 5)
    assert "The figures" not in study.replay_here("--icl-limit", 15)


def test_parts_that_add_up_to_the_whole_replay_as_the_whole(study, serve, tmp_path):
    server = serve(honest)
    study.run(server, ["matrix", "all_demos", "random_k"])
    study.run(server, ["add_positive", "add_negative", "chosen_k"], cassettes=tmp_path / "other")
    study.cli("cassettes", "--merge", tmp_path / "other")

    assert "unfinished" not in study.replay_here()
    assert "chosen_k" in study.report("summary.csv")


def test_a_recording_that_stopped_for_its_replies_says_why(study, serve):
    study.fault(serve(lambda call: ""))

    assert re.search("is not scored: .* hold no answer", study.replay_here())
