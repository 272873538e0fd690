"""The end of a run: its results meet the stored ones, and the reports are written or checked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from icl_bench.analysis.summary import Summary
from icl_bench.core.errors import BenchError
from icl_bench.reporting import baseline, findings, store, tables
from icl_bench.reporting.build import Reports, reports_lock
from icl_bench.reporting.formats import terminal_table
from icl_bench.study.options import Options
from icl_bench.study.results import CellResult
from icl_bench.study.runs import Run

_MOST_VERDICTS = 4  # beyond these, the terminal gives only those of the user's own tasks
_MOST_DIFFERENCES = 8


@dataclass
class Ending:
    lines: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def end_run(options: Options, results: Sequence[CellResult]) -> Ending:
    ending = Ending()
    try:
        if options.baseline:
            ending.faults += baseline.regressions(baseline.read_baseline(options.baseline), store.by_run(results))
            ending.lines += ["Accuracy is not significantly below the baseline."] * (not ending.faults)
        if options.check:
            _check(options, results, ending)
        elif ending.faults and options.baseline and options.baseline.is_relative_to(options.reports):
            ending.lines.append("The reports are left as they were, since they are the baseline.")
        elif results:
            with reports_lock(options.reports):
                _merged_reports(options.reports, results, ending).write()
            ending.lines.append(f"Reports: {options.reports / 'README.md'}")
    except BenchError as error:
        ending.faults.append(str(error))
    except OSError as error:
        ending.faults.append(f"Could not write the reports to {options.reports}: {error.strerror}. No reply is lost.")
    return ending


def _merged_reports(folder: Path, results: Sequence[CellResult], ending: Ending) -> Reports:
    fresh = {folder / store.description_path(result.info): result for result in results}
    merged, left = dict(fresh), set()
    for path in store.stored_paths(folder):
        new = fresh.get(path)
        # A complete result needs nothing from the stored one, so it also mends a damaged file.
        try:
            old = store.read_cell(path)
        except BenchError:
            if new is None or new.missing_parts:
                raise
            continue
        merged[path] = (old.updated_with(new) if new else None) or old
        if new and merged[path] is old:
            left.add(new.info.key)
    reports = Reports(folder, merged.values())
    _describe(results, reports, left, ending)
    return reports


def _describe(results: Sequence[CellResult], reports: Reports, left: Collection[object], ending: Ending) -> None:
    reported = {cell.info.key: cell for cells in reports.runs.values() for cell in cells}
    for name, cells in store.by_run(results).items():
        # Where this run did not give the whole of a reported cell, it shows its own figures alone.
        own = [Summary(c) if c.info.key in left or c.missing_parts else reported[c.info.key] for c in cells]
        ending.lines += [name, terminal_table(*tables.headline(own, ("all_demos", "one_expected", "one_positive"))), ""]
        for cell in own:
            label = f"{cell.info.dataset}, {cell.info.strategy}"
            if cell.advice and (cell.info.notes or len(results) <= _MOST_VERDICTS):
                ending.lines.append(f"{label}: {findings.on_advice(cell)}")
            if cell.info.key in left:
                kept = reported[cell.info.key].info.queries
                ending.lines.append(f"{label}: the reports keep their fuller results, on {kept} queries.")
        ending.lines.append("")


def _check(options: Options, results: Sequence[CellResult], ending: Ending) -> None:
    if not results:
        raise BenchError("Nothing was replayed, so --icl-check has nothing to check.")
    reports = _merged_reports(options.reports, results, ending)
    differences = list(reports.differences())
    replayed = {result.info.key: result.info for result in results}
    recorded = {(run.settings.name, *key) for run in Run.read_all(options.cassettes) for key in run.largest_cells()}
    for info in (cell.info for cells in reports.runs.values() for cell in cells):
        if info.key not in replayed and info.key not in recorded:
            differences.append(f"{store.description_path(info)} has no recording: delete it, and the .csv beside it")
        elif replayed.get(info.key, info) != info:
            differences.append(f"{store.description_path(info)} holds other queries or experiments than this replay")
    if not differences:
        ending.lines.append("The reports on disk are what replay gives.")
        return
    more = len(differences) - _MOST_DIFFERENCES
    ending.faults += [*differences[:_MOST_DIFFERENCES], *[f"... and {more} more files"] * (more > 0)]
    ending.faults.append("The reports are not what replay gives. To update them, run again without --icl-check.")
