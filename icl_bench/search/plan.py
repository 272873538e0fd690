"""How many calls a search may make under the caps, and what it will usually and at most cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from icl_bench.core import Outcome
from icl_bench.engine.cell import Cell
from icl_bench.engine.options import Options
from icl_bench.engine.plan import Estimator, Plan, Usage
from icl_bench.llm.prices import billed
from icl_bench.search.groups import text_of
from icl_bench.search.path import SearchPath
from icl_bench.search.problem import Problem, problem_of
from icl_bench.search.recorded import outcomes_along, path_to_resume
from icl_bench.search.rounds import most_trials
from icl_bench.search.schedule import Forecast, forecast

_TEXTS_PER_EMBEDDING_CALL, _EMBEDDING_CALLS_FOR_SHORT_ROUNDS = 100, 16
_ROOM_FOR_DEARER_CALLS = 1.15
_RECORDED = "The search is recorded to its end."
_CAP_IS_SPENT = "The search has used up its cap. A larger one lets it go on."


@dataclass(frozen=True)
class Caps:
    """One search's share of the caps. They hold for the whole search, with the calls that are already recorded."""

    calls: int | None
    dollars: float | None
    flags: str = ""  # as the user gave them

    @classmethod
    def shared_by(cls, searches: int, options: Options) -> "Caps":
        calls, dollars = options.max_calls, options.budget
        flags = [] if calls is None else [f"--icl-max-calls {calls}"]
        flags += [] if dollars is None else [f"--icl-budget {dollars:g}"]
        return cls(calls and calls // searches, dollars and dollars / searches, " or ".join(flags))


def problem_within(cell: Cell, caps: Caps, so_far: Sequence[Outcome]) -> Problem:
    """The search, with as many trials as the caps leave room for."""
    problem, embedding, limits = problem_of(cell), _embedding_usage(cell), []
    if caps.calls is not None:
        calls_per_trial = 2 if cell.spec.judge else 1
        limits.append((caps.calls - embedding.calls) // calls_per_trial)
    if caps.dollars is not None and (prices := cell.spec.model.prices):
        estimator = Estimator(cell)
        one_trial = _usage(estimator, 1, forecast(problem).usual_demos)
        spent = sum(billed(prices, one.reply) or one_trial.cost for one in so_far)
        spent += estimator.of_judging(len(so_far)).cost + embedding.cost
        left = caps.dollars - spent - one_trial.highest_cost  # the last call must be able to cost its most
        if one_trial.cost:
            limits.append(len(so_far) + max(0, int(left / (_ROOM_FOR_DEARER_CALLS * one_trial.cost))))
    return replace(problem, max_calls=max(0, min(limits))) if limits else problem


def plan_search(cell: Cell, caps: Caps) -> Plan:
    """`least` is the usual cost. A budget bounds the dollars, but only an estimate turns it into calls."""
    stored, reason = path_to_resume(cell)
    so_far = outcomes_along(cell, stored)
    path = stored if so_far else None
    expected = _forecast(problem_within(cell, caps, so_far), path, so_far)
    if path and path.contenders and expected.most_calls == len(so_far):
        return Plan(len(so_far), Usage(), Usage(), (_RECORDED if path.finished else _CAP_IS_SPENT,))
    largest = _forecast(problem_within(cell, replace(caps, dollars=None), so_far), path, so_far)
    estimator, embedding = Estimator(cell), _embedding_usage(cell)
    usual = _usage(estimator, max(0, expected.usual_calls - len(so_far)), expected.usual_demos) + embedding
    most = _usage(estimator, max(0, largest.most_calls - len(so_far)), largest.most_demos) + embedding
    if caps.dollars is not None:
        most = replace(most, cost=min(most.cost, caps.dollars), highest_cost=min(most.highest_cost, caps.dollars))
    notes = [_outline(cell, expected), *expected.notes]
    if reason:
        notes.insert(0, f"The search will start anew, since {reason}. Recorded replies are used again where they fit.")
    return Plan(len(so_far), usual, most, tuple(notes))


def _outline(cell: Cell, expected: Forecast) -> str:
    choosing, confirming = expected.choosing_queries, expected.confirming_queries
    if choosing:
        return f"It chooses on {choosing:,} queries, and confirms on up to {confirming:,} others."
    labelled = min(confirming, len(problem_of(cell).labelled))
    unlabelled = f", and then its picks on {confirming - labelled:,} unlabelled ones" if confirming > labelled else ""
    return f"It tests other demos against yours on your {labelled:,} rows, each left out of its own prompt{unlabelled}."


def _forecast(problem: Problem, path: SearchPath | None, so_far: Sequence[Outcome]) -> Forecast:
    """Once the picks are fixed, the path says what is left."""
    if not path or not path.contenders:
        return forecast(problem)
    uncapped, most_calls = forecast(replace(problem, max_calls=None)), most_trials(problem, path, so_far)
    added = 3 * (problem.offered - path.offered) if path.raced else 0  # about as many prompts are still in a race
    return uncapped._replace(
        usual_calls=min(most_calls, max(path.calls + added, uncapped.usual_calls)),
        most_calls=most_calls,
        choosing_queries=len(path.choosing),
        confirming_queries=max(len(path.confirming), uncapped.confirming_queries),
    )


def _usage(estimator: Estimator, trials: int, mean_demos: float) -> Usage:
    return estimator.of_unknown_calls(trials, ceil(mean_demos)) + estimator.of_judging(trials)


def _embedding_usage(cell: Cell) -> Usage:
    """For the whole search."""
    problem = problem_of(cell)
    if "embedding" not in problem.selectors:
        return Usage()
    expected = forecast(problem)
    queries = [*problem.labelled, *problem.unlabelled][: expected.choosing_queries + expected.confirming_queries]
    texts = {*map(text_of, problem.rows.values()), *(text_of(problem.by_id[query]) for query in queries)}
    calls = ceil(len(texts) / _TEXTS_PER_EMBEDDING_CALL) + _EMBEDDING_CALLS_FOR_SHORT_ROUNDS
    return Estimator(cell).of_embedding(calls, sum(len(text.encode()) for text in texts))
