"""Chart -> matplotlib figure. Lengths are pixels, and are set here because layout engines are slow."""

from collections.abc import Sequence
from math import ceil
from unicodedata import east_asian_width

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from icl_bench.reporting.figures import Chart, Panel, Place, Point, marks

_WIDTH, _MARGIN, _GAP = 850, 14, 20
_HEADER, _ABOVE_PANEL, _BELOW_PANEL = 58, 42, 46
_PHONE_WIDTH, _PHONE_HEADER = 400, 92
_LETTER = 7.4  # a generous mean width, since the reader's fonts are unknown
_LONGEST_ROW_NAME = 30
_NARROW = 250
_LEGEND_ROW, _LEGEND_KEY, _LONGEST_MODEL_NAME = 18, 34, 40


def draw(chart: Chart, *, narrow: bool = False) -> Figure:
    full_width, header = (_PHONE_WIDTH, _PHONE_HEADER) if narrow else (_WIDTH, _HEADER)
    if chart.form == "frontier":
        header = _HEADER + _LEGEND_ROW * (_legend_rows(chart, full_width) - 1)
    count = len(chart.panels)
    columns = 1 if count == 1 else 2 if count <= 6 else 4  # even, so that pairs stay side by side
    if chart.form == "rows":
        names = [_fitted(name, _LONGEST_ROW_NAME) for name in chart.panels[0].names]
        left, above, height = 2 * _MARGIN + _LETTER * max(map(_length, names)), 26, 30 + 40 * len(names)
    else:
        left, above, height = 54, _ABOVE_PANEL, {1: 240, 2: 200, 4: 130}[columns]
    if chart.form == "frontier" and columns == 1:
        height = 320  # it has many points, close together
    gap = {"rows": 2 * _GAP, "scatter": 3 * _GAP, "frontier": 3 * _GAP}.get(chart.form, _GAP)
    width, pitch = (full_width - left - 2 * _MARGIN + gap) / columns - gap, above + height + _BELOW_PANEL
    total = header + pitch * ceil(count / columns)

    figure = Figure((full_width / 72, total / 72), dpi=72)
    if chart.form == "frontier":
        _frontier_header(figure, chart, full_width, total, header)
    else:
        (_phone_header if narrow else _header)(figure, chart, total)
    for index, panel in enumerate(chart.panels):
        row, column = divmod(index, columns)
        x, y = left + column * (width + gap), total - header - row * pitch - above - height
        box = x / full_width, y / total, width / full_width, height / total
        axes = figure.add_axes(box, gid=f"panel-{index + 1}")
        _headings(axes, panel, width, height)
        if not panel.series:
            _empty(axes)
            continue
        in_percent = axes.xaxis if chart.form == "rows" else axes.yaxis
        in_percent.set_major_formatter(PercentFormatter(1, decimals=0))
        in_percent.grid(True)
        if chart.form == "rows":
            _rows(axes, panel)
        elif chart.form == "scatter":
            _draw_scatter(axes, panel)
        elif chart.form == "frontier":
            _draw_frontier(axes, panel, width)
        else:
            _percent_scale(axes, chart)
            _x_scale(axes, panel, width)
            _series(axes, panel, chart, width)
        for mark in axes.get_children():
            if mark.get_gid():
                mark.set_gid(f"{axes.get_gid()}-{mark.get_gid()}")  # ids are unique in a file
        # A given position spares matplotlib measuring every tick label.
        axes.set_xlabel(panel.axis).set_color(marks.FAINT_INK)
        axes.xaxis.set_label_coords(0.5, -23 / height)
        axes.yaxis.set_label_coords(0, 0)
        if chart.form not in ("scatter", "frontier"):  # whose panels each have a scale of their own
            axes.tick_params(labelleft=not any(earlier.series for earlier in chart.panels[index - column : index]))
    return figure


def places_in(chart: Chart, points: Sequence[Point], *, narrow: bool) -> tuple[Place, list[Place]]:
    figure = draw(chart, narrow=narrow)
    width, height = (round(float(length), 1) for length in figure.bbox.size)
    places = (figure.axes[0].transData.transform((point.x, point.value)) for point in points)
    return (width, height), [(round(float(x), 1), round(height - float(y), 1)) for x, y in places]


def _header(figure: Figure, chart: Chart, height: float) -> None:
    left, top = _MARGIN / _WIDTH, 1 - 24 / height
    figure.text(left, top, chart.title, size=15, weight="bold")
    figure.text(1 - left, top, "with 95% intervals", color=marks.FAINT_INK, ha="right")
    _legend(figure, chart, (left, 1 - 52 / height), rows=1)


def _phone_header(figure: Figure, chart: Chart, height: float) -> None:
    left = _MARGIN / _PHONE_WIDTH
    title, _, remark = chart.title.partition("; ")
    figure.text(left, 1 - 24 / height, title, size=15, weight="bold")
    figure.text(left, 1 - 42 / height, f"{remark}, with 95% intervals".removeprefix(", "), color=marks.FAINT_INK)
    _legend(figure, chart, (left, 1 - 88 / height), rows=2)


