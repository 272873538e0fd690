"""A cell's tests share an xdist worker, and with it one matrix and one cassette in memory."""

import re
from os.path import exists
from typing import Any

import pytest
from xdist.scheduler import LoadScopeScheduling

from icl_bench.core import BenchError

_CELL_IN_TEST_ID = re.compile(r"\[(.+-(?:standard|cot))(?:-k\d+)?\]$")


class _ByCell(LoadScopeScheduling):  # type: ignore[misc]
    def _split_scope(self, nodeid: str) -> str:
        cell = _CELL_IN_TEST_ID.search(nodeid)
        return cell[1] if cell else nodeid


class Scheduling:
    def __init__(self, config: pytest.Config) -> None:
        elsewhere = any("chdir=" in spec or "popen" not in spec for spec in config.getoption("tx", None) or ())
        paths = [argument for argument in config.invocation_params.args if argument and exists(argument)]  # noqa: PTH110
        if elsewhere and paths and not (config.getoption("rsyncdir") or config.getini("rsyncdirs")):
            raise BenchError(
                f"xdist cannot hand the path {paths[0]} to a remote worker. Leave out `benchmarks`, "
                "and write other paths as --flag=value."
            )

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> _ByCell | None:
        return _ByCell(config, log) if config.getoption("dist") == "load" else None
