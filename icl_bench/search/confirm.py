"""The test of one contender against today's prompt: its verdict at each look, and when a named pick stops."""

from bisect import bisect_left
from copy import copy
from functools import cached_property
from itertools import takewhile
from typing import Literal

import numpy as np

from icl_bench.grading.recall import Recall, rare_labels, recalls
from icl_bench.search.evidence import Evidence, Extra, Pair, has_no_score, often_overflows
from icl_bench.search.paired import Paired
from icl_bench.search.path import TODAY, Contender, Look, Part
from icl_bench.stats import Estimate, Floats

Verdict = Literal["better", "enough", "worse", "undecided"]

HOPELESS: dict[Part, float] = {"shortest": 0.03, "cheapest": 0.03, "fallback": 0.03, "best": 0.15}  # chances
FEWEST_TO_STOP = 100  # a verdict on fewer would leave the pick's accuracy all but unknown
FEWEST_RARE_TO_STOP = 20  # and one on fewer rows of rare labels could hide their loss
FEWEST_TO_GIVE_UP = 200  # so that an `undecided` still rules something out


class Standing:
    """Where a contender stands at one look. The pairs lack the queries on which today's prompt has no score."""

    def __init__(self, evidence: Evidence, candidate: int, look: Look, pairs: list[Pair], differences: Floats) -> None:
        """A difference is NaN where the answers differ and the row has no label yet."""
        self._evidence, self._candidate, self._differences = evidence, candidate, differences
        self.look, self.pairs = look, pairs
        self.awaited = [pairs[position].pick.trial.query for position in np.flatnonzero(np.isnan(differences))]
        self.paired = self._with_awaited_as(0)

    def _with_awaited_as(self, difference: int) -> Paired:
        return Paired(self._evidence, self.pairs, np.nan_to_num(self._differences, nan=difference))

    @cached_property
    def change(self) -> Estimate:
        if self._candidate == TODAY and self.pairs:
            return Estimate(0.0, 0.0, 0.0, len(self.pairs))
        change = self.paired.interval(self.look.z)
        if self.awaited:
            lost, gained = (self._with_awaited_as(each).interval(self.look.z) for each in (-1, 1))
            return change._replace(low=lost.low, high=gained.high)
        return change

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.change, self._evidence.path.margin)


