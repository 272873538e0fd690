"""What `icl-bench compare` prints."""

from collections.abc import Sequence

from icl_bench.analysis.comparison import Comparison
from icl_bench.reporting.formats import percent, terminal_table, with_interval


def comparison_table(comparisons: Sequence[Comparison]) -> str:
    def row(one: Comparison) -> list[object]:
        verdict = "B is better" if one.change.low > 0 else "A is better" if one.change.high < 0 else "undecided"
        figures = [percent(one.before), percent(one.after), with_interval(one.change, signed=True)]
        return [one.dataset, one.strategy, one.metric, one.change.n, *figures, verdict]

    headers = ("dataset", "strategy", "metric", "queries", "A", "B", "B - A", "verdict")
    return terminal_table(headers, map(row, comparisons))
