"""What can fail a run besides its tests. Each gate gives its faults as sentences, and passes if there are none."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from icl_bench.api.folder import StudyFolder
from icl_bench.api.reports import Reports
from icl_bench.api.stored import results_in
from icl_bench.core import BenchError
from icl_bench.engine.options import parse_options
from icl_bench.engine.precedence import files_in
from icl_bench.reporting.comparison import Comparison, compare, comparison_table, on_differences
from icl_bench.reporting.formats import counted, listed, percent, with_interval
from icl_bench.search.picks import content_digest, file_digest, read_picks
from icl_bench.search.result import SearchResult
from icl_bench.store.results import CellKey, CellResult
from icl_bench.store.runs import Run
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.result import StudyResult

_MOST_DIFFERENCES, _NAMED_QUERIES = 8, 50


def check_faults(reports: Reports, replayed: Sequence[CellResult], cassettes: Path) -> list[str]:
    """--icl-check: the reports on disk must be what replay gives."""
    differences = [*reports.differences(), *_unreplayed(reports, replayed, cassettes)]
    if not differences:
        return []
    if len(differences) > _MOST_DIFFERENCES:
        differences[_MOST_DIFFERENCES:] = [f"... and {len(differences) - _MOST_DIFFERENCES} more files"]
    return [*differences, "The reports are not what replay gives. To update them, run again without --icl-check."]


def _unreplayed(reports: Reports, replayed: Sequence[CellResult], cassettes: Path) -> Iterator[str]:
    infos = {result.info.key: result.info for result in replayed if isinstance(result, StudyResult)}
    recorded = {(line.search, run.settings.name, *line.key) for run in Run.read_all(cassettes) for line in run.lines}
    for result in (*reports.searches, *(cell.result for cell in reports.studies)):
        is_search, key = isinstance(result, SearchResult), result.info.key
        if (is_search, *key) not in recorded:
            yield f"{result.path_of(reports.folder, key)} has no recording: delete it, and the .csv beside it"
        elif not is_search and infos.get(key, result.info) != result.info:
            yield f"{result.path_of(reports.folder, key)} holds other queries or experiments than this replay"


def stale_picks(folder: StudyFolder) -> Iterator[str]:
    """Both gates: what ships must have been measured on the task's files as they are."""
    plain = folder.without_flags()
    for run in Run.read_all(folder.options.cassettes):
        for key, entry in run.searches.items():
            if entry.task and (picks := read_picks(run.cassette_path(*key))):
                try:
                    cell = plain.cell(plain.spec_of(CellKey(run.settings.name, *key), search=True))
                    is_same = content_digest(cell) == picks.content
                except BenchError:
                    is_same = False
                task = folder.options.tasks.get(entry.dataset) or parse_options(entry.task, folder.options.root)
                files = files_in(task)
                changed = [file.name for option, file in files.items() if file_digest(file) != picks.files.get(option)]
                if not is_same:
                    yield (
                        f"{run.settings.name}, {', '.join(key)}: {listed(changed) or 'the task'} changed after the "
                        "search, whose pick still ships as it was. Run `icl-bench tune` again: it pays only for "
                        "requests that have changed, and says whether the pick stands."
                    )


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


def check_baseline(folder: Path, results: Sequence[CellResult]) -> tuple[list[str], list[str]]:
    """--icl-baseline: accuracy must not be significantly below that in saved reports, nor a rare label lost.

    Each run is compared with the saved run that has the same name or, if only one is saved, with that one.
    Returns the faults, and lines that set the picked prompts and their costs beside the saved ones.
    """
    saved_runs = filter(None, map(results_in, [folder, *sorted(folder.glob("*/"))]))
    baseline = {run[0].info.key.run: run for run in saved_runs}
    if not baseline:
        return [f"--icl-baseline {folder} holds no reports. Give a copy of a reports folder."], []
    if not results:
        return ["Nothing was scored, so nothing could be compared with the baseline."], []
    faults, lines = [], []
    for name in sorted({result.info.key.run for result in results}):
        saved = baseline.get(name) or (next(iter(baseline.values())) if len(baseline) == 1 else [])
        own = [result for result in results if result.info.key.run == name]
        comparisons = compare(saved, own, corrected=True)
        if not comparisons:
            faults.append(f"The baseline shares no queries with {name}. Point --icl-baseline at one run's folder.")
        faults.extend(f"{name}, {_on_drop(one)}" for one in comparisons if one.has_fallen)
        faults.extend(f"{name}, {_on_lost_labels(one)}" for one in comparisons if one.lost_labels)
        if picks := [one for one in comparisons if any(one.costs)]:
            lines.append(f"The picks of {name} (B) beside the baseline's (A):\n{comparison_table(picks)}\n")
        margin = max(result.info.margin for result in own) / 100
        lines += [f"{name}, {_on_doubt(one)}" for one in comparisons if not one.has_fallen and one.change.low < -margin]
        if notes := on_differences(saved, own):
            lines += [f"Between the baseline (A) and {name} (B):", *notes]
    return faults, lines


def _on_drop(drop: Comparison) -> str:
    worse = ", ".join(drop.lost[:_NAMED_QUERIES])
    if len(drop.lost) > _NAMED_QUERIES:
        worse += f" and {len(drop.lost) - _NAMED_QUERIES} more"
    return (
        f"{drop.dataset}, {drop.strategy}: {drop.metric} fell from {percent(drop.before)}% to "
        f"{percent(drop.after)}%, by {with_interval(drop.change, signed=True)} points. "
        f"Queries that got better: {len(drop.won)}. Queries that got worse: {worse}."
    )


def _on_doubt(one: Comparison) -> str:
    return (
        f"{one.dataset}, {one.strategy}: no drop of {one.metric} is proved, but on {one.change.n:,} queries one of "
        f"{percent(-one.change.low)} points is not ruled out."
    )


def _on_lost_labels(drop: Comparison) -> str:
    losses = (
        f"{counted(one.after, 'row')} of {listed(one.labels, 3)} where it found {one.before:,}"
        for one in drop.lost_labels
    )
    return f"{drop.dataset}, {drop.strategy}: {drop.metric} loses a rare label. It finds {'; '.join(losses)}."
