"""The front doors: `icl-bench tune`, `icl-bench prompt`, `icl_bench.tune` and `icl_bench.load`."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO

import pandas as pd
import pytest
from jupyter_client.manager import start_new_kernel

import icl_bench
from icl_bench.cli import main
from tests.simulated.routing import NEEDS_EACH_TEAM, NEEDS_ITS_TOPIC, team, ticket, tickets_in, write_routing_task
from tests.simulated.server import SimulatedServer
from tests.simulated.shortcuts import undrawn_figures, without_http

TUNE = ["tune", "tickets.csv", "--demos", "demos.csv", "--model", "simulated", "--margin", "15"]


def run(folder, *arguments, ok=True):
    """What the command wrote to its output, and to its errors."""
    output, errors = StringIO(), StringIO()
    with undrawn_figures(), chdir(folder), redirect_stdout(output), redirect_stderr(errors):
        status = main(list(map(str, arguments)))
    assert (status == 0) == ok, errors.getvalue()
    return output.getvalue(), errors.getvalue()


def exported(source):
    exec(source, names := {})
    return names


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    write_routing_task(folder)
    with SimulatedServer(NEEDS_EACH_TEAM) as server, without_http(server):
        output, _ = run(folder, *TUNE, "--base-url", server.url, "--price-in", 2, "--price-out", 8, "--yes")
    return folder, output, [call.body for call in server.calls]


def test_one_command_goes_from_a_file_to_the_decision_on_one_screen(tuned):
    _, output, _ = tuned
    steps = ["question = 'question'", "[user] Q: Ticket #3000", "more ...", "usually costs $", "3 demos do as well"]
    assert [output.index(step) for step in steps] == sorted(output.index(step) for step in steps)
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


def test_the_next_command_prints_the_request_that_was_measured(tuned):
    folder, output, bodies = tuned
    command = shlex.split(output.partition("Next: icl-bench ")[2].splitlines()[0])
    source, remark = run(folder, *command, "--python")
    module, last = exported(source), bodies[-1]
    confirmed = ticket(tickets_in(last["messages"][-1]["content"])[1])

    assert "import" not in source
    assert "with 3 demos, is within 15 points" in remark
    assert {"messages": module["messages"](confirmed), **module["PARAMETERS"]} in bodies
    assert len(module["messages"](confirmed)) == 2 * 3 + 1
    assert json.loads(run(folder, *command, "--question", confirmed)[0]) == module["messages"](confirmed)
    assert icl_bench.load(folder).messages(confirmed) == module["messages"](confirmed)


def test_a_second_run_sends_nothing_and_needs_no_yes(tuned):
    assert "3 demos do as well" in run(tuned[0], *TUNE)[0]


def test_a_pick_that_is_not_confirmed_gives_todays_prompt(tuned, tmp_path):
    shutil.copytree(tuned[0], tmp_path, dirs_exist_ok=True)
    cassette = tmp_path / "icl-study/cassettes/simulated/tickets/standard.search.json"
    record = json.loads(cassette.read_text())
    record["path"]["margin"] = 0.001  # too narrow for these few queries
    cassette.write_text(json.dumps(record))

    prompt, remark = run(tmp_path, "prompt", "--pick", "shortest")
    assert "is not confirmed" in remark
    assert len(json.loads(prompt)) == 2 * 6 + 1
    assert len(json.loads(run(tmp_path, "prompt", "--pick", "shortest", "--unconfirmed")[0])) == 2 * 3 + 1
    with pytest.warns(UserWarning, match="is not confirmed"):
        assert len(icl_bench.load(tmp_path).messages("A new ticket", "shortest")) == 2 * 6 + 1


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
    write_routing_task(tmp_path, queries=400)
    plans = [run(tmp_path, *TUNE, "--margin", 5, "--plan", "--max-calls", cap)[0] for cap in (400, 1000)]
    assert ["too few to show" in plan for plan in plans] == [True, False]


def test_another_projects_files_are_not_overwritten_and_faults_name_tunes_flags(tmp_path):
    write_routing_task(tmp_path)
    (tmp_path / "pyproject.toml").write_text("[project]\n")
    assert "these files exist" in run(tmp_path, *TUNE, "--study", ".", "--yes", ok=False)[1]
    assert "Raise --max-calls or --budget" in run(tmp_path, *TUNE, "--max-calls", 9, ok=False)[1]


AWKWARD_PROMPTS = {
    "columns": (
        [{"role": "system", "content": 'Reply as {"a": 1} \\ """'}, {"role": "user", "content": "{class}: {My text}"}],
        lambda messages: messages(class_="x", My_text="y {z}")[-1]["content"] == "x: y {z}",
    ),
    "loop": (
        [{"role": "user", "content": "{% for d in demos %}{{ d.answer }};{% endfor %}{class} {My text}"}],
        lambda messages: messages("x", "y")[0]["content"].endswith(";x y"),
    ),
}


