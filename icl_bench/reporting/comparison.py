"""Two runs, paired on the queries that they share."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from icl_bench.core import BenchError, Prices
from icl_bench.llm.prices import Tokens, cost
from icl_bench.reporting.formats import dollars, percent, terminal_table, with_interval
from icl_bench.stats import Estimate, change
from icl_bench.store.results import CellInfo, CellResult


class Comparison(NamedTuple):
    dataset: str
    strategy: str
    metric: str
    before: float
    after: float
    change: Estimate
    lost: list[str]  # the queries that did worse
    won: list[str]
    costs: tuple[str, str]  # before and after, for a search's picks


def compare(before: Sequence[CellResult], after: Sequence[CellResult], *, corrected: bool = False) -> list[Comparison]:
    """With `corrected`, the intervals hold for all the comparisons together."""
    scorers = {result.info.key[1:]: _scorer(result.info) for result in before}
    for info in (result.info for result in after):
        if (other := scorers.get(info.key[1:], _scorer(info))) != _scorer(info):
            raise BenchError(
                f"{info.dataset} was scored by {other} on one side and by {_scorer(info)} on the other, so the two "
                "cannot be compared. Replay both with one --icl-scorer."
            )
    earlier, later = _measured(before), _measured(after)
    keys = [key for key in later if key in earlier and earlier[key][0].keys() & later[key][0].keys()]
    comparisons = []
    for key in keys:
        (old, old_cost), (new, new_cost) = earlier[key], later[key]
        shared = sorted(old.keys() & new.keys())
        means = fmean(map(old.__getitem__, shared)), fmean(map(new.__getitem__, shared))
        moved = change([new[query] - old[query] for query in shared], len(keys) if corrected else 1)
        lost, won = [one for one in shared if new[one] < old[one]], [one for one in shared if new[one] > old[one]]
        comparisons.append(Comparison(*key, *means, moved, lost, won, (old_cost, new_cost)))
    return comparisons


def _scorer(info: CellInfo) -> str:
    """The grading without the user's hook."""
    return info.grading.removesuffix(", pytest_icl_grade")


def _measured(results: Iterable[CellResult]) -> dict[tuple[str, str, str], tuple[dict[str, float], str]]:
    return {
        (result.info.dataset, result.info.strategy, metric): (scores, _cost(result.info.prices, tokens))
        for result in results
        for metric, (scores, tokens) in result.measured().items()
    }


def _cost(prices: Prices | None, tokens: Tokens | None) -> str:
    if tokens is None:
        return ""
    length = f"{tokens.prompt:,.0f} prompt tokens"
    return f"{length}, {dollars(1000 * cost(prices, tokens))} per 1,000" if prices else length


def comparison_table(comparisons: Sequence[Comparison]) -> str:
    has_costs = any(any(one.costs) for one in comparisons)

    def row(one: Comparison) -> list[object]:
        verdict = "B is better" if one.change.low > 0 else "A is better" if one.change.high < 0 else "undecided"
        figures = [percent(one.before), percent(one.after), with_interval(one.change, signed=True)]
        return [*one[:3], one.change.n, *figures, verdict, *(one.costs if has_costs else ())]

    headers = ("dataset", "strategy", "metric", "queries", "A", "B", "B - A", "verdict")
    return terminal_table((*headers, "A costs", "B costs") if has_costs else headers, map(row, comparisons))
