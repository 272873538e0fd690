"""A cell's tests share an xdist worker, and with it one matrix and one cassette in memory."""

import re
from typing import Any

import pytest
from xdist.scheduler import LoadScopeScheduling

_CELL_IN_TEST_ID = re.compile(r"\[(.+-(?:standard|cot))(?:-k\d+)?\]$")


class _ByCell(LoadScopeScheduling):  # type: ignore[misc]
    def _split_scope(self, nodeid: str) -> str:
        cell = _CELL_IN_TEST_ID.search(nodeid)
        return cell[1] if cell else nodeid


class Scheduling:
    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> _ByCell | None:
        return _ByCell(config, log) if config.getoption("dist") == "load" else None
