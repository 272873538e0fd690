"""A study is recorded in blocks of whole queries, so that one that stops can report on fewer."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import ceil

from icl_bench.experiments.catalog import BUILT_IN_EXPERIMENTS
from icl_bench.experiments.experiment import Arm
from icl_bench.runner.cell import Cell
from icl_bench.runner.loop import play
from icl_bench.runner.selection import CellSpec

# Blocks grow, since each one goes over the earlier ones again.
_SMALLEST_BLOCK, _GROWTH = 8, 1.25

# What these ask of a query does not depend on the other queries. That is not known of a user's experiments.
_BY_QUERY = {name for name, experiment in BUILT_IN_EXPERIMENTS.items() if experiment.group != "advice"}


def by_query(arms: Iterable[Arm]) -> list[Arm]:
    return [arm for arm in arms if arm.experiment in _BY_QUERY]


def block_ends(queries: int, concurrency: int) -> Iterator[int]:
    """How many queries are complete after each block."""
    end = 0
    while end < queries:
        end = min(queries, max(end + _SMALLEST_BLOCK, end + concurrency, ceil(end * _GROWTH)))
        yield end


def complete_queries(cell: Cell) -> int:
    """How many queries, from the first on, have all their replies."""
    while True:
        queries = list(cell.sample.queries)
        waiting = [player for player in play(cell, by_query(cell.spec.arms)) if player.result is None]
        lacking = {trial.query for player in waiting for trial in cell.unanswered(player.trials)}
        count = next((place for place, query in enumerate(queries) if query in lacking), len(queries))
        if count in (0, len(queries)):
            return count
        cell = cell.first(count)  # their later rounds may lack replies too


def on_first(spec: CellSpec, queries: int) -> CellSpec:
    """The cell on its complete queries, without the experiments that wait for the whole sample."""
    return replace(
        spec,
        entry=replace(spec.entry, limit=queries),
        groups=tuple(group for group in spec.groups if group != "advice"),
        experiments=tuple(name for name in spec.experiments if name in _BY_QUERY),
    )