def _frontier_header(figure: Figure, chart: Chart, width: float, height: float, header: float) -> None:
    """Its legend names models, so it takes as many rows as their names need."""
    left, top = _MARGIN / width, 1 - 24 / height
    figure.text(left, top, chart.title, size=15, weight="bold")
    figure.text(1 - left, top, "with 95% intervals", color=marks.FAINT_INK, ha="right")
    _legend(figure, chart, (left, 1 - (header - 6) / height), _legend_rows(chart, width))


def _labels(chart: Chart) -> dict[str, str]:
    labels = {series.role: series.label for panel in chart.panels for series in panel.series}
    if chart.form != "frontier":
        return labels
    return {role: _fitted(label, _LONGEST_MODEL_NAME) for role, label in labels.items() if label}


def _legend_rows(chart: Chart, width: float) -> int:
    widths = [_LEGEND_KEY + _LETTER * _length(label) for label in _labels(chart).values()]
    if sum(widths) + _GAP * len(widths) < width:  # one row is spaced more widely
        return 1
    return max(2, ceil(len(widths) / max(1, (width - _MARGIN) // max(widths))))


def _legend(figure: Figure, chart: Chart, corner: tuple[float, float], rows: int) -> None:
    if labels := _labels(chart):
        keys = [marks.legend_key(role, joined=chart.form == "lines") for role in labels]
        spacing = {"columnspacing": 0.6, "handletextpad": 0.2} if rows > 1 else {}
        figure.legend(keys, labels.values(), loc=corner, ncols=ceil(len(keys) / rows), **spacing)


def _headings(axes: Axes, panel: Panel, width: float, height: float) -> None:
    title = _fitted(panel.title, int((width + _GAP / 2) / _LETTER))
    axes.set_title(title, y=1 + (22 if panel.subtitle else 7) / height, x=0, ha="left", pad=0)
    axes.text(0, 1 + 7 / height, panel.subtitle, size=11, color=marks.FAINT_INK, transform=axes.transAxes)


def _empty(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[], facecolor="#f6f8fa")
    axes.spines[:].set_visible(False)
    axes.text(0.5, 0.5, "no such queries", color=marks.FAINT_INK, ha="center", va="center")


def _rows(axes: Axes, panel: Panel) -> None:
    rows = range(len(panel.names))
    axes.set(xlim=(-0.02, 1.02), ylim=(len(rows) - 0.5, -0.5), xticks=[0, 0.2, 0.4, 0.6, 0.8, 1])
    axes.set_yticks(rows, [_fitted(name, _LONGEST_ROW_NAME) for name in panel.names], size=12, color=marks.INK)
    for row in rows[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color="#f6f8fa", linewidth=0, zorder=0)
    for series in panel.series:
        marks.row_dots(axes, series, {"all": -0.26, "positive": 0.26}.get(series.role, 0))
    for row in set(rows) - {point.x for series in panel.series for point in series.points}:
        axes.text(0.5, row, "not run", color=marks.FAINT_INK, ha="center", va="center")


def _percent_scale(axes: Axes, chart: Chart) -> None:
    """The same in every panel, so that they can be compared."""
    if chart.form == "bars":
        top = max(point.high for panel in chart.panels for series in panel.series for point in series.points)
        axes.set_ylim(0, top * 1.05)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    else:
        room = 0.08 if chart.form == "dots" else 0.04
        labelled = any(point.label for series in chart.panels[0].series for point in series.points)
        axes.set(ylim=(-room, 1.15 if labelled else 1 + room), yticks=[0, 0.25, 0.5, 0.75, 1])


def _x_scale(axes: Axes, panel: Panel, width: float) -> None:
    most_ticks = 5 if width < _NARROW else 9
    if panel.names:
        last = len(panel.names) - 1
        ticks = range(last, -1, -2 if width < _NARROW and last > 7 else -1)
        axes.set_xticks(ticks, [panel.names[tick] for tick in ticks])
        axes.set_xlim(-0.4, last + 0.4)
        return
    if panel.span:
        first, end = panel.span
        room = max(0.6, (end - first) * 0.03)
        axes.set_xlim(first - room, end + room)
        most_ticks = 12 if end <= 9 else most_ticks
    xs = [point.x for point in panel.series[0].points]
    if not panel.span and max(xs) > 25 * min(xs):
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=[1] if width < _NARROW else [1, 3]), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    else:
        least = 1 if panel.span else 2  # counts get no fractional ticks, even where there is only one
        axes.xaxis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 5, 10], integer=True, min_n_ticks=least))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))


