"""What --icl-plan prints."""

from collections.abc import Collection, Iterator, Mapping

from icl_bench.core import Role
from icl_bench.engine.models import how_to_price
from icl_bench.engine.plan import Plan, Usage
from icl_bench.engine.precedence import lacking_prices
from icl_bench.engine.spec import CellSpec
from icl_bench.llm.prices import describe_prices
from icl_bench.reporting.formats import dollars, terminal_table, terminal_text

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
_HOW_TO_PRICE = "For the cost, give --icl-price-in and --icl-price-out."
_ON_THE_CACHE = (
    "This model charges for writing long prompts to its cache, so the requests turn the cache off with "
    "prompt_cache_options. Send that too, or a long prompt costs more than the figures say."
)


def plan_text(plans: Mapping[CellSpec, Plan]) -> str:
    is_priced = all(spec.model.prices for spec in plans)
    headers = ["model", "dataset", "strategy", "recorded", "calls to come", "prompt tokens", "reply tokens"]
    rows = [[*spec.key, *_totals([plan], is_priced)] for spec, plan in plans.items()]
    rows.append(["total", "", "", *_totals(plans.values(), is_priced)])
    if is_priced:
        return f"{terminal_table([*headers, 'cost'], rows)}\n\n{_on_cost(plans)}\n{_caveats(plans)}"
    return f"{terminal_table(headers, rows)}\n\n{_caveats(plans)} {_HOW_TO_PRICE}"


def _totals(plans: Collection[Plan], is_priced: bool) -> list[str]:
    def figures(total: Usage) -> list[str]:
        counts = [f"{count:,.0f}" for count in (total.calls, total.prompt_tokens, total.completion_tokens)]
        return [*counts, dollars(total.cost)] if is_priced else counts

    least, most = sum((plan.least for plan in plans), Usage()), sum((plan.most for plan in plans), Usage())
    ends = zip(figures(least), figures(most), strict=True)
    recorded = sum(plan.recorded for plan in plans)
    return [f"{recorded:,}", *(low if low == high else f"{low} to {high}" for low, high in ends)]


def _caveats(plans: Mapping[CellSpec, Plan]) -> str:
    notes = (f"{terminal_text(', '.join(spec.entry.key))}: {note}" for spec in plans for note in plans[spec].notes)
    ranges = dict.fromkeys(_RANGE_OF_SEARCH if spec.entry.search else _RANGE_OF_STUDY for spec in plans)
    on_judge = [_ON_JUDGE] if any(spec.judge for spec in plans) else []
    return "\n".join([*notes, " ".join(["Nothing was sent.", *ranges, _ON_TOKENS, *on_judge])])


def _on_cost(plans: Mapping[CellSpec, Plan]) -> str:
    highest = dollars(sum(plan.most.highest_cost for plan in plans.values()))
    lines = [f"The most that it can cost is {highest}, if every reply is as long as --icl-max-tokens."]
    lines += [line for spec in plans for line in price_lines(spec)]
    return terminal_text("\n".join(dict.fromkeys(lines)))


def price_lines(spec: CellSpec) -> Iterator[str]:
    titles: dict[Role, str] = {"model": "Prices", "judge": "The judge's prices", "embedding": "The embeddings' prices"}
    for role, title in titles.items():
        if prices := spec.prices_of(role):
            yield f"{title}: {describe_prices(prices)}."
    for model in {one.name: one for one in spec.models if one.name != spec.model.name}.values():
        unknown = f"No price is known for {model.name}, so the cost leaves it out. {how_to_price(model.name)}"
        yield f"The prices of {model.name}: {describe_prices(model.prices)}." if model.prices else unknown
    for sentence in lacking_prices(spec.entry).values():
        yield f"{sentence} Until then, the cost leaves it out."
    if spec.run.settings.avoids_cache_fee and "prompt_cache_options" not in spec.run.settings.extra:
        yield _ON_THE_CACHE
