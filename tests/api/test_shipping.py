"""`icl-bench prompt`: which prompt ships, and the function that builds it."""

import json
import shlex
import shutil

import pytest

import icl_bench
from tests.simulated.commands import exported, run
from tests.simulated.exports import in_order, serving
from tests.simulated.routing import NEEDS_ITS_TOPIC, team, ticket, tickets_in, write_routing_task
from tests.simulated.searches import recorded_search


def test_the_next_command_prints_the_request_that_was_measured(tuned):
    folder, output, bodies = tuned
    command = shlex.split(output.partition("Next: icl-bench ")[2].splitlines()[0])
    source, remark = run(folder, *command, "--python")
    module, last = exported(source), bodies[-1]
    confirmed = ticket(tickets_in(last["messages"][-1]["content"])[1])

    assert "icl_bench" not in source
    assert remark == (
        "tickets, standard: shortest, with 3 demos, is within 15 points of yours: +0.0 (-6.2 to +6.2) points on 120 "
        "queries.\n"
    )
    assert {"messages": module["messages"](confirmed), **module["PARAMETERS"]} in bodies
    assert len(module["messages"](confirmed)) == 2 * 3 + 1
    assert json.loads(run(folder, *command, "--question", confirmed)[0]) == module["messages"](confirmed)
    assert icl_bench.load(folder).messages(confirmed) == module["messages"](confirmed)


def test_a_pick_that_is_not_confirmed_is_an_error_and_no_other_prompt(tuned, tmp_path):
    shutil.copytree(tuned[0], tmp_path, dirs_exist_ok=True)
    cassette = tmp_path / "icl-study/cassettes/simulated/tickets/standard.search.json"
    record = json.loads(cassette.read_text())
    record["margin"] = 0.001  # too narrow for these few queries
    cassette.write_text(json.dumps(record))
    cassette.with_name("standard.picks.json").unlink()

    prompt, message = run(tmp_path, "prompt", "--pick", "shortest", ok=False)
    assert not prompt
    assert "shortest, with 4 demos, is not confirmed" in message
    assert len(json.loads(run(tmp_path, "prompt", "--pick", "shortest", "--unconfirmed")[0])) == 2 * 4 + 1
    with pytest.raises(icl_bench.BenchError, match="is not confirmed"):
        icl_bench.load(tmp_path).messages("A new ticket", "shortest")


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


def test_a_retrieved_pick_alone_in_a_folder_serves_what_the_search_measured(study, serve_directly, tmp_path):
    server = serve_directly(NEEDS_ITS_TOPIC)
    study.record_here(server, *write_routing_task(study.folder, queries=400, pool=90))
    files = [study.cli("prompt", flag, with_stderr=False) for flag in ("--python", "--javascript")]
    search, result = recorded_search(study.folder), icl_bench.load(study.folder)
    assert search.recommended.candidate.nearest

    received = {ticket(tickets_in(call.text)[1]) for call in server.calls}
    with serving(tmp_path / "alone", *files) as bodies:
        built = {question: list(map(in_order, bodies(question))) for question in received}
    assert all(both == [in_order(result.request(question))] * 2 for question, both in built.items())

    # A row's test left that row out. What ships shows it last, and so drops the farthest demo.
    def was_measured(question):
        served = result.request(question)
        *others, own, _, asked = served["messages"]
        shown = [call.body for call in server.calls if call.body["messages"][2:] == [*others, asked]]
        return own == asked and any({**body, "messages": served["messages"]} == served for body in shown)

    assert sum(map(was_measured, built)) >= search.recommended.change.n
