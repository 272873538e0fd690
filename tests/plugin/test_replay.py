"""A recorded study, replayed in full and in part."""

import re
import shlex
import shutil

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError
from icl_bench.store.outcomes import Arm
from tests.simulated.models import following, mixed, write_planted_task
from tests.simulated.server import SimulatedServer
from tests.simulated.shortcuts import without_http
from tests.simulated.study import Study, run_benchmarks
from tests.simulated.tables import stored_summary

CASSETTE = "cassettes/simulated/planted/standard.jsonl"
CELL = "simulated-planted-standard"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("recorded"))
    with SimulatedServer(following(mixed)) as server, without_http(server):
        study.record_here(server, *write_planted_task(study.folder, 16, 4, rationales=True), "--icl-limit", "12")
    return study


@pytest.fixture
def study(study, recorded):
    shutil.copytree(recorded.folder, study.folder, dirs_exist_ok=True)
    return study


def edit(path, change):
    path.write_text(change(path.read_text()))


@pytest.mark.parametrize("workers", [[], ["-n", "2"], ["--icl-replay", "vcr"]], ids=["plain", "n2", "vcr"])
def test_replay_rebuilds_the_same_bytes_and_opens_no_connection(study, recorded, serve, workers):
    server = serve(following(mixed))
    study.env["OPENAI_BASE_URL"] = server.url
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write("import os, sys\nsys.addaudithook(lambda event, _: event == 'socket.connect' and os._exit(9))\n")
    shutil.rmtree(study.folder / "reports")

    output = study.pytest(*workers, "--icl-base-url", server.url)

    assert study.files() == recorded.files()
    assert server.connections == 0
    assert "planted standard 12 " in " ".join(output.split())
    assert str(study.folder / "reports" / "README.md") in output


def test_a_cells_tests_share_a_worker(study):
    lines = [line for line in study.pytest("-n", "2", "-vv").splitlines() if " PASSED " in line]

    assert any(f"test_add_positive[{CELL}-k3]" in line for line in lines)
    assert len({(line.split()[0], "-cot" in line) for line in lines}) == 2


def test_one_test_runs_alone_and_leaves_the_rest(study, recorded):
    assert "1 passed" in study.pytest("-k", f"test_add_positive and {CELL}-k2")
    assert study.files() == recorded.files()


def test_a_partial_run_reports_what_it_lacks_and_a_later_one_completes_it(study, recorded):
    shutil.rmtree(study.folder / "reports")
    study.pytest("-k", "test_all_demos")

    assert {row["metric"] for row in study.rows("summary.csv")} == {"all_demos"}
    assert Arm("matrix") in stored_summary(study, strategy="cot").table.missing_arms
    assert "It lacks matrix, " in study.report("accuracy.md")
    study.pytest("-k", "not test_all_demos")
    assert study.files() == recorded.files()


def test_a_smaller_limit_prints_its_figures_and_leaves_the_reports(study, recorded):
    output = study.replay_here("--icl-limit=5")

    assert "planted standard 5 " in " ".join(output.split())
    assert study.files() == recorded.files()


def test_a_missing_recording_gives_the_command_that_records_it(study, recorded, serve):
    output = study.pytest("--icl-limit", "16", "--icl-strategy", "standard", ok=False)
    assert study.files() == recorded.files()
    assert f"{CELL} is incomplete" in output

    server = serve(following(mixed))
    study.env["OPENAI_BASE_URL"] = server.url
    command = next(line for line in output.splitlines() if line.startswith("  pytest benchmarks --icl-record"))
    study.pytest(*shlex.split(command.removeprefix("  pytest benchmarks")))

    sizes = {row["strategy"]: row["n"] for row in study.rows("summary.csv") if row["metric"] == "all_demos"}
    assert sizes == {"standard": "16", "cot": "12"}
    assert sum(len(call.texts) == 1 for call in server.calls) == 4  # the twelve are reused


def test_check_writes_nothing_and_shows_the_difference(study):
    assert run_benchmarks(StudyFolder.open(study.folder, check=True)).gates == {"check": []}
    edit(study.folder / "reports/simulated/summary.csv", lambda text: text.replace("all_demos,,0.", "all_demos,,9.", 1))
    (study.folder / "reports/simulated/accuracy.md").unlink()
    before = study.files()

    output = study.pytest("--icl-check", "-n", "1", ok=False)

    assert "-simulated,planted,cot,all_demos,,9." in output
    assert "accuracy.md is missing" in output
    assert study.files() == before


