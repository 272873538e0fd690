"""How a run of the benchmarks ends: the two gates for CI, the reports, and the closing lines."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from icl_bench.api.folder import StudyFolder
from icl_bench.api.reports import Reports
from icl_bench.api.stored import results_in, stored_paths
from icl_bench.core import BenchError
from icl_bench.reporting.comparison import Comparison, compare, comparison_table
from icl_bench.reporting.formats import counted, listed, percent, terminal_text, with_interval
from icl_bench.search.decision import rows_to_label
from icl_bench.search.report import words
from icl_bench.search.result import SearchResult
from icl_bench.store.results import CellResult
from icl_bench.store.runs import Run
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.study.report import findings, openings
from icl_bench.study.report.pages import accuracy_lines, remarks_on
from icl_bench.study.result import StudyResult
from icl_bench.tasks import ask_for_labels, to_label_path

_MOST_IN_FULL = 4  # with more results than these, the terminal gives a line for each decision and no tables
_MOST_DIFFERENCES, _NAMED_QUERIES = 8, 50


@dataclass
class Conclusion:
    lines: list[str] = field(default_factory=list)
    gates: dict[str, list[str]] = field(default_factory=dict)  # the faults that each found
    fault: str | None = None  # what kept the reports from being written


def conclude(folder: StudyFolder, results: Sequence[CellResult]) -> Conclusion:
    """Apply the gates, and write the reports unless --icl-check forbids that."""
    options, conclusion = folder.options, Conclusion(folder.notes)
    reports_are_baseline = options.baseline and options.baseline.is_relative_to(options.reports)
    results = sorted(results, key=lambda result: result.info.key)
    try:
        if options.baseline:
            conclusion.gates["baseline"], remarks = check_baseline(options.baseline, results)
            conclusion.lines += remarks
        if options.check and not results:
            conclusion.gates["check"] = ["Nothing was replayed, so --icl-check has nothing to check."]
        elif options.check:
            reports = Reports(folder, results)
            conclusion.gates["check"] = check_faults(reports, results, options.cassettes)
            conclusion.lines += _closing_lines(results, reports)
        elif conclusion.gates.get("baseline") and reports_are_baseline:
            conclusion.lines.append("The reports are left as they were, since they are the baseline.")
        elif results or stored_paths(options.reports):
            conclusion.lines += _closing_lines(results, Reports.write(folder, results))
            for search in (one for one in results if isinstance(one, SearchResult)):
                conclusion.lines += rows_to_fill_in(folder, search)
            conclusion.lines.append(f"Reports: {options.reports / 'README.md'}")
    except BenchError as error:
        conclusion.fault = str(error)
    except OSError as error:
        conclusion.fault = f"Could not write the reports to {options.reports}: {error.strerror}. No reply is lost."
    return conclusion


def conclude_at_cap(recording: StudyFolder) -> list[str]:
    """Report on what a study has completed by the time that a cap stops its recording. Returns the closing lines."""
    (run,), begun = recording.selection.runs, {spec.key for spec in recording.studies}
    if not (begun and run.begun):
        return []
    folder, results = recording.under(run=(run.settings.name,), limit=None, baseline=None), []
    for spec in (spec for spec in folder.studies if spec.key in begun):
        with suppress(BenchError):  # the recording has not reached it
            results.append(folder.study(spec).result(spec.arms))
    conclusion = conclude(folder, results)
    return [*conclusion.lines, *filter(None, [conclusion.fault])]


def rows_to_fill_in(folder: StudyFolder, search: SearchResult) -> Iterator[str]:
    """Write the unlabelled rows on which a pick and today's prompt differ, and say where."""
    if rows := rows_to_label(search.decisions):
        source = folder.spec_of(search.info.key, search=True).source
        if unlabelled := source.files and source.files.unlabelled:
            ask_for_labels(source.task, unlabelled, rows)
            path = to_label_path(unlabelled)
            yield f"Fill in the {len(rows):,} empty answers in {path}, then run the same command again."


def _closing_lines(results: Sequence[CellResult], reports: Reports) -> Iterator[str]:
    reported, in_full = {cell.info.key: cell for cell in reports.studies}, len(results) <= _MOST_IN_FULL

    def summary_of(result: StudyResult) -> Summary:
        """Where this run did not give the whole of a reported cell, it shows its own figures alone."""
        cell = reported[result.info.key]
        return cell if cell.info.queries == result.info.queries and not result.missing_arms else Summary(result)

    studies = [summary_of(one) for one in results if isinstance(one, StudyResult)]
    searches = [one for one in results if isinstance(one, SearchResult)]
    if in_full:
        yield from accuracy_lines(studies) if studies else ()
    else:
        counts = ((studies, "study", "studies"), (searches, "search", "searches"))
        replayed = listed([counted(len(own), *noun) for own, *noun in counts if own])
        yield terminal_text(f"Replayed {replayed} of {listed(sorted({one.info.key.run for one in results}))}.")
        yield from [openings.on_advice(studies)] if len(studies) > 1 else ()
    for cell in studies:
        yield from remarks_on(cell, in_full=in_full or len(studies) == 1)
        if (kept := reported[cell.info.key].info.queries) != cell.info.queries:
            yield f"{', '.join(cell.info.key[1:])}: the reports keep their fuller results, on {kept} queries."
    if in_full and (unusable := findings.on_unusable_replies(studies)):
        yield unusable
    for search in searches:
        yield f"\n{search.info.key.run}\n{words.decision_text(search)}\n" if in_full else words.decision_line(search)
    yield from reports.outdated_lines()


# Each gate gives its faults as sentences, and passes if there are none.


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
    """--icl-baseline: accuracy must not be significantly below that in saved reports.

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
        comparisons = compare(saved, [result for result in results if result.info.key.run == name], corrected=True)
        if not comparisons:
            faults.append(f"The baseline shares no queries with {name}. Point --icl-baseline at one run's folder.")
        faults.extend(f"{name}, {_on_drop(one)}" for one in comparisons if one.change.high < 0)
        if picks := [one for one in comparisons if any(one.costs)]:
            lines.append(f"The picks of {name} (B) beside the baseline's (A):\n{comparison_table(picks)}\n")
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
