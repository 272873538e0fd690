"""The controller gathers outcomes from the test reports. At the end it writes the reports and applies the gates."""

import json
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING, Any

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.study.result import StudyResult
from icl_bench.tasks.sources import how_to_fetch

if TYPE_CHECKING:
    from icl_bench.api.conclusion import Conclusion

_NOTHING_RECORDED = (
    "Nothing is recorded yet. See what a recording would cost, then make it:\n"
    "  pytest benchmarks --icl-model NAME --icl-plan\n"
    "  pytest benchmarks --icl-model NAME --icl-record --icl-base-url URL"
)
_INTERRUPTED = "Interrupted before the reports were finished. No reply is lost: run the same command again."
_GATE_PASSED = {
    "baseline": "Accuracy is not significantly below the baseline.",
    "check": "The reports on disk are what replay gives.",
}
_SELECTING_OPTIONS = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")


class SessionEnd:
    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder
        self._studies: dict[str, StudyResult] = {}  # by cell
        self._searches: dict[str, tuple[Any, list[str]]] = {}  # each one's description and rows
        self._asserted: set[str] = set()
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
            Thread(target=_load_report_modules).start()
        self._benchmarks_ran = True
        carried = vars(report)
        if not (cell := carried.get("icl_cell")):
            return
        if report.failed:
            self._failed.add(cell)
        elif report.skipped and isinstance(report.longrepr, tuple) and cell not in self._failed:
            self._skips.add(report.longrepr[2])
        if sent := carried.pop("icl_result", None):
            kind, description, rows = sent
            if kind == StudyResult.FOLDER:
                part = StudyResult.described_by(json.loads(description), rows)
                self._studies[cell] = self._studies.get(cell, part).joined(part)
            else:
                self._searches[cell] = json.loads(description), rows
        self._asserted.update(carried.pop("icl_asserted", ()))

    @pytest.hookimpl(tryfirst=True)  # before the JUnit file is written
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._benchmarks_ran or session.config.option.setuponly:
            return
        try:
            conclusion = self._conclude(session)
        except KeyboardInterrupt:
            self._faults = [_INTERRUPTED]
            session.exitstatus = pytest.ExitCode.INTERRUPTED
            return
        self._lines = [*sorted(self._skips), *conclusion.lines]
        if not (self._folder.specs or self._folder.notes):
            self._lines.append(_NOTHING_RECORDED)
        if lacking := self._folder.not_downloaded:
            self._lines.append(f"Not downloaded, so left out: {', '.join(lacking)}. To get them, {how_to_fetch()}.")
        self._faults = [f"{cell} is incomplete: see its failures above." for cell in sorted(self._failed)]
        if conclusion.fault:
            _report_as_test(session, "reports", [conclusion.fault])
        for gate, faults in conclusion.gates.items():
            _report_as_test(session, gate, faults)
            if not faults:
                self._lines.append(_GATE_PASSED[gate])

    def _conclude(self, session: pytest.Session) -> "Conclusion":
        from icl_bench.api.conclusion import conclude
        from icl_bench.api.gates import coverage_faults
        from icl_bench.search.result import SearchResult

        results = [*self._studies.values(), *(SearchResult.described_by(*sent) for sent in self._searches.values())]
        conclusion = conclude(self._folder, results)
        if "check" in conclusion.gates and session.exitstatus == pytest.ExitCode.OK and _ran_everything(session.config):
            searches_not_run = len(self._folder.searches) - len(self._searches)
            conclusion.gates["check"] += coverage_faults(results, self._asserted, searches_not_run)
        return conclusion

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines or self._faults:
            terminalreporter.section("icl-bench")
        for line in self._lines:
            terminalreporter.line(line)
        for fault in self._faults:
            terminalreporter.line(fault, red=True)


def _load_report_modules() -> None:
    for module in ("icl_bench.api.conclusion", "scipy.optimize"):
        import_module(module)


def _ran_everything(config: pytest.Config) -> bool:
    names_a_file = any(argument.partition("::")[0].endswith(".py") for argument in config.args)
    return not names_a_file and not any(config.getoption(name, None) for name in _SELECTING_OPTIONS)


def _report_as_test(session: pytest.Session, name: str, faults: list[str]) -> None:
    """A gate needs the results of every worker, so it cannot be collected. It is still counted as a test."""
    session.testscollected += 1
    for when in ("setup", "call", "teardown"):
        fault = "\n".join(faults) if when == "call" else ""
        report = pytest.TestReport(
            nodeid=f"icl-bench::{name}",
            location=("icl-bench", None, name),
            keywords={},
            outcome="failed" if fault else "passed",
            longrepr=fault or None,
            when=when,
        )
        session.config.hook.pytest_runtest_logreport(report=report)
    if faults and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
