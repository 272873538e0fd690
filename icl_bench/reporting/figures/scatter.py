"""A panel of prompts by their tokens and their accuracy, on scales that fit its points."""

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from icl_bench.reporting.figures import marks
from icl_bench.reporting.figures.model import Panel


def draw_scatter(axes: Axes, panel: Panel) -> None:
    points = [point for series in panel.series for point in series.points]
    fewest, most = min(point.x for point in points), max(point.x for point in points)
    axes.set(xscale="log", xlim=(min(fewest / 1.3, most / 3), most * 1.5))
    steps = [1, 2, 5] if most < 100 * fewest else [1]
    axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    low, high = min(point.low for point in points) - 0.03, max(point.high for point in points)
    axes.set_yticks([tick for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high) if 0 <= tick <= 1.001])
    axes.set_ylim(low, high + 0.14 * (high - low))  # with room for a label
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
    labelled = set()
    for series in panel.series:
        marks.prompts(axes, series)
        for point in series.points:
            if point.label and (point.label, point.x) not in labelled:  # one prompt can be both picks
                labelled.add((point.label, point.x))
                # Above the whisker, where no other candidate of the same size hides it.
                axes.annotate(point.label, (point.x, point.high), (0, 6), textcoords="offset points", ha="center")
