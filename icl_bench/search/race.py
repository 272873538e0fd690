"""Which contenders are asked further."""

from dataclasses import replace
from functools import cached_property
from math import sqrt

from icl_bench.search.confirm import Confirmation
from icl_bench.search.contest import LIKELY_WITHIN, LIKELY_WITHIN_FOR_CHEAPEST, TIE, Contest, Pick, picks_in
from icl_bench.search.path import TODAY, Contender, Look, SearchPath

CAN_WIN = 0.1  # the chance below which a recipe is dropped from a race
LOST = 0.02  # and that of being within the margin, below which even a pick is
TOLL = 0.25  # the further chance that a recipe of a grid needs, if it costs as much as today's
CAN_ENTER, MOST_TO_ENTER = 0.25, 4  # the chance from which a recipe of a grid is first asked, and how many at a time


class Race:
    def __init__(self, contest: Contest) -> None:
        self._contest, self._path = contest, contest.evidence.path

    def wanted_looks(self) -> dict[Contender, Look]:
        """The next look of each contender that goes on, the most promising first."""
        if self._path.has_named_picks:
            return self._wanted_by_picks()
        going_on = [test for test in self._contest.tests if test.remaining and test.remaining[0].n <= self._path.raced]
        unopened = [
            test for test in going_on if test.contender.candidate in self._path.openers and not test.contender.asked
        ]
        if self._contest.by_role and self._contest.running:
            promise = {test: self._promise(test) for test in going_on if test.settled}
            going_on = sorted(
                (test for test in promise if promise[test] >= CAN_WIN + self._toll(test)),
                key=lambda test: -promise[test],
            )
            going_on += unopened or self._entering()
        elif self._path.variants:
            going_on = unopened or [test for test in going_on if test.contender.asked and not test.looks]
        elif self._contest.by_role:
            going_on = []
        return {test.contender: test.remaining[0] for test in going_on}

    def _entering(self) -> list[Confirmation]:
        """The recipes of a grid that were not asked so far, and that the others' replies make promising."""
        waiting = [
            test for test in self._contest.tests if not test.contender.asked and test.remaining and self._path.variants
        ]
        promise = {test: self._promise(test) for test in waiting}
        promising = [test for test in waiting if promise[test] >= CAN_ENTER + self._toll(test)]
        return sorted(promising, key=lambda test: (-round(promise[test], 1), test.extra.cost))[:MOST_TO_ENTER]

    def _toll(self, test: Confirmation) -> float:
        """In a grid, the dearer a recipe is to ask, the more promising it must be."""
        return TOLL * min(1, sqrt(test.extra.ratio)) if self._path.compares_variants else 0

    @cached_property
    def _costs(self) -> dict[int, tuple[float, int]]:
        return {TODAY: (0, 0)} | {
            test.contender.candidate: (test.extra.cost, n) for n, test in enumerate(self._contest.tests)
        }

    def _promise(self, test: Confirmation) -> float:
        """The chance that a recipe should take a leader's place. The leaders rank above all, `best` first."""
        index, leaders, costs = test.contender.candidate, self._contest.leaders, self._costs
        if (within := self._contest.chance_within(index)) < LOST:
            return 0.0
        if index in map(leaders.get, picks_in(self._path)):
            return 3.0 if index == leaders["best"] else 2.0
        as_best = self._contest.belief.chance(
            index, above=-TIE if costs[index] < costs[leaders["best"]] else TIE, rival=leaders["best"]
        )

        def would_save(pick: Pick, likely: float) -> bool:
            return costs[index] < costs[leaders[pick]] or self._contest.chance_within(leaders[pick]) < likely

        as_shortest = index in self._contest.shorter and would_save("shortest", LIKELY_WITHIN)
        is_cheaper = self._path.compares_variants and test.extra.cost < 0
        as_cheapest = is_cheaper and would_save("cheapest", LIKELY_WITHIN_FOR_CHEAPEST)
        return max(as_best, within / 2 if as_shortest or as_cheapest else 0)

    def _wanted_by_picks(self) -> dict[Contender, Look]:
        """The fallback starts once `shortest` has failed."""
        tests = self._contest.by_role
        wanted = {role: test.next_look() for role, test in tests.items()}
        if wanted["shortest"] or tests["shortest"].reached_goal(tests["shortest"].standing) or self._path.unlabelled:
            wanted.pop("fallback", None)
        return {tests[role].contender: look for role, look in wanted.items() if look}

    @property
    def must_name_picks(self) -> bool:
        """Unlabelled rows cost the user's labels, so only the picks are asked on them, and these then stay."""
        return not self._path.has_named_picks and self._path.unlabelled and not self.wanted_looks()

    def with_named_picks(self) -> SearchPath:
        picks = [test.contender for test in self._contest.by_role.values()]
        others = [each for each in self._path.contenders if each.candidate not in {pick.candidate for pick in picks}]
        return replace(self._path, contenders=(*picks, *others))
