"""What the decisions and the pages go by: a path's outcomes, and what they need to know of the task."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import inf, nan
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icl_bench.core import Outcome, Prices, Trial
from icl_bench.grading.metrics import metric_of
from icl_bench.llm.prices import Spent, Tokens, cost, steady_tokens
from icl_bench.search.groups import text_of
from icl_bench.search.path import TODAY, Candidate, SearchPath
from icl_bench.search.problem import Problem
from icl_bench.stats import Estimate, Floats, mean

CHARACTERS_IN_A_TOKEN = 4
TOKENS_AROUND_A_DEMO = 10
_TOLERATED_OVERFLOWS = 0.2
USUAL_PRICES = Prices(prompt=1, cached=1, completion=4)  # only their ratio counts, where the model's are not known


class Pair(NamedTuple):
    """Another prompt's outcome and today's on one query."""

    pick: Outcome
    today: Outcome


class Extra(NamedTuple):
    """What a request takes beyond one with today's prompt."""

    tokens: float  # of the prompt
    cost: float  # the whole bill, with the reply and its thinking; infinite for another model if a price is unknown
    ratio: float = 1  # its whole bill over today's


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
    prompt_file: str = ""  # its name
    bill: Mapping[str, Spent] = field(default_factory=dict)  # by role, and for a further model by "model NAME"
    prices: Mapping[str, Prices | None] = field(default_factory=dict)  # of each model in a grid
    embedding_prices: Prices | None = None
    seconds: Mapping[str, float] = field(default_factory=dict)  # a candidate's position -> its median time to a reply


def facts_of(problem: Problem, path: SearchPath, *, with_text: bool = False) -> Facts:
    """`with_text` is for the user's own tasks: no text of a published dataset may be stored."""
    shown = {row for contender in path.contenders for row in path.candidates[contender.candidate].rows}
    shown.update(problem.today.rows)
    asked = [problem.by_id[query] for query in path.used_queries()]
    came_unlabelled = {query.id for query in (*problem.task.unlabelled, *problem.task.labelled_since)}
    labelled = [query for query in asked if query.id not in came_unlabelled]
    return Facts(
        rows={row: _row(problem, row, with_text and row in shown) for row in path.used_rows()},
        labels={query.id: query.answer for query in labelled} if problem.has_classes else {},
        commonest_share=max(Counter(query.answer for query in labelled).values(), default=0) / max(len(labelled), 1),
        unlabelled=tuple(query.id for query in asked if query.id in came_unlabelled),
        awaiting_label=tuple(query.id for query in asked if query.id in came_unlabelled and not query.answer),
        demos_are_drawn=bool(problem.task.drawn.demos),
        prices=problem.grid.prices if problem.grid else {},
        embedding_prices=problem.embedding_prices,
    )


def _row(problem: Problem, name: str, with_text: bool) -> RowFacts:
    demo = problem.rows[name]
    tokens = TOKENS_AROUND_A_DEMO + len(text_of(demo) + demo.rationale + demo.answer) // CHARACTERS_IN_A_TOKEN
    row = RowFacts(problem.pool.numbers[name], problem.label_of(demo), tokens)
    return row._replace(question=text_of(demo), answer=demo.answer) if with_text else row


def trials_of(path: SearchPath, numbers: Mapping[str, int], candidate: int, queries: Iterable[str]) -> list[Trial]:
    numbered, variant = cache(lambda rows: tuple(numbers[row] for row in rows)), path.candidates[candidate].variant
    return [Trial(query, numbered(path.rows_for(candidate, query)), variant=variant) for query in queries]


def has_no_score(outcome: Outcome) -> bool:
    """Such a row is left out if it is today's prompt that has none, and else counts as 0. So it never makes a gain."""
    return outcome.score.status in ("overflow", "unscored")


def overflowed(outcome: Outcome) -> bool:
    """Whether the prompt can have no reply. One that the server refuses is treated like one that is too long."""
    return outcome.score.status == "overflow"


def often_overflows(outcomes: Collection[Outcome]) -> bool:
    return sum(map(overflowed, outcomes)) > max(1, _TOLERATED_OVERFLOWS * len(outcomes))


