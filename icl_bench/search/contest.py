"""All the contenders together: which of them are the picks, and which are asked further."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from math import inf, sqrt
from typing import Literal, TypeVar

import numpy as np

from icl_bench.grading.recall import plainly_lost
from icl_bench.search.belief import Belief
from icl_bench.search.confirm import Confirmation, Standing
from icl_bench.search.evidence import Evidence, Extra
from icl_bench.search.path import TODAY, Contender, Look, Part, SearchPath
from icl_bench.search.ranking import Tried

T = TypeVar("T")
Pick = Literal["shortest", "best", "cheapest"]
PICKS: tuple[Pick, ...] = ("shortest", "best", "cheapest")

TIE = 0.01  # a smaller lead is not worth a dearer prompt
SAME_COST = 0.05
LIKELY_WITHIN = 0.98  # a mere saving is worth far less than a loss of the margin
LIKELY_WITHIN_FOR_CHEAPEST = 0.9  # which may save nine tenths of the bill
CAN_WIN = 0.1  # the chance below which a recipe is dropped from a race
LOST = 0.02  # and that of being within the margin, below which even a pick is
TOLL = 0.25  # the further chance that a recipe of a grid needs, if it costs as much as today's
CAN_ENTER, MOST_TO_ENTER = 0.25, 4  # the chance from which a recipe of a grid is first asked, and how many at a time


def picks_in(path: SearchPath) -> tuple[Pick, ...]:
    return PICKS if path.compares_variants else PICKS[:2]


def cheapest_of_the_best(options: Iterable[T], gain: Callable[[T], float], cost: Callable[[T], float]) -> T:
    listed = list(options)
    highest = max(map(gain, listed))
    tied = [option for option in listed if gain(option) >= highest - TIE]
    return max(tied, key=gain) if min(map(cost, tied)) == inf else min(tied, key=cost)


def is_shorter_set(path: SearchPath, index: int, extra: Extra) -> bool:
    """The empty set counts even where the request for a format makes its prompt the longer one."""
    candidate, today = path.candidates[index], path.candidates[TODAY]
    if not candidate.is_plain_set or not today.k:
        return False
    return not candidate.k or (extra.tokens < 0 and set(candidate.rows) != set(today.rows))


class Contest:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self._path = evidence, evidence.path
        self.tests = [Confirmation(evidence, contender) for contender in self._path.contenders]

    @cached_property
    def belief(self) -> Belief:
        measured = {test.contender.candidate: test.settled.paired for test in self.tests if test.settled}
        return Belief(self.evidence, measured)

    def chance_within(self, candidate: int) -> float:
        return self.belief.chance(candidate, above=-self._path.margin)

    @cached_property
    def by_role(self) -> dict[Part, Confirmation]:
        """The named contenders or else, once each of the menu has had a look, those that now lead the race."""
        if self._path.has_named_picks:
            return {test.contender.role: test for test in self.tests if test.contender.role != "menu"}
        begun = [test for test in self.tests if test.contender.asked] if self._path.variants else self.tests
        lacking = [not test.looks and not test.overflowed for test in begun]
        if not begun or (all(lacking) if self._path.variants else any(lacking)):
            return {}
        return {
            pick: Confirmation(self.evidence, self._as_pick(pick, self._leaders[pick])) for pick in picks_in(self._path)
        }

    def _as_pick(self, pick: Pick, candidate: int) -> Contender:
        """Today's prompt stands in for a pick that no recipe can be."""
        furthest = max(self._path.contenders, key=lambda contender: contender.asked)
        own = next((each for each in self._path.contenders if each.candidate == candidate), furthest)
        return own._replace(role=pick, candidate=candidate)

    @cached_property
    def _running(self) -> dict[int, Confirmation]:
        """By candidate, the cheapest first."""
        tests = sorted((test for test in self.tests if test.settled), key=lambda test: test.extra.cost)
        return {test.contender.candidate: test for test in tests}

    def _keeping_rare_labels(self, candidates: Iterable[int]) -> list[int]:
        listed = list(candidates)
        return [index for index in listed if not plainly_lost(self._running[index].recalls)] or listed

    @cached_property
    def _shorter(self) -> list[int]:
        """A shorter prompt that makes the model think longer is a last resort."""
        shorter = [index for index, test in self._running.items() if is_shorter_set(self._path, index, test.extra)]
        return [index for index in shorter if self._running[index].extra.cost < 0] or shorter

    @cached_property
    def _leaders(self) -> dict[Pick, int]:
        if not self._running:
            return dict.fromkeys(PICKS, TODAY)
        shorter, running = self._keeping_rare_labels(self._shorter), self._keeping_rare_labels(self._running)

        def will_do(index: int) -> bool:
            test = self._running[index]
            return self.chance_within(index) >= LIKELY_WITHIN or test.reached_goal(test.settled)

        closest = max(shorter, key=self.chance_within, default=TODAY)
        best = cheapest_of_the_best(running, self.belief.gain, lambda index: self._running[index].extra.cost)
        return {"shortest": next(filter(will_do, shorter), closest), "best": best, "cheapest": self._cheapest(running)}

    def _cheapest(self, running: list[int]) -> int:
        cheaper = [index for index in running if self._running[index].extra.cost < 0]
        if not (likely := [index for index in cheaper if self.chance_within(index) >= LIKELY_WITHIN_FOR_CHEAPEST]):
            return max(cheaper, key=self.chance_within, default=TODAY)
        most = (1 + SAME_COST) * self._running[likely[0]].extra.ratio
        return max((index for index in likely if self._running[index].extra.ratio <= most), key=self.belief.gain)

    def tried(self) -> list[Tried]:
        """Every recipe of a race that has scores, the highest expected gain first."""
        found = (
            Tried(
                self._path.candidates[index],
                len(test.settled.pairs),
                self._shown_gain(index, test.settled),
                test.extra.tokens,
            )
            for index, test in self._running.items()
            if test.settled and index != TODAY
        )
        return sorted(found, key=lambda one: -one.gain)

    def _shown_gain(self, index: int, standing: Standing) -> float:
        """In a grid, recipes that did well must not lift one that plainly did not."""
        most = standing.paired.gain + float(np.linalg.norm(standing.paired.influences)) + standing.paired.step
        return min(self.belief.gain(index), round(most, 9)) if self._path.variants else self.belief.gain(index)

    # What is asked next

    def wanted_looks(self) -> dict[Contender, Look]:
        """The next look of each contender that goes on, the most promising first."""
        if self._path.has_named_picks:
            return self._wanted_by_picks()
        going_on = [test for test in self.tests if test.remaining and test.remaining[0].n <= self._path.raced]
        unopened = [
            test for test in going_on if test.contender.candidate in self._path.openers and not test.contender.asked
        ]
        if self.by_role and self._running:
            promise = {test: self._promise(test) for test in going_on if test.settled}
            going_on = sorted(
                (test for test in promise if promise[test] >= CAN_WIN + self._toll(test)),
                key=lambda test: -promise[test],
            )
            going_on += unopened or self._entering()
        elif self._path.variants:
            going_on = unopened or [test for test in going_on if test.contender.asked and not test.looks]
        elif self.by_role:
            going_on = []
        return {test.contender: test.remaining[0] for test in going_on}

    def _entering(self) -> list[Confirmation]:
        """The recipes of a grid that were not asked so far, and that the others' replies make promising."""
        waiting = [test for test in self.tests if not test.contender.asked and test.remaining and self._path.variants]
        promise = {test: self._promise(test) for test in waiting}
        promising = [test for test in waiting if promise[test] >= CAN_ENTER + self._toll(test)]
        return sorted(promising, key=lambda test: (-round(promise[test], 1), test.extra.cost))[:MOST_TO_ENTER]

    def _toll(self, test: Confirmation) -> float:
        """In a grid, the dearer a recipe is to ask, the more promising it must be."""
        return TOLL * min(1, sqrt(test.extra.ratio)) if self._path.compares_variants else 0

    @cached_property
    def _costs(self) -> dict[int, tuple[float, int]]:
        return {TODAY: (0, 0)} | {test.contender.candidate: (test.extra.cost, n) for n, test in enumerate(self.tests)}

    def _promise(self, test: Confirmation) -> float:
        """The chance that a recipe should take a leader's place. The leaders rank above all, `best` first."""
        index, leaders, costs = test.contender.candidate, self._leaders, self._costs
        if (within := self.chance_within(index)) < LOST:
            return 0.0
        if index in map(leaders.get, picks_in(self._path)):
            return 3.0 if index == leaders["best"] else 2.0
        as_best = self.belief.chance(
            index, above=-TIE if costs[index] < costs[leaders["best"]] else TIE, rival=leaders["best"]
        )

        def would_save(pick: Pick, likely: float) -> bool:
            return costs[index] < costs[leaders[pick]] or self.chance_within(leaders[pick]) < likely

        as_shortest = index in self._shorter and would_save("shortest", LIKELY_WITHIN)
        is_cheaper = self._path.compares_variants and test.extra.cost < 0
        as_cheapest = is_cheaper and would_save("cheapest", LIKELY_WITHIN_FOR_CHEAPEST)
        return max(as_best, within / 2 if as_shortest or as_cheapest else 0)

    def _wanted_by_picks(self) -> dict[Contender, Look]:
        """The fallback starts once `shortest` has failed."""
        tests = self.by_role
        wanted = {role: test.next_look() for role, test in tests.items()}
        if wanted["shortest"] or tests["shortest"].reached_goal(tests["shortest"].standing) or self._path.unlabelled:
            wanted.pop("fallback", None)
        return {tests[role].contender: look for role, look in wanted.items() if look}

    @property
    def must_name_picks(self) -> bool:
        """Unlabelled rows cost the user's labels, so only the picks are asked on them, and these then stay."""
        return not self._path.has_named_picks and self._path.unlabelled and not self.wanted_looks()

    def with_named_picks(self) -> SearchPath:
        picks = [test.contender for test in self.by_role.values()]
        others = [each for each in self._path.contenders if each.candidate not in {pick.candidate for pick in picks}]
        return replace(self._path, contenders=(*picks, *others))