@pytest.fixture
def own_prompt(study):
    def declare(messages):
        rows = [{"class": f"c{n}", "My text": f"t{n}", "answer": team(n)} for n in range(30)]
        (study.folder / "rows.json").write_text(json.dumps(rows))
        (study.folder / "prompt.json").write_text(json.dumps(messages))
        table = '[tool.icl-bench.tasks.own]\nqueries = "rows.json"\nprompt = "prompt.json"\n'
        (study.folder / "pyproject.toml").write_text(table)

    return declare


@pytest.mark.parametrize(("messages", "holds"), AWKWARD_PROMPTS.values(), ids=AWKWARD_PROMPTS)
def test_the_function_takes_each_input_column_and_keeps_text_as_text(study, own_prompt, messages, holds):
    own_prompt(messages)
    assert holds(exported(study.cli("prompt", "--python", with_stderr=False))["messages"])


def test_a_prompt_that_changes_its_input_is_not_exported_as_a_plain_function(study, own_prompt):
    own_prompt(
        [{"role": "user", "content": "{% for d in demos %}{{ d.answer }}{% endfor %}{My text}{{ class | upper }}"}]
    )
    assert "does more with its inputs" in study.cli("prompt", "--python", ok=False)


def test_the_function_of_a_choice_task_takes_the_options(study):
    rows = [{"question": f"Is {n} even?", "choices": ["even", "odd"], "answer": "AB"[n % 2]} for n in range(30)]
    (study.folder / "rows.json").write_text(json.dumps(rows))
    (study.folder / "pyproject.toml").write_text('[tool.icl-bench.tasks.own]\nqueries = "rows.json"\n')
    messages = exported(study.cli("prompt", "--python", with_stderr=False))["messages"]
    assert messages("Why?", {"A": "x", "B": "y"})[-1]["content"] == "Q: Why? Answer Choices: (A) x (B) y"


def test_load_gives_the_tables_and_keeps_text_as_text(tuned):
    folder, _, bodies = tuned
    result = icl_bench.load(folder / "icl-study")
    stored = pd.read_csv(folder / "icl-study/reports/simulated/decisions.csv")
    pd.testing.assert_frame_equal(result.decisions, stored, check_dtype=False)
    assert len(result.outcomes) == len(bodies)
    assert set(result.outcomes["score"]) == {0, 1}
    assert result.summary.empty
    with pytest.raises(icl_bench.BenchError, match="Unknown argument 'marginn'"):
        icl_bench.tune("tickets.csv", model="simulated", study=folder, marginn=3)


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
    assert "1 retrieved demo does better than your 6" in shown["text/plain"]
    assert "<td>1 retrieved</td>" in shown["text/html"]

    source, remark = run(tmp_path, "prompt", "--python")
    assert "To serve it" in remark
    measured = [call.body["messages"] for call in server.calls]
    confirmed = ticket(tickets_in(measured[-1][-1]["content"])[1])
    assert exported(source)["messages"](confirmed) in measured
    assert tickets_in(str(exported(source)["messages"]("Ticket #99999 is about topic7")))[0] == [6007]
