"""The sentences on how sure a decision is, and on why a pick that looks good is not the advice."""

from collections.abc import Iterator
from math import ceil

from icl_bench.reporting.formats import counted, listed
from icl_bench.search.contest import LIKELY_WITHIN
from icl_bench.search.decision import Decision
from icl_bench.search.looks import alpha_of
from icl_bench.search.recommendation import is_likely_better
from icl_bench.search.report.names import (
    chance_text,
    margin_text,
    rare_name,
)
from icl_bench.search.result import SearchResult
from icl_bench.stats import Estimate, rounded_up

_TOO_MANY = 10_000  # a forecast of more queries rests on a gap too small to trust
_MOST_LOST_LABELS = 3


def on_sureness(search: SearchResult) -> Iterator[str]:
    pick = search.recommended
    if not pick or pick.verdict == "better" or (pick.confirmed and not is_likely_better(pick)):
        return
    within = f"within {margin_text(search)} of yours"
    goal, chance = ("better than yours", pick.chance_better) if is_likely_better(pick) else (within, pick.chance_within)
    sure = f"The chance that {pick.pick} is {goal} is {chance_text(chance)}, which is not proof."
    yield f"{sure} {rows_to_decide(search, pick, 'prove it')}".strip()


def on_passed_over(search: SearchResult) -> Iterator[str]:
    """Why a pick that looks good is not the advice."""
    for pick in {each.candidate: each for each in reversed(search.shown_picks) if each.pairs}.values():
        name = pick.pick.capitalize()
        for lost in pick.lost_labels[:_MOST_LOST_LABELS]:
            yield f"{name} finds {lost.after:,} of {lost.rows:,} rows of {rare_name(lost)}, and yours {lost.before:,}."
        if pick.lost_labels or search.recommended or search.nothing_works or pick.candidate == search.today:
            continue
        if pick.confirmed or pick.chance_within >= LIKELY_WITHIN:
            if pick.extra_cost >= 0 and pick.candidate and pick.candidate.k < search.today.k:
                yield f"{name} has fewer demos than yours but costs no less, counting the replies and their thinking."
            elif pick.extra_cost < 0 and pick.recalls:
                yield f"{name} is cheaper, but finds fewer rows of {rare_name(pick.recalls[0])} than yours."


def on_earlier_tries(search: SearchResult) -> Iterator[str]:
    if tries := list(dict.fromkeys(search.path.earlier_tries)):
        yield (
            f"These rows were searched before, with {listed(tries)}. Each further try is allowed half the error of "
            f"the one before, so this one has {100 * alpha_of(search.path):.2g}% and wider intervals."
        )
    if margins := [f"{100 * margin:g}" for margin in search.path.earlier_margins]:
        yield f"This search was first read with a margin of {listed(margins)}. Its intervals hold for every margin."


def rows_to_decide(search: SearchResult, decision: Decision, aim: str) -> str:
    needed = decision.queries_to_decide
    if not needed or needed > _TOO_MANY or decision.awaited or (search.nothing_works and not search.recommended):
        return ""
    if needed <= len(search.path.confirming):
        return f"At these rates about {needed:,} rows would {aim}."
    more = rounded_up(needed - len(search.path.confirming))
    alike = ", with as many to a group," if len(search.path.groups) > len(search.path.confirming) / 10 else ""
    return f"At these rates about {counted(more, 'more labelled row')}{alike} would {aim}."


def range_text(change: Estimate) -> str:
    """Of a prompt that may be worse. Rounded outwards, so that the sentence claims no more than the interval."""
    most_lost, most_gained = (ceil(round(100 * bound, 6)) for bound in (-change.low, change.high))
    if most_gained > 0:
        return f"between {counted(most_lost, 'point')} worse and {counted(most_gained, 'point')} better"
    return f"{f'{-most_gained} to' if most_gained else 'up to'} {counted(most_lost, 'point')} worse"
