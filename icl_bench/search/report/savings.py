"""The sentences on a search over several models or wordings: the other pick, what it saves, and who took no part."""

from collections.abc import Iterator
from math import inf

from icl_bench.engine.models import how_to_price
from icl_bench.reporting.formats import points
from icl_bench.search.recommendation import is_a_safe_saving, is_likely_better
from icl_bench.search.report.names import recipe_name
from icl_bench.search.result import SearchResult
from icl_bench.stats import rounded_up


def on_the_grid(search: SearchResult) -> Iterator[str]:
    if not search.path.variants:
        return
    yield from _on_the_other_pick(search)
    if requests := requests_to_pay_back(search):
        yield f"The search pays for itself after about {requests:,} requests."
    for model, why in search.path.down.items():
        yield f"{model} failed, and took no further part. {why}"
    for model, prices in search.facts.prices.items() if len(search.facts.prices) > 1 else ():
        if not prices:
            yield f"No price is known for {model}, so no other model's cost is compared with it. {how_to_price(model)}"


def _on_the_other_pick(search: SearchResult) -> Iterator[str]:
    if not (chosen := search.recommended):
        return
    for other in search.decisions[1:]:
        stands_up = is_likely_better(other) or is_a_safe_saving(other, search.path.margin)
        if (
            other.candidate
            and other.candidate not in (chosen.candidate, search.today)
            and stands_up
            and not other.lost_labels
        ):
            yield (
                f"{other.pick.capitalize()}, {recipe_name(search, other.candidate)}, also stands up. It is expected "
                f"{points(other.change.value - chosen.change.value)} points from {chosen.pick}."
            )


def on_no_saving(search: SearchResult) -> Iterator[str]:
    """Why no number of requests is given after which the search has paid for itself."""
    if requests_to_pay_back(search):
        return
    pick = search.recommended
    if not pick or (0 <= pick.extra_cost < inf and search.info.prices):
        yield "The advice saves nothing on a request, so the search does not pay for itself in dollars."
    else:
        yield "When the search has paid for itself is not known, since a price is not."


def requests_to_pay_back(search: SearchResult) -> int | None:
    """The whole bill, over what the recommendation saves on a request."""
    pick, bill = search.recommended, [spent.dollars for spent in search.facts.bill.values() if spent.calls]
    if not (pick and search.info.prices and pick.extra_cost < 0) or None in bill or not bill:
        return None
    return rounded_up(round(sum(spent.dollars or 0 for spent in search.facts.bill.values()) / -pick.extra_cost) + 1)
