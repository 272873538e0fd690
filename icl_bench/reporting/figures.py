"""SVG figures. Each carries the digest of its data, and is redrawn only when that changes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from icl_bench.analysis.summary import Summary


class Figure(NamedTuple):
    digest: str
    draw: Callable[[], str]  # the SVG's text, which holds the digest


def figures_of(cells: Sequence[Summary]) -> dict[str, Figure]:
    return {}
