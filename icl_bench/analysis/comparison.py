"""Two runs, paired on the queries that they share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from icl_bench.analysis.table import OutcomeTable
from icl_bench.core.errors import BenchError
from icl_bench.stats.intervals import Estimate, change
from icl_bench.store.csv_files import plain_text


class Comparison(NamedTuple):
    dataset: str
    strategy: str
    metric: str
    before: float
    after: float
    change: Estimate
    lost: list[str]  # the queries that did worse
    won: list[str]


def _accuracies(table: OutcomeTable) -> Iterator[tuple[str, pd.Series]]:
    if table.has("all_demos"):
        yield "all_demos", table.scores("all_demos")
    if table.has("matrix"):
        yield "one_expected", table.one_expected


def compare(
    before: Sequence[OutcomeTable], after: Sequence[OutcomeTable], *, corrected: bool = False
) -> list[Comparison]:
    """With `corrected`, the intervals hold for all the comparisons together."""
    scorers = {(table.info.dataset, table.info.strategy): table.info.scorer for table in before}
    for info in (table.info for table in after):
        if (other := scorers.get((info.dataset, info.strategy), info.scorer)) != info.scorer:
            raise BenchError(
                f"{info.dataset} was scored by {other} on one side and by {info.scorer} on the other, so the two "
                "cannot be compared. Replay both with one --icl-scorer."
            )
    earlier = {(t.info.dataset, t.info.strategy, name): scores for t in before for name, scores in _accuracies(t)}
    later = {(t.info.dataset, t.info.strategy, name): scores for t in after for name, scores in _accuracies(t)}
    pairs = {key: earlier[key].align(later[key], join="inner") for key in later if key in earlier}
    pairs = {key: pair for key, pair in pairs.items() if len(pair[0])}
    return [
        Comparison(
            *key,
            float(old.mean()),
            float(new.mean()),
            change(new - old, len(pairs) if corrected else 1),
            sorted(map(plain_text, old.index[new < old])),
            sorted(map(plain_text, old.index[new > old])),
        )
        for key, (old, new) in pairs.items()
    ]
