"""--icl-check: the reports on disk must be what replay gives."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from icl_bench.experiments.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.reporting.build import Reports
from icl_bench.store.result_files import description_path
from icl_bench.store.results import CellResult
from icl_bench.store.runs import Run
from icl_bench.store.searches import search_description_path

_MOST_DIFFERENCES = 8


def check_faults(reports: Reports, replayed: Sequence[CellResult], cassettes: Path) -> list[str]:
    differences = [*reports.differences(), *_unreplayed(reports, replayed, cassettes)]
    if not differences:
        return []
    if len(differences) > _MOST_DIFFERENCES:
        differences[_MOST_DIFFERENCES:] = [f"... and {len(differences) - _MOST_DIFFERENCES} more files"]
    return [*differences, "The reports are not what replay gives. To update them, run again without --icl-check."]


def _unreplayed(reports: Reports, replayed: Sequence[CellResult], cassettes: Path) -> Iterator[str]:
    infos = {result.info.key: result.info for result in replayed}
    recorded = {(run.settings.name, *cell.key) for run in Run.read_all(cassettes) for cell in run.begun}
    searched = {(run.settings.name, *key) for run in Run.read_all(cassettes) for key in run.searches}
    for key in (search.info.key for search in reports.searches if search.info.key not in searched):
        yield f"{search_description_path(reports.folder, key)} has no recording: delete it, and the .csv beside it"
    for info in (cell.info for cells in reports.runs.values() for cell in cells):
        if info.key not in infos and info.key not in recorded:
            yield f"{description_path(reports.folder, info.key)} has no recording: delete it, and the .csv beside it"
        elif infos.get(info.key, info) != info:
            yield f"{description_path(reports.folder, info.key)} holds other queries or experiments than this replay"


def coverage_faults(results: Sequence[CellResult], asserted: Collection[str], searches_not_run: int) -> list[str]:
    """In a run of every benchmark, each experiment must have one, and each built-in metric must be asserted on."""
    without_benchmark = {arm.experiment for result in results for arm in result.missing_arms}
    if searches_not_run:
        without_benchmark.add("the search")
    run = {arm.experiment for result in results for arm in result.rows} & BUILT_IN_EXPERIMENTS.keys()
    metrics = {metric for name in run for metric in BUILT_IN_EXPERIMENTS[name].metrics or [name]}
    if unchecked := sorted(without_benchmark | metrics.difference(asserted)):
        return [f"No benchmark checks {', '.join(unchecked)}. Restore the missing file of benchmarks/."]
    return []
