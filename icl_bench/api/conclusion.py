"""How a run of the benchmarks ends: the gates, the reports, and the closing lines."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from icl_bench.api.folder import StudyFolder
from icl_bench.api.gates import check_baseline, check_faults, stale_picks
from icl_bench.api.reports import Reports
from icl_bench.api.stored import stored_paths
from icl_bench.core import BenchError
from icl_bench.reporting.formats import counted, listed, terminal_text
from icl_bench.search.decision import rows_to_label
from icl_bench.search.report import words
from icl_bench.search.result import SearchResult
from icl_bench.store.results import CellResult
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report import findings, openings
from icl_bench.study.report.pages import accuracy_lines, remarks_on
from icl_bench.study.result import StudyResult
from icl_bench.tasks import ask_for_labels, to_label_path

_MOST_IN_FULL = 4  # with more results than these, the terminal gives a line for each decision and no tables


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
        stale = list(stale_picks(folder)) if options.check or options.baseline else []
        if options.baseline:
            faults, remarks = check_baseline(options.baseline, results)
            conclusion.gates["baseline"] = stale + faults
            conclusion.lines += remarks
        if options.check and not results:
            conclusion.gates["check"] = stale or ["Nothing was replayed, so --icl-check has nothing to check."]
        elif options.check:
            reports = Reports(folder, results)
            conclusion.gates["check"] = stale + check_faults(reports, results, options.cassettes)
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
        conclusion.fault = f"Could not open {error.filename}: {error.strerror}. No reply is lost."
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
        if in_full:
            yield f"\n{search.info.key.run}\n{words.decision_text(search, reports.flags_for(search))}\n"
        else:
            yield words.decision_line(search)
    yield from reports.outdated_lines()
