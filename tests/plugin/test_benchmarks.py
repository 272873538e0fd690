"""The benchmarks drive the reports, and a stored study is judged by what it was meant to hold."""

import shutil
from dataclasses import replace

import pytest

from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from tests.simulated.models import following, mixed, write_planted_task
from tests.simulated.server import SimulatedServer
from tests.simulated.study import PROJECT, Study


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("recorded"))
    shutil.rmtree(study.folder / "benchmarks")
    shutil.copytree(PROJECT / "benchmarks", study.folder / "benchmarks")
    with SimulatedServer(following(mixed)) as server:
        study.record_here(server, *write_planted_task(study.folder, 8, 4))
    return study


@pytest.fixture
def study(study, recorded):
    shutil.rmtree(study.folder)
    shutil.copytree(recorded.folder, study.folder)
    return study


def test_check_fails_for_each_benchmark_file_that_is_deleted(study):
    for name in ("matrix", "positive_counts", "all_demos", "random_k"):
        (study.folder / f"benchmarks/test_{name}.py").unlink()

    output = study.pytest("--icl-check", ok=False)

    assert "No benchmark checks all_demos, easy_share, hard_share, one_expected, one_random_by_count, " in output
    assert "positive_share, random_k." in output


def test_a_wrong_figure_fails_its_benchmark(study):
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write("from icl_bench.study.analysis import table\ntable.easy_from = lambda n: 1\n")

    assert "FAILED benchmarks/test_positive_counts.py::test_positive_share" in study.pytest(ok=False)


def test_a_later_releases_experiment_leaves_a_stored_study_complete(study, recorded, monkeypatch):
    unrecorded = replace(BUILT_IN_EXPERIMENTS["retest_matrix"], name="novelty", group="study", metrics=())
    monkeypatch.setitem(BUILT_IN_EXPERIMENTS, "novelty", unrecorded)

    study.cli("report")
    study.replay_here()

    assert study.files() == recorded.files()


def test_a_dry_run_sends_nothing(study, serve):
    server = serve(following(mixed))

    study.record(server, "--icl-dataset", "synthetic_coin_flip", "--setup-plan")

    assert not server.connections
