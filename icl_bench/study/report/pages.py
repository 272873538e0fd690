"""Summaries -> the study's files in one run's report folder, and its lines in the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from textwrap import fill

from icl_bench.reporting import terms
from icl_bench.reporting.files import Files
from icl_bench.reporting.formats import terminal_table
from icl_bench.reporting.pages import renderer
from icl_bench.stats import Estimate
from icl_bench.store.outcomes import csv_lines, safe_field
from icl_bench.store.results import CellKey
from icl_bench.study.analysis.claims import CLAIMS
from icl_bench.study.analysis.summary import Summary
from icl_bench.study.report import findings, openings, tables
from icl_bench.study.report.charts import charts_of
from icl_bench.study.report.tables import Cells
from icl_bench.tasks import BUILT_IN

SUMMARY_COLUMNS = "model,dataset,strategy,metric,k,value,low,high,n"
_PAGES = ("accuracy.md", "easy_hard.md", "claims.md", "demos.md")
_LINE_WIDTH = 100

render = renderer("icl_bench.study.report", findings=findings, openings=openings, tables=tables, CLAIMS=CLAIMS)


def study_files(cells: Cells) -> Files:
    settings, groups, charts = cells[0].info.settings, openings.by_strategy(cells), charts_of(cells)
    pooled = {group.strategy: group.claims for group in groups if len(group.cells) > 1}
    values = {"cells": cells, "settings": settings, "figures": charts, "groups": groups, "pooled": pooled}
    files: Files = {Path(page): render(page, **values) for page in _PAGES}
    metrics = (((*cell.info.key, *row), estimate) for cell in cells for row, estimate in cell.metrics.items())
    files[Path("summary.csv")] = _csv(SUMMARY_COLUMNS, metrics)
    claims = [(cell.info.key, cell.claims) for cell in cells]
    claims += [(CellKey(settings.name, "pooled", strategy), verdicts) for strategy, verdicts in pooled.items()]
    rows = (((*key, name, one.verdict), one.estimate) for key, verdicts in claims for name, one in verdicts.items())
    files[Path("claims.csv")] = _csv("model,dataset,strategy,claim,verdict,estimate,low,high,n", rows)
    return files | {Path("figures", file): chart for file, chart in charts.items()}


def _csv(header: str, rows: Iterable[tuple[Sequence[str | int | None], Estimate]]) -> str:
    def line(names: Sequence[str | int | None], estimate: Estimate) -> list[object]:
        figures = (f"{figure:z.6f}" if estimate.n else "" for figure in (estimate.value, estimate.low, estimate.high))
        return [*(safe_field(name) if isinstance(name, str) else name for name in names), *figures, estimate.n]

    return f"{header}\n" + csv_lines(line(*row) for row in rows)


def accuracy_lines(cells: Cells) -> Iterator[str]:
    """A table for each model, and what its words mean."""
    for name, own in groupby(cells, lambda cell: cell.info.key.run):
        yield f"{name}\n{terminal_table(*tables.plain_headline(list(own)))}\n"
    strategies = terms.strategies(cell.info.strategy for cell in cells)
    meaning = f"Figures are accuracies in percent, with 95% intervals in brackets. {terms.ORACLE} {strategies}"
    yield fill(meaning, _LINE_WIDTH) + "\n"


def remarks_on(cell: Summary, *, in_full: bool) -> Iterator[str]:
    """Unless it is in full, only a warning, or the advice on a task of the user's own."""
    has_advice = (in_full or cell.info.dataset not in BUILT_IN) and cell.advice_or_obstacle != "incomplete"
    remarks = (
        has_advice and findings.on_advice(cell),
        findings.on_cut_off_arms(cell),
        in_full and findings.on_grading(cell),
    )
    return (f"{cell.info.dataset}, {cell.info.strategy}: {remark}" for remark in remarks if remark)
