"""The controller gathers outcomes from the test reports and, at the end, writes the reports."""

import json
from importlib import import_module
from threading import Thread

import pytest

from icl_bench.experiments import Part
from icl_bench.study.options import Options
from icl_bench.study.results import CellInfo, CellResult
from icl_bench.study.selection import Selection

_NOTHING_RECORDED = (
    "Nothing is recorded yet. See what a recording would cost, then make it:\n"
    "  pytest benchmarks --icl-model NAME --icl-plan\n"
    "  pytest benchmarks --icl-model NAME --icl-record --icl-base-url URL"
)


class Results:
    def __init__(self, options: Options, selection: Selection) -> None:
        self._options, self._selection = options, selection
        self._results: dict[str, CellResult] = {}
        self._failed: set[str] = set()
        self._skips: set[str] = set()
        self._benchmarks_ran = False
        self._lines: list[str] = []
        self._faults: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if "experiment" not in report.keywords:
            return
        if not self._benchmarks_ran and hasattr(report, "node"):
            # The controller is idle while xdist's workers run, so it loads what the reports need now.
            Thread(target=import_module, args=["icl_bench.reporting.ending"]).start()
        self._benchmarks_ran = True
        carried = vars(report)
        if not (cell := carried.get("icl_cell")):
            return
        if report.failed:
            self._failed.add(cell)
        elif report.skipped and isinstance(report.longrepr, tuple) and cell not in self._failed:
            self._skips.add(report.longrepr[2])
        if info := carried.pop("icl_info", None):
            self._results.setdefault(cell, CellResult(CellInfo.from_json(json.loads(info)), {}))
        for experiment, k, rows in carried.pop("icl_parts", ()):
            self._results[cell].parts[Part(experiment, k)] = rows

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._benchmarks_ran:
            return
        from icl_bench.reporting.ending import end_run  # imports pandas, which workers do without

        ending = end_run(self._options, list(self._results.values()))
        incomplete = [f"{cell} is incomplete: see its failures above." for cell in sorted(self._failed)]
        notes = [*self._selection.notes, *sorted(self._skips), *[_NOTHING_RECORDED] * (not self._selection.cells)]
        self._lines, self._faults = [*notes, *ending.lines], [*incomplete, *ending.faults]
        if ending.faults and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines or self._faults:
            terminalreporter.section("icl-bench")
        for line in self._lines:
            terminalreporter.line(line)
        for fault in self._faults:
            terminalreporter.line(fault, red=True)
