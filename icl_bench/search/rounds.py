"""The search, one step at a time: any choosing rounds, and then the looks at its contenders."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.engine.loop import Rounds
from icl_bench.search import changes, choosing
from icl_bench.search.contest import Contest
from icl_bench.search.evidence import Evidence, facts_of, has_no_score, trials_of
from icl_bench.search.looks import with_picks
from icl_bench.search.path import TODAY, Contender, Look, SearchPath
from icl_bench.search.problem import Problem
from icl_bench.search.race import Race
from icl_bench.search.retrieval import Embed
from icl_bench.search.schedule import first_path
from icl_bench.search.showing import Showing

LEADERS_SHARE_OF_A_CAP = 0.6


def search(
    problem: Problem,
    stored: SearchPath | None = None,
    on_path: Callable[[SearchPath], None] = lambda path: None,
    embed: Embed | None = None,
    down: Mapping[str, str] | None = None,
) -> Rounds[list[Outcome]]:
    """Runs a search, or goes on with a stored one unless `misfit` objects. Returns the outcomes of its whole path.

    `on_path` gets the path whenever it changes, before the calls that it describes are asked for. `down` gains the
    models that turn out to give no replies.
    """
    path = stored if stored and not changes.misfit(problem, stored) else first_path(problem)
    showing = Showing(problem, path, embed)
    steps, outcomes = _Steps(problem, showing), dict[Trial, Outcome]()
    if changes.has_other_rows(problem, path):
        on_path(path := showing.with_todays_rows(path))
    while True:
        trials = trials_in(problem, path)
        if wanted := [trial for trial in trials if trial not in outcomes]:
            outcomes |= {outcome.trial: outcome for outcome in (yield wanted)}
        if down and down != path.down:
            on_path(path := replace(path, down=dict(down)))
        if (longer := steps.next_path(path, outcomes.values())) == path:
            return [outcomes[trial] for trial in trials]
        on_path(path := longer)


def most_trials(problem: Problem, path: SearchPath, outcomes: Iterable[Outcome]) -> int:
    """The most that a path with contenders can come to hold if the search goes on, those that it holds included."""
    race = Race(Contest(Evidence(path, facts_of(problem, path), outcomes, problem.prices)))
    if problem.offered > path.offered:
        path = changes.with_new_queries(problem, path)
    elif path.finished and path.margin == problem.margin and not race.wanted_looks():
        return path.calls
    picks = {each.candidate for each in path.contenders if each.role != "menu"} - {TODAY}
    if path.has_named_picks:
        others = sum(each.asked for each in path.contenders if each.role == "menu")
        most = replace(path, contenders=()).calls + others + (1 + len(picks)) * len(path.confirming)
    else:
        most = len(path.candidates) * path.raced + 3 * (len(path.confirming) - path.raced)
    return most if problem.max_calls is None else max(path.calls, min(most, problem.max_calls))


def trials_in(problem: Problem, path: SearchPath) -> list[Trial]:
    """One candidate's trials stand together, so that a server can keep their shared prefix."""
    asked = dict.fromkeys((candidate, tuple(queries)) for candidate, queries in path.asked())
    groups = (trials_of(path, problem.pool.numbers, *each) for each in asked)
    return list(dict.fromkeys(trial for group in groups for trial in group))


class _Steps:
    """Lengthens a path by one step at a time."""

    def __init__(self, problem: Problem, showing: Showing) -> None:
        self._problem, self._showing = problem, showing

    def next_path(self, path: SearchPath, outcomes: Iterable[Outcome]) -> SearchPath:
        """The same path if there is nothing more to ask, or no calls to ask it with."""
        problem = self._problem
        if path.schedule and not path.rounds:
            return self._showing.completed(choosing.with_opening_round(problem, path))
        evidence = Evidence(path, facts_of(problem, path), outcomes, problem.prices)
        self._check_that_today_fits(evidence)
        if not path.contenders:
            if len(path.rounds) < len(path.schedule):
                return self._if_affordable(choosing.with_next_round(problem, evidence)) or path
            return with_picks(path, choosing.picks(evidence))
        if problem.margin != path.margin:
            return changes.with_margin(path, problem.margin)
        if problem.offered > path.offered:
            return changes.with_new_queries(problem, path)
        race = Race(Contest(evidence))
        if race.must_name_picks:
            return race.with_named_picks()
        if wanted := race.wanted_looks():
            return self._with_looks(replace(path, finished=False), wanted)
        return replace(path, finished=True)

    def _with_looks(self, path: SearchPath, wanted: Mapping[Contender, Look]) -> SearchPath:
        """All the wanted looks, or under a cap as many as it allows."""
        if self._problem.max_calls is None:
            return self._showing.completed(_asking(path, wanted))
        leader, *others = wanted
        kept_back = self._kept_for_the_leader(path, leader, wanted[leader])
        path = self._if_affordable(_asking(path, {leader: wanted[leader]})) or path
        for contender in others:
            path = self._if_affordable(_asking(path, {contender: wanted[contender]}), kept_back) or path
        return path

    def _kept_for_the_leader(self, path: SearchPath, leader: Contender, look: Look) -> int:
        """A race that spent its cap evenly would know too little of every recipe."""
        if leader.role != "menu" or not leader.asked:
            return 0
        room = LEADERS_SHARE_OF_A_CAP * (self._problem.max_calls or 0)
        later = (each.n - look.n for each in leader.looks if look.n < each.n <= min(path.raced, room / 2))
        return 2 * max(later, default=0)  # today's prompt is asked too

    def _if_affordable(self, path: SearchPath, kept_back: int = 0) -> SearchPath | None:
        path, cap = self._showing.completed(path), self._problem.max_calls
        return path if cap is None or path.calls + kept_back <= cap else None

    def _check_that_today_fits(self, evidence: Evidence) -> None:
        outcomes = evidence.outcomes(TODAY, evidence.path.choosing or evidence.path.used_queries()).values()
        if len(lacking := list(filter(has_no_score, outcomes))) > len(outcomes) / 2:
            cause = "overflows the model's context, or the server refuses it,"
            fix = "give it fewer demos or more context"
            if lacking[0].reply.finish == "length":
                cause, fix = "is cut off at the largest default cap", "set --icl-max-tokens under a new --icl-run name"
            raise BenchError(
                f"Today's prompt for {self._problem.task.name} {cause} on {len(lacking)} of {len(outcomes)} queries. "
                f"So there is nothing to compare with: {fix}."
            )


def _asking(path: SearchPath, looks: Mapping[Contender, Look]) -> SearchPath:
    contenders = tuple(each._replace(asked=looks[each].n) if each in looks else each for each in path.contenders)
    return replace(path, contenders=contenders)
