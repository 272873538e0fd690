"""A study folder: the cells that the options select, and planning, recording and replaying them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from icl_bench.core import BenchError
from icl_bench.engine.cell import Cell
from icl_bench.engine.extensions import find_grade_hook
from icl_bench.engine.options import Options, load_options
from icl_bench.engine.plan import Plan
from icl_bench.engine.scores import MissingScoreError
from icl_bench.engine.selection import Selection
from icl_bench.engine.spec import CellSpec
from icl_bench.grading.grader import GradeHook
from icl_bench.llm.faults import PromptError, StopError
from icl_bench.search.selection import searches_of
from icl_bench.store import upgrade
from icl_bench.store.outcomes import Arm
from icl_bench.store.results import CellInfo, CellKey
from icl_bench.study.catalog import find_experiments
from icl_bench.study.cell import StudyCell
from icl_bench.study.recording import Stopped, plan_study, record_study, take_stock
from icl_bench.study.selection import stopped_studies_of, studies_of
from icl_bench.tasks import DATASETS, reading_lines
from icl_bench.tasks.sources import is_lacking

# What loads numpy, pandas, openai or vcrpy is imported where it is used, so that a plain replay starts quickly.
if TYPE_CHECKING:
    from icl_bench.engine.recording import Recording
    from icl_bench.llm.interception import Playback
    from icl_bench.search.result import SearchResult

Wanted = Mapping[CellSpec, Sequence[Arm]]
NEW_STUDY = "icl-study"  # the folder that `tune` makes
_PLACES = ("cassettes", "reports", "base_url", "embedding_url")


def is_study(folder: Path) -> bool:
    conftest = folder / "conftest.py"
    return conftest.is_file() and b"icl_bench.plugin" in conftest.read_bytes()


def find_study(folder: Path) -> Path | None:
    """The study that a folder is in, or else the one that `tune` made in it."""
    return next(filter(is_study, (folder, *folder.parents, folder / NEW_STUDY)), None)


class StudyFolder:
    def __init__(self, options: Options, find_hook: Callable[[], GradeHook | None] | None = None) -> None:
        """pytest gives `find_hook`. Without it, the user's grader is read from the folder's conftest.py."""
        self.options, self.catalog = options, find_experiments(options.root)
        self._find_hook = cache(find_hook or partial(find_grade_hook, options.root))
        self.default_budget: float | None = None  # for a caller that cannot be asked
        self.on_picks: list[str] = []  # whether those that were shipped still stand, after this command's recording
        self._failures: Mapping[str, PromptError] = {}
        self._searched: dict[CellKey, SearchResult | BenchError] = {}  # by this command's recording

    @classmethod
    def open(cls, folder: Path, **flags: Any) -> Self:
        """The study that is in a folder or above it. The flags are those of pytest, without their prefix."""
        return cls(load_options(find_study(folder) or folder, flags, folder))

    def under(self, **options: Any) -> "StudyFolder":
        """The same folder under other options. Unless they say so, it neither records nor plans."""
        return StudyFolder(replace(self.options, **{"record": False, "plan": False, **options}), self._find_hook)

    def without_flags(self) -> "StudyFolder":
        """The folder as a plain replay sees it, but for where things are."""
        kept = {name: value for name in _PLACES if (value := getattr(self.options, name))}
        return StudyFolder(load_options(self.options.root, kept, self.options.root), self._find_hook)

    # What is selected

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.options)

    @cached_property
    def selected(self) -> list[CellSpec]:
        """By the options and the settings files alone, with no cassette read."""
        specs = studies_of(self.selection, self.catalog) + searches_of(self.selection)
        if self.selection.is_for_recording and not specs:
            raise BenchError(" ".join(self.selection.notes))
        return specs

    @cached_property
    def studies(self) -> list[CellSpec]:
        """A recording that stopped takes part with the queries that it completed."""
        fewer = [stopped.replayable for stopped in self._stopped if stopped.replayable]
        return list({spec.key: spec for spec in (*self.selected, *fewer) if not spec.entry.search}.values())

    @property
    def searches(self) -> list[CellSpec]:
        return [spec for spec in self.selected if spec.entry.search]

    @property
    def specs(self) -> list[CellSpec]:
        return self.studies + self.searches

    @cached_property
    def not_downloaded(self) -> list[str]:
        """The published datasets that a plain replay leaves out. One that must run fails instead."""
        if self.options.check or self.options.record or self.options.plan or self.selection.named:
            return []
        built_in = {spec.entry.dataset for spec in self.specs if not spec.source.files}
        return sorted(name for name in built_in if is_lacking(DATASETS[name].cut_from or name))

    @property
    def notes(self) -> list[str]:
        """What the user should know about the cells, whatever their results."""
        stopped = [one.note for one in self._stopped if one.note]
        for run in () if self.options.record or self.options.plan else self.selection.runs:
            stopped += upgrade.notes_on_unlisted(run)
        return list(dict.fromkeys([*self.selection.notes, *stopped, *self.on_picks]))

    @cached_property
    def _stopped(self) -> list[Stopped]:
        specs = stopped_studies_of(self.selection, self.catalog)
        return [take_stock(spec, self.study, self.options.limit) for spec in specs]

    def spec_of(self, key: CellKey, limit: int | None = None, *, search: bool = False) -> CellSpec:
        """A recorded cell, whether or not it is selected."""
        names: dict[str, Any] = {"run": (key.run,), "dataset": (key.dataset,), "strategy": (key.strategy,)}
        options = replace(
            self.options, **names, model=(), limit=limit, record=False, plan=False, search=search, typed={}
        )
        if options.typed_grading and key not in (spec.key for spec in self.specs):
            options = replace(options, typed_grading={})
        specs = searches_of(Selection(options)) if search else studies_of(Selection(options), self.catalog)
        if not (spec := next((spec for spec in specs if spec.entry.dataset == key.dataset), None)):
            raise BenchError(f"{key.dataset} no longer runs under {key.strategy}.")
        return spec

    # Planning and recording

    def plan(self, wanted: Wanted) -> dict[CellSpec, Plan]:
        from icl_bench.api.earlier import on_other_flags

        plans = {spec: self._plan(spec, wanted) for spec in wanted}
        return {spec: replace(plan, notes=(*on_other_flags(spec), *plan.notes)) for spec, plan in plans.items()}

    def _plan(self, spec: CellSpec, wanted: Wanted) -> Plan:
        if not spec.entry.search:
            return plan_study(self.study(spec), wanted[spec])
        from icl_bench.search.plan import Caps, plan_search

        return plan_search(self.cell(spec), Caps.shared_by(len(wanted), self.options))

    @cached_property
    def recording(self) -> "Recording":
        from icl_bench.engine.recording import Recording

        return Recording(self.options, self.specs[0].models, self.default_budget)

    def record(self, wanted: Wanted) -> None:
        """All in one go, which keeps the endpoint busy. A cell's own fault is raised when its result is asked for."""
        to_come: dict[CellSpec, int] = {}
        self._failures = self.recording.failures
        with self.specs[0].run.locked(), closing(self.recording):
            for spec in wanted:
                with self._keeping_the_fault(spec):
                    plan = self._plan(spec, wanted)
                    usual = plan.least if spec.entry.search else plan.most
                    self.recording.expect(plan, usual)
                    to_come[spec] = usual.calls
            for spec in list(to_come):
                cell = Cell(spec, self._find_hook())
                self.recording.begin(cell, sum(to_come.values()))
                del to_come[spec]
                if spec.entry.search:
                    self._record_search(cell, len(wanted))
                else:
                    record_study(StudyCell(cell, self.catalog), wanted[spec], self.recording)
            self.recording.progress.total = self.recording.progress.done

    def _record_search(self, cell: Cell, searches: int) -> None:
        from icl_bench.search.picks import store_picks
        from icl_bench.search.plan import Caps
        from icl_bench.search.run import run_search

        with self._keeping_the_fault(cell.spec):
            search = self._searched[cell.spec.key] = run_search(
                cell, self.recording, Caps.shared_by(searches, self.options)
            )
            self.on_picks += filter(None, [store_picks(cell, search)])

    @contextmanager
    def _keeping_the_fault(self, spec: CellSpec) -> Iterator[None]:
        try:
            yield
        except StopError:
            raise
        except BenchError as fault:  # the other cells go on
            if spec.entry.search:  # a study's replay meets the same fault
                self._searched[spec.key] = fault

    # Replay

    def cell(self, spec: CellSpec) -> Cell:
        """The cell as its cassette now stands."""
        return Cell(spec, self._find_hook(), self._playback)

    def study(self, spec: CellSpec) -> StudyCell:
        return StudyCell(self.cell(spec), self.catalog, self._failures)

    def reopen(self, info: CellInfo) -> StudyCell:
        return self.study(self.spec_of(info.key, info.queries))

    def search(self, spec: CellSpec) -> "SearchResult":
        from icl_bench.search.run import run_search

        if isinstance(recorded := self._searched.get(spec.key), BenchError):
            raise recorded
        return recorded or run_search(self.cell(spec))

    def reopen_search(self, key: CellKey) -> "SearchResult":
        """The flags of a command do not reach a search that it does not run."""
        from icl_bench.search.result import OutdatedSearchError

        folder = self if key in (spec.key for spec in self.searches) else self.without_flags()
        try:
            return folder.search(folder.spec_of(key, search=True))
        except MissingScoreError as fault:  # as after an edit of a gold, which makes the stored figures stale
            raise OutdatedSearchError(str(fault)) from None

    @cached_property
    def _playback(self) -> "Playback | None":
        if self.options.replay == "index":
            return None
        from icl_bench.llm.interception import Playback

        return Playback()


def reading_of(specs: Iterable[CellSpec]) -> list[str]:
    """How the user's files were read, to be shown before any call."""
    own = (spec for spec in specs if spec.source.files)
    readings = dict.fromkeys(
        tuple(reading_lines(spec.source.task, spec.function_name, spec.notes_on_request)) for spec in own
    )
    return [line for reading in readings for line in reading]
