"""All the contenders together: which of them are the picks, and which are asked further."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Literal, TypeVar

from icl_bench.grading.recall import plainly_lost
from icl_bench.search.belief import Belief
from icl_bench.search.confirm import Confirmation
from icl_bench.search.evidence import Evidence, Extra
from icl_bench.search.path import TODAY, Contender, Look, Part, SearchPath
from icl_bench.search.ranking import Tried

T = TypeVar("T")
Pick = Literal["shortest", "best"]
PICKS: tuple[Pick, ...] = ("shortest", "best")

TIE = 0.01  # a smaller lead is not worth a dearer prompt
LIKELY_WITHIN = 0.98  # a mere saving is worth far less than a loss of the margin
CAN_WIN = 0.1  # the chance below which a recipe is dropped from a race
LOST = 0.02  # and that of being within the margin, below which even a pick is


def cheapest_of_the_best(options: Iterable[T], gain: Callable[[T], float], cost: Callable[[T], float]) -> T:
    listed = list(options)
    highest = max(map(gain, listed))
    return min((option for option in listed if gain(option) >= highest - TIE), key=cost)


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
        if not self.tests or any(not test.looks and not test.overflowed for test in self.tests):
            return {}
        return {pick: Confirmation(self.evidence, self._as_pick(pick, self._leaders[pick])) for pick in PICKS}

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
        return {"shortest": next(filter(will_do, shorter), closest), "best": best}

    def tried(self) -> list[Tried]:
        """Every recipe of a race that has scores, the highest expected gain first."""
        found = (
            Tried(self._path.candidates[index], len(test.settled.pairs), self.belief.gain(index), test.extra.tokens)
            for index, test in self._running.items()
            if test.settled and index != TODAY
        )
        return sorted(found, key=lambda one: -one.gain)

    # What is asked next

    def wanted_looks(self) -> dict[Contender, Look]:
        """The next look of each contender that goes on, the most promising first."""
        if self._path.has_named_picks:
            return self._wanted_by_picks()
        going_on = [test for test in self.tests if test.remaining and test.remaining[0].n <= self._path.raced]
        if self.by_role:
            promise = {test: self._promise(test.contender.candidate) for test in going_on if test.settled}
            going_on = sorted((test for test in promise if promise[test] >= CAN_WIN), key=lambda test: -promise[test])
        return {test.contender: test.remaining[0] for test in going_on}

    def _promise(self, index: int) -> float:
        """The chance that a recipe should take a leader's place. The leaders rank above all, `best` first."""
        belief, best, shortest = self.belief, self._leaders["best"], self._leaders["shortest"]
        if (within := self.chance_within(index)) < LOST:
            return 0.0
        if index in (best, shortest):
            return 3.0 if index == best else 2.0
        order = list(self._running)
        as_best = belief.chance(index, above=-TIE if order.index(index) < order.index(best) else TIE, rival=best)
        if index not in self._shorter:
            return as_best
        is_of_use = order.index(index) < order.index(shortest) or self.chance_within(shortest) < LIKELY_WITHIN
        return max(as_best, within / 2 if is_of_use else 0)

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
