"""Comparisons of runs in words: `icl-bench compare`, and the --icl-baseline gate."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from icl_bench.analysis.comparison import Comparison, compare
from icl_bench.analysis.table import Table
from icl_bench.core.errors import BenchError
from icl_bench.reporting import store
from icl_bench.reporting.formats import percent, terminal_table, with_interval
from icl_bench.study.results import CellResult

_NAMED_QUERIES = 50


def comparison_table(comparisons: Sequence[Comparison]) -> str:
    def reading(one: Comparison) -> str:
        return "B is better" if one.change.low > 0 else "A is better" if one.change.high < 0 else "undecided"

    return terminal_table(
        ("dataset", "strategy", "metric", "queries", "A", "B", "B - A", "verdict"),
        [
            (*one[:3], one.change.n, *map(percent, one[3:5]), with_interval(one.change, signed=True), reading(one))
            for one in comparisons
        ],
    )


def read_baseline(folder: Path) -> dict[str, list[CellResult]]:
    """The runs in a reports folder, or in one run's folder."""
    saved = store.read_run(folder) or list(map(store.read_cell, store.stored_paths(folder)))
    if not saved:
        raise BenchError(f"--icl-baseline {folder} holds no reports. Give a copy of a reports folder.")
    return store.by_run(saved)


def regressions(baseline: Mapping[str, list[CellResult]], current: Mapping[str, list[CellResult]]) -> Iterator[str]:
    """Each run meets the saved run of its name or, if only one is saved, that one."""
    if not current:
        yield "Nothing was scored, so nothing could be compared with the baseline."
    for name, cells in current.items():
        saved = baseline.get(name) or (next(iter(baseline.values())) if len(baseline) == 1 else [])
        comparisons = compare(list(map(Table, saved)), list(map(Table, cells)), corrected=True)
        if not comparisons:
            yield f"The baseline shares no queries with {name}. Point --icl-baseline at the run's folder to meet."
        for one in comparisons:
            if one.change.high < 0:
                more = len(one.lost) - _NAMED_QUERIES
                yield (
                    f"{name}, {one.dataset}, {one.strategy}: {one.metric} fell from {percent(one.before)}% to "
                    f"{percent(one.after)}%, by {with_interval(one.change, signed=True)} points. "
                    f"Queries that got better: {len(one.won)}. Queries that got worse: "
                    f"{', '.join(one.lost[:_NAMED_QUERIES])}{f' and {more} more' if more > 0 else ''}."
                )
