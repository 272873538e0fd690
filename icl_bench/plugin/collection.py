"""Each benchmark becomes one test per cell and demo count."""

from collections.abc import Iterable

import pytest

from icl_bench.api import StudyFolder, Wanted
from icl_bench.core import unknown_name
from icl_bench.experiments.experiment import SEARCH, Arm
from icl_bench.runner.selection import CellSpec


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
    def __init__(self, study: StudyFolder) -> None:
        self._study, self._searches, self._known = study, study.selection.searches, study.experiments

    @property
    def _cells(self) -> list[CellSpec]:
        """Not known before every conftest.py is loaded, since a grader decides which replies a query needs."""
        return [*self._study.cells, *self._searches]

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
