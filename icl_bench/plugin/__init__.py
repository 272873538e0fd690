"""The pytest plugin, which a study's conftest.py loads. The only code that knows pytest."""

import pytest

from icl_bench.api import StudyFolder
from icl_bench.core import BenchError
from icl_bench.grading.grader import GradeHook
from icl_bench.plugin import hookspecs
from icl_bench.plugin.collection import Collection
from icl_bench.plugin.conclusion import SessionEnd
from icl_bench.plugin.fixtures import Fixtures
from icl_bench.plugin.options import add_flags, options_of
from icl_bench.plugin.recording import PlanInsteadOfTests, RecordBeforeTests, run_in_one_process
from icl_bench.plugin.scheduling import Scheduling


def pytest_addoption(parser: pytest.Parser) -> None:
    add_flags(parser)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@pytest.hookimpl(tryfirst=True)  # before xdist starts its workers
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "experiment(*names): the experiments that a benchmark runs")
    if config.option.help:
        return

    def find_hook() -> GradeHook | None:
        return config.hook.pytest_icl_grade if config.hook.pytest_icl_grade.get_hookimpls() else None

    try:
        study = StudyFolder(options_of(config), find_hook)
        roles: list[object] = [Collection(study), Fixtures(study)]
        if study.options.plan or study.options.record:
            run_in_one_process(config)
            roles.append(PlanInsteadOfTests(study) if study.options.plan else RecordBeforeTests(study))
        if not hasattr(config, "workerinput"):
            roles += [Scheduling(config), SessionEnd(study)]
    except BenchError as error:
        raise pytest.UsageError(str(error)) from None
    for role in roles:
        config.pluginmanager.register(role)
