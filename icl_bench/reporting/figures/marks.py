"""How one series is drawn. The colours are Okabe and Ito's, and no two series differ by colour alone."""

from typing import Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from icl_bench.reporting.figures import Series

INK, FAINT_INK = "#1f2328", "#59636e"
_MOST_WHISKERS = 16  # more would merge, so a band stands for them


class Style(NamedTuple):
    colour: str
    marker: str = ""
    line: Literal["-", "--", ":"] = "-"
    hatch: str = ""


_STYLES: dict[str, Style] = {
    "all": Style("#0072b2", "o"),
    "random": Style("#d55e00", "s"),
    "positive": Style("#009e73", "^"),
    "hard": Style("#e69f00", hatch="//"),
    "between": Style("#c4c9cf"),
    "easy": Style("#56b4e9", hatch="\\\\"),
    "curve": Style("#0072b2", "o"),
    "retest": Style("#d55e00", "s"),
    "baseline": Style("#d55e00", line=":"),
    "luck": Style(INK, "x", "--"),
    "tried": Style("#afb8c1", "o"),
    "retrieved": Style("#56b4e9", "P"),
    "today": Style(INK, "s"),
    "shortest": Style("#d55e00", "v"),
    "best": Style("#009e73", "^"),
    "cheapest": Style("#cc79a7", "D"),
    "frontier": Style(FAINT_INK, line="--"),
    "level": Style(INK, line=":"),
}
_OF_MODELS = Style("#0072b2", "o"), Style("#e69f00", "P"), Style("#56b4e9", "X"), Style("#8c959f", "*")
_FURTHER_MARKERS = "p<>hd1234"


def _style_of(role: str) -> Style:
    """The models of a search are "model-0", "model-1" and so on."""
    if not role.startswith("model-"):
        return _STYLES[role]
    number = int(role.removeprefix("model-"))
    style = _OF_MODELS[number % len(_OF_MODELS)]
    return (
        style if number < len(_OF_MODELS) else style._replace(marker=_FURTHER_MARKERS[number % len(_FURTHER_MARKERS)])
    )


def legend_key(role: str, *, joined: bool) -> Artist:
    colour, marker, line, hatch = _style_of(role)
    if role in ("hard", "between", "easy"):
        return Patch(facecolor=colour, edgecolor="white", hatch=hatch, linewidth=0)
    return Line2D([], [], color=colour, marker=marker, linestyle=line if joined or role in ("luck", "frontier") else "")


def row_dots(axes: Axes, series: Series, shift: float) -> None:
    style, (row, value, low, high, _) = _STYLES[series.role], _columns(series)
    axes.plot(_strokes(low, high), _strokes(row, row) + shift, color=style.colour, gid=f"{series.role}-interval")
    axes.plot(value, row + shift, style.marker, color=style.colour, markersize=7, gid=series.role)


def bars(axes: Axes, series: Series) -> None:
    style, (x, value, _, _, width) = _STYLES[series.role], _columns(series)
    # One outline for all the bars is far quicker to draw, and smaller, than a patch for each.
    left, right, floor = x - 0.44 * width, x + 0.44 * width, np.zeros_like(x)
    outline = np.column_stack([left, left, right, right]).ravel(), np.column_stack([floor, value, value, floor]).ravel()
    axes.fill(*outline, facecolor=style.colour, edgecolor="white", hatch=style.hatch, linewidth=0, gid=series.role)
    _whiskers(axes, series, 0, FAINT_INK)


def sized_dots(axes: Axes, series: Series, shift: float) -> None:
    style, (x, value, _, _, share) = _STYLES[series.role], _columns(series)
    _whiskers(axes, series, shift, (style.colour, 0.45))  # faint, since the least known dots have the longest
    area = (16 + 300 * share) * (np.pi / 4 if style.marker == "s" else 1)  # a square as large as its circle
    axes.scatter(x + shift, value, area, style.colour, marker=style.marker, linewidths=0, zorder=3, gid=series.role)


def curve(axes: Axes, series: Series, shift: float) -> None:
    style, (x, value, low, high, _) = _STYLES[series.role], _columns(series)
    if len(x) > _MOST_WHISKERS:
        band = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
        axes.fill(*band, color=style.colour, alpha=0.2, linewidth=0, gid=f"{series.role}-interval")
    else:
        _whiskers(axes, series, shift, style.colour)
        x = x + shift
    axes.plot(x, value, color=style.colour, marker=style.marker, markevery=_stride(series), gid=series.role)


def prediction(axes: Axes, series: Series) -> None:
    (colour, marker, line, _), (x, value, *_) = _STYLES[series.role], _columns(series)
    every = _stride(series)
    axes.plot(x, value, marker + line, color=colour, linewidth=1, markersize=4, markevery=every, gid=series.role)


def level(axes: Axes, series: Series) -> None:
    style, (point,) = _STYLES[series.role], series.points
    axes.axhspan(point.low, point.high, color=style.colour, alpha=0.1, linewidth=0, gid=f"{series.role}-interval")
    axes.axhline(point.value, color=style.colour, linestyle=style.line, gid=series.role)


def prompts(axes: Axes, series: Series) -> None:
    """The search's prompts: faint where they are exploratory, and with intervals where they were tested."""
    style, (x, value, *_) = _style_of(series.role), _columns(series)
    tested = not series.role.startswith(("tried", "retrieved", "model-"))
    if tested:
        _whiskers(axes, series, 0, style.colour)
    axes.plot(x, value, style.marker, color=style.colour, markersize=9 if tested else 5.5, gid=series.role)


def frontier(axes: Axes, series: Series) -> None:
    """In steps, since nothing lies between two prompts."""
    x, value, *_ = _columns(series)
    colour, _, line, _ = _STYLES[series.role]
    axes.plot(x, value, line, color=colour, linewidth=1.2, drawstyle="steps-post", zorder=1.5, gid=series.role)


def _whiskers(axes: Axes, series: Series, shift: float, colour: ColorType) -> None:
    x, _, low, high, _ = _columns(series)
    axes.plot(_strokes(x, x) + shift, _strokes(low, high), color=colour, linewidth=1, gid=f"{series.role}-interval")


def _stride(series: Series) -> int:
    return 1 if len(series.points) <= 2 * _MOST_WHISKERS else len(series.points) // 8


def _columns(series: Series) -> np.ndarray:
    return np.array([point[:5] for point in series.points]).T


def _strokes(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """One coordinate of separate strokes that are drawn as a single line."""
    return np.column_stack([starts, ends, np.full_like(starts, np.nan)]).ravel()
