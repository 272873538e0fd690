"""--icl-record and --icl-plan: both look at the selected tests before any of them runs."""

import pytest

from icl_bench.api.folder import StudyFolder, Wanted, reading_of
from icl_bench.core import BenchError
from icl_bench.llm.faults import CapReachedError
from icl_bench.plugin.collection import arms_wanted


def run_in_one_process(config: pytest.Config) -> None:
    """Recording waits on the endpoint, not the CPU. One process makes caps exact and keeps calls in order."""
    if any(spec.rpartition("*")[2] != "popen" for spec in config.getoption("tx", None) or ()):
        raise BenchError("Recording on remote workers (--tx) would leave replies there. Record without --tx.")
    config.option.dist, config.option.tx, config.option.numprocesses = "no", [], 0


class PlanInsteadOfTests:
    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder
        self._text = "Nothing to plan: no benchmark is selected. Give --icl-model NAME, or widen -k."

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        from icl_bench.reporting.plans import plan_text

        try:
            plans = self._folder.plan(arms_wanted(session.items))
        except BenchError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        if plans:
            self._text = "\n\n".join(filter(None, ["\n".join(reading_of(plans)), plan_text(plans)]))
        return True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("icl-bench plan")
        terminalreporter.line(self._text)


class RecordBeforeTests:
    """Records all that the selected tests will ask. They then replay it."""

    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder
        _ = folder.recording  # so that a bad endpoint is a usage error
        self._lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        wanted = arms_wanted(session.items)
        is_dry_run = session.config.option.collectonly or session.config.option.setuponly  # also --setup-plan
        if not wanted or is_dry_run or session.testsfailed:
            return
        if terminal := session.config.pluginmanager.get_plugin("terminalreporter"):
            for line in reading_of(wanted):
                terminal.write_line(line)
            terminal.flush()
        try:
            self._record(wanted)
        except BenchError as error:
            session.shouldfail = str(error)  # pytest prints it last
            raise session.Failed from None
        except KeyboardInterrupt:
            raise session.Interrupted("every reply that arrived is kept, and the same command resumes.") from None

    def _record(self, wanted: Wanted) -> None:
        try:
            self._folder.record(wanted)
        except CapReachedError:
            from icl_bench.api.conclusion import conclude_at_cap

            self._lines = conclude_at_cap(self._folder)
            raise

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("icl-bench")
            terminalreporter.line("\n".join(self._lines))
