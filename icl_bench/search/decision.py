"""The two verdicts of a search, from its path and its outcomes alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, nan
from statistics import fmean
from typing import Literal

from icl_bench.core import Outcome
from icl_bench.search.confirm import Confirmation, Pair, Standing, Verdict, further_z, wanted_looks
from icl_bench.search.evidence import Evidence
from icl_bench.search.path import Candidate, SearchPath
from icl_bench.stats import EMPTY, Estimate, rounded_up, size_to_pass

Pick = Literal["shortest", "best"]
PICKS: tuple[Pick, ...] = ("shortest", "best")


@dataclass(frozen=True)
class Decision:
    """A figure that the data do not give is NaN."""

    pick: Pick
    candidate: Candidate | None = None  # None if the search was stopped before it had chosen
    verdict: Verdict = "undecided"
    change: Estimate = EMPTY  # the pick's score less today's, on the confirming queries
    accuracy: float = nan  # on the same queries; unlabelled rows give none
    today_accuracy: float = nan
    pairs: Sequence[Pair] = ()  # the outcomes that all this rests on
    awaited: Sequence[str] = ()  # the queries whose labels would narrow the interval
    overflowed: bool = False  # the pick did not fit the context on a confirming query
    cut_short: bool = False  # a cap or a kill ended it, and more calls would go on
    queries_to_decide: int | None = None  # confirming queries in all, if the rates stayed
    gave_up: bool = False  # its other looks were dropped, since it was unlikely to pass them
    replaces: Candidate | None = None  # the shorter set that failed, where this is the fallback
    fallback: "Decision | None" = None  # the longer set, where it was tested and does not take this one's place

    @property
    def confirmed(self) -> bool:
        return self.verdict in ("enough", "better")

    @property
    def outcomes(self) -> list[Outcome]:
        """The pick's own."""
        return [pair.pick for pair in self.pairs]


def decide(evidence: Evidence) -> tuple[Decision, Decision]:
    """`shortest` and `best`. Of a reply it reads only the token counts."""
    path = evidence.path
    if not path.contenders:
        return Decision("shortest", cut_short=True), Decision("best", cut_short=True)
    tests = {contender.role: Confirmation(evidence, contender) for contender in path.contenders}
    wanted = wanted_looks(evidence)
    shortest = _decision("shortest", evidence, tests["shortest"], cut_short=bool(wanted.keys() - {"best"}))
    best = _decision("best", evidence, tests["best"], cut_short="best" in wanted)
    if "fallback" in tests:
        fallback = _decision("shortest", evidence, tests["fallback"], cut_short="fallback" in wanted)
        was_tested = (fallback.pairs or fallback.overflowed) and fallback.candidate != best.candidate
        if _fallback_says_more(tests["shortest"], tests["fallback"]):
            shortest = replace(fallback, cut_short=shortest.cut_short, replaces=shortest.candidate)
        elif was_tested and not (shortest.confirmed or path.unlabelled):
            shortest = replace(shortest, fallback=fallback)
    return shortest, best


def rows_to_label(decisions: Iterable[Decision]) -> list[str]:
    """The unlabelled rows on which a pick and today's prompt differ, in an order that does not tell which pick."""
    return sorted({query for decision in decisions for query in decision.awaited})


def _fallback_says_more(first: Confirmation, fallback: Confirmation) -> bool:
    own, other = first.standing, fallback.standing
    if first.reached_goal(own) or other is None:
        return False
    has_failed = first.next_look() is None and (own is None or own.verdict == "worse")
    return fallback.reached_goal(other) or has_failed


def _decision(pick: Pick, evidence: Evidence, test: Confirmation, *, cut_short: bool) -> Decision:
    path, standing = evidence.path, test.standing
    candidate = path.candidates[test.contender.candidate]
    if standing is None or not standing.pairs:
        return Decision(pick, candidate, overflowed=test.overflowed, cut_short=cut_short)
    picked, today = [pair.pick for pair in standing.pairs], [pair.today for pair in standing.pairs]
    labelled = set(evidence.facts.unlabelled).isdisjoint(outcome.trial.query for outcome in picked)
    return Decision(
        pick,
        candidate,
        standing.verdict,
        standing.change,
        accuracy=fmean(outcome.score.value for outcome in picked) if labelled else nan,
        today_accuracy=fmean(outcome.score.value for outcome in today) if labelled else nan,
        pairs=standing.pairs,
        awaited=standing.awaited,
        cut_short=cut_short,
        queries_to_decide=_queries_to_decide(path, test, standing),
        gave_up=test.gave_up,
    )


def _queries_to_decide(path: SearchPath, test: Confirmation, standing: Standing) -> int | None:
    """A verdict comes only at a look: the first planned one that would give it, or else a further one."""
    if standing.verdict != "undecided" or standing.awaited:
        return None
    queries_a_pair = standing.look.n / len(standing.pairs)  # a query that overflows today's prompt gives no pair

    def needed_at(z: float) -> int | None:
        pairs = size_to_pass(standing.differences, -path.margin, z)
        return pairs and ceil(pairs * queries_a_pair)

    for look in test.contender.looks[len(test.looks) :]:
        if (needed := needed_at(look.z)) and needed <= look.n:
            return None if test.gave_up else look.n
    needed = needed_at(further_z(path, test.contender))
    return needed and rounded_up(needed)
