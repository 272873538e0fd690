"""Each benchmark becomes one test per cell and demo count."""

from collections.abc import Iterable

import pytest

from icl_bench.experiments import Part
from icl_bench.study.selection import CellSpec, Selection


def _experiments_of(node: pytest.Item) -> tuple[str, ...]:
    marker = node.get_closest_marker("experiment")
    return marker.args if marker else ()


def _params_of(item: pytest.Item) -> dict[str, object]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def cell_of(item: pytest.Item) -> CellSpec | None:
    spec = _params_of(item).get("cell")
    return spec if isinstance(spec, CellSpec) else None


def parts_wanted(items: Iterable[pytest.Item]) -> dict[CellSpec, list[Part]]:
    """What the selected tests will ask of each cell."""
    wanted: dict[CellSpec, list[Part]] = {}
    for item in items:
        if spec := cell_of(item):
            names, k = _experiments_of(item), _params_of(item).get("k")
            parts = (part for part in spec.parts if part.experiment in names and part.k in (k, None))
            wanted.setdefault(spec, []).extend(parts)
    return {spec: list(dict.fromkeys(parts)) for spec, parts in wanted.items()}


class Collection:
    def __init__(self, selection: Selection) -> None:
        self._cells = selection.cells

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if not (names := _experiments_of(metafunc.definition)):
            return
        cases = [(spec, part.k) for spec in self._cells for part in spec.parts if part.experiment == names[0]]
        if "k" in metafunc.fixturenames:
            metafunc.parametrize(("cell", "k"), cases, indirect=["cell"], ids=[f"{s.id}-k{k}" for s, k in cases])
        else:
            specs = [spec for spec, _ in cases]
            metafunc.parametrize("cell", specs, indirect=True, ids=[spec.id for spec in specs])

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A cell's tests run together, so that one cell is in memory at a time."""
        if self._cells:
            # An experiment that no cell runs, such as a control, is no skipped test.
            items[:] = [item for item in items if cell_of(item) or not _experiments_of(item)]
        places: dict[CellSpec | None, int] = {spec: place for place, spec in enumerate(self._cells)}
        items.sort(key=lambda item: places.get(cell_of(item), -1))
