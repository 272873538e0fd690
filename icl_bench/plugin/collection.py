"""Each benchmark becomes one test per cell and demo count, and a cell's tests share an xdist worker."""

import re
from collections.abc import Iterable
from functools import cached_property
from os.path import exists
from typing import Any

import pytest
from xdist.scheduler import LoadScopeScheduling

from icl_bench.api.folder import StudyFolder, Wanted
from icl_bench.core import BenchError, unknown_name
from icl_bench.engine.spec import CellSpec
from icl_bench.store.outcomes import SEARCH, Arm

_CELL_IN_TEST_ID = re.compile(r"\[(.+-(?:standard|cot))(?:-k\d+)?\]$")


def _experiments_of(node: pytest.Item) -> tuple[str, ...]:
    marker = node.get_closest_marker("experiment")
    return marker.args if marker else ()


def _params_of(item: pytest.Item) -> dict[str, object]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def cell_of(item: pytest.Item) -> CellSpec | None:
    spec = _params_of(item).get("cell") or _params_of(item).get("search")
    return spec if isinstance(spec, CellSpec) else None


def arms_of(item: pytest.Item) -> list[Arm]:
    """What a test names, in the order of its mark. One without a `k` stands for every demo count."""
    spec, k = cell_of(item), _params_of(item).get("k")
    arms = [arm for name in _experiments_of(item) for arm in (spec.arms if spec else ()) if arm.experiment == name]
    return [arm for arm in arms if k is None or arm.k in (k, None)]


def arms_wanted(items: Iterable[pytest.Item]) -> Wanted:
    """What the selected tests will ask of each cell."""
    wanted: dict[CellSpec, list[Arm]] = {}
    for item in items:
        if spec := cell_of(item):
            wanted.setdefault(spec, []).extend(arms_of(item))
    return {spec: list(dict.fromkeys(arms)) for spec, arms in wanted.items()}


class Collection:
    def __init__(self, folder: StudyFolder) -> None:
        self._folder, self._known = folder, [*folder.catalog, SEARCH.experiment]
        _ = folder.selected  # so that bad options are a usage error, and not one of collection

    @cached_property
    def _cells(self) -> list[CellSpec]:
        """Not known before every conftest.py is loaded, since a grader decides which replies a query needs."""
        return [spec for spec in self._folder.specs if spec.entry.dataset not in self._folder.not_downloaded]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if not metafunc.definition.get_closest_marker("experiment"):
            return
        names = _experiments_of(metafunc.definition)
        for name in names or [""]:
            if not isinstance(name, str) or name not in self._known:
                fault = unknown_name("experiment", getattr(name, "name", name), self._known)
                pytest.fail(f"{metafunc.definition.name}: {fault} Give the name as a string.", pytrace=False)
        fixture = "search" if names[0] == SEARCH.experiment else "cell"
        if fixture not in metafunc.fixturenames:
            pytest.fail(f"{metafunc.definition.name} needs the fixture {fixture}, or one that uses it.", pytrace=False)
        cases = [(spec, arm.k) for spec in self._cells for arm in spec.arms if arm.experiment == names[0]]
        if "k" in metafunc.fixturenames:
            ids = [spec.id if k is None else f"{spec.id}-k{k}" for spec, k in cases]
            metafunc.parametrize(("cell", "k"), cases, indirect=["cell"], ids=ids)
        else:
            specs = list(dict.fromkeys(spec for spec, _ in cases))
            metafunc.parametrize(fixture, specs, indirect=True, ids=[spec.id for spec in specs])

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A cell's tests run together, so that one cell is in memory at a time."""
        if self._cells:
            # An experiment that no cell runs, such as a control, is no skipped test.
            items[:] = [item for item in items if cell_of(item) or not _experiments_of(item)]
        places: dict[CellSpec | None, int] = {spec: place for place, spec in enumerate(self._cells)}
        items.sort(key=lambda item: places.get(cell_of(item), -1))


class _ByCell(LoadScopeScheduling):  # type: ignore[misc]
    """With its tests on one worker, a cell has one matrix and one cassette in memory."""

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
