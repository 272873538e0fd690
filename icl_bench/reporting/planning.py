"""What --icl-plan prints."""

from collections.abc import Callable, Mapping, Sequence

from icl_bench.reporting.formats import terminal_table
from icl_bench.study.plan import Load, Plan
from icl_bench.study.selection import CellSpec


def _span(least: float, most: float, write: Callable[[float], str] = "{:,.0f}".format) -> str:
    return " to ".join(dict.fromkeys([write(least), write(most)]))


def plan_text(plans: Mapping[CellSpec, Plan]) -> str:
    priced = all(spec.prices for spec in plans)

    def row(specs: Sequence[CellSpec]) -> list[str]:
        def total(load_of: Callable[[Plan], Load]) -> list[float]:
            loads = {spec: load_of(plans[spec]) for spec in specs}
            cost = sum(s.prices.cost(x.prompt_tokens, 0, x.completion_tokens) for s, x in loads.items() if s.prices)
            return [*map(sum, zip(*loads.values(), strict=True)), cost]

        *counts, cost = zip(total(lambda plan: plan.least), total(lambda plan: plan.most), strict=True)
        money = [_span(*cost, lambda dollars: f"${dollars:,.{2 if dollars >= 1 else 4}f}")] * priced
        return [f"{sum(plans[spec].recorded for spec in specs):,}", *(_span(*pair) for pair in counts), *money]

    rows = [[spec.run.settings.name, spec.entry.dataset, spec.entry.strategy, *row([spec])] for spec in plans]
    headers = ["model", "dataset", "strategy", "recorded", "calls to come", "prompt tokens", "reply tokens"]
    table = terminal_table(headers + ["cost"] * priced, [*rows, ["total", "", "", *row(list(plans))]])
    return (
        f"{table}\n\nNothing was sent. A range depends on how many queries turn out easy or hard. Tokens are "
        "estimates, without a prompt cache; a model that thinks first needs far more until some replies are recorded."
        + " For the cost, give --icl-price-in and --icl-price-out."
        * (not priced)
    )
