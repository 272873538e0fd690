"""What --icl-plan prints."""

from collections.abc import Mapping, Sequence

from icl_bench.reporting.formats import dollars, terminal_table, terminal_text
from icl_bench.runner.plan import Plan, Usage
from icl_bench.runner.selection import CellSpec

_RANGE_OF_STUDY = "A range depends on how many queries turn out easy or hard."
_RANGE_OF_SEARCH = "A search's range goes from its usual cost to its largest."
_ON_TOKENS = (
    "Tokens are estimates, without a prompt cache; a model that thinks first needs far more until some replies are "
    "recorded."
)
_ON_JUDGE = (
    "The figures include a call to the judge for each distinct answer. It takes up to two more where its reply holds "
    "no score."
)


def plan_text(plans: Mapping[CellSpec, Plan]) -> str:
    is_priced = all(spec.prices for spec in plans)

    def row(specs: Sequence[CellSpec]) -> list[str]:
        least = _figures({spec: plans[spec].least for spec in specs}, is_priced)
        most = _figures({spec: plans[spec].most for spec in specs}, is_priced)
        spans = (low if low == high else f"{low} to {high}" for low, high in zip(least, most, strict=True))
        return [f"{sum(plans[spec].recorded for spec in specs):,}", *spans]

    headers = ["model", "dataset", "strategy", "recorded", "calls to come", "prompt tokens", "reply tokens"]
    rows = [[spec.run.settings.name, *spec.entry.key, *row([spec])] for spec in plans]
    rows.append(["total", "", "", *row(list(plans))])
    caveats = f"{_caveats(plans)} {_ON_JUDGE}" if any(spec.judge for spec in plans) else _caveats(plans)
    if is_priced:
        return f"{terminal_table([*headers, 'cost'], rows)}\n\n{_on_cost(plans)}\n{caveats}"
    return f"{terminal_table(headers, rows)}\n\n{caveats} For the cost, give --icl-price-in and --icl-price-out."


def _caveats(plans: Mapping[CellSpec, Plan]) -> str:
    notes = (
        f"{terminal_text(', '.join(spec.entry.key))}: {note}" for spec, plan in plans.items() for note in plan.notes
    )
    ranges = dict.fromkeys(_RANGE_OF_SEARCH if spec.entry.search else _RANGE_OF_STUDY for spec in plans)
    return "\n".join([*notes, " ".join(["Nothing was sent.", *ranges, _ON_TOKENS])])


def _on_cost(plans: Mapping[CellSpec, Plan]) -> str:
    highest = dollars(sum(plan.most.highest_cost for plan in plans.values()))
    lines = [f"The most that it can cost is {highest}, if every reply is as long as it can be."]
    lines += dict.fromkeys(f"Prices: {terminal_text(spec.prices.describe())}." for spec in plans if spec.prices)
    lines += dict.fromkeys(_on_judge_prices(spec) for spec in plans if spec.judge)
    return "\n".join(lines)


def _on_judge_prices(spec: CellSpec) -> str:
    if spec.judge_prices:
        return f"The judge's prices: {terminal_text(spec.judge_prices.describe())}."
    return "The judge is priced like the model. If it differs, give --icl-judge-price-in and --icl-judge-price-out."


def _figures(usages: Mapping[CellSpec, Usage], is_priced: bool) -> list[str]:
    total = sum(usages.values(), Usage())
    figures = [f"{count:,.0f}" for count in (total.calls, total.prompt_tokens, total.completion_tokens)]
    if is_priced:
        figures.append(dollars(total.cost))
    return figures
