"""Every prompt of a search over several models or wordings, by what it is expected to score and what it costs."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import NamedTuple

from icl_bench.core import Outcome
from icl_bench.reporting.formats import listed
from icl_bench.search.path import Candidate
from icl_bench.search.report.comparisons import YOURS
from icl_bench.search.result import SearchResult
from icl_bench.stats import Estimate


class Entry(NamedTuple):
    candidate: Candidate
    roles: tuple[str, ...]  # "yours", or the picks that it is; none if it is exploratory
    gain: Estimate  # over today's prompt, and never the plain one that it was chosen on; only a pick's has an interval
    usd_per_1000: float  # NaN if it is not known

    @property
    def is_priced(self) -> bool:
        return not isnan(self.usd_per_1000)


def entries(search: SearchResult) -> list[Entry]:
    """Today's prompt, the picks, and then the others, the most promising first."""
    if not (search.path.compares_variants and search.today_labelled and search.tried):
        return []

    def entry(candidate: Candidate, roles: Sequence[str], gain: Estimate, outcomes: Sequence[Outcome]) -> Entry:
        return Entry(candidate, tuple(roles), gain, search.usd_per_1000(candidate, outcomes))

    none, todays = Estimate(0, 0, 0, len(search.today_labelled)), search.today_confirming or search.today_labelled
    found = {search.today: entry(search.today, [YOURS], none, todays)}
    picks = [pick for pick in search.shown_picks if pick.pairs]
    for pick in picks:
        if pick.candidate and pick.candidate not in found:
            roles = [other.pick for other in picks if other.candidate == pick.candidate]
            found[pick.candidate] = entry(pick.candidate, roles, pick.change, pick.outcomes)
    for candidate, queries, gain, _ in search.tried:
        if candidate not in found:
            expected = Estimate(gain, gain, gain, queries)
            found[candidate] = entry(candidate, [], expected, search.outcomes_under(candidate))
    return list(found.values())


def frontier_of(found: Sequence[Entry]) -> list[Entry]:
    """Those that are expected to score higher than all that cost no more, the cheapest first."""
    front: list[Entry] = []
    by_price = sorted((one for one in found if one.is_priced), key=lambda one: (one.usd_per_1000, -one.gain.value))
    for entry in by_price:
        if not front or round(entry.gain.value, 3) > round(front[-1].gain.value, 3):  # as the tables print it
            front.append(entry)
    return front


def view_of_entry(search: SearchResult, entry: Entry) -> str:
    """The explorer's view of its requests and replies. Today's are in that of any other prompt."""
    if entry.roles == (YOURS,):
        return next((pick.pick for pick in search.shown_picks if pick.pairs), YOURS)
    return entry.roles[0] if entry.roles else f"tried-{search.path.candidates.index(entry.candidate)}"


def on_left_out(search: SearchResult, found: Sequence[Entry]) -> Iterator[str]:
    """Tokens say nothing of what another model costs, so they never stand in for a price."""
    unpriced = {search.model_of(one.candidate): one.candidate for one in found if not one.is_priced}
    if models := [model for model, one in unpriced.items() if not search.evidence.prices_of(one)]:
        yield f"Left out, since no price is known: {listed(models)}."
    if models := [model for model, one in unpriced.items() if search.evidence.prices_of(one)]:
        yield f"Left out, since the server counted no tokens: prompts of {listed(models)}."
