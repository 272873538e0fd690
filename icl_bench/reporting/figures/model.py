"""A figure as plain data: all that is drawn, and so all that its digest covers."""

from hashlib import sha256
from typing import Literal, NamedTuple

STYLE_VERSION = 1  # raise it when the drawing changes, or stored figures keep their old look

Role = Literal[
    "all",
    "random",
    "positive",
    "hard",
    "between",
    "easy",
    "curve",
    "retest",
    "baseline",
    "luck",
    "tried",
    "retrieved",
    "today",
    "shortest",
    "best",
]


class Point(NamedTuple):
    x: float
    value: float
    low: float
    high: float
    size: float = 0  # a bar's width, or the share of queries that a dot stands for
    label: str = ""


class Series(NamedTuple):
    role: Role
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
    form: Literal["rows", "bars", "dots", "lines", "scatter"]

    def digest(self) -> str:
        return sha256(repr((STYLE_VERSION, self)).encode()).hexdigest()[:16]
