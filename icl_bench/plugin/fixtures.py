"""The benchmarks' fixtures, and the way of their outcomes onto the test reports."""

import gc
import json
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pytest

from icl_bench.api import StudyFolder
from icl_bench.core import BenchError, Outcome
from icl_bench.experiments.experiment import Arm
from icl_bench.experiments.matrix import Matrix
from icl_bench.plugin.collection import arms_of, cell_of
from icl_bench.runner.replay import RegradedError, Replay
from icl_bench.runner.selection import CellSpec
from icl_bench.tasks import UnavailableError

if TYPE_CHECKING:
    from icl_bench.analysis.metrics import Metrics
    from icl_bench.stats.intervals import Estimate
    from icl_bench.store.searches import SearchResult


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

    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        self._open: Replay | None = None
        self._sent: set[Arm] = set()
        self._reported_faults: set[str] = set()

    @pytest.fixture
    def cell(self, request: pytest.FixtureRequest) -> Replay:
        """One model on one dataset under one strategy."""
        if self._open is None or self._open.spec is not request.param:
            self._open, self._sent = None, set()
            with self._opening(request.param):
                self._open = self._study.replay(request.param)
        return self._open

    @pytest.fixture
    def search(self, request: pytest.FixtureRequest) -> "SearchResult":
        """One search, with its path and its decisions as the report will show them."""
        self._open = None
        with self._opening(request.param):
            return self._study.replay_search(request.param).result

    @contextmanager
    def _opening(self, spec: CellSpec) -> Iterator[None]:
        """A dataset that is not on this machine is skipped, unless it must run."""
        # A cell is many small objects that all live on, and the collector would scan them again and again.
        gc.set_threshold(100_000, 2, 2)
        try:
            yield
        except UnavailableError as error:
            options = self._study.options
            if options.check or options.record or spec.entry.dataset in self._study.selection.named:
                raise
            pytest.skip(str(error))

    @pytest.fixture
    def matrix(self, cell: Replay) -> Matrix:
        """The cell's queries, each asked with each single demo."""
        return cell.matrix

    @pytest.fixture
    def outcomes(self, cell: Replay, request: pytest.FixtureRequest) -> list[Outcome]:
        """What the first experiment that the benchmark names has returned."""
        arms = arms_of(request.node)
        return [outcome for arm in arms if arm.experiment == arms[0].experiment for outcome in cell.run(*arm)]

    @pytest.fixture
    def figures(self, cell: Replay, request: pytest.FixtureRequest) -> Figures:
        """What the report will show for the experiments that the benchmark names, by the report's own code."""
        from icl_bench.analysis.metrics import metrics_of
        from icl_bench.analysis.table import OutcomeTable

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
        elif call.when == "call" and report.passed and self._open:
            self._attach_outcomes(self._open, item, report)
        elif call.when == "call" and report.passed:
            search = getattr(item, "funcargs", {})["search"]
            vars(report)["icl_search"] = json.dumps(search.description()), search.rows
        return report

    def _tell_once(self, item: pytest.Item, report: pytest.TestReport, fault: str) -> None:
        """The user's message in place of a traceback. Further tests that it stops are skipped."""
        if fault in self._reported_faults:
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, "stopped by a fault reported above")
        else:
            report.longrepr = fault
            self._reported_faults.add(fault)

    def _attach_outcomes(self, cell: Replay, item: pytest.Item, report: pytest.TestReport) -> None:
        result = cell.result(arm for arm in arms_of(item) if arm not in self._sent)
        figures = getattr(item, "funcargs", {}).get("figures")
        vars(report).update(
            icl_info=None if self._sent else json.dumps(result.info.to_json()),
            icl_rows={str(arm): rows for arm, rows in result.rows.items()},
            icl_tallies={str(arm): counted for arm, counted in result.tallies.items()},
            icl_asserted=sorted(figures.looked_at) if isinstance(figures, Figures) else [],
        )
        self._sent.update(result.rows)
