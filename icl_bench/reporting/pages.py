"""Summaries -> the text of each Markdown and CSV file."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from icl_bench.analysis.claims import CLAIMS
from icl_bench.analysis.search.summary import SearchSummary
from icl_bench.analysis.summary import Summary
from icl_bench.reporting import findings, openings, tables, terms
from icl_bench.reporting.formats import markdown_code, markdown_table, markdown_text
from icl_bench.reporting.search import decision
from icl_bench.reporting.search import tables as search_tables
from icl_bench.stats.intervals import Estimate
from icl_bench.store.csv_files import csv_lines, safe_field
from icl_bench.store.results import CellKey
from icl_bench.store.runs import Settings

SUMMARY_COLUMNS = "model,dataset,strategy,metric,k,value,low,high,n"
_STUDY_PAGES = ("accuracy.md", "easy_hard.md", "claims.md")

_templates = Environment(
    loader=PackageLoader("icl_bench.reporting"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.globals.update(
    findings=findings,
    openings=openings,
    tables=tables,
    terms=terms,
    CLAIMS=CLAIMS,
    decision=decision,
    search_tables=search_tables,
)
_templates.filters.update(
    code=markdown_code,
    text=markdown_text,
    table=lambda rows: markdown_table(*rows),
    json=lambda value: json.dumps(value, sort_keys=True, ensure_ascii=False),
)


def _csv(header: str, rows: Iterable[tuple[Sequence[str], Estimate]]) -> str:
    def figures(estimate: Estimate) -> list[str]:
        return [f"{figure:z.6f}" if estimate.n else "" for figure in (estimate.value, estimate.low, estimate.high)]

    return f"{header}\n" + csv_lines([*map(safe_field, names), *figures(one), one.n] for names, one in rows)


def run_pages(
    folder: str, settings: Settings, cells: Sequence[Summary], searches: Sequence[SearchSummary], figures: Iterable[str]
) -> dict[Path, str]:
    context = {"cells": cells, "searches": searches, "settings": settings, "figures": list(figures)}
    pages = {"recommendation.md": _templates.get_template("recommendation.md.jinja").render(context)}
    if cells:
        pages |= _study_pages(cells, context)
    if searches:
        pages["decisions.csv"] = search_tables.decisions_csv(searches)
    return {Path(folder, name): text for name, text in pages.items()}


def _study_pages(cells: Sequence[Summary], context: Mapping[str, object]) -> dict[str, str]:
    settings, groups = cells[0].info.settings, openings.by_strategy(cells)
    pooled = {group.strategy: group.claims for group in groups if len(group.cells) > 1}
    context = {**context, "groups": groups, "pooled": pooled}
    pages = {page: _templates.get_template(f"{page}.jinja").render(context) for page in _STUDY_PAGES}
    pages["summary.csv"] = _csv(
        SUMMARY_COLUMNS,
        (
            ((*cell.info.key, metric, "" if k is None else str(k)), estimate)
            for cell in cells
            for (metric, k), estimate in cell.metrics.items()
        ),
    )
    claims = [(cell.info.key, cell.claims) for cell in cells]
    claims += [(CellKey(settings.name, "pooled", strategy), verdicts) for strategy, verdicts in pooled.items()]
    pages["claims.csv"] = _csv(
        "model,dataset,strategy,claim,verdict,estimate,low,high,n",
        (((*key, name, one.verdict), one.estimate) for key, verdicts in claims for name, one in verdicts.items()),
    )
    return pages


def index_page(
    runs: Mapping[str, Sequence[Summary]],
    searches: Sequence[SearchSummary],
    outdated_searches: Sequence[CellKey],
    folders: Mapping[str, str],
) -> dict[Path, str]:
    links = {run: quote(folder) for run, folder in folders.items()}
    cells = [cell for own in runs.values() for cell in own]
    page = _templates.get_template("README.md.jinja").render(
        runs=runs, cells=cells, searches=searches, outdated_searches=outdated_searches, links=links
    )
    return {Path("README.md"): page}
