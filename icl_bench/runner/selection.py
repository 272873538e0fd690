"""Options and what is recorded -> the cells to run."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from icl_bench.core import STRATEGIES, BenchError, Drawn, Prices, Role, unknown_name
from icl_bench.engine.roles import SEARCH_SPLIT, STUDY_SPLIT, TaskSource
from icl_bench.experiments.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.experiments.experiment import SEARCH, Arm, Experiment
from icl_bench.grading.grader import PASS_SCORE
from icl_bench.grading.judge import Judge
from icl_bench.runner.grading import grading_of, judge_of
from icl_bench.runner.options import (
    DEFAULT_MARGIN,
    GRADING_OPTIONS,
    RUN_OPTIONS,
    TASK_OPTIONS,
    Options,
    flag_of,
    parse_options,
)
from icl_bench.runner.own_tasks import as_recorded, task_name, with_reading
from icl_bench.runner.pricing import embedding_prices, judge_prices, model_prices
from icl_bench.store import format_1
from icl_bench.store.results import CellKey
from icl_bench.store.runs import RecordedCell, Run, Settings, folder_name, run_folder
from icl_bench.tasks import BUILT_IN, PAPER_DATASETS, TaskFiles

_FOR_THE_SEARCH = {"pool", "unlabelled", "embedding_model"}


@dataclass(frozen=True, eq=False)
class CellSpec:
    """One run x dataset x strategy, before anything is loaded."""

    run: Run
    source: TaskSource
    entry: RecordedCell  # its line in the settings file, once it is recorded
    groups: tuple[str, ...]
    experiments: tuple[str, ...]  # the ones that it runs
    catalog: Mapping[str, Experiment]  # all that the study knows
    record_command: str
    judge_prices: Prices | None = None  # without them, the judge's calls are booked at the model's
    embedding_prices: Prices | None = None  # likewise

    @property
    def id(self) -> str:
        return f"{self.run.folder.name}-{self.entry.dataset}-{self.entry.strategy}"

    @property
    def key(self) -> CellKey:
        return CellKey(self.run.settings.name, *self.entry.key)

    @cached_property
    def arms(self) -> list[Arm]:
        if self.entry.search:
            return [SEARCH]
        return [arm for name in self.experiments for arm in self.catalog[name].arms(self.source.demo_count)]

    @property
    def margin(self) -> float:
        return DEFAULT_MARGIN if self.entry.margin is None else self.entry.margin

    @property
    def pass_score(self) -> float:
        return float((self.entry.grading or {}).get("pass_score", PASS_SCORE))

    @property
    def judge(self) -> Judge | None:
        return judge_of(self.entry.grading or {})

    @property
    def prices(self) -> Prices | None:
        return Prices.from_json(self.entry.prices) if self.entry.prices else None

    @property
    def prices_by_role(self) -> dict[Role, Prices]:
        by_role: dict[Role, Prices | None] = {"judge": self.judge_prices, "embedding": self.embedding_prices}
        return {role: prices for role, prices in by_role.items() if prices}


def _given(options: Options, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _refuse_other_settings(run: Run, wanted: dict[str, Any]) -> None:
    for name, value in wanted.items():
        if (stored := getattr(run.settings, name)) != value:
            raise BenchError(
                f"The run {run.settings.name!r} was recorded with {flag_of(name)} {stored!r}, not {value!r}. "
                "Other settings are another run: record it under a new name with --icl-run NAME."
            )


def _run_to_record(options: Options) -> Run:
    if len(options.model) > 1 or len(options.run) > 1 or not (options.model or options.run):
        raise BenchError("A recording is of one model: give --icl-model NAME, once.")
    name = (options.run or options.model)[0]
    folder = run_folder(options.cassettes, name)
    wanted: dict[str, Any] = _given(options, RUN_OPTIONS) | ({"model": options.model[0]} if options.model else {})
    if run := Run.read(folder):
        _refuse_other_settings(run, wanted)
        return run
    if not options.model:
        raise BenchError(f"The run {name!r} is new, so it needs --icl-model NAME.")
    return Run(folder, Settings(name, **wanted), [], stored=False)


def _runs_to_replay(options: Options) -> list[Run]:
    recorded = Run.read_all(options.cassettes)
    runs: list[Run] = [] if options.run or options.model else recorded
    for name in options.run or options.model:
        found = [run for run in recorded if name in (run.settings.name, run.folder.name)]
        found = found or [run for run in recorded if run.settings.model == name and not options.run]
        if not found:
            known = unknown_name("run" if options.run else "model", name, (run.settings.name for run in recorded))
            model = shlex.quote(options.model[0]) if options.model else "NAME"
            naming = f" --icl-run {shlex.quote(name)}" if options.run else ""
            raise BenchError(f"{known} To record it: pytest benchmarks --icl-record --icl-model {model}{naming}")
        runs += [run for run in found if run not in runs]
    # pyproject.toml says how to record next, so only typed settings must fit what is replayed.
    typed = {name: value for name, value in _given(options, RUN_OPTIONS).items() if name in options.typed}
    for run in runs:
        if options.run and options.model and run.settings.model not in options.model:
            _refuse_other_settings(run, {"model": options.model[0]})
        _refuse_other_settings(run, typed)
    return runs


class Selection:
    def __init__(self, options: Options, catalog: Mapping[str, Experiment]) -> None:
        self._options, self._catalog = options, catalog
        self._is_for_recording = options.record or (options.plan and bool(options.model or options.run))
        self.runs = [_run_to_record(options)] if self._is_for_recording else _runs_to_replay(options)
        self._sources: dict[tuple[str, int, str], TaskSource] = {}
        self.notes: list[str] = []

        task_flags = _given(options, TASK_OPTIONS)
        self._own = {
            dataset: {name: value for name, value in task.items() if name not in GRADING_OPTIONS}
            for dataset, task in options.tasks.items()
        }
        self.named, self._flagged_task = list(options.dataset), ""
        if options.queries:
            name = self._flagged_task = task_name(options.queries, options)
            self._own[name] = task_flags
            self.named = list(dict.fromkeys([name, *self.named]))
        elif task_flags:
            raise BenchError(f"{flag_of(next(iter(task_flags)))} describes your own task, so it needs --icl-queries.")
        self._check_names()
        runs_study, runs_search = not options.search, options.search or not self._is_for_recording
        if not runs_search and (stray := sorted(_FOR_THE_SEARCH & options.typed.keys())):
            raise BenchError(f"{flag_of(stray[0])} is for the search, so it needs --icl-search.")
        self.cells = [cell for run in self.runs if runs_study for cell in self._cells_of(run)]
        self.searches = [search for run in self.runs if runs_search for search in self._searches_of(run)]
        if self._is_for_recording and not self.cells and not self.searches:
            raise BenchError(" ".join(self.notes))

    def stopped(self) -> Iterator[CellSpec]:
        """The unfinished recordings that a replay would name, each as the command that finishes it would run it."""
        options = self._options
        for run in () if self._is_for_recording or options.search else self.runs:
            for line in run.stopped_cells():
                if line.strategy in (options.strategy or STRATEGIES) and line.dataset in (self.named or [line.dataset]):
                    yield from self._cell_of(run, *line.key, stopped=replace(line, unfinished=None))

    def _check_names(self) -> None:
        for name in self._own:
            if name in BUILT_IN:
                raise BenchError(
                    f"Your task cannot be called {name!r}, as a built-in dataset has that name. Rename its file, "
                    "or declare it under another name as [tool.icl-bench.tasks.NAME] in pyproject.toml."
                )
            if folder_name(name) != name or name == "pooled":
                raise BenchError(f"Your task cannot be called {name!r}. Rename its file or its table.")
        recorded = [cell.dataset for run in self.runs for cell in run.lines]
        valid = dict.fromkeys([*BUILT_IN, *self._own, *recorded])
        for name in self.named:
            if name not in valid:
                raise unknown_name("dataset", name, valid)

    def _keys_of(self, run: Run) -> list[tuple[str, str]]:
        options = self._options
        strategies = options.strategy or STRATEGIES
        if self._is_for_recording:
            return [(d, s) for d in self.named or self._own or PAPER_DATASETS for s in strategies]
        keys = [(d, s) for d, s in run.largest_cells() if s in strategies and (d in self.named or not self.named)]
        # What was asked for by name and is not recorded runs too, and fails with the command that records it.
        rivals = [run] if options.model or options.run else self.runs
        recorded = {key for rival in rivals for key in (*rival.largest_cells(), *rival.searches)}
        for dataset in self.named:
            lacking = [(dataset, s) for s in strategies if (dataset, s) not in recorded]
            keys += lacking if options.strategy or len(lacking) == len(strategies) else []
        if not any(strategy in strategies for _, strategy in recorded) and not self.named:
            keys += [(d, s) for d in dict.fromkeys(d for d, _ in run.largest_cells()) for s in strategies]
        return keys

    def _cells_of(self, run: Run) -> list[CellSpec]:
        return [cell for key in self._keys_of(run) for cell in self._cell_of(run, *key)]

    def _cell_of(
        self, run: Run, dataset: str, strategy: str, stopped: RecordedCell | None = None
    ) -> Iterator[CellSpec]:
        """Nothing, if the task does not run under the strategy."""
        options, largest = self._options, run.largest_cells()
        # The latest recording of the dataset, under either strategy, says how its task is read.
        sibling = next((cell for cell in reversed(run.begun) if cell.dataset == dataset), None)
        searched = next((cell for cell in run.searches.values() if cell.dataset == dataset), None)
        recorded = stopped or largest.get((dataset, strategy))
        stored = recorded or RecordedCell(dataset, strategy, sibling.limit if sibling else None)
        task = self._task_of(dataset, sibling or searched)
        graded_like = stored if recorded and not self._is_for_recording else sibling or searched or stored
        grading = grading_of(options, dataset, graded_like.grading)
        source = self._source(dataset, run, task, grading.get("scorer"))
        if strategy not in source.strategies:
            self.notes.append(f"{dataset} has no rationales, so only `standard` runs.")
            return
        limit = stopped.limit if stopped else options.limit or (None if self._is_for_recording else stored.limit)
        same_size = [stopped] if stopped else [c for c in run.cells if (c.key, c.limit) == (stored.key, limit)]
        entry = replace(
            stored,
            limit=limit,
            controls=options.controls or (not self._is_for_recording and any(c.controls for c in same_size)),
            task=task and {name: self._portable(value) for name, value in task.items()},
            grading=grading or None,
            margin=stored.margin if options.margin is None else options.margin,
            prices=self._prices(run, stored),
        )
        # The chosen set depends on the sample, so a smaller limit cannot replay a larger one's.
        advice = entry.controls or (task and (self._is_for_recording or same_size))
        runs_group = {"study": True, "advice": advice, "controls": entry.controls}
        groups = tuple(group for group, runs in runs_group.items() if runs)
        experiments = self._experiments_of(stored, groups)
        entry = replace(entry, experiments=None if experiments == format_1.experiments_of(groups) else experiments)
        yield CellSpec(
            run=run,
            source=source,
            entry=with_reading(entry, source, run),
            groups=groups,
            experiments=tuple(experiments),
            catalog=self._catalog,
            record_command=self._record_command(run, entry),
            judge_prices=judge_prices(options, grading.get("judge_model")) if self._is_for_recording else None,
        )

    def _searches_of(self, run: Run) -> Iterator[CellSpec]:
        options = self._options
        for dataset, strategy in self._search_keys_of(run):
            sibling = next((cell for cell in reversed(run.lines) if cell.dataset == dataset), None)
            stored = run.searches.get((dataset, strategy))
            earlier = stored or sibling
            task = self._task_of(dataset, earlier)
            grading = grading_of(options, dataset, earlier.grading if earlier else None)
            source = self._source(dataset, run, task, grading.get("scorer"), search=True)
            if strategy not in source.strategies:
                if strategy in options.strategy:
                    self.notes.append(f"{dataset} has no rationales, so only `standard` runs.")
                continue
            if stored is None:
                inherits = (dataset, strategy) in run.unlisted_cassettes()
                stored = RecordedCell(dataset, strategy, search=True, inherits=inherits or None)
            entry = replace(
                stored,
                task=task and {name: self._portable(value) for name, value in task.items()},
                grading=grading or None,
                margin=stored.margin if options.margin is None else options.margin,
                prices=self._prices(run, stored),
            )
            if self._is_for_recording:
                entry = replace(
                    entry, limit=options.limit, embedding_model=options.embedding_model or stored.embedding_model
                )
            yield CellSpec(
                run=run,
                source=source,
                entry=with_reading(entry, source, run),
                groups=(),
                experiments=(),
                catalog=self._catalog,
                record_command=self._record_command(run, entry),
                judge_prices=judge_prices(options, grading.get("judge_model")) if self._is_for_recording else None,
                embedding_prices=embedding_prices(options, entry.embedding_model) if self._is_for_recording else None,
            )

    def _search_keys_of(self, run: Run) -> list[tuple[str, str]]:
        options = self._options
        if self._is_for_recording:
            return self._keys_of(run)
        strategies = options.strategy or STRATEGIES
        keys = [(d, s) for d, s in run.searches if s in strategies and (d in self.named or not self.named)]
        if options.search:  # one that was asked for by name and is not recorded fails with the command that records it
            searched = {d for rival in self.runs for d, s in rival.searches if s in strategies}
            keys += [(dataset, strategies[0]) for dataset in self.named if dataset not in searched]
        return keys

    def _task_of(self, dataset: str, earlier: RecordedCell | None) -> dict[str, Any] | None:
        """The options of a user's task, as they are given now or else as they were recorded."""
        if dataset in self._own:
            return self._own[dataset]
        return parse_options(earlier.task, self._options.root) if earlier and earlier.task else None

    def _prices(self, run: Run, stored: RecordedCell) -> list[float] | dict[str, Any] | None:
        recorded = Prices.from_json(stored.prices) if stored.prices else None
        prices = model_prices(self._options, run.settings.model, recorded, for_recording=self._is_for_recording)
        return prices.to_json() if prices else None

    def _experiments_of(self, stored: RecordedCell, groups: tuple[str, ...]) -> list[str]:
        """Replay leaves out the built-in experiments that a later release has added."""
        names = [name for name, experiment in self._catalog.items() if experiment.group in groups]
        if self._is_for_recording:
            return names
        recorded = {*format_1.experiments_of(groups), *(stored.experiments or ())}
        return [name for name in names if name in recorded or name not in BUILT_IN_EXPERIMENTS]

    def _source(
        self, dataset: str, run: Run, task: dict[str, Any] | None, scorer: str | None, *, search: bool = False
    ) -> TaskSource:
        files, drawn = as_recorded(TaskFiles(dataset, scorer=scorer, **task), run, search) if task else (None, Drawn())
        split = SEARCH_SPLIT if search and task else STUDY_SPLIT
        key = dataset, run.settings.seed, repr((files, scorer, split, drawn))
        if key not in self._sources:
            if not task and dataset not in BUILT_IN:
                raise unknown_name("dataset", dataset, BUILT_IN)
            self._sources[key] = TaskSource(
                dataset, files, run.settings.seed, self._options.record, scorer, split, drawn
            )
        return self._sources[key]

    def _portable(self, value: Any) -> Any:
        return Path(os.path.relpath(value, self._options.root)).as_posix() if isinstance(value, Path) else value

    def _record_command(self, run: Run, entry: RecordedCell) -> str:
        settings, options = run.settings, self._options
        flags: dict[str, Any] = {
            "model": settings.model,
            "run": settings.name != settings.model and settings.name,
        }
        if entry.dataset == self._flagged_task:
            flags |= {name: options.typed.get(name) for name in TASK_OPTIONS}
        flags |= {"dataset": entry.dataset, "strategy": entry.strategy, "limit": entry.limit}
        flags |= {name: options.typed.get(name) for name in (*GRADING_OPTIONS, "cassettes", "reports")}
        words = ["pytest", "benchmarks", "--icl-record"]
        if entry.search:
            words.append("--icl-search")
        if entry.controls:
            words.append("--icl-controls")
        for name, value in flags.items():
            for each in filter(None, value if isinstance(value, list) else [value]):
                # On its own, pytest would take such a value for a flag or a file of arguments.
                words += [f"{flag_of(name)}={each}"] if str(each).startswith(("-", "@")) else [flag_of(name), str(each)]
        return shlex.join(words)
