"""Two runs, paired on the queries that they share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from icl_bench.analysis.picks import Cost, shipped_prompts
from icl_bench.analysis.table import OutcomeTable
from icl_bench.core import BenchError
from icl_bench.stats.intervals import Estimate, change
from icl_bench.store.csv_files import plain_text
from icl_bench.store.results import CellResult
from icl_bench.store.searches import SearchResult


class Comparison(NamedTuple):
    dataset: str
    strategy: str
    metric: str
    before: float
    after: float
    change: Estimate
    lost: list[str]  # the queries that did worse
    won: list[str]
    cost_before: Cost | None  # these two are for a search's picks
    cost_after: Cost | None


class _Measured(NamedTuple):
    scores: pd.Series  # by query
    cost: Cost | None = None


def _measured(results: Iterable[CellResult | SearchResult]) -> Iterator[tuple[tuple[str, str, str], _Measured]]:
    for result in results:
        cell = result.info.dataset, result.info.strategy
        if isinstance(result, SearchResult):
            yield from (((*cell, pick), _Measured(scores, cost)) for pick, scores, cost in shipped_prompts(result))
            continue
        table = OutcomeTable(result)
        if table.has("all_demos"):
            yield (*cell, "all_demos"), _Measured(table.scores("all_demos"))
        if table.has("matrix"):
            yield (*cell, "one_expected"), _Measured(table.one_expected)


def compare(
    before: Sequence[CellResult | SearchResult], after: Sequence[CellResult | SearchResult], *, corrected: bool = False
) -> list[Comparison]:
    """With `corrected`, the intervals hold for all the comparisons together."""
    scorers = {(result.info.dataset, result.info.strategy): result.info.scorer for result in before}
    for info in (result.info for result in after):
        if (other := scorers.get((info.dataset, info.strategy), info.scorer)) != info.scorer:
            raise BenchError(
                f"{info.dataset} was scored by {other} on one side and by {info.scorer} on the other, so the two "
                "cannot be compared. Replay both with one --icl-scorer."
            )
    earlier, later = dict(_measured(before)), dict(_measured(after))
    pairs = {key: earlier[key].scores.align(later[key].scores, join="inner") for key in later if key in earlier}
    pairs = {key: pair for key, pair in pairs.items() if len(pair[0])}
    return [
        Comparison(
            *key,
            before=float(old.mean()),
            after=float(new.mean()),
            change=change(new - old, len(pairs) if corrected else 1),
            lost=sorted(map(plain_text, old.index[new < old])),
            won=sorted(map(plain_text, old.index[new > old])),
            cost_before=earlier[key].cost,
            cost_after=later[key].cost,
        )
        for key, (old, new) in pairs.items()
    ]
