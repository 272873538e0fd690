"""A path's outcomes, looked up by candidate and query."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import Outcome, Trial
from icl_bench.experiments.search.facts import Facts
from icl_bench.experiments.search.path import TODAY, SearchPath


def trials_of(path: SearchPath, numbers: Mapping[str, int], candidate: int, queries: Iterable[str]) -> list[Trial]:
    if path.candidates[candidate].selector == "fixed":
        demos = tuple(numbers[row] for row in path.candidates[candidate].rows)
        return [Trial(query, demos) for query in queries]
    return [Trial(query, tuple(numbers[row] for row in path.rows_for(candidate, query))) for query in queries]


def overflowed(outcome: Outcome) -> bool:
    """Whether the prompt can have no reply. One that a content filter refuses is treated like one that is too long."""
    return outcome.score.status == "overflow"


class Evidence:
    def __init__(self, path: SearchPath, facts: Facts, outcomes: Mapping[Trial, Outcome]) -> None:
        self.path, self.facts, self._outcomes, self._numbers = path, facts, outcomes, facts.numbers

    def outcomes(self, candidate: int, queries: Iterable[str]) -> dict[str, Outcome]:
        """By query, for those of the queries that were answered."""
        trials = trials_of(self.path, self._numbers, candidate, queries)
        return {trial.query: self._outcomes[trial] for trial in trials if trial in self._outcomes}

    @cached_property
    def choosing(self) -> list[dict[str, Outcome]]:
        """Each candidate's outcomes on the choosing queries, less the queries that overflow today's prompt too."""
        answered: list[dict[str, Outcome]] = [{} for _ in self.path.candidates]
        for candidate, queries in self.path.asked_in_choosing():
            answered[candidate] |= self.outcomes(candidate, queries)
        usable = {query for query, outcome in answered[TODAY].items() if not overflowed(outcome)}
        return [{query: outcome for query, outcome in row.items() if query in usable} for row in answered]

    @cached_property
    def overflowing(self) -> tuple[int, ...]:
        """The candidates that did not fit the context on a choosing query where today's prompt did."""
        return tuple(index for index, row in enumerate(self.choosing) if any(map(overflowed, row.values())))

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """Candidates x choosing queries, with NaN where there is no score."""
        column = {query: position for position, query in enumerate(self.path.choosing)}
        scores = np.full((len(self.path.candidates), len(column)), np.nan)
        for candidate, row in enumerate(self.choosing):
            if candidate not in self.overflowing:
                scores[candidate, [column[query] for query in row]] = [each.score.value for each in row.values()]
        return scores

    @cached_property
    def extra_tokens(self) -> NDArray[np.float64]:
        """Each candidate's prompt tokens less today's on the same queries; guessed if the server leaves any out."""
        today = self.choosing[TODAY]
        answered = [[outcome for outcome in row.values() if not overflowed(outcome)] for row in self.choosing]
        counted = all(outcome.reply.prompt_tokens for row in answered for outcome in row)

        def extra(candidate: int, outcomes: Sequence[Outcome]) -> float:
            if not outcomes:
                return 0.0
            if counted:
                return fmean(
                    (o.reply.prompt_tokens or 0) - (today[o.trial.query].reply.prompt_tokens or 0) for o in outcomes
                )
            queries = [outcome.trial.query for outcome in outcomes]
            return self.guessed_tokens(candidate, queries) - self.guessed_tokens(TODAY, queries[:1])

        return np.array([extra(candidate, row) for candidate, row in enumerate(answered)])

    def guessed_tokens(self, candidate: int, queries: Iterable[str]) -> float:
        """The mean tokens of a candidate's demos, from their length."""
        shown = (self.path.rows_for(candidate, query) for query in queries)
        return fmean(sum(self.facts.rows[row].tokens for row in rows) for rows in shown)
