"""How one series is drawn. The colours are Okabe and Ito's, and no two series differ by colour alone."""

from typing import Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from icl_bench.reporting.figures.model import Role, Series

INK, FAINT_INK = "#1f2328", "#59636e"
_MOST_WHISKERS = 16  # more would merge, so a band stands for them


class Look(NamedTuple):
    colour: str
    marker: str = ""
    line: Literal["-", "--", ":"] = "-"
    hatch: str = ""


_LOOKS: dict[Role, Look] = {
    "all": Look("#0072b2", "o"),
    "random": Look("#d55e00", "s"),
    "positive": Look("#009e73", "^"),
    "hard": Look("#e69f00", hatch="//"),
    "between": Look("#c4c9cf"),
    "easy": Look("#56b4e9", hatch="\\\\"),
    "curve": Look("#0072b2", "o"),
    "retest": Look("#d55e00", "s"),
    "baseline": Look("#d55e00", line=":"),
    "luck": Look(INK, "x", "--"),
    "tried": Look("#afb8c1", "o"),
    "retrieved": Look("#56b4e9", "P"),
    "today": Look(INK, "s"),
    "shortest": Look("#d55e00", "v"),
    "best": Look("#009e73", "^"),
}


def legend_key(role: Role, *, joined: bool) -> Artist:
    colour, marker, line, hatch = _LOOKS[role]
    if role in ("hard", "between", "easy"):
        return Patch(facecolor=colour, edgecolor="white", hatch=hatch, linewidth=0)
    return Line2D([], [], color=colour, marker=marker, linestyle=line if joined or role == "luck" else "")


def row_dots(axes: Axes, series: Series, shift: float) -> None:
    look, (row, value, low, high, _) = _LOOKS[series.role], _columns(series)
    axes.plot(_strokes(low, high), _strokes(row, row) + shift, color=look.colour, gid=f"{series.role}-interval")
    axes.plot(value, row + shift, look.marker, color=look.colour, markersize=7, gid=series.role)


def bars(axes: Axes, series: Series) -> None:
    look, (x, value, _, _, width) = _LOOKS[series.role], _columns(series)
    # One outline for all the bars is far quicker to draw, and smaller, than a patch for each.
    left, right, floor = x - 0.44 * width, x + 0.44 * width, np.zeros_like(x)
    outline = np.column_stack([left, left, right, right]).ravel(), np.column_stack([floor, value, value, floor]).ravel()
    axes.fill(*outline, facecolor=look.colour, edgecolor="white", hatch=look.hatch, linewidth=0, gid=series.role)
    _whiskers(axes, series, 0, FAINT_INK)


def sized_dots(axes: Axes, series: Series, shift: float) -> None:
    look, (x, value, _, _, share) = _LOOKS[series.role], _columns(series)
    _whiskers(axes, series, shift, (look.colour, 0.45))  # faint, since the least known dots have the longest
    area = (16 + 300 * share) * (np.pi / 4 if look.marker == "s" else 1)  # a square as large as its circle
    axes.scatter(x + shift, value, area, look.colour, marker=look.marker, linewidths=0, zorder=3, gid=series.role)


def curve(axes: Axes, series: Series, shift: float) -> None:
    look, (x, value, low, high, _) = _LOOKS[series.role], _columns(series)
    if len(x) > _MOST_WHISKERS:
        band = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
        axes.fill(*band, color=look.colour, alpha=0.2, linewidth=0, gid=f"{series.role}-interval")
    else:
        _whiskers(axes, series, shift, look.colour)
        x = x + shift
    axes.plot(x, value, color=look.colour, marker=look.marker, markevery=_stride(series), gid=series.role)


def prediction(axes: Axes, series: Series) -> None:
    (colour, marker, line, _), (x, value, *_) = _LOOKS[series.role], _columns(series)
    every = _stride(series)
    axes.plot(x, value, marker + line, color=colour, linewidth=1, markersize=4, markevery=every, gid=series.role)


def level(axes: Axes, series: Series) -> None:
    look, (point,) = _LOOKS[series.role], series.points
    axes.axhspan(point.low, point.high, color=look.colour, alpha=0.1, linewidth=0, gid=f"{series.role}-interval")
    axes.axhline(point.value, color=look.colour, linestyle=look.line, gid=series.role)


def prompts(axes: Axes, series: Series) -> None:
    """The search's prompts: faint where they are exploratory, and with intervals where they were tested."""
    look, (x, value, *_) = _LOOKS[series.role], _columns(series)
    tested = series.role not in ("tried", "retrieved")
    if tested:
        _whiskers(axes, series, 0, look.colour)
    axes.plot(x, value, look.marker, color=look.colour, markersize=9 if tested else 5.5, gid=series.role)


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
