"""From a command's arguments to the study, its stored outcomes and the text behind them."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from icl_bench.core.errors import BenchError, unknown_name
from icl_bench.reporting import store
from icl_bench.study.cell import Cell
from icl_bench.study.options import Options, load_options
from icl_bench.study.results import CellResult, task_digest
from icl_bench.study.runs import folder_name
from icl_bench.study.selection import Selection


def study_options(arguments: Namespace) -> Options:
    """The options of the study folder that the command runs in, or below."""
    here = Path.cwd()
    conftests = (folder / "conftest.py" for folder in (here, *here.parents))
    root = next((f.parent for f in conftests if f.is_file() and b"icl_bench.plugin" in f.read_bytes()), here)
    folders = {name: value for name in ("reports", "cassettes") if (value := getattr(arguments, name, None))}
    return load_options(root, folders, here)


def stored_results(
    options: Options, run: str | None = None, dataset: str | None = None, strategy: str | None = None
) -> list[CellResult]:
    paths = store.stored_paths(options.reports)
    if not paths:
        raise BenchError(f"{options.reports} holds no outcomes. Run `pytest benchmarks` first, or give --reports DIR.")
    levels = {"model": (run and folder_name(run), -4), "dataset": (dataset, -2), "strategy": (strategy, -1)}
    for what, (wanted, level) in levels.items():
        names = {path: path.with_suffix("").parts[level] for path in paths}
        if wanted and wanted not in names.values():
            raise unknown_name(what, wanted, sorted(set(names.values())))
        paths = [path for path, name in names.items() if not wanted or name == wanted]
    return list(map(store.read_cell, paths))


def need_one(what: str, how: str, names: Iterable[str]) -> None:
    if len(distinct := sorted(set(names))) > 1:
        raise BenchError(f"Choose one {what} with {how}: {', '.join(distinct)}.")


def results_of_one_task(options: Options, arguments: Namespace) -> list[CellResult]:
    """One model's results on one dataset, for each strategy."""
    results = stored_results(options, arguments.run, arguments.dataset, arguments.strategy)
    need_one("dataset", "DATASET", (result.info.dataset for result in results))
    need_one("model", "--model", (result.info.settings.name for result in results))
    return results


def open_cell(options: Options, run: str, dataset: str, strategy: str, limit: int | None) -> Cell:
    one_cell = replace(options, run=(run,), model=(), dataset=(dataset,), strategy=(strategy,), limit=limit)
    specs = Selection(replace(one_cell, record=False, plan=False)).cells
    if not (spec := next((spec for spec in specs if spec.entry.dataset == dataset), None)):
        raise BenchError(f"{dataset} no longer runs under {strategy}.")
    return Cell(spec)


def cell_behind(options: Options, result: CellResult) -> Cell:
    """The cell that gave these outcomes, with its questions and replies."""
    cell = open_cell(options, *result.info.key, result.info.queries)
    if task_digest(cell) != result.info.task_digest:
        raise BenchError(f"{result.info.dataset} has changed since the reports were written. Run `pytest benchmarks`.")
    return cell
