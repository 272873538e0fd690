"""What `icl-bench compare` prints."""

from collections.abc import Sequence

from icl_bench.analysis.comparison import Comparison
from icl_bench.analysis.picks import Cost
from icl_bench.reporting.formats import dollars, percent, terminal_table, with_interval


def comparison_table(comparisons: Sequence[Comparison]) -> str:
    has_costs = any(one.cost_before or one.cost_after for one in comparisons)

    def row(one: Comparison) -> list[object]:
        verdict = "B is better" if one.change.low > 0 else "A is better" if one.change.high < 0 else "undecided"
        figures = [percent(one.before), percent(one.after), with_interval(one.change, signed=True)]
        return [one.dataset, one.strategy, one.metric, one.change.n, *figures, verdict, *costs(one)]

    def costs(one: Comparison) -> list[str]:
        return [_cost(one.cost_before), _cost(one.cost_after)] if has_costs else []

    headers = ("dataset", "strategy", "metric", "queries", "A", "B", "B - A", "verdict")
    return terminal_table((*headers, "A costs", "B costs") if has_costs else headers, map(row, comparisons))


def _cost(cost: Cost | None) -> str:
    if cost is None:
        return ""
    tokens = f"{cost.prompt_tokens:,.0f} prompt tokens"
    return tokens if cost.dollars is None else f"{tokens}, {dollars(cost.dollars)} per 1,000"
