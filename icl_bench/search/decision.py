"""The picks of a search with their verdicts, from its path and its outcomes alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, nan

import numpy as np

from icl_bench.core import Outcome
from icl_bench.grading.recall import Recall, plainly_lost
from icl_bench.search.confirm import Confirmation, Standing, Verdict
from icl_bench.search.contest import TIE, Contest, Pick, picks_in
from icl_bench.search.evidence import Evidence, Pair, has_no_score
from icl_bench.search.looks import further_look
from icl_bench.search.path import TODAY, Candidate, Part
from icl_bench.search.race import Race
from icl_bench.stats import EMPTY, Estimate, rounded_up

_MOST_LOWERED, _MOST_RAISED = 1.5, 0.5  # by the correction for picking, in standard errors
_MOST_GROWTH = 64  # of the queries, beyond which a forecast says nothing


@dataclass(frozen=True)
class Decision:
    """A figure that the data do not give is NaN. Those of a pick out of a race are corrected for the picking."""

    pick: Pick
    candidate: Candidate | None = None  # None if the search was stopped before it had chosen
    verdict: Verdict = "undecided"
    change: Estimate = EMPTY  # the pick's score less today's, on the confirming queries
    accuracy: float = nan  # or the metric's value
    today_accuracy: float = nan
    pairs: Sequence[Pair] = ()  # the outcomes that all this rests on
    measured: float = nan  # the plain gain, which is for the rules and never shown
    expected: float = nan  # the gain over today's prompt on new queries
    chance_better: float = nan
    chance_within: float = nan  # of losing less than the margin
    extra_cost: float = nan  # of a request, beyond one with today's prompt
    cost_ratio: float = nan
    recalls: Sequence[Recall] = ()  # of the rare labels, if there are any
    awaited: Sequence[str] = ()  # the queries whose labels would narrow the interval
    overflowed: bool = False  # the pick often got no reply on the confirming queries
    cut_short: bool = False  # a cap or a kill ended it, and more calls would go on
    queries_to_decide: int | None = None  # confirming queries in all, if the rates stayed
    gave_up: bool = False  # its other looks were dropped, since it was unlikely to pass them
    replaces: Candidate | None = None  # the shorter set that failed, where this is the fallback
    fallback: "Decision | None" = None  # the longer set, where it was tested and does not take this one's place

    @property
    def confirmed(self) -> bool:
        return self.verdict in ("enough", "better")

    @property
    def chance(self) -> float:
        """That it does what it was picked for."""
        return self.chance_better if self.pick == "best" else self.chance_within

    @property
    def seeks_a_gain(self) -> bool:
        """Whether more queries would be for proving it `better`, and not `enough`."""
        return self.pick == "best" and self.expected > TIE and self.chance_better > 0.5

    @property
    def lost_labels(self) -> list[Recall]:
        return plainly_lost(self.recalls)

    @property
    def outcomes(self) -> list[Outcome]:
        """The pick's own."""
        return [pair.pick for pair in self.pairs]


def decide(evidence: Evidence) -> tuple[Decision, ...]:
    """`shortest`, `best` and, with several models or wordings, `cheapest`. Of a reply it reads only its tokens."""
    contest = Contest(evidence)
    if not (tests := contest.by_role):
        return tuple(Decision(pick, cut_short=True) for pick in picks_in(evidence.path))
    race = Race(contest)
    wanted = {contender.role for contender in race.wanted_looks()} | ({"menu"} if race.must_name_picks else set())

    def of(pick: Pick, role: Part, *waiting_for: Part) -> Decision:
        return replace(decision_on(pick, contest, tests[role]), cut_short=bool(wanted & {role, "menu", *waiting_for}))

    shortest, best = of("shortest", "shortest", "fallback"), of("best", "best")
    if "fallback" in tests:
        fallback = of("shortest", "fallback")
        was_tested = (fallback.pairs or fallback.overflowed) and fallback.candidate != best.candidate
        if _fallback_says_more(tests["shortest"], tests["fallback"]):
            shortest = replace(fallback, cut_short=shortest.cut_short, replaces=shortest.candidate)
        elif was_tested and not (shortest.confirmed or evidence.path.unlabelled):
            shortest = replace(shortest, fallback=fallback)
    return shortest, best, *([of("cheapest", "cheapest")] if "cheapest" in tests else [])


