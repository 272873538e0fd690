"""A study that the first release recorded from a simulated model still replays to its figures, with no new call.

It has a template, drawn demos, True and False golds, an unused column, the controls and a grader hook.
Never record it again.
"""

import csv
import json
import shutil
from pathlib import Path

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.store.runs import Run
from tests.simulated.planted import summary_of
from tests.simulated.study import Study

RELEASED = Path(__file__).with_name("format_1")
MODEL = "simulated:7b"
FIGURES = ("summary.csv", "claims.csv")


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study")
    shutil.rmtree(study.folder)
    shutil.copytree(RELEASED, study.folder)
    for folder in ("cassettes", "reports"):  # git cannot check out a colon on Windows
        (study.folder / folder / "RUN").rename(study.folder / folder / MODEL)
    return study


def assert_released_figures(study):
    """A later release may add columns, but every released row stays as it was."""
    for name in FIGURES:
        released = list(csv.DictReader((RELEASED / "reports/RUN" / name).read_text().splitlines()))
        assert [{column: row[column] for column in released[0]} for row in study.rows(name, MODEL)] == released


def test_it_replays_to_the_same_figures_and_pruning_keeps_every_reply(study):
    cassettes = study.files("cassettes")
    shutil.rmtree(study.folder / "reports")

    study.cli("cassettes", "--prune")
    study.pytest()

    assert_released_figures(study)
    assert study.files("cassettes") == cassettes


def test_recording_it_again_asks_nothing(study, serve):
    server = serve(lambda call: "Verdict: yes")

    study.record(server, "--icl-controls", model=MODEL)

    assert not server.calls
    assert_released_figures(study)


def test_a_recording_that_stopped_halfway_keeps_its_wording_and_then_its_demos(study, serve):
    settings = study.folder / "cassettes" / MODEL / "settings.jsonl"
    settings.write_text(settings.read_text().splitlines(keepends=True)[0])
    server = serve(lambda call: "Verdict: yes")

    study.record_here(server, "--icl-controls", model=MODEL)

    assert not server.calls
    assert {line.wording for line in Run.read(settings.parent).lines} == {1}
    assert "recorded with the first release" in study.report("accuracy.md", MODEL)
    stored = f"reports/{MODEL}/outcomes/parity/standard.json"
    released = json.loads((RELEASED / stored.replace(MODEL, "RUN")).read_text())
    assert released["cell"]["task_digest"] in (study.folder / stored).read_text()

    demos = StudyFolder.open(study.folder).studies[0].source.task.demos
    with (study.folder / "data/parity.csv").open("a") as file:
        file.writelines(f"Is {n} an odd number?,{n % 2 == 1},\n" for n in range(1000, 1200))
    assert StudyFolder.open(study.folder).studies[0].source.task.demos == demos


def test_its_outcomes_open_whole(study):
    for name in FIGURES:
        (study.folder / "reports" / MODEL / name).unlink()

    study.cli("report")

    assert_released_figures(study)
    assert not summary_of(study, MODEL).result.missing_arms


def test_where_verdicts_change_the_arms_that_would_need_new_prompts_are_left_out(study):
    conftest = study.folder / "conftest.py"
    conftest.write_text(conftest.read_text().replace('False if "perhaps" in reply else None', "True"))

    output = study.pytest()

    figures = {row["metric"]: row["value"] for row in study.rows("summary.csv", MODEL)}
    assert float(figures["all_demos"]) == float(figures["one_expected"]) == 1
    assert "add_positive is left out" in output
    assert "add_positive" in {arm.experiment for arm in summary_of(study, MODEL).result.missing_arms}


def test_reports_written_from_its_outcomes_are_those_of_a_replay(study):
    study.cli("report")
    written = study.files("reports")

    study.pytest()

    assert study.files("reports") == written
