"""A user's task from its files to its recording, with a simulated model."""

import json
import shutil

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError
from icl_bench.engine.cell import Cell
from tests.simulated.study import MODEL, parse_flags

SUMS = ("--icl-queries", "sums.csv", "--icl-demo-count", 2, "--icl-limit", 4)


def write_sums(study, count):
    rows = "".join(f"Is {n} even?,{n % 2 == 0}\n" for n in range(count))
    (study.folder / "sums.csv").write_text("question,answer\n" + rows)


def demos_in(server):
    return {message["content"] for call in server.calls for message in call.body["messages"][:-1]}


def test_new_rows_redraw_no_demo_for_this_model_or_the_next(study, serve_directly):
    first, second = (serve_directly(lambda call: "The answer is yes.") for _ in range(2))
    write_sums(study, 6)
    study.record_here(first, *SUMS)
    demos = demos_in(first)
    assert {"A: The answer is True.", "A: The answer is False."} < demos

    write_sums(study, 300)
    study.record_here(first, *SUMS)
    study.record_here(second, *SUMS, model="other")

    assert demos_in(first) == demos_in(second) == demos


def test_a_plan_builds_each_prompt_a_few_times_and_not_once_for_each_experiment(study, serve, monkeypatch):
    write_sums(study, 508)
    flags = ["--icl-queries", "sums.csv", "--icl-model", MODEL]
    with pytest.raises(BenchError, match="--icl-max-calls"):
        study.record_here(serve(lambda call: "The answer is yes."), *flags[:2], "--icl-max-calls", 1)
    built, build = [], Cell.request
    monkeypatch.setattr(Cell, "request", lambda cell, trial: built.append(trial) or build(cell, trial))
    folder = StudyFolder.open(study.folder, **parse_flags([*flags, "--icl-plan"]))

    (plan,) = folder.plan({spec: spec.arms for spec in folder.studies}).values()

    assert plan.least.calls == 500 * (8 + 4) - 1  # each demo alone, and 0, 2, 4 and 8 of them
    assert len(built) < 5 * plan.least.calls


def test_a_prompt_file_is_sent_unchanged_and_printed_as_one(study, serve):
    messages = [
        {"role": "system", "content": "Add."},
        *({"role": "user", "content": "1 and 1"}, {"role": "assistant", "content": "Sum: 2"}),
        *({"role": "user", "content": "1 and 2"}, {"role": "assistant", "content": "Sum: 3"}),
        {"role": "user", "content": "{left} and {right}"},
    ]
    (study.folder / "prompt.json").write_text(json.dumps(messages))
    (study.folder / "pairs.csv").write_text("left,right,answer,shift\n2,2,4,am\n2,3,5,am\n4,3,7,pm\n")
    server = serve(lambda call: f"Sum: {sum(map(int, call.body['messages'][-1]['content'].split(' and ')))}")

    output = study.record(server, "--icl-queries", "pairs.csv", "--icl-prompt", "prompt.json")

    assert "pairs.csv (queries): {left} = 'left'; {right} = 'right'; answer = 'answer'; unused: 'shift'." in output
    assert [*messages[:-1], {"role": "user", "content": "4 and 3"}] in [call.body["messages"] for call in server.calls]
    assert json.loads(study.cli("prompt", with_stderr=False))[-1] == messages[-1]
    asked = study.cli("prompt", "--question", '{"left": 8, "right": 9}', with_stderr=False)
    assert json.loads(asked)[-1]["content"] == "8 and 9"


def test_ignore_can_be_given_more_than_once(study, serve):
    (study.folder / "sums.csv").write_text("title,body,q,a\n" + "".join(f"t,b,{n} + 0?,{n}\n" for n in range(4)))
    server = serve(lambda call: "The answer is 1.")
    with pytest.raises(BenchError, match="'body' looks like input"):
        study.record_here(server, *SUMS, "--icl-column", "ignore=title")
    assert not server.calls
    study.record_here(server, *SUMS, "--icl-column", "ignore=title", "--icl-column", "ignore=body")
    assert server.calls


def test_a_file_named_like_a_dataset_is_told_why_it_is_refused(study):
    write_sums(study, 6)
    shutil.copy(study.folder / "sums.csv", study.folder / "gsm8k.csv")
    with pytest.raises(BenchError, match="a built-in dataset has that name"):
        study.replay_here("--icl-queries", "gsm8k.csv")
