"""A study folder and all that can be done with it. The plugin and the commands both work through this."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icl_bench.core.errors import BenchError, unknown_name
from icl_bench.experiments.experiment import Arm
from icl_bench.grading.grader import GradeHook
from icl_bench.llm.faults import PromptError
from icl_bench.runner.cell import Cell
from icl_bench.runner.extensions import find_experiments, find_grade_hook
from icl_bench.runner.options import Options, load_options
from icl_bench.runner.plan import Plan, plan
from icl_bench.runner.pruning import usable_digests
from icl_bench.runner.replay import Replay
from icl_bench.runner.selection import CellSpec, Selection
from icl_bench.runner.updating import updated_results
from icl_bench.store import result_files
from icl_bench.store.results import CellInfo, CellKey, CellResult
from icl_bench.store.runs import Run
from icl_bench.tasks.own import reading_lines

# Modules that load pandas, openai or vcrpy are imported where they are used, so that a plain replay starts quickly.
if TYPE_CHECKING:
    from icl_bench.llm.playback import Playback
    from icl_bench.reporting.build import Reports
    from icl_bench.runner.recording import Recording

Wanted = Mapping[CellSpec, Sequence[Arm]]


@dataclass
class Conclusion:
    """How a run ends."""

    lines: list[str] = field(default_factory=list)
    gates: dict[str, list[str]] = field(default_factory=dict)  # the faults that each found
    fault: str | None = None  # what kept the reports from being written


class StudyFolder:
    def __init__(self, options: Options, find_hook: Callable[[], GradeHook | None] | None = None) -> None:
        """pytest gives `find_hook`. Without it, the user's grader is read from the folder's conftest.py."""
        self.options = options
        self._find_hook = find_hook or partial(find_grade_hook, options.root)
        self._catalog = find_experiments(options.root)
        self._failures: Mapping[str, PromptError] = {}

    @classmethod
    def open(cls, folder: Path, **flags: Any) -> "StudyFolder":
        """The study that is in a folder or above it. The flags are those of pytest, without their prefix."""
        conftests = (place / "conftest.py" for place in (folder, *folder.parents))
        roots = (file.parent for file in conftests if file.is_file() and b"icl_bench.plugin" in file.read_bytes())
        return cls(load_options(next(roots, folder), flags, folder))

    @property
    def experiments(self) -> Collection[str]:
        return self._catalog.keys()

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.options, self._catalog)

    # Running

    def run(self) -> Conclusion:
        """What `pytest benchmarks` does, without the benchmarks' assertions. The first fault is raised."""
        wanted = {spec: spec.arms for spec in self.selection.cells}
        if self.options.record:
            self.recording.record(wanted)
        return self.conclude([self.replay(spec).result(arms) for spec, arms in wanted.items()])

    def cell(self, spec: CellSpec) -> Cell:
        """The cell as its cassette now stands."""
        return Cell(spec, self._hook, self._playback)

    def reading_lines(self, specs: Iterable[CellSpec]) -> list[str]:
        """How the user's files were read, to be shown before any call."""
        readings = dict.fromkeys(tuple(reading_lines(spec.source.task)) for spec in specs if spec.source.files)
        return [line for reading in readings for line in reading]

    def plan(self, wanted: Wanted) -> dict[CellSpec, Plan]:
        return {spec: plan(self.cell(spec), arms) for spec, arms in wanted.items()}

    @cached_property
    def recording(self) -> "Recording":
        from icl_bench.runner.recording import Recording

        recording = Recording(self.options, lambda spec: Cell(spec, self._hook))
        self._failures = recording.failures
        return recording

    def replay(self, spec: CellSpec) -> Replay:
        return Replay(self.cell(spec), self._failures)

    @cached_property
    def _hook(self) -> GradeHook | None:
        return self._find_hook()

    @cached_property
    def _playback(self) -> "Playback | None":
        if self.options.replay == "index":
            return None
        from icl_bench.llm.playback import Playback

        return Playback()

    # Reporting

    def conclude(self, results: Sequence[CellResult]) -> Conclusion:
        """Apply the gates, and write the reports unless --icl-check forbids that."""
        from icl_bench.gates.baseline import baseline_faults
        from icl_bench.gates.check import check_faults
        from icl_bench.reporting.terminal import closing_lines

        options, conclusion = self.options, Conclusion()
        reports_are_baseline = options.baseline and options.baseline.is_relative_to(options.reports)
        try:
            if options.baseline:
                conclusion.gates["baseline"] = list(baseline_faults(options.baseline, results))
            if options.check and not results:
                conclusion.gates["check"] = ["Nothing was replayed, so --icl-check has nothing to check."]
            elif options.check:
                reports = self._reports(results)
                conclusion.gates["check"] = check_faults(reports, results, options.cassettes)
                conclusion.lines += closing_lines(results, reports)
            elif conclusion.gates.get("baseline") and reports_are_baseline:
                conclusion.lines.append("The reports are left as they were, since they are the baseline.")
            elif results or result_files.stored_paths(options.reports):
                conclusion.lines += closing_lines(results, self.write_reports(results))
                conclusion.lines.append(f"Reports: {options.reports / 'README.md'}")
        except BenchError as error:
            conclusion.fault = str(error)
        except OSError as error:
            conclusion.fault = f"Could not write the reports to {options.reports}: {error.strerror}. No reply is lost."
        return conclusion

    def write_reports(self, results: Sequence[CellResult] = ()) -> "Reports":
        from icl_bench.reporting.build import reports_lock

        with reports_lock(self.options.reports):
            reports = self._reports(results)
            reports.write()
        return reports

    def _reports(self, results: Sequence[CellResult]) -> "Reports":
        from icl_bench.reporting.build import Reports

        return Reports(self.options.reports, updated_results(self.options.reports, results, self._reopen))

    # What is stored

    def stored_results(
        self, run: str | None = None, dataset: str | None = None, strategy: str | None = None
    ) -> list[CellResult]:
        reports = self.options.reports
        if not (paths := result_files.stored_paths(reports)):
            raise BenchError(f"{reports} holds no outcomes. Run `pytest benchmarks` first, or give --reports DIR.")
        levels = {
            "model": (run and result_files.report_folder_name(reports, run), -4),
            "dataset": (dataset, -2),
            "strategy": (strategy, -1),
        }
        for what, (wanted, level) in levels.items():
            names = {path: path.with_suffix("").parts[level] for path in paths}
            if wanted and wanted not in names.values():
                raise unknown_name(what, wanted, sorted(set(names.values())))
            paths = [path for path, name in names.items() if not wanted or name == wanted]
        return list(map(result_files.read_result, paths))

    def cell_behind(self, result: CellResult) -> Cell:
        """The cell that gave a stored result, with its questions and replies."""
        cell = self._reopen(result.info).cell
        if cell.info.task_digest != result.info.task_digest:
            raise BenchError(
                f"{result.info.dataset} has changed since the reports were written. Run `pytest benchmarks`."
            )
        return cell

    def prune(self, run: Run) -> Iterator[str]:
        """Delete the replies that nothing can ask for, and say what became of each cassette."""
        folder = self.options.reports / result_files.report_folder_name(self.options.reports, run.settings.name)
        reported = {result.info.key: result for result in result_files.read_run(folder)}
        with run.locked():
            for key in (CellKey(run.settings.name, *names) for names in run.cassettes()):
                try:
                    spec = self._spec_of(key, limit=None)
                    usable = usable_digests(spec, self.cell, reported.get(key))
                except BenchError as error:
                    yield f"{', '.join(key)}: left whole. {error}"
                    continue
                cassette = self.cell(spec).cassette
                unused = len(cassette.replies.keys() - usable)
                cassette.keep_only(usable)  # also drops repeated lines and a torn one
                yield f"{', '.join(key)}: pruned {unused} replies."

    def _reopen(self, info: CellInfo) -> Replay:
        return self.replay(self._spec_of(info.key, info.queries))

    def _spec_of(self, key: CellKey, limit: int | None) -> CellSpec:
        one_cell = replace(self.options, run=(key.run,), dataset=(key.dataset,), strategy=(key.strategy,), limit=limit)
        if self.options.typed_grading and key not in (spec.key for spec in self.selection.cells):
            one_cell = replace(one_cell, typed_grading={})
        specs = Selection(replace(one_cell, model=(), record=False, plan=False, typed={}), self._catalog).cells
        if not (spec := next((spec for spec in specs if spec.entry.dataset == key.dataset), None)):
            raise BenchError(f"{key.dataset} no longer runs under {key.strategy}.")
        return spec
