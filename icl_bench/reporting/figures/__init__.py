"""A figure as plain data. Its SVG carries the digest of that data, and is redrawn only when it changes."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

STYLE_VERSION = 1  # raise it when the drawing changes, or stored figures keep their old look
DIGEST_MARK = "<!-- data "

Place = tuple[float, float]  # pixels from the left and from the top


class Point(NamedTuple):
    x: float
    value: float
    low: float
    high: float
    size: float = 0  # a bar's width, or the share of queries that a dot stands for
    label: str = ""


class Series(NamedTuple):
    role: str  # marks.py has the style of each
    label: str
    points: tuple[Point, ...]


class Panel(NamedTuple):
    title: str
    subtitle: str
    axis: str
    series: tuple[Series, ...]  # none for an empty group
    span: tuple[float, float] | None = None  # of x, where the points do not give it
    names: tuple[str, ...] = ()  # of x = 0, 1, 2, ..., where x is no quantity
    gaps: tuple[float, ...] = ()  # the values of x that no query has


class Chart(NamedTuple):
    title: str
    panels: tuple[Panel, ...]
    form: Literal["rows", "bars", "dots", "lines", "scatter", "frontier"]

    def digest(self) -> str:
        return sha256(repr((STYLE_VERSION, self)).encode()).hexdigest()[:16]

    def svg(self, *, narrow: bool = False) -> str:
        """`narrow` is for a phone, where the chart has one panel."""
        from icl_bench.reporting.figures.svg import svg_of  # a replay that changes nothing never loads matplotlib

        return svg_of(self, narrow=narrow)

    def places(self, points: Sequence[Point], *, narrow: bool = False) -> tuple[Place, list[Place]]:
        """The size of the SVG, and where in it points of the first panel lie."""
        from icl_bench.reporting.figures.drawing import places_in

        return places_in(self, points, narrow=narrow)
