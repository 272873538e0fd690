"""The `cell` and `matrix` fixtures, and the way of their outcomes onto the test reports."""

import gc
from collections.abc import Callable, Generator, Sequence
from dataclasses import asdict
from functools import partial
from json import dumps

import pytest

from icl_bench.core.errors import BenchError
from icl_bench.experiments import Matrix, Part, Trial
from icl_bench.plugin.collection import cell_of
from icl_bench.study.cell import Cell
from icl_bench.study.options import Options
from icl_bench.study.results import CellInfo, rows_of
from icl_bench.study.selection import CellSpec, Selection
from icl_bench.tasks.sources import UnavailableError


class Cells:
    """Holds the cell whose tests are running."""

    def __init__(self, config: pytest.Config, options: Options, selection: Selection) -> None:
        self._config, self._options, self._named = config, options, selection.named
        self._open: Cell | None = None
        self._unloadable: dict[CellSpec, BenchError] = {}
        self._sent: set[Part] = set()
        self._reported_faults: set[str] = set()
        self.explain_missing: Callable[[Cell, Sequence[Trial]], str | None] = lambda cell, trials: None

    def load(self, spec: CellSpec) -> Cell:
        """The cell as its cassette now stands."""
        if spec in self._unloadable:
            raise self._unloadable[spec]
        try:
            cell = Cell(spec, self._config.hook.pytest_icl_grade)
        except BenchError as error:
            self._unloadable[spec] = error
            raise
        cell.explain_missing = partial(self.explain_missing, cell)
        return cell

    @pytest.fixture
    def cell(self, request: pytest.FixtureRequest) -> Cell:
        """One model on one dataset under one strategy."""
        spec, options = request.param, self._options
        if self._open is None or self._open.spec is not spec:
            self._open, self._sent = None, set()
            # A cell is many small objects that all live on, and the collector would scan them again and again.
            gc.set_threshold(100_000, 2, 2)
            try:
                self._open = self.load(spec)
            except UnavailableError as error:
                if options.check or options.record or spec.entry.dataset in self._named:
                    raise
                pytest.skip(str(error))
        return self._open

    @pytest.fixture
    def matrix(self, cell: Cell) -> Matrix:
        """The cell's queries, each asked with each single demo."""
        return cell.matrix

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not (spec := cell_of(item)):
            return report
        vars(report)["icl_cell"] = spec.id
        if call.excinfo and isinstance(call.excinfo.value, BenchError):
            self._tell_once(item, report, str(call.excinfo.value))
        elif call.when == "call" and self._open:
            self._attach_outcomes(self._open, report)
        return report

    def _tell_once(self, item: pytest.Item, report: pytest.TestReport, fault: str) -> None:
        """The user's message in place of a traceback. Further tests that it stops are skipped."""
        if fault in self._reported_faults:
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, "stopped by a fault reported above")
        else:
            report.longrepr = fault
            self._reported_faults.add(fault)

    def _attach_outcomes(self, cell: Cell, report: pytest.TestReport) -> None:
        new = [part for part in cell.completed if part not in self._sent]
        if report.passed and new:
            vars(report)["icl_info"] = None if self._sent else dumps(asdict(CellInfo.of(cell)))
            vars(report)["icl_parts"] = [(*part, rows_of(part, cell.completed[part])) for part in new]
            self._sent.update(new)
        elif report.failed:
            for part in new:  # what broke an invariant is not reported
                del cell.completed[part]
