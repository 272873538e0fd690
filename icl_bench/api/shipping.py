"""Which prompt to ship: a search's recommendation, else the study's advice, else today's prompt."""

import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from icl_bench.api.embedding import Embedder
from icl_bench.api.folder import StudyFolder, is_study
from icl_bench.api.stored import WHERE_TO_RUN, Names, need_one
from icl_bench.core import BenchError, Demos, unknown_name
from icl_bench.engine.spec import CellSpec
from icl_bench.search.changes import serves_other_rows
from icl_bench.search.contest import PICKS
from icl_bench.search.export import javascript_module, python_module
from icl_bench.search.picks import YOURS, Picks, picks_of, read_picks
from icl_bench.search.problem import problem_of
from icl_bench.search.run import run_search
from icl_bench.search.serving import Served
from icl_bench.store.results import CellKey
from icl_bench.store.runs import Entry, Run
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report.findings import on_advice
from icl_bench.study.result import StudyResult, still_true
from icl_bench.tasks import letters_of


class Shipped(NamedTuple):
    served: Served
    remark: str  # why it is this one


class Wish(NamedTuple):
    """Which prompt the user asks for. By default, the recommended one."""

    pick: str | None = None
    unconfirmed: bool = False  # that pick, whatever the data say of it
    confirmed: bool = False  # only a pick that is proved


def prompt_to_ship(folder: StudyFolder, names: Names, wish: Wish) -> Shipped:
    pick, unconfirmed, confirmed = wish
    if confirmed and unconfirmed:
        raise BenchError("Ask for a confirmed pick or for an unconfirmed one, not for both.")
    if pick not in (None, *PICKS):
        raise unknown_name("pick", str(pick), PICKS)
    if unconfirmed and not pick:
        raise BenchError("Say which pick you want unconfirmed: shortest, best or cheapest.")
    if not (is_study(root := folder.options.root) or folder.options.tasks or Run.read_all(folder.options.cassettes)):
        raise BenchError(f"{root} is no study folder. {WHERE_TO_RUN}")
    if searched := searches_named(folder, names):
        need_one("dataset", "DATASET", (entry.dataset for _, entry in searched))
        need_one("model", "--model", (run.settings.name for run, _ in searched))
        need_one("strategy", "--strategy", (entry.strategy for _, entry in searched))
        return _from_search(folder, *searched[0], wish)
    runs, datasets, strategies = ((name,) if name else () for name in names)
    named = folder.under(model=runs, run=(), dataset=datasets, strategy=strategies, search=False)
    specs = _studies_to_go_by(named)
    need_one("dataset", "DATASET", (spec.entry.dataset for spec in specs))
    need_one("model", "--model", (spec.run.settings.name for spec in specs))
    if pick:
        raise BenchError(
            f"{root} holds no search on {', '.join([specs[0].entry.dataset, *runs, *strategies])}, so there is no pick "
            f"{pick!r}. Run one with `icl-bench tune`, or give the folder that holds it with --study DIR."
        )
    return _from_study(folder, specs)


def prompt_text(served: Served, form: str = "json", question: str | None = None) -> str:
    """What `icl-bench prompt` prints and the explorer offers."""
    if form != "json":
        return {"python": python_module, "javascript": javascript_module}[form](served)
    built = served.prompt(question)
    return json.dumps({"prompt": built} if isinstance(built, str) else built, indent=2, ensure_ascii=False) + "\n"


def _studies_to_go_by(named: StudyFolder) -> list[CellSpec]:
    """Those that have results, or else those that are recorded, or else those that a recording would begin."""
    options = named.options
    if not (named.studies or options.dataset or options.tasks or options.queries):
        raise BenchError("Nothing is recorded, and pyproject.toml declares no task. Run `pytest benchmarks` first.")
    specs = named.studies or named.under(plan=True, model=options.model or ("model",)).specs
    return [spec for spec in specs if _result_path(named, spec).is_file()] or specs


def _result_path(folder: StudyFolder, spec: CellSpec) -> Path:
    return folder.options.reports / StudyResult.path_of(folder.options.reports, spec.key)


