"""What a sensible person would ship on these data, proved or not."""

from collections.abc import Iterable
from math import inf, isnan

from icl_bench.search.contest import LIKELY_WITHIN, TIE, cheapest_of_the_best
from icl_bench.search.decision import Decision

LIKELY_BETTER = 0.75
LIKELY_WITHIN_FOR_A_GAIN = 0.9  # an expected gain is worth more risk than a mere saving
LIKELY_WITHIN_FOR_HALF_THE_COST = 0.95
HALF = 0.5  # of a bill, from which a saving is worth a loss within the margin


def is_likely_better(decision: Decision) -> bool:
    is_likely = decision.chance_better >= LIKELY_BETTER and decision.expected > TIE and _is_likely_within(decision)
    return decision.verdict == "better" or is_likely


def _is_likely_within(decision: Decision) -> bool:
    needed = LIKELY_WITHIN_FOR_A_GAIN if decision.expected > TIE else LIKELY_WITHIN
    if decision.pick == "cheapest" and decision.cost_ratio <= HALF:
        needed = min(needed, LIKELY_WITHIN_FOR_HALF_THE_COST)
    return decision.confirmed or decision.chance_within >= needed


def is_a_safe_saving(decision: Decision, margin: float) -> bool:
    """A saving is not worth even a doubt about a rare label."""
    keeps_rare_labels = not decision.recalls or decision.recalls[0].drop <= margin
    is_within = _is_likely_within(decision) and decision.measured > -margin
    return decision.extra_cost < 0 and is_within and keeps_rare_labels


def recommend(decisions: Iterable[Decision], margin: float, *, confirmed: bool = False) -> Decision | None:
    """None stands for today's prompt. With `confirmed`, the reason to ship a pick must be proved."""

    def is_worth_shipping(decision: Decision) -> bool:
        if decision.lost_labels or decision.verdict == "worse":
            return False
        if confirmed:
            return decision.verdict == "better" or (decision.confirmed and is_a_safe_saving(decision, margin))
        return is_likely_better(decision) or is_a_safe_saving(decision, margin)

    def gain(decision: Decision) -> float:
        return decision.change.value if isnan(decision.expected) else decision.expected

    if not (worthy := list(filter(is_worth_shipping, decisions))):
        return None
    chosen = cheapest_of_the_best(worthy, gain, lambda decision: decision.extra_cost)
    for cheapest in (one for one in worthy if one.pick == "cheapest"):
        if (
            cheapest.cost_ratio <= HALF * chosen.cost_ratio < inf
            and cheapest.change.value > chosen.change.value - margin
        ):
            chosen = cheapest
    # One prompt that is both picks goes by the name of what it achieves.
    names = [decision for decision in worthy if decision.candidate == chosen.candidate]
    return next((one for one in names if (one.pick == "best") == is_likely_better(one)), chosen)
