"""The benchmarks' fixtures, and the way of their outcomes onto the test reports."""

import json
from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from icl_bench.api.folder import StudyFolder
from icl_bench.core import BenchError, Outcome, Row, Task
from icl_bench.plugin.collection import arms_of, cell_of
from icl_bench.store.outcomes import Arm
from icl_bench.store.upgrade import RegradedError
from icl_bench.study.cell import StudyCell
from icl_bench.study.experiment import Matrix

if TYPE_CHECKING:
    from icl_bench.search.result import SearchResult
    from icl_bench.stats import Estimate
    from icl_bench.study.analysis.metrics import Metrics


class Figures:
    """Rows of summary.csv, as `figures["all_demos"]` or `figures["random_k", 2]`. It notes which were looked at."""

    def __init__(self, metrics: "Metrics") -> None:
        self._metrics = metrics
        self.looked_at: set[str] = set()

    def __getitem__(self, key: str | tuple[str, int]) -> "Estimate":
        name, k = (key, None) if isinstance(key, str) else key
        self.looked_at.add(name)
        return self._metrics[name, k]


class Fixtures:
    """Holds the cell whose tests are running."""

    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder
        self._open: StudyCell | None = None
        self._sent: set[Arm] = set()
        self._reported_faults: set[str] = set()

    @pytest.fixture
    def study_folder(self) -> StudyFolder:
        return self._folder

    @pytest.fixture
    def cell(self, request: pytest.FixtureRequest) -> StudyCell:
        """One model on one dataset under one strategy."""
        if self._open is None or self._open.spec is not request.param:
            self._open, self._sent = None, set()
            self._open = self._folder.study(request.param)
        return self._open

    @pytest.fixture
    def search(self, request: pytest.FixtureRequest) -> "SearchResult":
        """One search, with its path and its decisions as the report will show them."""
        self._open = None
        return self._folder.search(request.param)

    @pytest.fixture
    def search_task(self, search: "SearchResult", request: pytest.FixtureRequest) -> Task:
        """The rows of that search, whose result holds only their ids."""
        task: Task = request.node.callspec.params["search"].source.task
        return task

    @pytest.fixture
    def search_rows(self, search: "SearchResult", request: pytest.FixtureRequest) -> tuple[Row, ...]:
        """All that its trials can show, as they number them from 1. A teacher's come last."""
        from icl_bench.search.preparing import stored_path

        spec = request.node.callspec.params["search"]
        if not spec.entry.teacher:
            return tuple(spec.source.task.rows)
        stored_path(cell := self._folder.cell(spec))
        return cell.rows

    @pytest.fixture
    def matrix(self, cell: StudyCell) -> Matrix:
        """The cell's queries, each asked with each single demo."""
        return cell.matrix

    @pytest.fixture
    def outcomes(self, cell: StudyCell, request: pytest.FixtureRequest) -> list[Outcome]:
        """What the first experiment that the benchmark names has returned."""
        arms = arms_of(request.node)
        return [outcome for arm in arms if arm.experiment == arms[0].experiment for outcome in cell.run(*arm)]

    @pytest.fixture
    def figures(self, cell: StudyCell, request: pytest.FixtureRequest) -> Figures:
        """What the report will show for the experiments that the benchmark names, by the report's own code."""
        from icl_bench.study.analysis.metrics import metrics_of
        from icl_bench.study.analysis.table import OutcomeTable

        return Figures(metrics_of(OutcomeTable(cell.result(arms_of(request.node)))))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """A benchmark passes only if all that it names is recorded, whatever its body looks at."""
        if cell_of(item) and self._open:
            self._open.result(arms_of(item))
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not (spec := cell_of(item)):
            return report
        vars(report)["icl_cell"] = spec.id
        if call.excinfo and isinstance(call.excinfo.value, RegradedError):
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(call.excinfo.value))
        elif call.excinfo and isinstance(call.excinfo.value, BenchError):
            self._tell_once(item, report, str(call.excinfo.value))
        elif call.when == "call" and report.passed:
            self._attach_outcomes(item, report)
        return report

    def _tell_once(self, item: pytest.Item, report: pytest.TestReport, fault: str) -> None:
        """The user's message in place of a traceback. Further tests that it stops are skipped."""
        if fault in self._reported_faults:
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, "stopped by a fault reported above")
        else:
            report.longrepr = fault
            self._reported_faults.add(fault)

    def _attach_outcomes(self, item: pytest.Item, report: pytest.TestReport) -> None:
        fixtures = getattr(item, "funcargs", {})
        if self._open:
            result = self._open.result(arm for arm in arms_of(item) if arm not in self._sent)
            self._sent.update(result.rows)
        else:
            result = fixtures["search"]
        vars(report)["icl_result"] = result.FOLDER, json.dumps(result.description()), list(result.rows.values())
        if isinstance(figures := fixtures.get("figures"), Figures):
            vars(report)["icl_asserted"] = sorted(figures.looked_at)
