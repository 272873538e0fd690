"""The reports never hold a figure from before a change to the task or the grading."""

import re

import pytest

from icl_bench.api.conclusion import conclude
from icl_bench.api.folder import StudyFolder
from tests.simulated.models import following, write_planted_task
from tests.simulated.tables import stored_summary

pytestmark = pytest.mark.usefixtures("no_drawing")

STRICTER = "def pytest_icl_grade(answer):\n    return False if int(answer) % 2 else None\n"
OUTDATED = (
    "simulated, planted, standard: the task or the grading has changed, so figures from before were taken out of the "
    "reports. `pytest benchmarks` works them out anew."
)
ON_THE_PAGE = (
    "Figures from before a change to the task or the grading were taken out. `pytest benchmarks` works them out anew."
)


@pytest.fixture
def study(study, serve):
    """Ten queries, of which the first eight are right under every prompt that has a demo."""
    model = following(lambda asked: asked.demos and asked.query <= 8)
    study.record_here(serve(model), *write_planted_task(study.folder, 10, 4))
    assert figures(study)["all_demos", ""] == figures(study)["random_k", "4"] == 0.8
    return study


def figures(study):
    return {(row["metric"], row["k"]): float(row["value"]) for row in study.rows("summary.csv") if row["value"]}


def assert_is_marked_outdated(study):
    assert stored_summary(study).info.outdated
    assert ON_THE_PAGE in study.report("accuracy.md").splitlines()


def add_to_conftest(study, code):
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write(code)


def change_gold_answers(study):
    """Those of the first six queries."""
    path = study.folder / "planted.csv"
    path.write_text(re.sub(r"(?m),([1-6])$", r",10\1", path.read_text()))


def test_a_partial_run_under_a_new_grader_leaves_no_figure_of_the_old_one(study):
    add_to_conftest(study, STRICTER)

    output = study.pytest("-k", "all_demos")

    assert figures(study)["all_demos", ""] == 0.4
    assert 0.8 not in figures(study).values()
    assert OUTDATED in output.splitlines()
    assert_is_marked_outdated(study)
    assert stored_summary(study).advice_or_obstacle == "incomplete"


def test_a_grader_that_changes_only_in_its_code_is_noticed(study):
    add_to_conftest(study, "def pytest_icl_grade():\n    return None\n")
    study.replay_here()
    add_to_conftest(study, STRICTER)

    assert OUTDATED in study.cli("report").splitlines()
    assert 0.8 not in figures(study).values()


def test_new_gold_answers_reach_the_files_although_some_experiments_lack_replies(study):
    change_gold_answers(study)
    folder = StudyFolder.open(study.folder)
    (spec,) = folder.studies

    conclude(folder, [folder.study(spec).result(arm for arm in spec.arms if arm.experiment != "add_negative")])

    assert figures(study)["all_demos", ""] == figures(study)["one_expected", ""] == 0.2
    assert not [metric for metric, _ in figures(study) if metric == "add_negative"]
    assert_is_marked_outdated(study)


def test_the_report_command_takes_out_only_what_has_changed(study, serve):
    change_gold_answers(study)

    assert OUTDATED in study.cli("report").splitlines()
    assert figures(study)["random_k", "0"] == 0
    assert ("all_demos", "") not in figures(study)
    assert {row["n"] for row in study.rows("claims.csv")} <= {"0"}

    output = study.record_here(serve(following(lambda asked: False)), "--icl-dataset", "planted")
    assert OUTDATED not in output + study.cli("report")
    assert not stored_summary(study).info.outdated
    assert ON_THE_PAGE not in study.report("accuracy.md")
    assert figures(study)["all_demos", ""] == 0.2


@pytest.mark.parametrize("command", [["-m", "icl_bench.cli", "report"], ["-m", "pytest", "benchmarks", "-k", "matrix"]])
def test_ctrl_c_while_the_reports_are_written_ends_in_one_message(study, command):
    before = study.files()
    add_to_conftest(
        study,
        "import signal\nfrom icl_bench.api import reports\n"
        "reports.write_files = lambda *_: signal.raise_signal(signal.SIGINT)\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n",
    )

    assert "No reply is lost" in study.finish(study.start(*command), ok=False)
    assert study.files() == before