class Confirmation:
    """One contender against today's prompt, at each look whose outcomes are all there."""

    def __init__(self, evidence: Evidence, contender: Contender) -> None:
        self.contender, self._evidence, self._path, facts = contender, evidence, evidence.path, evidence.facts
        self._unlabelled, self._awaiting = set(facts.unlabelled), set(facts.awaiting_label)
        self._differing = set(facts.differing.get(contender.role, ()))
        queries = self._path.confirming_for(contender)
        barred = self._path.barred_from(contender.candidate)
        pick = evidence.outcomes(contender.candidate, (query for query in queries if query not in barred))
        today = evidence.outcomes(TODAY, queries)
        answered = len(list(takewhile(lambda query: (query in pick or query in barred) and query in today, queries)))
        self._positions = [n for n in range(answered) if queries[n] in pick and not has_no_score(today[queries[n]])]
        self._pairs = [Pair(pick[queries[n]], today[queries[n]]) for n in self._positions]
        self._differences = np.array([self._difference(pair) for pair in self._pairs])
        self.looks = [look for look in contender.looks if look.n <= answered]
        self.is_down = self._path.variant_of(self._path.candidates[contender.candidate]).model in self._path.down
        self.overflowed = self.is_down or often_overflows([pair.pick for pair in self._pairs])

    @property
    def goal(self) -> float:
        """What the lower bound must lie above."""
        return 0.0 if self.contender.role == "best" and self.contender.candidate != TODAY else -self._path.margin

    def at(self, look: Look) -> Standing:
        n = bisect_left(self._positions, look.n)
        return Standing(self._evidence, self.contender.candidate, look, self._pairs[:n], self._differences[:n])

    @cached_property
    def last(self) -> Standing | None:
        return None if self.overflowed or not self.looks else self.at(self.looks[-1])

    @cached_property
    def settled(self) -> Standing | None:
        """The last look that waits for no label."""
        if self.last is None or not self.last.awaited:
            return self.last if self.last and self.last.pairs else None
        return next((one for one in map(self.at, reversed(self.looks)) if one.pairs and not one.awaited), None)

    @cached_property
    def standing(self) -> Standing | None:
        """The last look that reached the goal, or else the last of all. The error bound holds at all looks at once."""
        last = self.last
        if last and self._path.raced:
            return self._with_earlier_proof(self.settled or last)
        if last is None or self.reached_goal(last) or last.verdict == "worse":
            return last
        if self._path.unlabelled:
            return last
        return next(filter(self.reached_goal, map(self.at, reversed(self.looks[:-1]))), last)

    def _with_earlier_proof(self, latest: Standing) -> Standing:
        """A look for added rows is stricter. What an earlier one proved stands, as far as all rows bear it out."""
        for look in (look for look in self.looks if look.n < latest.look.n and look.z < latest.look.z):
            if (borne_out := min(self.at(look).change.low, latest.paired.interval(look.z).low)) > latest.change.low:
                latest = copy(latest)
                latest.change = latest.change._replace(low=borne_out)
        return latest

    def reached_goal(self, standing: Standing | None) -> bool:
        return standing is not None and standing.change.low > self.goal

    @cached_property
    def extra(self) -> Extra:
        if not self.contender.asked and self._path.variants:
            return self._evidence.guessed_extra(self.contender.candidate)
        return self._evidence.extra(self.contender.candidate, [] if self.overflowed else self._pairs)

    @cached_property
    def recalls(self) -> list[Recall]:
        """On every labelled query that it was asked, since rows of a rare label are scarce."""
        return recalls_on(self._evidence, [*self._evidence.choosing_pairs(self.contender.candidate), *self._pairs])

    @property
    def remaining(self) -> tuple[Look, ...]:
        return () if self.overflowed else self.contender.looks[len(self.looks) :]

    def next_look(self) -> Look | None:
        """For a named pick. None once it has reached its goal or plainly will not."""
        if not (remaining := self.remaining):
            return None
        standing, path = self.standing, self._path
        # Labels come after the calls, so unlabelled rows give no reason to stop early.
        if standing is None or (path.unlabelled and self.looks[-1].n != path.raced):
            return remaining[0]
        if standing.verdict == "worse" or (self.reached_goal(standing) and self._has_seen_enough()):
            return None
        if len(standing.pairs) >= FEWEST_TO_GIVE_UP:
            chance = standing.paired.chance_to_pass(self.goal, remaining[-1].n, remaining[-1].z)
            if chance < HOPELESS[self.contender.role]:
                return None
        return remaining[0]

    def _has_seen_enough(self) -> bool:
        if self._path.raced:  # it has seen every labelled row
            return True
        rare_rows = self.recalls[0].rows if self.recalls else FEWEST_RARE_TO_STOP
        return self.looks[-1].n >= FEWEST_TO_STOP and rare_rows >= FEWEST_RARE_TO_STOP

    @property
    def gave_up(self) -> bool:
        """A named pick is undecided and has looks left, but will not take them."""
        is_undecided = self.standing is not None and self.standing.verdict == "undecided"
        return is_undecided and bool(self.remaining) and self.next_look() is None

    def _difference(self, pair: Pair) -> float:
        query = pair.pick.trial.query
        if query in self._unlabelled and pair.pick.answer == pair.today.answer and query not in self._differing:
            return 0.0
        return np.nan if query in self._awaiting else pair.pick.score.value - pair.today.score.value


def recalls_on(evidence: Evidence, pairs: list[Pair]) -> list[Recall]:
    if not rare_labels(evidence.facts.labels.values()):
        return []
    right = {pair.pick.trial.query: (pair.today.right, pair.pick.right) for pair in pairs}
    return recalls(evidence.facts.labels, right, evidence.path.groups)


def verdict_of(change: Estimate, margin: float) -> Verdict:
    if change.low > 0:
        return "better"
    if change.low > -margin:
        return "enough"
    return "worse" if change.high < -margin else "undecided"
