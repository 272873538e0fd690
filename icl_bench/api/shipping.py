"""Which prompt to ship: a search's recommendation, else the study's advice, else today's prompt."""

import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from icl_bench.api.folder import StudyFolder, is_study
from icl_bench.api.stored import WHERE_TO_RUN, Names, need_one
from icl_bench.core import BenchError, Demos, unknown_name
from icl_bench.engine.cell import Cell
from icl_bench.engine.selection import CellSpec
from icl_bench.search.contest import PICKS
from icl_bench.search.export import Served, python_module, recipe_of
from icl_bench.search.report.words import headline, on_pick
from icl_bench.search.run import run_search
from icl_bench.store.runs import Run
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report.findings import on_advice
from icl_bench.study.result import StudyResult, still_true


class Shipped(NamedTuple):
    served: Served
    remark: str  # why it is this one
    is_todays: bool = False  # for lack of a pick or of advice
    replay_fault: str = ""  # why a search that is recorded no longer replays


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
        raise BenchError("Say which pick you want unconfirmed: shortest or best.")
    if not (is_study(root := folder.options.root) or folder.options.tasks or Run.read_all(folder.options.cassettes)):
        raise BenchError(f"{root} is no study folder. {WHERE_TO_RUN}")
    runs, datasets, strategies = ((name,) if name else () for name in names)
    named = folder.under(model=runs, run=(), dataset=datasets, strategy=strategies, search=False)
    specs = named.searches or _studies_to_go_by(named)
    need_one("dataset", "DATASET", (spec.entry.dataset for spec in specs))
    need_one("model", "--model", (spec.run.settings.name for spec in specs))
    if named.searches:
        need_one("strategy", "--strategy", (spec.entry.strategy for spec in specs))
        return _from_search(folder, folder.cell(specs[0]), wish)
    if pick:
        raise BenchError(
            f"{root} holds no search on {', '.join([specs[0].entry.dataset, *runs, *strategies])}, so there is no pick "
            f"{pick!r}. Run one with `icl-bench tune`, or give the folder that holds it with --study DIR."
        )
    return _from_study(folder, specs)


def prompt_text(served: Served, wish: Wish, study: Path, *, python: bool, question: str | None = None) -> str:
    """What `icl-bench prompt` prints and the explorer offers. A module that retrieves finds its rows in `study`."""
    if python:
        return python_module(served, study, wish._asdict())
    built = served.prompt(question)
    return json.dumps({"prompt": built} if isinstance(built, str) else built, indent=2) + "\n"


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
    return Shipped(Served(cell, cell.recipes[""], folder.options), remark, is_todays=True)


def _from_search(folder: StudyFolder, cell: Cell, wish: Wish) -> Shipped:
    try:
        search = run_search(cell)
    except BenchError as fault:
        return _todays(folder, cell.spec, f"There is no decision. {fault}\n")._replace(replay_fault=str(fault))
    recommended = search.recommendation(confirmed=wish.confirmed)
    decision = {"shortest": search.shortest, "best": search.best, None: recommended}[wish.pick]
    if decision is None or decision.candidate is None:
        return _todays(folder, cell.spec, "No pick is confirmed yet." if search.recommended else headline(search))
    remark, is_recommended = on_pick(search, decision), recommended and recommended.candidate == decision.candidate
    if not (is_recommended or (decision.confirmed and not decision.lost_labels) or wish.unconfirmed):
        return _todays(folder, cell.spec, f"{remark} --unconfirmed gives it all the same.")
    served = Served(cell, recipe_of(cell, search.path, decision.candidate), folder.options)
    return Shipped(served, f"{', '.join(cell.spec.entry.key)}: {remark}")


def _from_study(folder: StudyFolder, specs: list[CellSpec]) -> Shipped:
    stored = {spec: StudyResult.read(path) for spec in specs if (path := _result_path(folder, spec)).is_file()}
    summaries = {spec: Summary(still_true(one, folder.reopen, trust_same_task=True)) for spec, one in stored.items()}
    if advised := [(spec, summary, summary.advice) for spec, summary in summaries.items() if summary.advice]:
        spec, summary, advice = max(advised, key=lambda one: one[1].metrics["all_demos", None].value)
        why = " (the more accurate one with all demos; --strategy picks another)" if len(advised) > 1 else ""
        cell = folder.cell(spec)
        recipe = replace(cell.recipes[""], demos=Demos(tuple(cell.rows[number - 1] for number in advice.demos)))
        return Shipped(Served(cell, recipe, folder.options), f"{', '.join(spec.entry.key)}{why}: {on_advice(summary)}")

    spec = specs[0]
    if spec not in summaries:
        return _todays(folder, spec, "There is no advice, since nothing is scored. `pytest benchmarks` says why.")
    if summaries[spec].info.outdated:
        why = "There is no advice, since the task or the grading has changed. Run `pytest benchmarks`."
        return _todays(folder, spec, why)
    return _todays(folder, spec, on_advice(summaries[spec]))
