"""The search, one step at a time: the menu's opening round, the race, and then the looks that confirm its picks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from icl_bench.core import BenchError, Outcome, Trial
from icl_bench.engine.loop import Rounds
from icl_bench.search import confirm, race
from icl_bench.search.evidence import Evidence, facts_of, overflowed, trials_of
from icl_bench.search.path import TODAY, Look, Part, SearchPath
from icl_bench.search.problem import Problem
from icl_bench.search.retrieval import Embed, retriever
from icl_bench.search.schedule import first_path, notes_on_size


def search(
    problem: Problem,
    stored: SearchPath | None = None,
    on_path: Callable[[SearchPath], None] = lambda path: None,
    embed: Embed | None = None,
) -> Rounds[list[Outcome]]:
    """Runs a search, or goes on with a stored one unless `misfit` objects. Returns the outcomes of its whole path.

    `on_path` gets the path whenever it changes, before the calls that it describes are asked for.
    """
    steps, outcomes = _Steps(problem, embed), dict[Trial, Outcome]()
    path = stored if stored and not misfit(problem, stored) else None
    while True:
        trials = trials_in(problem, path) if path else []
        if wanted := [trial for trial in trials if trial not in outcomes]:
            outcomes |= {outcome.trial: outcome for outcome in (yield wanted)}
        if (longer := steps.next_path(path, outcomes.values())) == path:
            return [outcomes[trial] for trial in trials]
        on_path(path := longer)


def missing_rows(problem: Problem, path: SearchPath) -> str | None:
    """Why the path cannot be followed on this task, if it cannot."""
    if path.candidates[TODAY] != problem.today:
        return "today's demos have changed"
    if any(row not in problem.rows for row in path.used_rows()):
        return "a pool row that it used is gone"
    if any(query not in problem.by_id for query in path.used_queries()):
        return "a query that it used is gone"
    return None


def misfit(problem: Problem, path: SearchPath) -> str | None:
    """Why a live search would start anew rather than go on with this path, if it would."""
    if reason := missing_rows(problem, path):
        return reason
    if any(query not in problem.by_id for query in path.confirming):
        return "a query that it planned to use is gone"
    if path.inputs != problem.inputs:
        return "the pool, the seed or the kinds of retrieval have changed"
    return None if path.margin == problem.margin else "the margin has changed"


def most_trials(problem: Problem, path: SearchPath, outcomes: Iterable[Outcome]) -> int:
    """The most that a path with its picks can come to hold if the search goes on, those that it holds included."""
    evidence = Evidence(path, facts_of(problem, path), outcomes)
    queries = len(path.confirming)
    if problem.offered > path.offered:
        queries += len(_new_queries(problem, path))
    elif path.finished and not confirm.wanted_looks(evidence):
        return path.calls
    prompts = len({TODAY, *(contender.candidate for contender in path.contenders)})
    most = replace(path, contenders=()).calls + prompts * queries
    return most if problem.max_calls is None else max(path.calls, min(most, problem.max_calls))


def _new_queries(problem: Problem, path: SearchPath) -> list[str]:
    return problem.unused([*path.choosing, *path.confirming])[: 3 * confirm.most_to_confirm(path.margin)]


def departure(problem: Problem, path: SearchPath, outcomes: Sequence[Outcome]) -> str | None:
    """A sentence if a new search, seeing these scores, would leave the stored path."""
    facts = facts_of(problem, path)
    opening = "With today's grading and settings a new search would"
    for done in range(1, len(path.rounds)):
        known = 1 + max(index for heats in path.rounds[:done] for heat in heats for index in heat.candidates)
        earlier = replace(path, rounds=path.rounds[:done], candidates=path.candidates[:known])
        anew = race.with_next_round(problem, Evidence(earlier, facts, outcomes))
        (heat,), (stored_heat,) = anew.rounds[done], path.rounds[done]
        if {anew.candidates[i] for i in heat.candidates} != {path.candidates[i] for i in stored_heat.candidates}:
            return f"{opening} try other candidates. The recorded picks are still tested fairly."
    if path.contenders:
        evidence = Evidence(path, facts, outcomes)
        if race.picks(evidence) != {contender.role: contender.candidate for contender in path.contenders}:
            return f"{opening} pick other prompts. The recorded picks are still tested fairly."
        if path.finished and confirm.wanted_looks(evidence):
            return f"{opening} go on confirming. Record again to let it."
    return None


def trials_in(problem: Problem, path: SearchPath) -> list[Trial]:
    """One candidate's trials stand together, so that a server can keep their shared prefix."""
    groups = (trials_of(path, problem.numbers, candidate, queries) for candidate, queries in path.asked())
    return list(dict.fromkeys(trial for group in groups for trial in group))