def _todays(folder: StudyFolder, spec: CellSpec, why: str) -> Shipped:
    cell, remark = folder.cell(spec), f"{', '.join(spec.entry.key)}: {why} This is today's prompt, with all demos."
    return Shipped(Served(cell.recipes[""], letters_of(cell.task)), remark)


def searches_named(folder: StudyFolder, names: Names) -> list[tuple[Run, Entry]]:
    """From the settings files alone, since a stored pick needs no task file."""
    runs = Run.read_all(folder.options.cassettes)
    if names.run:
        by_name = [run for run in runs if names.run in (run.settings.name, run.folder.name)]
        runs = by_name or [run for run in runs if run.settings.model == names.run]
    return [
        (run, entry)
        for run in runs
        for entry in run.searches.values()
        if names.dataset in (None, entry.dataset) and names.strategy in (None, entry.strategy)
    ]


def _from_search(folder: StudyFolder, run: Run, entry: Entry, wish: Wish) -> Shipped:
    picks = read_picks(run.cassette_path(*entry.key)) or _replayed_picks(folder, CellKey(run.settings.name, *entry.key))
    advised, task = picks.confirmed if wish.confirmed else picks.recommended, ", ".join(entry.key)
    name = wish.pick or advised
    if name not in picks.picks:
        raise BenchError(f"{task}: there is no pick {name!r}, which takes a search over several models or wordings.")
    pick, remark = picks.picks[name], picks.picks[name].remark
    if name == YOURS:
        why = remark if picks.recommended == YOURS else "No pick is confirmed yet."
        remark = f"{why} This is today's prompt, with all demos."
    elif not (picks.recipe(name) == picks.recipe(advised) or pick.is_proved or wish.unconfirmed):
        raise BenchError(f"{task}: {remark} So it is not given out. To have it all the same, ask for it --unconfirmed.")
    embed = Embedder(run, picks.embedding_model, folder.options) if picks.embedding_model else None
    return Shipped(Served(picks.recipe(name), picks.letters, embed, pick.sample), f"{task}: {remark}")


def _replayed_picks(folder: StudyFolder, key: CellKey) -> Picks:
    """A search on a published dataset has no stored picks, nor has one of an earlier release."""
    fault = f"{key.dataset}, {key.strategy}: there is no pick to give"
    try:
        search = run_search(cell := folder.cell(folder.spec_of(key, search=True)))
    except BenchError as cause:
        raise BenchError(f"{fault}. {cause}") from None
    if not search.has_chosen:
        raise BenchError(f"{fault}, since the search was stopped before it had any. Run `icl-bench tune` again.")
    if cell.spec.source.files and serves_other_rows(problem_of(cell), search.path):
        raise BenchError(
            f"{fault}, since the demos or the pool have changed since the search. Run `icl-bench tune` again."
        )
    return picks_of(cell, search)


def _from_study(folder: StudyFolder, specs: list[CellSpec]) -> Shipped:
    stored = {spec: StudyResult.read(path) for spec in specs if (path := _result_path(folder, spec)).is_file()}
    summaries = {spec: Summary(still_true(one, folder.reopen, trust_same_task=True)) for spec, one in stored.items()}
    if advised := [(spec, summary, summary.advice) for spec, summary in summaries.items() if summary.advice]:
        spec, summary, advice = max(advised, key=lambda one: one[1].metrics["all_demos", None].value)
        why = " (the more accurate one with all demos; --strategy picks another)" if len(advised) > 1 else ""
        cell = folder.cell(spec)
        recipe = replace(cell.recipes[""], demos=Demos(tuple(cell.rows[number - 1] for number in advice.demos)))
        return Shipped(Served(recipe, letters_of(cell.task)), f"{', '.join(spec.entry.key)}{why}: {on_advice(summary)}")

    spec = specs[0]
    if spec not in summaries:
        return _todays(folder, spec, "There is no advice, since nothing is scored. `pytest benchmarks` says why.")
    if summaries[spec].info.outdated:
        why = "There is no advice, since the task or the grading has changed. Run `pytest benchmarks`."
        return _todays(folder, spec, why)
    return _todays(folder, spec, on_advice(summaries[spec]))
