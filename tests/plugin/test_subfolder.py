"""A study inside a repository that has tests of its own."""

import pytest

from tests.simulated.models import following, write_planted_task
from tests.simulated.study import Study


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "evals/study")
    (tmp_path / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    (tmp_path / "test_study.py").write_text("def test_of_the_repository():\n    pass\n")
    with (study.folder / "conftest.py").open("a") as conftest:
        conftest.write("def pytest_icl_grade():\n    return False\n")
    return study


def test_the_repositorys_pytest_passes_the_study_by_and_needs_no_icl_bench(study, tmp_path):
    (tmp_path / "conftest.py").write_text("import sys\nsys.modules['icl_bench'] = None\n")

    output = study.finish(study.start("-m", "pytest", "-rs", cwd=tmp_path), ok=True)

    assert "1 passed, 1 skipped" in output
    assert "an icl-bench study" in output


def test_the_study_runs_from_the_repositorys_root_with_its_grader(study, serve, tmp_path):
    study.record_here(serve(following(lambda asked: True)), *write_planted_task(study.folder, 3, 2))
    command = "-m", "pytest", "evals/study/benchmarks", "--icl-check"

    assert "The reports on disk are what replay gives." in study.finish(study.start(*command, cwd=tmp_path), ok=True)
