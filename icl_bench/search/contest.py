"""All the contenders together: which of them are the picks."""

from collections.abc import Callable, Iterable
from functools import cached_property
from math import inf
from typing import Literal, TypeVar

import numpy as np

from icl_bench.grading.recall import plainly_lost
from icl_bench.search.belief import Belief
from icl_bench.search.confirm import Confirmation, Standing
from icl_bench.search.evidence import Evidence, Extra
from icl_bench.search.path import TODAY, Contender, Part, SearchPath
from icl_bench.search.ranking import Tried

T = TypeVar("T")
Pick = Literal["shortest", "best", "cheapest"]
PICKS: tuple[Pick, ...] = ("shortest", "best", "cheapest")

TIE = 0.01  # a smaller lead is not worth a dearer prompt
SAME_COST = 0.05
LIKELY_WITHIN = 0.98  # a mere saving is worth far less than a loss of the margin
LIKELY_WITHIN_FOR_CHEAPEST = 0.9  # which may save nine tenths of the bill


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
            pick: Confirmation(self.evidence, self._as_pick(pick, self.leaders[pick])) for pick in picks_in(self._path)
        }

    def _as_pick(self, pick: Pick, candidate: int) -> Contender:
        """Today's prompt stands in for a pick that no recipe can be."""
        furthest = max(self._path.contenders, key=lambda contender: contender.asked)
        own = next((each for each in self._path.contenders if each.candidate == candidate), furthest)
        return own._replace(role=pick, candidate=candidate)

    @cached_property
    def running(self) -> dict[int, Confirmation]:
        """By candidate, the cheapest first."""
        tests = sorted((test for test in self.tests if test.settled), key=lambda test: test.extra.cost)
        return {test.contender.candidate: test for test in tests}

    def _keeping_rare_labels(self, candidates: Iterable[int]) -> list[int]:
        listed = list(candidates)
        return [index for index in listed if not plainly_lost(self.running[index].recalls)] or listed

    @cached_property
    def shorter(self) -> list[int]:
        """A shorter prompt that makes the model think longer is a last resort."""
        shorter = [index for index, test in self.running.items() if is_shorter_set(self._path, index, test.extra)]
        return [index for index in shorter if self.running[index].extra.cost < 0] or shorter

    @cached_property
    def leaders(self) -> dict[Pick, int]:
        if not self.running:
            return dict.fromkeys(PICKS, TODAY)
        shorter, running = self._keeping_rare_labels(self.shorter), self._keeping_rare_labels(self.running)

        def will_do(index: int) -> bool:
            test = self.running[index]
            return self.chance_within(index) >= LIKELY_WITHIN or test.reached_goal(test.settled)

        closest = max(shorter, key=self.chance_within, default=TODAY)
        best = cheapest_of_the_best(running, self.belief.gain, lambda index: self.running[index].extra.cost)
        return {"shortest": next(filter(will_do, shorter), closest), "best": best, "cheapest": self._cheapest(running)}

    def _cheapest(self, running: list[int]) -> int:
        cheaper = [index for index in running if self.running[index].extra.cost < 0]
        if not (likely := [index for index in cheaper if self.chance_within(index) >= LIKELY_WITHIN_FOR_CHEAPEST]):
            return max(cheaper, key=self.chance_within, default=TODAY)
        most = (1 + SAME_COST) * self.running[likely[0]].extra.ratio
        return max((index for index in likely if self.running[index].extra.ratio <= most), key=self.belief.gain)

    def tried(self) -> list[Tried]:
        """Every recipe of a race that has scores, the highest expected gain first."""
        found = (
            Tried(
                self._path.candidates[index],
                len(test.settled.pairs),
                self._shown_gain(index, test.settled),
                test.extra.tokens,
            )
            for index, test in self.running.items()
            if test.settled and index != TODAY
        )
        return sorted(found, key=lambda one: -one.gain)

    def _shown_gain(self, index: int, standing: Standing) -> float:
        """In a grid, recipes that did well must not lift one that plainly did not."""
        most = standing.paired.gain + float(np.linalg.norm(standing.paired.influences)) + standing.paired.step
        return min(self.belief.gain(index), round(most, 9)) if self._path.variants else self.belief.gain(index)