def test_check_fails_on_a_report_that_no_recording_gives(study):
    edit(study.folder / "cassettes/simulated/settings.jsonl", lambda text: re.sub(r'.*"cot".*\n', "", text))

    assert "cot.json has no recording" in study.replay_here("--icl-check")


def test_report_needs_the_stored_outcomes_alone(study, recorded):
    shutil.rmtree(study.folder / "cassettes")
    (study.folder / "planted.csv").unlink()
    for page in [*study.folder.glob("reports/*/*.*"), study.folder / "reports/README.md"]:
        page.unlink()

    study.cli("report")

    assert study.files("reports") == recorded.files("reports")


def test_damaged_outcomes_are_named_and_a_full_replay_mends_them(study, recorded):
    edit(study.folder / "reports/simulated/outcomes/planted/cot.csv", lambda text: text.replace("wrong", "right", 1))

    assert "cot.json or the .csv beside it is damaged" in study.cli("report", ok=False)
    study.replay_here()
    assert study.files() == recorded.files()


def test_a_damaged_cassette_names_itself_and_changes_nothing(study):
    edit(study.folder / CASSETTE, lambda text: text.replace("\n", "\n<<<<<<< ours\n", 1))
    before = study.files()

    assert "standard.jsonl, line 2 is damaged" in study.pytest(ok=False)
    assert study.files() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--icl-dataset gsm9k", "Unknown dataset 'gsm9k'. Choose from: gsm8k, multiarith"),
        ("--icl-model other", "Unknown model 'other'. Choose from: simulated."),
        ("--icl-strategy fast", "--icl-strategy must be one of: standard, cot."),
        ("--icl-limit 0", "--icl-limit must be a whole number of 1 or more."),
        ("--icl-seed 3", "recorded with --icl-seed 0, not 3"),
        ("--icl-demos demos.csv", "needs --icl-queries"),
        ("--icl-record --icl-model other --icl-budget 1", "need both --icl-price-in and --icl-price-out"),
        ("--icl-record --icl-model ..", "cannot name a folder"),
    ],
)
def test_bad_options_get_one_message(study, recorded, flags, message):
    with pytest.raises(BenchError, match=re.escape(message)):
        study.replay_here(*flags.split())
    assert study.files() == recorded.files()


def test_workers_do_not_repeat_the_message(study):
    assert study.pytest("-n", "2", "--icl-dataset", "gsm9k", ok=False).count("Unknown dataset") == 1


def test_a_dataset_that_cannot_be_had_is_left_out_unless_it_must_run(study, recorded, tmp_path):
    study.env["ICL_BENCH_MIRROR"] = str(tmp_path)
    edit(
        study.folder / "cassettes/simulated/settings.jsonl", lambda text: text + '{"dataset":"aqua","strategy":"cot"}\n'
    )

    output = study.pytest()

    assert "left out: aqua." in output
    assert "skipped" not in output
    assert "aqua is not in the mirror" in study.pytest("--icl-dataset", "aqua", ok=False)
    assert "aqua is not in the mirror" in study.pytest("--icl-check", ok=False)
    assert study.files("reports") == recorded.files("reports")


def test_settings_are_anchored_at_the_conftest_when_a_path_moves_the_rootdir(study, tmp_path):
    (study.folder / "pyproject.toml").write_text('[tool.icl-bench]\nstrategy = "cot"\nlimit = 3\n')
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "pytest.ini").touch()

    study.pytest("--icl-reports", tmp_path / "elsewhere", "--icl-limit", "6", "-n", "1")

    rows = (tmp_path / "elsewhere/simulated/summary.csv").read_text().splitlines()[1:]
    assert rows[0].endswith(",6")
    assert {row.split(",")[2] for row in rows} == {"cot"}


def test_a_misspelt_setting_lists_the_valid_ones(study):
    (study.folder / "pyproject.toml").write_text("[tool.icl-bench]\nlimt = 3\n")

    assert "'limt'. Choose from: cassettes, reports" in study.pytest(ok=False)
