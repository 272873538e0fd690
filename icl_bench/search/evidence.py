"""What the decisions and the pages go by: a path's outcomes, and what they need to know of the task."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import Outcome, Trial
from icl_bench.search.path import TODAY, SearchPath
from icl_bench.search.problem import Problem, text_of

CHARACTERS_IN_A_TOKEN = 4
TOKENS_AROUND_A_DEMO = 10


class RowFacts(NamedTuple):
    """A demo that some prompt of the search showed."""

    number: int  # as in a trial
    label: str  # empty where answers are not classes
    tokens: int  # a guess from its length, for servers that count none
    question: str = ""  # these two only for the user's own demos, in today's prompt or a fixed pick
    answer: str = ""


@dataclass(frozen=True)
class Facts:
    """They are stored with the outcomes, so that the reports can be rebuilt without the task."""

    rows: Mapping[str, RowFacts]
    labels: Mapping[str, str]  # query -> gold label; empty where answers are not classes
    commonest_share: float  # what always giving the commonest answer scores, on the labelled queries that were asked
    unlabelled: tuple[str, ...] = ()  # queries that came with no answer
    awaiting_label: tuple[str, ...] = ()  # those of them that still have none
    # By contender: the unlabelled queries on which its reply may score otherwise than today's. Stored answers are cut
    # short, so they cannot tell. A live search leaves this empty: unlabelled rows never change what it asks.
    differing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    demos_are_drawn: bool = False  # the user gave none, so today's prompt is not one that they use


def facts_of(problem: Problem, path: SearchPath, *, with_text: bool = False) -> Facts:
    """`with_text` is for the user's own tasks: no text of a published dataset may be stored."""
    shown = {row for contender in path.contenders for row in path.candidates[contender.candidate].rows}
    shown.update(problem.today.rows)
    asked = [problem.by_id[query] for query in path.used_queries()]
    came_unlabelled = {query.id for query in problem.task.unlabelled}
    labelled = [query for query in asked if query.id not in came_unlabelled]
    return Facts(
        rows={row: _row(problem, row, with_text and row in shown) for row in path.used_rows()},
        labels={query.id: query.answer for query in labelled} if problem.has_classes else {},
        commonest_share=max(Counter(query.answer for query in labelled).values()) / len(labelled),
        unlabelled=tuple(query.id for query in asked if query.id in came_unlabelled),
        awaiting_label=tuple(query.id for query in asked if query.id in came_unlabelled and not query.answer),
        demos_are_drawn=bool(problem.task.drawn.demos),
    )


def _row(problem: Problem, name: str, with_text: bool) -> RowFacts:
    demo = problem.rows[name]
    tokens = TOKENS_AROUND_A_DEMO + len(text_of(demo) + demo.rationale + demo.answer) // CHARACTERS_IN_A_TOKEN
    row = RowFacts(problem.numbers[name], problem.label_of(demo), tokens)
    return row._replace(question=text_of(demo), answer=demo.answer) if with_text else row


def trials_of(path: SearchPath, numbers: Mapping[str, int], candidate: int, queries: Iterable[str]) -> list[Trial]:
    numbered, variant = cache(lambda rows: tuple(numbers[row] for row in rows)), path.candidates[candidate].variant
    return [Trial(query, numbered(path.rows_for(candidate, query)), variant=variant) for query in queries]


def overflowed(outcome: Outcome) -> bool:
    """Whether the prompt can have no reply. One that a content filter refuses is treated like one that is too long."""
    return outcome.score.status == "overflow"


class Evidence:
    def __init__(self, path: SearchPath, facts: Facts, outcomes: Iterable[Outcome]) -> None:
        self.path, self.facts, self._outcomes = path, facts, {outcome.trial: outcome for outcome in outcomes}
        self._numbers = {name: row.number for name, row in facts.rows.items()}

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
    def running(self) -> list[int]:
        """The candidates, other than today's prompt, that have scores."""
        return [index for index, row in enumerate(self.choosing) if row and index not in (TODAY, *self.overflowing)]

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
