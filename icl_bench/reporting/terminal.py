"""The figures and the advice that close a run in the terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import fill

from icl_bench.analysis.summary import Summary
from icl_bench.reporting import findings, tables, terms
from icl_bench.reporting.build import Reports
from icl_bench.reporting.formats import terminal_table
from icl_bench.reporting.search.decision import decision_text, on_outdated
from icl_bench.store.results import CellResult, by_run
from icl_bench.store.searches import SearchResult

_MOST_VERDICTS = 4  # beyond these, the terminal gives only those of the user's own tasks
_LINE_WIDTH = 100


def closing_lines(
    results: Sequence[CellResult], reports: Reports, searches: Sequence[SearchResult] = ()
) -> Iterator[str]:
    reported = {cell.info.key: cell for cells in reports.runs.values() for cell in cells}

    def summary_of(result: CellResult) -> Summary:
        """Where this run did not give the whole of a reported cell, it shows its own figures alone."""
        cell = reported[result.info.key]
        return cell if cell.info.queries == result.info.queries and not result.missing_arms else Summary(result)

    runs = by_run(results)
    for name, cells in runs.items():
        summaries = list(map(summary_of, cells))
        yield name
        yield terminal_table(*tables.plain_headline(summaries)) + "\n"
        if name == next(iter(runs)):
            yield fill(_terms(results), _LINE_WIDTH) + "\n"
        for cell in summaries:
            label = f"{cell.info.dataset}, {cell.info.strategy}"
            if cell.advice_or_obstacle != "incomplete" and (cell.info.notes or len(results) <= _MOST_VERDICTS):
                yield f"{label}: {findings.on_advice(cell)}"
            if cut_off := findings.on_cut_off_arms(cell):
                yield f"{label}: {cut_off}"
            if remarks := findings.on_grading(cell):
                yield f"{label}: {remarks}"
            if (kept := reported[cell.info.key].info.queries) != cell.info.queries:
                yield f"{label}: the reports keep their fuller results, on {kept} queries."
        if unusable := findings.on_unusable_replies(summaries):
            yield unusable
        yield ""
    searched = {search.info.key for search in searches}
    for name, decided in groupby(reports.searches, lambda search: search.info.key.run):
        if texts := [decision_text(search) for search in decided if search.info.key in searched]:
            yield name
            yield from (f"{text}\n" for text in texts)
    yield from outdated_lines(reports)


def _terms(results: Sequence[CellResult]) -> str:
    strategies = terms.strategies(result.info.strategy for result in results)
    return f"Figures are accuracies in percent, with 95% intervals in brackets. {terms.ORACLE} {strategies}"


def outdated_lines(reports: Reports) -> Iterator[str]:
    for cell in (cell for cells in reports.runs.values() for cell in cells if cell.info.outdated):
        yield (
            f"{', '.join(cell.info.key)}: the task or the grading has changed, so figures from before were taken out "
            "of the reports. `pytest benchmarks` works them out anew."
        )
    yield from map(on_outdated, reports.outdated_searches)
