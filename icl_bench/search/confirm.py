"""The test of the picks against today's prompt: its looks, its verdicts and when it stops."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from icl_bench.core import Outcome
from icl_bench.search.evidence import Evidence, overflowed
from icl_bench.search.path import TODAY, Contender, Look, Part, SearchPath
from icl_bench.stats import Estimate, Floats, chance_to_pass, critical_values, paired_interval

Verdict = Literal["better", "enough", "worse", "undecided"]

# One lower bound gives both `enough` and `better`, so the chance of a false verdict is shared among prompts only.
ALPHA_OF_TWO_PROMPTS = 0.025
ALPHA_OF_THREE_PROMPTS: dict[Part, float] = {"shortest": 0.02, "best": 0.02, "fallback": 0.01}
KEPT_FOR_MORE_QUERIES = 0.1  # the share of a prompt's alpha that waits for queries that are added later
LOOK_RATIO = 1.35
FIRST_LOOK = 30
HOPELESS: dict[Part, float] = {"shortest": 0.03, "fallback": 0.03, "best": 0.15}  # chances at which a pick gives up
FEWEST_TO_STOP = 100  # a verdict on fewer would leave the pick's accuracy all but unknown
FEWEST_TO_GIVE_UP = 200  # so that an `undecided` still rules something out


def most_to_confirm(margin: float) -> int:
    """Enough for prompts that differ on 40% of the queries. Planning for more would only make each look stricter."""
    return max(1000, round(5 / max(margin, 0.005) ** 2))


def look_sizes(queries: int, ratio: float = LOOK_RATIO) -> tuple[int, ...]:
    sizes = [queries]
    while sizes[0] / ratio >= FIRST_LOOK:
        sizes.insert(0, round(sizes[0] / ratio))
    return tuple(sizes)


def planned_looks(queries: int, alpha: float) -> tuple[Look, ...]:
    """Each look spends alpha in proportion to the queries that it adds."""
    sizes = look_sizes(queries)
    spent = tuple(alpha * (1 - KEPT_FOR_MORE_QUERIES) * size / queries for size in sizes)
    return tuple(map(Look, sizes, critical_values(sizes, spent)))


def further_z(path: SearchPath, contender: Contender) -> float:
    """The z of a look past the planned ones. Each spends half of what is left, so there is always some for another."""
    return round(-float(ndtri(contender.alpha * KEPT_FOR_MORE_QUERIES / 2 ** (path.extensions + 1))), 3)


def with_picks(path: SearchPath, picks: Mapping[Part, int]) -> SearchPath:
    three = len(set(picks.values())) == 3
    contenders = []
    for role, candidate in picks.items():
        alpha = ALPHA_OF_THREE_PROMPTS[role] if three else ALPHA_OF_TWO_PROMPTS
        contenders.append(Contender(role, candidate, alpha, planned_looks(len(path.confirming), alpha)))
    return replace(path, contenders=tuple(contenders))


def with_more_queries(path: SearchPath, queries: list[str]) -> SearchPath:
    """The same picks, with one more look that takes in queries which were not there when the looks were planned."""
    confirming = (*path.confirming, *queries)
    contenders = tuple(
        contender._replace(looks=(*contender.looks, Look(len(confirming), further_z(path, contender))))
        for contender in path.contenders
    )
    return replace(path, confirming=confirming, contenders=contenders, extensions=path.extensions + 1)


class Pair(NamedTuple):
    """A pick's outcome and today's on one query."""

    pick: Outcome
    today: Outcome


class Standing(NamedTuple):
    """Where a contender stands at one look."""

    look: Look
    pairs: list[Pair]  # without the queries that overflow today's prompt
    differences: Floats  # 0 where a label is awaited
    awaited: list[str]  # the queries on which the answers differ and that have no label yet
    change: Estimate
    verdict: Verdict


class Confirmation:
    """One contender against today's prompt, at each look whose outcomes are all there."""

    def __init__(self, evidence: Evidence, contender: Contender) -> None:
        self.contender, self._path, self._facts = contender, evidence.path, evidence.facts
        self._unlabelled, self._awaiting = set(self._facts.unlabelled), set(self._facts.awaiting_label)
        self._differing = set(self._facts.differing.get(contender.role, ()))
        queries = self._path.confirming_for(contender)
        pick, today = evidence.outcomes(contender.candidate, queries), evidence.outcomes(TODAY, queries)
        answered = len(list(takewhile(lambda query: query in pick and query in today, queries)))
        self._positions = [n for n in range(answered) if not overflowed(today[queries[n]])]
        self._pairs = [Pair(pick[queries[n]], today[queries[n]]) for n in self._positions]
        self._differences = np.array([self._difference(pair) for pair in self._pairs])
        self._unknown = np.array([self._awaits_label(pair) for pair in self._pairs], dtype=bool)
        self.looks = [look for look in contender.looks if look.n <= answered]
        self.overflowed = any(overflowed(pair.pick) for pair in self._pairs)

    @property
    def goal(self) -> float:
        """What the lower bound must lie above."""
        return 0.0 if self.contender.role == "best" and self.contender.candidate != TODAY else -self._path.margin

    def at(self, look: Look) -> Standing:
        n = bisect_left(self._positions, look.n)
        pairs, differences, unknown = self._pairs[:n], self._differences[:n], self._unknown[:n]
        change = paired_interval(differences, look.z)
        if self.contender.candidate == TODAY and pairs:
            change = Estimate(0.0, 0.0, 0.0, n)
        elif unknown.any():
            low = paired_interval(np.where(unknown, -1, differences), look.z).low
            change = change._replace(low=low, high=paired_interval(np.where(unknown, 1, differences), look.z).high)
        awaited = [pairs[position].pick.trial.query for position in np.flatnonzero(unknown)]
        return Standing(look, pairs, differences, awaited, change, verdict_of(change, self._path.margin))

    @cached_property
    def standing(self) -> Standing | None:
        """The last look that reached the goal, or else the last of all. The error bound holds at all looks at once."""
        if self.overflowed or not self.looks:
            return None
        standings = (self.at(look) for look in reversed(self.looks))
        last = next(standings)
        if self.reached_goal(last) or last.verdict == "worse" or self._path.unlabelled:
            return last
        return next(filter(self.reached_goal, standings), last)

    def reached_goal(self, standing: Standing | None) -> bool:
        return standing is not None and standing.change.low > self.goal

    def next_look(self) -> Look | None:
        """None once the contender has reached its goal or plainly will not."""
        remaining = self.contender.looks[len(self.looks) :]
        if self.overflowed or not remaining:
            return None
        # Labels come after the calls, so unlabelled rows give no reason to stop early.
        if self._path.unlabelled or (standing := self.standing) is None:
            return remaining[0]
        if standing.verdict == "worse" or (self.reached_goal(standing) and self.looks[-1].n >= FEWEST_TO_STOP):
            return None
        if len(standing.pairs) >= FEWEST_TO_GIVE_UP:
            chance = chance_to_pass(standing.differences, self.goal, remaining[-1].n, remaining[-1].z)
            if chance < HOPELESS[self.contender.role]:
                return None
        return remaining[0]

    @property
    def gave_up(self) -> bool:
        """It is undecided and has looks left, but will not take them."""
        is_undecided = self.standing is not None and self.standing.verdict == "undecided"
        return is_undecided and len(self.looks) < len(self.contender.looks) and self.next_look() is None

    def _differs(self, pair: Pair) -> bool:
        return pair.pick.score.answer != pair.today.score.answer or pair.pick.trial.query in self._differing

    def _awaits_label(self, pair: Pair) -> bool:
        return pair.pick.trial.query in self._awaiting and self._differs(pair)

    def _difference(self, pair: Pair) -> float:
        query = pair.pick.trial.query
        if query in self._awaiting or (query in self._unlabelled and not self._differs(pair)):
            return 0.0
        return pair.pick.score.value - pair.today.score.value


def verdict_of(change: Estimate, margin: float) -> Verdict:
    if change.low > 0:
        return "better"
    if change.low > -margin:
        return "enough"
    return "worse" if change.high < -margin else "undecided"


def wanted_looks(evidence: Evidence) -> dict[Part, Look]:
    """The next look of each contender that goes on. The fallback starts once `shortest` has failed."""
    tests = {contender.role: Confirmation(evidence, contender) for contender in evidence.path.contenders}
    wanted = {role: test.next_look() for role, test in tests.items()}
    if wanted["shortest"] or tests["shortest"].reached_goal(tests["shortest"].standing) or evidence.path.unlabelled:
        wanted.pop("fallback", None)
    return {role: look for role, look in wanted.items() if look}
