"""Options and what is recorded -> the runs and the tasks that a command is about, and the spec of each cell."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from icl_bench.core import STRATEGIES, BenchError, Model, property_orders, unknown_name
from icl_bench.engine.models import own_settings, prices_of, with_further_models
from icl_bench.engine.options import GRADING_OPTIONS, RUN_OPTIONS, TASK_OPTIONS, Options, flag_of, parse_options
from icl_bench.engine.precedence import (
    drawn_before,
    embedding_prices,
    given_or_listed,
    grading_of,
    judge_prices,
    lacking_prices,
    task_name,
    without_function,
)
from icl_bench.engine.roles import Split, TaskSource
from icl_bench.engine.spec import CellSpec
from icl_bench.llm import variable_of_key_in
from icl_bench.llm.prices import writes_to_its_cache_for_a_fee
from icl_bench.store import upgrade
from icl_bench.store.runs import Entry, Run, Settings, folder_name, run_folder
from icl_bench.tasks import BUILT_IN, PAPER_DATASETS, TaskFiles

_FOR_THE_SEARCH = {"pool", "unlabelled", "embedding_model", "metric", "only", "teacher", "rewrite"}


def _given(options: Options, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _given_as_defaults(options: Options, run: Run) -> tuple[str, ...]:
    """The settings file cannot tell these from defaults, which never overrule a prompt file or cut off a reply."""
    earlier = {name for line in run.lines for name in line.given}
    now = {
        name
        for name in ("max_tokens", "token_field", "temperature")
        if getattr(options, name) == getattr(Settings, name)
    }
    return tuple(sorted(earlier | now))


def _refuse_other_settings(run: Run, wanted: dict[str, Any]) -> None:
    for name, value in wanted.items():
        stored = getattr(run.settings, name)
        if stored != value or property_orders(stored) != property_orders(value):
            raise BenchError(
                f"The run {run.settings.name!r} was recorded with {flag_of(name)} {stored!r}, not {value!r}. "
                "Other settings are another run: record it under a new name with --icl-run NAME."
            )


def _run_to_record(options: Options) -> Run:
    if (len(options.model) > 1 and not options.search) or len(options.run) > 1 or not (options.model or options.run):
        raise BenchError("A recording is of one model: give --icl-model NAME, once. Only a search compares several.")
    name = (options.run or options.model)[0]
    folder = run_folder(options.cassettes, name)
    wanted: dict[str, Any] = _given(options, RUN_OPTIONS) | ({"model": options.model[0]} if options.model else {})
    if run := Run.read(folder):
        _refuse_other_settings(run, wanted)
        return run
    if not options.model:
        raise BenchError(f"The run {name!r} is new, so it needs --icl-model NAME.")
    return Run(folder, Settings(name, **wanted, avoids_cache_fee=writes_to_its_cache_for_a_fee(options.model[0])))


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
    """study/selection.py and search/selection.py each say which of their cells it stands for."""

    def __init__(self, options: Options) -> None:
        self.options, self.strategies = options, options.strategy or STRATEGIES
        self.is_for_recording = options.record or (options.plan and bool(options.model or options.run))
        self.runs = [_run_to_record(options)] if self.is_for_recording else _runs_to_replay(options)
        self.notes: list[str] = []
        self._sources: dict[str, TaskSource] = {}

        task_flags = _given(options, TASK_OPTIONS) | (
            {"other_prompts": options.other_prompts} if options.other_prompts else {}
        )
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
        if self.is_for_recording and not options.search and (stray := sorted(_FOR_THE_SEARCH & options.typed.keys())):
            raise BenchError(f"{flag_of(stray[0])} is for the search, so it needs --icl-search.")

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

    def includes(self, dataset: str, strategy: str) -> bool:
        return strategy in self.strategies and (dataset in self.named or not self.named)

    @property
    def keys_to_record(self) -> list[tuple[str, str]]:
        datasets = self.named or self._own or PAPER_DATASETS
        return [(dataset, strategy) for dataset in datasets for strategy in self.strategies]

    def spec(
        self, run: Run, entry: Entry, split: Split, read_like: Entry | None, graded_like: Entry
    ) -> CellSpec | None:
        """The entry under today's options, or None if its task does not run under its strategy."""
        options, (dataset, strategy) = self.options, entry.key
        task = self._own.get(dataset)
        if task is None and read_like and read_like.task:
            task = parse_options(read_like.task, options.root)
        grading = grading_of(options, dataset, graded_like.grading)
        if not entry.search:
            grading = without_function(grading, dataset, for_recording=self.is_for_recording)
        if entry.search and self.is_for_recording and task and "prompt" in task:
            from icl_bench.tasks.own.prompt_formats import read_request

            entry = upgrade.with_whole_request(entry, read_request(task["prompt"]))
        source = self._source(run, entry, task, grading.get("scorer"), split)
        if strategy not in source.strategies:
            if strategy in options.strategy or not entry.search:
                self.notes.append(f"{dataset} has no rationales, so only `standard` runs.")
            return None
        name, for_recording = run.settings.model, self.is_for_recording
        entry = replace(
            entry,
            task=task and self._portable(task),
            wording=upgrade.wording_to_store(run, entry) if task else None,
            drawn=source.task.drawn if task and source.task.drawn.demos else None,
            grading=grading or None,
            margin=entry.margin if options.margin is None else options.margin,
            prices=prices_of(options, name, entry.prices, is_todays=True, for_recording=for_recording),
            own_settings=own_settings(options, name) or None if for_recording else (read_like or entry).own_settings,
            given=_given_as_defaults(options, run),
            old_grades=False,
        )
        if variable := variable_of_key_in(source.request):
            raise BenchError(f"The prompt file holds your key, and its request is stored. Keep it in {variable} alone.")
        if entry.search:
            entry = with_further_models(entry, options, run, for_recording=for_recording)
        entry = self._with_other_prices(entry, Model(name, prices=entry.prices), run)
        return CellSpec(
            run, source, entry, self._record_command(run, entry), options.models, is_for_recording=for_recording
        )

    def _with_other_prices(self, entry: Entry, model: Model, run: Run) -> Entry:
        """Recorded ones hold for the models that they were recorded with."""
        options, for_recording, latest_first = self.options, self.is_for_recording, run.lines[::-1]
        judge, embedder = (entry.grading or {}).get("judge_model"), entry.embedding_model
        of_judge = of_embedder = None
        if judge:
            same = (line.judge_prices for line in latest_first if (line.grading or {}).get("judge_model") == judge)
            now = judge_prices(options, judge, model, for_recording=for_recording)
            of_judge = given_or_listed(now, next(same, None))
        if embedder:
            same = (line.embedding_prices for line in latest_first if line.embedding_model == embedder)
            now = embedding_prices(options, embedder, for_recording=for_recording)
            of_embedder = given_or_listed(now, next(same, None))
        entry = replace(entry, judge_prices=of_judge, embedding_prices=of_embedder)
        if for_recording and options.budget is not None and (lacking := lacking_prices(entry)):
            raise BenchError(f"--icl-budget covers every call. {' '.join(lacking.values())}")
        return entry

    def _source(
        self, run: Run, entry: Entry, task: dict[str, Any] | None, scorer: str | None, split: Split
    ) -> TaskSource:
        """Cells that read a task alike share it, so that it is loaded once."""
        source = TaskSource(entry.dataset, None, run.settings.seed, self.options.record, scorer)
        if task:
            files = TaskFiles(entry.dataset, scorer=scorer, **task)
            files = replace(files, wording=upgrade.wording_to_read(run, files, entry))
            source = replace(source, files=files, split=split, drawn=drawn_before(files, run, search=entry.search))
        elif entry.dataset not in BUILT_IN:
            raise unknown_name("dataset", entry.dataset, BUILT_IN)
        return self._sources.setdefault(repr(source), source)

    def _portable(self, task: Mapping[str, Any]) -> dict[str, Any]:
        def portable(value: Any) -> Any:
            return Path(os.path.relpath(value, self.options.root)).as_posix() if isinstance(value, Path) else value

        stored = {name: portable(value) for name, value in task.items() if name != "other_prompts"}
        if others := task.get("other_prompts"):
            stored["prompt"] = [stored["prompt"], *map(portable, others)]
        return stored

    def _record_command(self, run: Run, entry: Entry) -> str:
        settings, options = run.settings, self.options
        flags: dict[str, Any] = {"model": [settings.model, *(one.name for one in entry.models)]}
        flags["teacher"] = entry.teacher and entry.teacher.name
        if settings.name != settings.model:
            flags["run"] = settings.name
        if entry.dataset == self._flagged_task:
            flags |= {name: options.typed.get(name) for name in TASK_OPTIONS}
        flags |= {"dataset": entry.dataset, "strategy": entry.strategy, "limit": entry.limit}
        flags |= {name: options.typed.get(name) for name in (*GRADING_OPTIONS, "cassettes", "reports")}
        switches = {
            "record": True,
            "search": entry.search,
            "controls": entry.controls,
            "only": entry.only,
            "rewrite": entry.rewrite,
        }
        words = ["pytest", "benchmarks", *(flag_of(name) for name, is_on in switches.items() if is_on)]
        for name, value in flags.items():
            for each in filter(None, value if isinstance(value, list) else [value]):
                # On its own, pytest would take such a value for a flag or a file of arguments.
                words += [f"{flag_of(name)}={each}"] if str(each).startswith(("-", "@")) else [flag_of(name), str(each)]
        return shlex.join(words)
