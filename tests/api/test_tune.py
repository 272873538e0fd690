"""`icl-bench tune` and `icl_bench.tune`."""

import os
import platform
import shutil
import subprocess
import sys
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from jupyter_client.manager import start_new_kernel

import icl_bench
from icl_bench.search.report.words import decision_text
from tests.simulated.commands import TUNE, exported, run
from tests.simulated.routing import NEEDS_EACH_TEAM, NEEDS_ITS_TOPIC, team, ticket, tickets_in, write_routing_task
from tests.simulated.searches import recorded_search
from tests.simulated.snapshots import assert_is_snapshot
from tests.simulated.study import MODEL


def test_one_command_goes_from_a_file_to_the_decision_on_one_screen(tuned):
    _, output, _ = tuned
    assert_is_snapshot(output.replace(os.sep, "/"), Path(__file__).with_name("tune.txt"))
    assert len(output.splitlines()) <= 40


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_is_utf_8_where_the_locale_lacks_a_character_of_the_task(tmp_path, encoding):
    write_routing_task(tmp_path)
    command = [sys.executable, "-m", "icl_bench.cli", *TUNE, "--instruction", "Café 请分类", "--plan"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert "Café 请分类".encode() in output


def test_it_leaves_a_study_that_replays_elsewhere(tuned, study):
    shutil.copytree(tuned[0], study.folder.with_name("clone"))
    study.folder = study.folder.with_name("clone") / "icl-study"
    assert "2 passed" in study.pytest("--icl-check")


def test_a_second_run_sends_nothing_and_needs_no_yes(tuned):
    folder, output, _ = tuned
    assert run(folder, *TUNE)[0].endswith(output[output.index("\ntickets: ") :])


@pytest.mark.parametrize(("typed", "message"), [(None, "Add --yes"), ("n\n", "Nothing was sent."), ("", "Nothing")])
def test_nothing_is_sent_or_written_without_a_yes(tmp_path, serve, monkeypatch, typed, message):
    server, keyboard = serve(NEEDS_EACH_TEAM), StringIO("y\n" if typed is None else typed)
    keyboard.isatty = lambda: typed is not None
    monkeypatch.setattr(sys, "stdin", keyboard)
    write_routing_task(tmp_path)
    assert message in run(tmp_path, *TUNE, "--base-url", server.url, ok=False)[1]
    assert not server.calls
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demos.csv", "tickets.csv"]


def test_the_plan_says_when_a_cap_is_too_small_to_confirm_an_equal_prompt(tmp_path):
    write_routing_task(tmp_path, queries=500)
    plans = [run(tmp_path, *TUNE, "--margin", 5, "--plan", "--max-calls", cap)[0] for cap in (400, 1000)]
    assert ["too few to show" in plan for plan in plans] == [True, False]


def test_another_projects_files_are_not_overwritten_and_faults_name_tunes_flags(tmp_path):
    write_routing_task(tmp_path)
    (tmp_path / "pyproject.toml").write_text("[project]\n")
    assert "these files exist" in run(tmp_path, *TUNE, "--study", ".", "--yes", ok=False)[1]
    assert "Raise --max-calls or --budget" in run(tmp_path, *TUNE, "--max-calls", 9, ok=False)[1]


def test_tune_runs_on_dataframes_in_a_notebook_and_serves_a_retrieved_pick(tmp_path, serve):
    server = serve(NEEDS_ITS_TOPIC)
    write_routing_task(tmp_path, queries=70, pool=30)
    cell = f"""
import asyncio, icl_bench, pandas
asyncio.get_running_loop()
frames = [pandas.read_csv(f"{{name}}.csv") for name in ("tickets", "demos", "pool")]
icl_bench.tune(*frames, model="simulated", base_url={server.url!r}, name="tickets", margin=15)
"""
    shown = {}
    manager, client = start_new_kernel(cwd=str(tmp_path))
    try:
        reply = client.execute_interactive(cell, output_hook=lambda out: shown.update(out["content"].get("data", {})))
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    search = recorded_search(tmp_path)
    assert decision_text(search) == shown["text/plain"]
    assert (search.recommended.candidate.selector, search.recommended.verdict) == ("bm25", "better")
    assert f"<td>{search.recommended.candidate.k} retrieved</td>" in shown["text/html"]

    source, remark = run(tmp_path, "prompt", "--python")
    assert "To serve it" in remark
    assert [demo % 30 for demo in tickets_in(str(exported(source)["messages"](ticket(9007))))[0][-2:]] == [7, 7]


def test_the_command_names_its_own_flag_as_the_cap_that_stopped_it(tmp_path, serve_directly):
    write_routing_task(tmp_path, queries=400)
    command = [*TUNE, "--margin", 5, "--base-url", serve_directly(NEEDS_EACH_TEAM).url, "--yes"]
    assert (
        "\nStopped, since the next step does not fit --max-calls 320. Raise it and run again to go on.\n"
        in run(tmp_path, *command, "--max-calls", 320)[0]
    )
    assert "Stopped" not in run(tmp_path, *command)[0]


def test_the_function_starts_no_process_prints_only_progress_and_leaves_reports_that_pass_the_check(
    study, serve, monkeypatch, capfd, no_drawing
):
    server, study.folder = serve(NEEDS_EACH_TEAM), study.folder.with_name("tuned")
    write_routing_task(study.folder.parent, queries=60)
    files = [study.folder.with_name(name) for name in ("tickets.csv", "demos.csv")]
    platform.platform()  # the openai client asks for it, and the first asking runs `uname`
    capfd.readouterr()

    with monkeypatch.context() as patch:
        for starter in ("subprocess.Popen.__init__", "multiprocessing.Process.start", "os.system", "pytest.main"):
            patch.setattr(starter, lambda *_, starter=starter, **__: pytest.fail(f"It called {starter}."))
        icl_bench.tune(*files, model=MODEL, base_url=server.url, study=study.folder, margin=15, price_in=2, price_out=8)

    output, errors = capfd.readouterr()
    assert not output
    assert {line.partition(" ")[0] for line in errors.splitlines()} == {"recording:"}
    before = study.files()
    assert "2 passed" in study.pytest("--icl-check")
    study.pytest()
    assert study.files() == before


def test_an_unknown_argument_is_refused(tmp_path):
    with pytest.raises(icl_bench.BenchError, match="Unknown argument 'marginn'"):
        icl_bench.tune("tickets.csv", model="simulated", study=tmp_path, marginn=3)


def test_a_dataframe_that_is_refused_leaves_the_recorded_rows(tmp_path, serve_directly):
    server = serve_directly(NEEDS_EACH_TEAM)
    rows = pd.DataFrame({"question": map(ticket, range(40)), "answer": map(team, range(40))})
    settings = {"model": MODEL, "base_url": server.url, "study": tmp_path / "tuned", "demo_count": 3}
    icl_bench.tune(rows, **settings)
    before = (tmp_path / "tuned/data/queries.jsonl").read_text()

    with pytest.raises(icl_bench.BenchError):
        icl_bench.tune(rows[["question"]], **settings)

    assert (tmp_path / "tuned/data/queries.jsonl").read_text() == before
    assert [path.read_text() for path in (tmp_path / "tuned/data/earlier").iterdir()] == [before]
    result = icl_bench.load(tmp_path / "tuned")
    assert recorded_search(tmp_path / "tuned").facts.demos_are_drawn
    assert recorded_search(tmp_path / "tuned").today.k == 3
    assert result.messages(rows.iloc[0]) == result.messages(ticket(0))
    assert result.messages({"question": pd.Series([7]).iloc[0]}) == result.messages("7")
    assert result.messages({"question": float("nan")}) == result.messages("")
    with pytest.raises(icl_bench.BenchError, match="not None"):
        result.messages(None)


def test_the_reports_are_those_of_a_replay_where_the_settings_file_has_other_values(study, serve_directly):
    write_routing_task(study.folder, queries=60)
    (study.folder / "pyproject.toml").write_text("[tool.icl-bench]\nmargin = 3\nprice-in = 10\nprice-out = 10\n")
    files, url = [study.folder / name for name in ("tickets.csv", "demos.csv")], serve_directly(NEEDS_EACH_TEAM).url

    icl_bench.tune(*files, model=MODEL, base_url=url, study=study.folder, margin=15, price_in=1, price_out=1)

    written = study.files("reports")
    study.pytest()
    assert study.files("reports") == written


def test_reports_that_cannot_be_written_lose_no_reply(study, serve_directly):
    write_routing_task(study.folder, queries=60)
    server, blocked = serve_directly(NEEDS_EACH_TEAM), study.folder / "reports/README.md"
    blocked.mkdir(parents=True)
    settings = {"model": MODEL, "base_url": server.url, "study": study.folder, "demo_count": 3}

    with pytest.raises(icl_bench.BenchError, match="Could not write the reports"):
        icl_bench.tune(study.folder / "tickets.csv", **settings)
    calls = len(server.calls)
    blocked.rmdir()

    assert len(icl_bench.tune(study.folder / "tickets.csv", **settings).decisions)
    assert len(server.calls) == calls


def test_rows_that_are_neither_a_path_nor_a_dataframe_are_refused(tmp_path):
    with pytest.raises(icl_bench.BenchError, match="`queries` must be a path or a DataFrame"):
        icl_bench.tune([{"question": "Why?", "answer": "no"}] * 50, model=MODEL, study=tmp_path)
