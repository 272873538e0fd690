"""The pytest plugin, which a study's conftest.py loads. The only code that knows pytest."""

import gc
from collections.abc import Container
from pathlib import Path

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError
from icl_bench.engine.options import DECLARED, Options, flag_of, how_to_parse, load_options
from icl_bench.grading.grader import GradeHook
from icl_bench.plugin.collection import Collection, Scheduling
from icl_bench.plugin.conclusion import SessionEnd
from icl_bench.plugin.fixtures import Fixtures
from icl_bench.plugin.recording import PlanInsteadOfTests, RecordBeforeTests, run_in_one_process


class _Hooks:
    """What a study's conftest.py may implement."""

    @pytest.hookspec(firstresult=True)
    def pytest_icl_grade(
        self, dataset: str, question: str, gold: str, reply: str, answer: str | None
    ) -> bool | float | None:
        """Score a reply with a bool or a number from 0 to 1, or return None to leave it to the scorer.

        `answer` is what the scorer read from the reply.
        """


class _FewerCollections:
    """Replay makes many small objects that all live on, which the garbage collector would scan again and again."""

    def __init__(self) -> None:
        self._benchmarks_ran = False

    @pytest.hookimpl(tryfirst=True)  # a cell's first fixture does most of its work
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._note(item.keywords)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._note(report.keywords)  # xdist's controller sets up no test

    def _note(self, keywords: Container[str]) -> None:
        if "experiment" in keywords:
            self._benchmarks_ran = True
            gc.set_threshold(100_000, 2, 2)

    def pytest_sessionfinish(self) -> None:
        if self._benchmarks_ran:
            gc.freeze()  # pytest and Python would scan them several times more on the way out


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("icl-bench", "few-shot study (also settable in [tool.icl-bench] of pyproject.toml)")
    for name in DECLARED:
        group.addoption(flag_of(name), dest=f"icl_{name}", default=None, **how_to_parse(name))


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(_Hooks)


@pytest.hookimpl(tryfirst=True)  # before xdist starts its workers
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "experiment(*names): the experiments that a benchmark runs")
    if config.option.help:
        return

    def find_hook() -> GradeHook | None:
        return config.hook.pytest_icl_grade if config.hook.pytest_icl_grade.get_hookimpls() else None

    try:
        folder = StudyFolder(_options_of(config), find_hook)
        roles: list[object] = [Collection(folder), Fixtures(folder), _FewerCollections()]
        if folder.options.plan or folder.options.record:
            run_in_one_process(config)
            roles.append(PlanInsteadOfTests(folder) if folder.options.plan else RecordBeforeTests(folder))
        if not hasattr(config, "workerinput"):
            roles += [Scheduling(config), SessionEnd(folder)]
    except BenchError as error:
        raise pytest.UsageError(str(error)) from None
    for role in roles:
        config.pluginmanager.register(role)


def _study_folder(config: pytest.Config) -> Path:
    """Where the conftest.py that loads the plugin is. pytest's rootdir moves with any path in the arguments."""
    for _, plugin in config.pluginmanager.list_name_plugin():
        file = Path(getattr(plugin, "__file__", None) or "")
        if file.name == "conftest.py" and __name__.encode() in file.read_bytes():
            return file.parent.resolve()
    return config.rootpath


def _options_of(config: pytest.Config) -> Options:
    typed = {name: value for name in DECLARED if (value := config.getoption(f"icl_{name}")) is not None}
    return load_options(_study_folder(config), typed, config.invocation_params.dir)
