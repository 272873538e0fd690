"""A study folder and all that can be done with it. The plugin and the commands both work through this."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icl_bench.core import BenchError, unknown_name
from icl_bench.experiments.experiment import SEARCH, Arm
from icl_bench.grading.grader import GradeHook
from icl_bench.llm.cassette import Cassette
from icl_bench.llm.faults import PromptError
from icl_bench.runner.cell import Cell
from icl_bench.runner.extensions import find_experiments, find_grade_hook
from icl_bench.runner.options import Options, load_options
from icl_bench.runner.plan import Plan, plan
from icl_bench.runner.pruning import asked_digests, check_search_is_alone, flagged_tasks, usable_digests
from icl_bench.runner.replay import Replay
from icl_bench.runner.selection import CellSpec, Selection
from icl_bench.runner.stopped import Stopped, notes_on_unlisted, take_stock
from icl_bench.runner.updating import still_true, updated_results
from icl_bench.store import result_files
from icl_bench.store.results import CellInfo, CellKey, CellResult
from icl_bench.store.runs import Run
from icl_bench.tasks import ask_for_labels, reading_lines, to_label_path

# What loads numpy, pandas, openai or vcrpy is imported where it is used, so that a plain replay starts quickly.
if TYPE_CHECKING:
    from icl_bench.experiments.search import Candidate
    from icl_bench.llm.playback import Playback
    from icl_bench.reporting.build import Reports
    from icl_bench.runner.recording import Recording
    from icl_bench.runner.searching.prompting import PickedPrompt
    from icl_bench.runner.searching.replay import SearchReplay
    from icl_bench.store.searches import SearchResult

Wanted = Mapping[CellSpec, Sequence[Arm]]
NEW_STUDY = "icl-study"  # the folder that `tune` makes


def is_study(folder: Path) -> bool:
    conftest = folder / "conftest.py"
    return conftest.is_file() and b"icl_bench.plugin" in conftest.read_bytes()


def find_study(folder: Path) -> Path | None:
    """The study that a folder is in, or else the one that `tune` made in it."""
    return next(filter(is_study, (folder, *folder.parents, folder / NEW_STUDY)), None)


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
        self._search_faults: Mapping[CellKey, str] = {}

    @classmethod
    def open(cls, folder: Path, **flags: Any) -> "StudyFolder":
        """The study that is in a folder or above it. The flags are those of pytest, without their prefix."""
        return cls(load_options(find_study(folder) or folder, flags, folder))

    @property
    def experiments(self) -> Collection[str]:
        return [*self._catalog, SEARCH.experiment]

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.options, self._catalog)

    @cached_property
    def cells(self) -> list[CellSpec]:
        """The study's cells. A recording that stopped takes part with the queries that it completed."""
        fewer = [stopped.replayable for stopped in self._stopped if stopped.replayable]
        return list({spec.key: spec for spec in (*self.selection.cells, *fewer)}.values())

    @property
    def notes(self) -> list[str]:
        """What the user should know about the cells, whatever their results."""
        stopped = [one.note for one in self._stopped if one.note]
        if not (self.options.record or self.options.plan):
            stopped += [note for run in self.selection.runs for note in notes_on_unlisted(run)]
        return list(dict.fromkeys([*self.selection.notes, *stopped]))

    @cached_property
    def _stopped(self) -> list[Stopped]:
        return [take_stock(spec, self.cell, self.options.limit) for spec in self.selection.stopped()]

    # Running

    def run(self) -> Conclusion:
        """What `pytest benchmarks` does, without the benchmarks' assertions. The first fault is raised."""
        cells, searches = self.cells, self.selection.searches
        if self.options.record:
            self.recording.record({spec: spec.arms for spec in (*cells, *searches)})
        results = [self.replay(spec).result(spec.arms) for spec in cells]
        return self.conclude(results, [self.replay_search(spec).result for spec in searches])

    def conclude_at_cap(self) -> list[str]:
        """Report on what a recording has completed by the time that a cap stops it. Returns the closing lines."""
        recorded = {spec.key for spec in self.selection.cells}
        if not any(spec.run.begun for spec in self.selection.cells):
            return []
        (run,) = self.selection.runs
        options = replace(self.options, record=False, run=(run.settings.name,), limit=None, baseline=None)
        replaying, results = StudyFolder(options, self._find_hook), []
        for spec in (spec for spec in replaying.cells if spec.key in recorded):
            with suppress(BenchError):  # the recording has not reached it
                results.append(replaying.replay(spec).result(spec.arms))
        conclusion = replaying.conclude(results)
        return [*conclusion.lines, *filter(None, [conclusion.fault])]

    def cell(self, spec: CellSpec) -> Cell:
        """The cell as its cassette now stands."""
        return Cell(spec, self._hook, self._playback)

    def reading_lines(self, specs: Iterable[CellSpec]) -> list[str]:
        """How the user's files were read, to be shown before any call."""
        readings = dict.fromkeys(tuple(reading_lines(spec.source.task)) for spec in specs if spec.source.files)
        return [line for reading in readings for line in reading]

    def plan(self, wanted: Wanted) -> dict[CellSpec, Plan]:
        from icl_bench.runner.searching.sizing import Caps, plan_search

        caps = Caps.shared_by(len(wanted) or 1, self.options)
        return {
            spec: plan_search(self.cell(spec), caps) if spec.entry.search else plan(self.cell(spec), arms)
            for spec, arms in wanted.items()
        }

    @cached_property
    def recording(self) -> "Recording":
        from icl_bench.runner.recording import Recording

        recording = Recording(self.options, lambda spec: Cell(spec, self._hook))
        self._failures, self._search_faults = recording.failures, recording.search_faults
        return recording

    def replay(self, spec: CellSpec) -> Replay:
        return Replay(self.cell(spec), self._failures)

    def replay_search(self, spec: CellSpec) -> "SearchReplay":
        from icl_bench.runner.searching.replay import SearchReplay

        return SearchReplay(self.cell(spec), self._search_faults.get(spec.key))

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

    def conclude(self, results: Sequence[CellResult], searches: Sequence["SearchResult"] = ()) -> Conclusion:
        """Apply the gates, and write the reports unless --icl-check forbids that."""
        from icl_bench.gates.baseline import check_baseline
        from icl_bench.gates.check import check_faults
        from icl_bench.reporting.terminal import closing_lines

        options, conclusion = self.options, Conclusion(self.notes)
        reports_are_baseline = options.baseline and options.baseline.is_relative_to(options.reports)
        try:
            if options.baseline:
                conclusion.gates["baseline"], remarks = check_baseline(options.baseline, [*results, *searches])
                conclusion.lines += remarks
            if options.check and not results and not searches:
                conclusion.gates["check"] = ["Nothing was replayed, so --icl-check has nothing to check."]
            elif options.check:
                reports = self._reports(results, searches)
                conclusion.gates["check"] = check_faults(reports, results, options.cassettes)
                conclusion.lines += closing_lines(results, reports, searches)
            elif conclusion.gates.get("baseline") and reports_are_baseline:
                conclusion.lines.append("The reports are left as they were, since they are the baseline.")
            elif results or searches or self._stored_paths():
                conclusion.lines += closing_lines(results, self.write_reports(results, searches), searches)
                conclusion.lines += self.ask_for_labels(searches)
                conclusion.lines.append(f"Reports: {options.reports / 'README.md'}")
        except BenchError as error:
            conclusion.fault = str(error)
        except OSError as error:
            conclusion.fault = f"Could not write the reports to {options.reports}: {error.strerror}. No reply is lost."
        return conclusion

    def write_reports(self, results: Sequence[CellResult] = (), searches: Sequence["SearchResult"] = ()) -> "Reports":
        from icl_bench.reporting.build import reports_lock

        with reports_lock(self.options.reports):
            reports = self._reports(results, searches)
            reports.write()
        return reports

    def current_reports(self) -> "Reports":
        """What `icl-bench report` would write."""
        return self._reports([], [])

    def _reports(self, results: Sequence[CellResult], searches: Sequence["SearchResult"]) -> "Reports":
        from icl_bench.reporting.build import Reports
        from icl_bench.runner.searching.updating import updated_searches

        folder = self.options.reports
        cells = updated_results(folder, results, self._reopen)
        recorded = [
            CellKey(run.settings.name, *key) for run in Run.read_all(self.options.cassettes) for key in run.searches
        ]
        return Reports(folder, cells, *updated_searches(folder, searches, recorded, self._reopen_search))

    def ask_for_labels(self, searches: Sequence["SearchResult"]) -> Iterator[str]:
        """Write the unlabelled rows on which a pick and today's prompt differ, and say where."""
        from icl_bench.experiments.search import rows_to_label

        for search in searches:
            source = self._spec_of(search.info.key, search=True).source if search.facts.awaiting_label else None
            if source and source.files and source.files.unlabelled and (rows := rows_to_label(search.decisions)):
                ask_for_labels(source.task, source.files.unlabelled, rows)
                path = to_label_path(source.files.unlabelled)
                yield f"Fill in the {len(rows):,} empty answers in {path}, then run the same command again."

    # What is stored

    def stored(
        self, run: str | None = None, dataset: str | None = None, strategy: str | None = None
    ) -> list["CellResult | SearchResult"]:
        """The results of the study and of the searches. A name that none of them has is an error."""
        from icl_bench.store.searches import read_search

        reports = self.options.reports
        if not (paths := self._stored_paths()):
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
        return [read_search(path) if path.parts[-3] == "searches" else result_files.read_result(path) for path in paths]

    def stored_results(
        self, run: str | None = None, dataset: str | None = None, strategy: str | None = None
    ) -> list[CellResult]:
        return [result for result in self.stored(run, dataset, strategy) if isinstance(result, CellResult)]

    def _stored_paths(self) -> list[Path]:
        from icl_bench.store.searches import stored_search_paths

        return [*result_files.stored_paths(self.options.reports), *stored_search_paths(self.options.reports)]

    def picked_prompt(self, spec: CellSpec, candidate: "Candidate | None" = None) -> "PickedPrompt":
        from icl_bench.runner.searching.prompting import PickedPrompt

        return PickedPrompt(self.cell(spec), self.options, candidate)

    def cells_named(self, run: str | None, dataset: str | None, strategy: str | None) -> list[CellSpec]:
        """The recorded cells with these names. Where there are none, those that a recording would begin."""
        options = replace(self._options_for(run, dataset, strategy), search=False)
        if cells := StudyFolder(options, self._find_hook).cells:
            return cells
        if not (dataset or options.tasks or options.queries):
            raise BenchError("Nothing is recorded, and pyproject.toml declares no task. Run `pytest benchmarks` first.")
        return Selection(replace(options, plan=True, model=(run or "model",)), self._catalog).cells

    def searches_named(self, run: str | None, dataset: str | None, strategy: str | None) -> list[CellSpec]:
        options = replace(self._options_for(run, dataset, strategy), search=False)
        return Selection(options, self._catalog).searches

    def _options_for(self, run: str | None, dataset: str | None, strategy: str | None) -> Options:
        runs, datasets, strategies = ((name,) if name else () for name in (run, dataset, strategy))
        options = replace(self.options, model=runs, run=(), dataset=datasets, strategy=strategies)
        return replace(options, record=False, plan=False)

    def has_result(self, spec: CellSpec) -> bool:
        return self._result_path(spec).is_file()

    def current_result(self, spec: CellSpec) -> CellResult:
        """A cell's stored result, without the figures that replay would no longer give."""
        return still_true(result_files.read_result(self._result_path(spec)), self._reopen, trust_same_task=True)

    def _result_path(self, spec: CellSpec) -> Path:
        reports = self.options.reports
        return reports / result_files.description_path(reports, CellKey(spec.run.settings.name, *spec.entry.key))

    def cell_behind(self, result: "CellResult | SearchResult") -> Cell:
        """The cell that gave a stored result, with its questions and replies."""
        replay = self._reopen(result.info) if isinstance(result, CellResult) else self._reopen_search(result.info.key)
        cell = replay.cell
        if cell.info.task_digest != result.info.task_digest:
            raise _changed_since_reports(result.info.dataset)
        return cell

    def cell_with_replies(self, result: "CellResult | SearchResult") -> Cell:
        """Stricter for a search, whose trials also name pool rows and unlabelled rows, which no digest covers."""
        if isinstance(result, CellResult):
            return self.cell_behind(result)
        replay = self._reopen_search(result.info.key)
        if (replay.result.facts, replay.result.outcomes) != (result.facts, result.outcomes):
            raise _changed_since_reports(result.info.dataset)
        return replay.cell

    def prune(self, run: Run) -> Iterator[str]:
        """Delete the replies that nothing can ask for, and say what became of each cassette."""
        folder = self.options.reports / result_files.report_folder_name(self.options.reports, run.settings.name)
        reported = {result.info.key: result for result in result_files.read_run(folder)}
        with run.locked():
            for key in (CellKey(run.settings.name, *names) for names in run.cassettes()):
                try:
                    usable = self._usable_digests(run, key, reported.get(key))
                except BenchError as error:
                    yield f"{', '.join(key)}: left whole. {error}"
                    continue
                cassette = Cassette(run.cassette_path(key.dataset, key.strategy))
                unused = len(cassette.replies.keys() - usable)
                cassette.keep_only(usable)  # also drops repeated lines and a torn one
                yield f"{', '.join(key)}: pruned {unused} replies."

    def _usable_digests(self, run: Run, key: CellKey, reported: CellResult | None) -> set[str]:
        names = key.dataset, key.strategy
        usable: set[str] = set()
        if names in run.searches:
            check_search_is_alone(run, names, self.options)
            usable = self._reopen_search(key).used_digests()
            if all(cell.key != names for cell in run.begun):
                return usable
        usable |= usable_digests(self._spec_of(key), self.cell, reported)
        for task in flagged_tasks(run, names, self.options):
            declaring = StudyFolder(replace(self.options, tasks={key.dataset: task}))
            usable |= asked_digests(declaring._spec_of(key), self.cell)
        return usable

    def _reopen_search(self, key: CellKey) -> "SearchReplay":
        return self.replay_search(self._spec_of(key, search=True))

    def _reopen(self, info: CellInfo) -> Replay:
        return self.replay(self._spec_of(info.key, info.queries))

    def _spec_of(self, key: CellKey, limit: int | None = None, *, search: bool = False) -> CellSpec:
        one_cell = replace(self.options, run=(key.run,), dataset=(key.dataset,), strategy=(key.strategy,), limit=limit)
        if self.options.typed_grading and key not in (spec.key for spec in (*self.cells, *self.selection.searches)):
            one_cell = replace(one_cell, typed_grading={})
        selection = Selection(
            replace(one_cell, model=(), record=False, plan=False, search=search, typed={}), self._catalog
        )
        specs = selection.searches if search else selection.cells
        if not (spec := next((spec for spec in specs if spec.entry.dataset == key.dataset), None)):
            raise BenchError(f"{key.dataset} no longer runs under {key.strategy}.")
        return spec


def _changed_since_reports(dataset: str) -> BenchError:
    return BenchError(f"{dataset} has changed since the reports were written. Run `pytest benchmarks`.")
