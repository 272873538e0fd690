"""From a new study folder to a decision, and working with the result."""

import csv
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from icl_bench.api.folder import StudyFolder
from tests.simulated.models import following, write_planted_task
from tests.simulated.server import SimulatedServer
from tests.simulated.shortcuts import undrawn_figures, without_http
from tests.simulated.study import Study, run_benchmarks


def two_is_best(asked):
    """Queries 1 to 4 always fail, 5 to 20 need demo 2, and the rest are always right."""
    return asked.query > 20 or (asked.query > 4 and 2 in asked.demos)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("done"))
    task = write_planted_task(study.folder, 30, 3)
    with SimulatedServer(following(two_is_best)) as server, without_http(server):
        study.record_here(server, *task, "--icl-margin", "30")
        server.model = following(lambda asked: asked.query > 20)
        study.record_here(server, *task, model="vendor/weak")
    return study


def stdout(study, *arguments):
    return study.cli(*arguments, with_stderr=False)


def test_a_new_study_says_how_to_record_and_init_overwrites_nothing(study):
    assert "--icl-record" in study.pytest("-n", "1")
    assert "Nothing was replayed" in study.pytest("--icl-check", ok=False)
    assert "Nothing was written" in study.cli("init", ".", ok=False)


def test_show(done):
    shown = done.cli("show", "planted", "q7", "--model", "simulated")

    assert (
        "[user] Q: Which number has demo @2?\n[assistant] A: The answer is 2.\n[user] Q: Which number has query #7?\n"
        "[reply] The answer is 7.\n=> right; read as 7"
    ) in shown
    assert "[reply] The answer is -1.\n=> wrong; read as -1" in shown
    assert "No query 'q99'" in done.cli("show", "planted", "q99", ok=False)
    assert "Choose from: planted" in done.cli("show", "plant", "q7", ok=False)


def test_prompt(done):
    assert json.loads(stdout(done, "prompt", "--model", "simulated")) == [
        {"role": "user", "content": "Q: Which number has demo @2?"},
        {"role": "assistant", "content": "A: The answer is 2."},
        {"role": "user", "content": "Q: {question}"},
    ]
    assert "Choose one model with --model: simulated, vendor/weak" in done.cli("prompt", ok=False)


@pytest.mark.parametrize(("split", "easy", "hard"), [("easy", 10, 0), ("hard", 0, 20), ("balanced", 10, 10)])
def test_export(done, split, easy, hard):
    answers = [
        json.loads(line)["answer"]
        for line in stdout(done, "export", "--split", split, "--model", "simulated").splitlines()
    ]

    assert (sum(answer > 20 for answer in answers), sum(answer <= 20 for answer in answers)) == (easy, hard)


def test_an_export_runs_as_a_task(done, study, serve):
    files = "-o", study.folder / "hard.jsonl", "--demos", study.folder / "shots.jsonl"
    done.cli("export", "planted", "--split", "hard", "--model", "simulated", *files)

    study.record_here(serve(following(two_is_best)), "--icl-queries", "hard.jsonl", "--icl-demos", "shots.jsonl")

    found = {row["metric"]: (row["value"], row["n"]) for row in study.rows("summary.csv")}
    assert (found["hard_share"], found["all_demos"]) == (("1.000000", "20"), ("0.800000", "20"))


def test_compare(done):
    # B loses queries 5 to 20: all 16 with all demos, and a third of each with one random demo.
    assert done.cli("compare", "simulated", "vendor/weak").splitlines() == [
        "A: simulated",
        "B: vendor/weak",
        "",
        "dataset    strategy    metric        queries    A     B     B - A                   verdict",
        "---------  ----------  ------------  ---------  ----  ----  ----------------------  -----------",
        "planted    standard    all_demos     30         86.7  33.3  -53.3 (-70.2 to -29.8)  A is better",
        "planted    standard    one_expected  30         51.1  33.3  -17.8 (-27.5 to -5.8)   A is better",
        "",
        "Percentages, and paired 95% intervals in brackets.",
    ]


def test_the_baseline_gate_fails_on_a_drop_and_names_the_queries(done, study):
    shutil.copytree(done.folder, study.folder, dirs_exist_ok=True)

    with undrawn_figures():
        better = run_benchmarks(StudyFolder.open(study.folder, model=["simulated"], baseline="reports/vendor--weak"))
    assert better.gates == {"baseline": []}
    output = study.pytest(
        "--icl-model", "vendor/weak", "--icl-baseline=reports/simulated", "--junitxml=j.xml", ok=False
    )

    assert "all_demos fell from 86.7% to 33.3%" in output
    assert ", ".join(sorted(f"q{n}" for n in range(5, 21))) + "." in output
    assert "1 failed" in output
    assert (
        "all_demos fell" in ElementTree.parse(study.folder / "j.xml").find(".//testcase[@name='baseline']/failure").text
    )
    assert "holds no reports" in study.replay_here("--icl-baseline=data")