class _Steps:
    """Lengthens a path by one step at a time."""

    def __init__(self, problem: Problem, embed: Embed | None) -> None:
        self._problem = problem
        self._retriever = cache(partial(retriever, problem.rows.values(), embed=embed))  # by selector

    def next_path(self, path: SearchPath | None, outcomes: Iterable[Outcome]) -> SearchPath:
        """The same path if there is nothing more to ask, or no calls to ask it with."""
        problem = self._problem
        if path is None:
            return self._with_retrieved(race.with_opening_round(problem, first_path(problem)))
        evidence = Evidence(path, facts_of(problem, path), outcomes)
        if not path.contenders:
            self._check_that_today_fits(evidence)
            if len(path.rounds) < len(path.schedule):
                return self._if_affordable(race.with_next_round(problem, evidence)) or path
            return confirm.with_picks(path, race.picks(evidence))
        if problem.offered > path.offered:
            return self._with_new_queries(path)
        if wanted := confirm.wanted_looks(evidence):
            return self._with_looks(replace(path, finished=False), wanted)
        return replace(path, finished=True)

    def _with_looks(self, path: SearchPath, wanted: Mapping[Part, Look]) -> SearchPath:
        """All the wanted looks, or under a cap as many as it allows."""
        for role, look in wanted.items():
            contenders = tuple(each._replace(asked=look.n) if each.role == role else each for each in path.contenders)
            path = self._if_affordable(replace(path, contenders=contenders)) or path
        return path

    def _with_new_queries(self, path: SearchPath) -> SearchPath:
        problem = self._problem
        new = _new_queries(problem, path)
        unlabelled = path.unlabelled or not set(problem.unlabelled).isdisjoint(new)
        notes = notes_on_size(problem, len(path.confirming) + len(new))
        path = replace(path, offered=problem.offered, unlabelled=unlabelled, notes=notes)
        return confirm.with_more_queries(path, new) if new else path

    def _if_affordable(self, path: SearchPath) -> SearchPath | None:
        path, cap = self._with_retrieved(path), self._problem.max_calls
        return path if cap is None or path.calls <= cap else None

    def _with_retrieved(self, path: SearchPath) -> SearchPath:
        """The path with the nearest rows for each query that a retrieving candidate is asked on."""
        retrieved, ids = dict(path.retrieved), list(self._problem.rows)
        for selector in self._problem.selectors:
            known, depths = retrieved.get(selector, {}), dict[str, int]()
            for index, queries in path.asked():
                if (candidate := path.candidates[index]).selector == selector:
                    # It needs k, since its fixed rows may be among the nearest.
                    for query in queries:
                        if len(known.get(query, ())) < candidate.k:
                            depths[query] = max(depths.get(query, 0), candidate.k)
            if depths:
                asking = [self._problem.by_id[query] for query in depths]
                found = self._retriever(selector)(asking, max(depths.values()))
                nearest = retrieved[selector] = dict(known)
                for (query, depth), positions in zip(depths.items(), found, strict=True):
                    # Rows that were already shown keep their places, whatever retrieval now says.
                    nearest[query] = tuple(dict.fromkeys((*known.get(query, ()), *(ids[n] for n in positions))))[:depth]
        return replace(path, retrieved=retrieved)

    def _check_that_today_fits(self, evidence: Evidence) -> None:
        outcomes = evidence.outcomes(TODAY, evidence.path.choosing).values()
        if (too_long := sum(map(overflowed, outcomes))) > len(outcomes) / 2:
            raise BenchError(
                f"Today's prompt for {self._problem.task.name} overflows the model's context, or a content filter "
                f"refuses it, on {too_long} of {len(outcomes)} queries. So there is nothing to compare with: give it "
                "fewer demos or more context."
            )