class Evidence:
    def __init__(
        self, path: SearchPath, facts: Facts, outcomes: Iterable[Outcome], prices: Prices | None = None
    ) -> None:
        self.path, self.facts, self._outcomes = path, facts, {outcome.trial: outcome for outcome in outcomes}
        is_telling = prices and (prices.prompt or prices.completion or len(facts.prices) > 1)
        self.prices, self._todays_prices = prices if prices and is_telling else USUAL_PRICES, prices
        self.metric = metric_of(path.metric, facts.labels)
        self._by_candidate: dict[int, dict[str, Outcome | None]] = defaultdict(dict)  # each is looked up many times
        self._numbers = {name: row.number for name, row in facts.rows.items()}

    def outcomes(self, candidate: int, queries: Iterable[str]) -> dict[str, Outcome]:
        """By query, for those of the queries that were answered."""
        known, queries = self._by_candidate[candidate], list(queries)
        for trial in trials_of(self.path, self._numbers, candidate, (query for query in queries if query not in known)):
            known[trial.query] = self._outcomes.get(trial)
        return {query: outcome for query in queries if (outcome := known[query])}

    def tallies(self, outcomes: Sequence[Outcome]) -> tuple[list[str], Floats]:
        """The groups, and the metric's mean tallies in each. So a group counts as one row."""
        groups = [self.path.group_of(outcome.trial.query) for outcome in outcomes]
        places, tallies = (
            {group: place for place, group in enumerate(dict.fromkeys(groups))},
            self.metric.tallies(outcomes),
        )
        if len(places) == len(groups):
            return groups, tallies
        sums, positions = np.zeros((len(places), tallies.shape[1])), [places[group] for group in groups]
        np.add.at(sums, positions, tallies)
        return list(places), sums / np.bincount(positions)[:, None]

    def score(self, outcomes: Sequence[Outcome]) -> float:
        """The metric's value."""
        return round(float(self.metric.of(self.tallies(outcomes)[1].sum(axis=0))), 12) if outcomes else nan

    def mean_score(self, outcomes: Iterable[Outcome]) -> Estimate:
        return self.mean_of({outcome.trial.query: outcome.score.value for outcome in outcomes})

    def mean_of(self, by_query: Mapping[str, float]) -> Estimate:
        """A group counts as one row, though `n` counts the queries."""
        groups = defaultdict(list)
        for query, value in by_query.items():
            groups[self.path.group_of(query)].append(value)
        return mean(list(map(fmean, groups.values())))._replace(n=len(by_query))

    @cached_property
    def choosing(self) -> list[dict[str, Outcome]]:
        """Each candidate's outcomes on the choosing queries, less those on which today's prompt has no score."""
        answered: list[dict[str, Outcome]] = [{} for _ in self.path.candidates]
        for candidate, queries in self.path.asked_in_choosing():
            answered[candidate] |= self.outcomes(candidate, queries)
        usable = {query for query, outcome in answered[TODAY].items() if not has_no_score(outcome)}
        return [{query: outcome for query, outcome in row.items() if query in usable} for row in answered]

    @cached_property
    def overflowing(self) -> tuple[int, ...]:
        """The candidates that often got no reply on the choosing queries where today's prompt did."""
        return tuple(index for index, row in enumerate(self.choosing) if often_overflows(row.values()))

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
                scores[candidate, [column[query] for query in row]] = self.metric.worth(list(row.values()))
        return scores

    def choosing_pairs(self, candidate: int) -> list[Pair]:
        today = self.choosing[TODAY]
        return [Pair(one, today[query]) for query, one in self.choosing[candidate].items()]

    @cached_property
    def extras(self) -> list[Extra]:
        """Each candidate's, on the choosing queries."""
        return [self.extra(candidate, self.choosing_pairs(candidate)) for candidate in range(len(self.choosing))]

    def extra(self, candidate: int, pairs: Sequence[Pair]) -> Extra:
        """It is guessed from the demos' length if the server leaves out any count."""
        if not (pairs := [pair for pair in pairs if not has_no_score(pair.pick)]):
            return Extra(0.0, 0.0)
        own, today = (steady_tokens([outcome.reply for outcome in side]) for side in zip(*pairs, strict=True))
        if not (own and today and all(outcome.reply.prompt_tokens for pair in pairs for outcome in pair)):
            if self.path.variants:  # by its demos alone, a prompt with none would be free under any model
                return self.guessed_extra(candidate)
            queries = [pair.pick.trial.query for pair in pairs]
            own, today = (Tokens(self.guessed_tokens(each, queries), 0) for each in (candidate, TODAY))
        return self._extra(self.path.candidates[candidate], own, today)

    def guessed_extra(self, candidate: int) -> Extra:
        """For one of a grid that has not been asked yet, or whose tokens are not counted."""
        one, todays = self.path.candidates[candidate], self.path.candidates[TODAY]
        demos, todays_demos = (sum(self.facts.rows[row].tokens for row in each.rows) for each in (one, todays))
        today = self._todays_tokens or Tokens(todays_demos + self._tokens_of_a_row, 0)
        prompt = max(today.prompt - todays_demos, self._tokens_of_a_row) + demos + one.nearest * self._tokens_of_a_row
        return self._extra(one, Tokens(prompt, today.completion), today)

    @cached_property
    def _todays_tokens(self) -> Tokens | None:
        return steady_tokens([one.reply for one in self.outcomes(TODAY, self.path.used_queries()).values()])

    @cached_property
    def _tokens_of_a_row(self) -> float:
        return fmean([row.tokens for row in self.facts.rows.values()] or [TOKENS_AROUND_A_DEMO])

    def _extra(self, candidate: Candidate, own: Tokens, today: Tokens) -> Extra:
        is_priced = self.prices is self._todays_prices
        if (
            self.path.variant_of(candidate).model == self.path.variant_of(self.path.candidates[TODAY]).model
            and not is_priced
        ):
            bill: float | None = cost(self.prices, own)
        else:
            bill = self.dollars_for(candidate, own) if is_priced else None
        if bill is None:  # tokens say nothing of what another model costs
            return Extra(own.prompt - today.prompt, inf, inf)
        todays_bill = cost(self.prices, today)
        return Extra(own.prompt - today.prompt, round(bill - todays_bill, 15), bill / todays_bill if todays_bill else 1)

    def prices_of(self, candidate: Candidate) -> Prices | None:
        return self.facts.prices.get(self.path.variant_of(candidate).model, self._todays_prices)

    def dollars_for(self, candidate: Candidate, tokens: Tokens | None) -> float | None:
        """For one request as it would be served, with the embedding of its question."""
        if not (tokens and (prices := self.prices_of(candidate))):
            return None
        embedder = self.facts.embedding_prices if candidate.selector == "embedding" else None
        question = Tokens(self._tokens_of_a_row - TOKENS_AROUND_A_DEMO, 0)
        return cost(prices, tokens) + (cost(embedder, question) if embedder else 0)

    def guessed_tokens(self, candidate: int, queries: Iterable[str]) -> float:
        """The mean tokens of a candidate's demos, from their length."""
        shown = (self.path.rows_for(candidate, query) for query in queries)
        return fmean(sum(self.facts.rows[row].tokens for row in rows) for rows in shown)