def rows_to_label(decisions: Iterable[Decision]) -> list[str]:
    """The unlabelled rows on which a pick and today's prompt differ, in an order that does not tell which pick."""
    return sorted({query for decision in decisions for query in decision.awaited})


def today_labelled(evidence: Evidence) -> list[Outcome]:
    """Today's prompt was not chosen, so every labelled query that it was asked measures it fairly."""
    unlabelled = set(evidence.facts.unlabelled)
    asked = evidence.outcomes(TODAY, (query for query in evidence.path.used_queries() if query not in unlabelled))
    return [outcome for outcome in asked.values() if not has_no_score(outcome)]


def _fallback_says_more(first: Confirmation, fallback: Confirmation) -> bool:
    own, other = first.standing, fallback.standing
    if first.reached_goal(own) or other is None:
        return False
    has_failed = first.next_look() is None and (own is None or own.verdict == "worse")
    return fallback.reached_goal(other) or has_failed


def decision_on(pick: Pick, contest: Contest, test: Confirmation) -> Decision:
    evidence, index, standing = contest.evidence, test.contender.candidate, test.standing
    path, belief = evidence.path, contest.belief
    if standing is None or test.last is None or not standing.pairs:
        return Decision(pick, path.candidates[index], overflowed=test.overflowed)
    decision = Decision(
        pick,
        path.candidates[index],
        standing.verdict,
        standing.change,
        pairs=standing.pairs,
        measured=standing.paired.gain,
        extra_cost=test.extra.cost,
        cost_ratio=test.extra.ratio,
        recalls=test.recalls,
        awaited=test.last.awaited,
        gave_up=not path.raced and test.gave_up,
    )
    if test.settled:
        better, within = belief.chance(index, above=0), contest.chance_within(index)
        decision = replace(decision, expected=belief.gain(index), chance_better=better, chance_within=within)
    if path.raced:
        today = evidence.score(today_labelled(evidence))
        gain = _corrected_gain(evidence, standing, decision.expected, today)
        change = standing.change._replace(value=gain)
        decision = replace(decision, change=change, accuracy=today + gain, today_accuracy=today)
    elif set(evidence.facts.unlabelled).isdisjoint(pair.pick.trial.query for pair in standing.pairs):
        accuracy, today = (evidence.score(side) for side in zip(*standing.pairs, strict=True))
        decision = replace(decision, accuracy=accuracy, today_accuracy=today)
    return replace(decision, queries_to_decide=_queries_to_decide(evidence, test, standing, decision))


def _corrected_gain(evidence: Evidence, standing: Standing, expected: float, today: float) -> float:
    """The expected gain, held near the measured one, so that no prior can overrule the rows (Efron and Morris)."""
    measured, error = standing.paired.gain, float(np.linalg.norm(standing.paired.influences))
    least, most = max(measured - _MOST_LOWERED * error, -today), min(measured + _MOST_RAISED * error, 1 - today)
    if not evidence.path.metric and len(standing.pairs) == evidence.path.raced:
        least = max(least, evidence.mean_score(pair.pick for pair in standing.pairs).low - today)
    return round(min(max(expected, least, standing.change.low), most, standing.change.high), 9) + 0.0


def _queries_to_decide(evidence: Evidence, test: Confirmation, standing: Standing, decision: Decision) -> int | None:
    """A verdict comes only at a look: the first planned one that would give it, or else a further one."""
    is_open = decision.verdict == "undecided" or (decision.verdict == "enough" and decision.seeks_a_gain)
    if not is_open or decision.awaited or decision.gave_up:
        return None
    # The rates that may be expected to stay are the corrected ones.
    threshold = (0 if decision.seeks_a_gain else -evidence.path.margin) + standing.paired.gain - decision.change.value
    queries_a_pair = standing.look.n / len(standing.pairs)  # a query that overflows today's prompt gives no pair

    def needed_at(z: float) -> int | None:
        pairs = standing.paired.size_to_pass(threshold, z)
        return pairs and ceil(pairs * queries_a_pair)

    for look in test.remaining:
        if (needed := needed_at(look.z)) and needed <= look.n:
            return look.n
    # A further look's z depends on its size, but so little that two steps settle both.
    planned = test.contender.looks[-1].n
    size = 2 * planned
    for _ in range(2):
        needed = needed_at(further_look(evidence.path, test.contender, size).z)
        if not needed or needed > _MOST_GROWTH * planned:
            return None
        size = max(needed, planned + 1)
    return rounded_up(size)
