"""A recording that stops says what it has and what remains, and reports on the queries that it completed."""

import re

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.llm.faults import CapReachedError
from tests.simulated.models import Asked, mixed, read
from tests.simulated.planted import Planted, asked, honest, summary_of

pytestmark = pytest.mark.usefixtures("no_drawing")


@pytest.fixture
def planted(tmp_path, guarded_key, clock):
    return Planted(tmp_path / "study", queries=20, demos=3)


def record_up_to(planted, server, calls, *flags):
    with pytest.raises(CapReachedError):
        planted.record_here(server, *planted.task, "--icl-max-calls", calls, *flags)


def all_demos(planted):
    (row,) = (row for row in planted.rows("summary.csv") if row["metric"] == "all_demos")
    return float(row["value"]), int(row["n"])


def notes(planted, **flags):
    return StudyFolder.open(planted.folder, **flags).notes


def replayed_queries(planted, **flags):
    """How many queries a replay reports on, or None if it has no cell."""
    folder = StudyFolder.open(planted.folder, **flags)
    return next((folder.cell(spec).info.queries for spec in folder.studies), None)


def metrics(planted):
    return {row["metric"] for row in planted.rows("summary.csv")}


def note_on(planted, replies, complete, figures):
    """The whole text, with the calls that a plan has left."""
    plan = planted.plan()
    least, most = plan.least.calls, plan.most.calls
    return (
        f"simulated, planted, standard: the recording is unfinished. It has {replies} replies, which complete "
        f"{complete} of 20 queries. {figures}Calls that remain: {least if least == most else f'{least} to {most}'}. "
        "To make them:\n"
        "  pytest benchmarks --icl-record --icl-model simulated --icl-dataset planted --icl-strategy standard"
    )


def test_a_capped_study_reports_on_its_first_block_and_resumes_without_a_wasted_call(planted, serve, tmp_path):
    server, uncapped = serve(honest), serve(honest)
    Planted(tmp_path / "whole", queries=20, demos=3).run(uncapped)

    # A query takes 6 or 7 calls: 3 single demos, no demos, all demos, a random pair, and perhaps a pair of its curve.
    output = planted.record(server, "--icl-max-calls", "60", ok=False)

    first_block = {read(call).query for call in server.calls[:48]}
    right = sum(mixed(Asked(query, (1, 2, 3), False, 0)) for query in first_block)
    assert all_demos(planted) == (right / 8, 8)
    note = note_on(planted, 60, 8, "The figures are for the first 8. ")
    assert notes(planted) == [note]
    assert note.splitlines()[0] in output
    assert planted.plan().least.calls <= len(uncapped.calls) - 60 <= planted.plan().most.calls

    reports = planted.files("reports")
    assert note in planted.pytest("-n", "2", "--icl-check")
    assert planted.files("reports") == reports

    assert "unfinished" not in planted.record_here(server, *planted.task)
    assert not notes(planted)
    assert all_demos(planted)[1] == 20
    assert asked(server.calls) == asked(uncapped.calls)


def test_a_recording_of_one_experiment_is_not_called_nothing(planted, serve):
    planted.run(serve(honest), ["all_demos"])

    output = planted.pytest()

    assert note_on(planted, 20, 0, "These experiments are recorded in full: all_demos. ") in output
    assert "Nothing is recorded" not in output


def test_a_stopped_recording_replaces_a_finished_one_only_once_it_has_more_queries(planted, serve):
    server = serve(honest)
    planted.record_here(server, *planted.task, "--icl-limit", 10)

    record_up_to(planted, server, 3)
    assert "complete 10 of 20 queries" in planted.replay_here()
    assert summary_of(planted).info.queries == 10
    assert "chosen_k" in metrics(planted)

    record_up_to(planted, server, 45)
    planted.replay_here()
    assert replayed_queries(planted) == 16
    assert all_demos(planted)[1] == 16


def test_a_limit_within_the_complete_queries_replays(planted, serve):
    record_up_to(planted, serve(honest), 60)

    planted.replay_here("--icl-limit", 5)

    assert all_demos(planted)[1] == replayed_queries(planted, limit=5) == 5
    assert notes(planted, limit=5) == [note_on(planted, 60, 8, "The figures are for the first 5. ")]
    assert replayed_queries(planted, limit=15) is None
    assert note_on(planted, 60, 8, "") in planted.replay_here("--icl-limit", 15)


def test_parts_that_add_up_to_the_whole_replay_as_the_whole(planted, serve, tmp_path):
    server = serve(honest)
    planted.run(server, ["matrix", "all_demos", "random_k"])
    planted.run(server, ["add_positive", "add_negative", "chosen_k"], cassettes=tmp_path / "other")
    planted.cli("cassettes", "--merge", tmp_path / "other")

    planted.replay_here()

    assert not notes(planted)
    assert "chosen_k" in metrics(planted)


def test_a_recording_that_stopped_for_its_replies_says_why(planted, serve):
    planted.fault(serve(lambda call: "I would rather not say."))

    assert re.search("is not scored: .* hold no answer", planted.replay_here())
