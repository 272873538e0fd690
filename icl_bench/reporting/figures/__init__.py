"""SVG figures. Each carries the digest of its data, and is redrawn only when that changes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from icl_bench.analysis.summary import Summary
from icl_bench.reporting.figures.charts import charts_of
from icl_bench.reporting.figures.model import Chart


class Figure(NamedTuple):
    digest: str
    draw: Callable[[], str]  # the SVG's text, which holds the digest
    draw_narrow: Callable[[], str]  # the same for a phone, where the chart has one panel


def figures_of(cells: Sequence[Summary]) -> dict[str, Figure]:
    """By file name. A figure that would show no data is left out."""
    return drawable(charts_of(cells))


def drawable(charts: Mapping[str, Chart]) -> dict[str, Figure]:
    return {
        file: Figure(chart.digest(), partial(_draw, chart), partial(_draw, chart, narrow=True))
        for file, chart in charts.items()
        if chart.panels
    }


def _draw(chart: Chart, *, narrow: bool = False) -> str:
    from icl_bench.reporting.figures.svg import svg_of  # a replay that changes nothing never loads matplotlib

    return svg_of(chart, narrow=narrow)