def _series(axes: Axes, panel: Panel, chart: Chart, width: float) -> None:
    # Two series on the same counts step aside, or one's intervals would hide the other's.
    roles = {series.role for series in panel.series}
    first, end = axes.get_xlim()
    step = min(6, width / 60) * (end - first) / width if roles >= {"all", "random"} or "retest" in roles else 0
    for series in panel.series:
        shift = step if series.role in ("random", "retest") else -step
        if series.role == "luck":
            marks.prediction(axes, series)
        elif series.role == "baseline":
            marks.level(axes, series)
        elif chart.form == "bars":
            marks.bars(axes, series)
        elif chart.form == "dots":
            marks.sized_dots(axes, series, shift)
        else:
            marks.curve(axes, series, shift)
            _point_labels(axes, [point for point in series.points if point.label])
    for x in panel.gaps:
        # In the half that the rising prediction leaves free.
        y, side = (0.98, "top") if x < (first + end) / 2 else (0.02, "bottom")
        axes.text(x, y, "no queries", size=9.5, color=marks.FAINT_INK, rotation=90, ha="center", va=side)


def _point_labels(axes: Axes, points: list[Point]) -> None:
    """Above the intervals. Where two would overlap, the later one stays."""
    axes.autoscale_view()
    taken: list[tuple[float, float]] = []
    for point in reversed(points):
        x, y = axes.transData.transform((point.x, point.high))
        if all(abs(x - other_x) > 6.5 * len(point.label) + 4 or abs(y - other_y) > 10 for other_x, other_y in taken):
            taken.append((x, y))
            axes.text(point.x, point.high + 0.04, point.label, size=10, ha="center")


def _length(text: str) -> int:
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def _fitted(name: str, room: int) -> str:
    """A user's name on one line, without the characters that XML forbids. A long one loses its middle."""
    name = shown = "".join(char if char.isprintable() else " " for char in name)
    kept = min(len(name), room)
    while _length(shown) > room:
        kept -= 1
        shown = f"{name[: kept // 2]}…{name[-(kept - kept // 2) :]}"
    return shown


def _draw_scatter(axes: Axes, panel: Panel) -> None:
    """Prompts by their tokens and their accuracy, on scales that fit the points."""
    points = [point for series in panel.series for point in series.points]
    fewest, most = min(point.x for point in points), max(point.x for point in points)
    axes.set(xscale="log", xlim=(min(fewest / 1.3, most / 3), most * 1.5))
    steps = [1, 2, 5] if most < 100 * fewest else [1]
    axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    _fit_accuracy(axes, points)
    labelled = set()
    for series in panel.series:
        marks.prompts(axes, series)
        for point in series.points:
            if point.label and (point.label, point.x) not in labelled:  # one prompt can be both picks
                labelled.add((point.label, point.x))
                # Above the whisker, where no other candidate of the same size hides it.
                axes.annotate(point.label, (point.x, point.high), (0, 6), textcoords="offset points", ha="center")


def _fit_accuracy(axes: Axes, points: Sequence[Point]) -> None:
    low, high = min(point.low for point in points) - 0.03, max(point.high for point in points)
    axes.set_yticks([tick for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high) if 0 <= tick <= 1.001])
    axes.set_ylim(low, high + 0.14 * (high - low))  # with room for a label


def _draw_frontier(axes: Axes, panel: Panel, width: float) -> None:
    """Prompts by their dollars and their accuracy. The first series lie on top."""
    prompts = [series for series in panel.series if series.role not in ("level", "frontier")]
    _dollar_scale(axes, [point.x for series in prompts for point in series.points], width)
    _fit_accuracy(axes, [point for series in panel.series for point in series.points])
    for series in reversed(panel.series):
        {"level": marks.level, "frontier": marks.frontier}.get(series.role, marks.prompts)(axes, series)
    taken: list[tuple[float, float, float]] = []
    for point in dict.fromkeys(point for series in prompts for point in series.points if point.label):
        label = _fitted(point.label, _LONGEST_ROW_NAME)
        (x, y), half = axes.transData.transform((point.x, point.high)), _length(label) * _LETTER / 2
        inside = min(max(x, axes.bbox.x0 + half), axes.bbox.x1 - half)
        if all(abs(inside - at) > half + other or abs(y - height) > 12 for at, height, other in taken):
            taken.append((inside, y, half))
            axes.annotate(label, (point.x, point.high), (inside - x, 5), textcoords="offset points", ha="center")


def _dollar_scale(axes: Axes, prices: Sequence[float], width: float) -> None:
    """Logarithmic, unless a model is free."""
    least, most = min(prices), max(prices)
    if least:
        axes.set(xscale="log", xlim=(min(least / 1.4, most / 4), most * 1.5))
        steps = [1, 2, 5] if most < (10 if width < _PHONE_WIDTH else 300) * least else [1]
        axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
    else:
        axes.set_xlim(-0.05 * (most or 1), 1.1 * (most or 1))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("${x:,g}"))
