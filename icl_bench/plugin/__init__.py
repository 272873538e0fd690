"""The pytest plugin, which a study's conftest.py loads. The only code that knows pytest."""

import pytest

from icl_bench.core.errors import BenchError
from icl_bench.plugin import hookspecs
from icl_bench.plugin.collection import Collection
from icl_bench.plugin.fixtures import Cells
from icl_bench.plugin.options import add_flags, options_of
from icl_bench.plugin.recording import Planner, Recorder, run_in_one_process
from icl_bench.plugin.results import Results
from icl_bench.plugin.scheduling import Scheduling
from icl_bench.study.selection import Selection


def pytest_addoption(parser: pytest.Parser) -> None:
    add_flags(parser)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@pytest.hookimpl(tryfirst=True)  # before xdist starts its workers
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "experiment(*names): the experiments that a benchmark runs")
    if config.option.help:
        return
    try:
        options = options_of(config)
        selection = Selection(options)
        cells = Cells(config, options, selection)
        roles: list[object] = [Collection(selection), cells]
        if options.plan or options.record:
            run_in_one_process(config)
            roles.append(Planner(cells) if options.plan else Recorder(options, cells))
        if not hasattr(config, "workerinput"):
            roles += [Scheduling(config), Results(options, selection)]
    except BenchError as error:
        raise pytest.UsageError(str(error)) from None
    for role in roles:
        config.pluginmanager.register(role)