def test_declared_tasks_a_grader_hook_and_pooled_claims(study, serve):
    write_planted_task(study.folder, 6, 2)
    tables = (f'[tool.icl-bench.tasks.{name}]\nqueries = "planted.csv"\ndemos = "demos.csv"\n' for name in ("a", "b"))
    (study.folder / "pyproject.toml").write_text("".join(tables))
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write(
            "def pytest_icl_grade(dataset, answer):\n    return answer == '-1' if dataset == 'a' else None\n"
        )

    assert "no rationales, so only `standard` runs" in study.record(serve(following(lambda asked: asked.query < 3)))
    study.pytest("-n", "1", "--icl-check")

    accuracy = {row["dataset"]: row["value"] for row in study.rows("summary.csv") if row["metric"] == "all_demos"}
    assert accuracy == {"a": "0.666667", "b": "0.333333"}
    pooled = next(r for r in study.rows("claims.csv") if (r["dataset"], r["claim"]) == ("pooled", "easy_dominates"))
    assert (pooled["estimate"], pooled["n"]) == ("0.500000", "12")


def test_a_broken_file_is_refused_before_any_call(study, serve):
    server, task = serve(following(two_is_best)), write_planted_task(study.folder, 6, 2)
    with (study.folder / "planted.csv").open("a") as file:
        file.write("q7,Which number has query #7?,\n")

    assert "planted.csv, row 8" in study.record(server, *task, ok=False)
    assert server.calls == []


def test_users_text_stays_text(study, serve):
    labels, study.draws = ["=1+1", "a|b", "<script>"], True
    with (study.folder / "=odd|<b>.csv").open("w", newline="") as file:
        rows = [(f"=id|<script>{n}", f"Case {n}?", labels[n % 3], "") for n in range(12)]
        csv.writer(file).writerows([("id", "question", "label", "<script>|"), *rows])

    study.record_here(
        serve(lambda call: "The answer is =1+1."),
        "--icl-queries",
        "=odd|<b>.csv",
        "--icl-demo-count",
        "3",
        model="=m|<i>",
    )

    for path, content in study.files("reports").items():
        if path.endswith((".md", ".svg")):
            assert not any(markup in content for markup in (b"<script", b"<b>", b"<i>")), path
        if path.endswith(".md"):
            assert b"odd|" not in content, path
        if path.endswith(".csv"):
            assert not any(
                cell.startswith(("=", "@")) for row in csv.reader(content.decode().splitlines()) for cell in row
            )
    assert next(row["value"] for row in study.rows("summary.csv", "=m|<i>")) == "0.333333"


def test_ids_that_look_like_numbers_stay_apart_and_keep_their_spelling(study, serve):
    task = write_planted_task(study.folder, 8, 2)
    file = study.folder / "planted.csv"
    ids = ["007", "07", "7", "1.10", "1.1", "1e3", "1000", "-2"]
    file.write_text(re.sub(r"(?m)^q(\d)(?=,)", lambda id: ids[int(id[1]) - 1], file.read_text()))
    study.record_here(serve(following(lambda asked: True)), *task)
    study.record_here(serve(following(lambda asked: asked.query == 3)), *task, model="weak")

    compared = " ".join(study.cli("compare", "simulated", "weak").split())
    gate = study.replay_here("--icl-model", "weak", "--icl-baseline=reports/simulated")

    assert "planted standard all_demos 8 100.0 12.5 -87.5" in compared
    assert "Queries that got worse: -2, 007, 07, 1.1, 1.10, 1000, 1e3." in gate


def test_writing_the_reports_deletes_only_figures_that_it_drew(done, study):
    shutil.copytree(done.folder, study.folder, dirs_exist_ok=True)
    figures = study.folder / "reports/simulated/figures"
    shutil.copy(figures / "accuracy.svg", figures / "obsolete.svg")
    (figures / "slide.svg").write_text("<svg/>")
    study.cli("report")
    assert [(figures / name).exists() for name in ("obsolete.svg", "slide.svg")] == [False, True]


def test_a_baseline_that_is_passed_for_lack_of_queries_says_so(study, serve_directly):
    task = write_planted_task(study.folder, 6, 2)
    study.record_here(serve_directly(following(lambda asked: True)), *task)
    study.record_here(serve_directly(following(lambda asked: asked.query > 2)), *task, model="weak")

    said = study.replay_here("--icl-model", "weak", "--icl-baseline=reports/simulated")
    assert "fell" not in said
    doubt = re.search(r"no drop of all_demos is proved, but on 6 queries one of ([\d.]+) points", said)
    assert float(doubt[1]) > 100 * 2 / 6


def test_what_only_the_baseline_has_is_named(study, serve_directly):
    task, server = write_planted_task(study.folder, 6, 2, rationales=True), serve_directly(following(lambda _: True))
    study.record_here(server, *task)
    study.record_here(server, *task, "--icl-strategy", "standard", model="new")

    note = "Not compared, since only A has them: outcomes/planted/cot."
    assert note in study.replay_here("--icl-model", "new", "--icl-baseline=reports/simulated")
    assert note in study.cli("compare", "simulated", "new")


def test_compare_says_when_a_hook_graded_only_one_side(study, serve_directly):
    task = write_planted_task(study.folder, 6, 2)
    study.record_here(serve_directly(following(lambda asked: asked.query > 3)), *task)
    shutil.copytree(study.folder / "reports/simulated", study.folder / "saved")
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write("\n\ndef pytest_icl_grade():\n    return True\n")
    study.pytest()
    assert "only B was graded by your own code" in study.cli("compare", "saved", "simulated")
