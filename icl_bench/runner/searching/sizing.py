"""How many calls a search may make under the caps, and what it will usually and at most cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from icl_bench.core.trial import Outcome
from icl_bench.experiments.search import Problem, forecast, misfit, replay
from icl_bench.runner.cell import Cell
from icl_bench.runner.options import Options
from icl_bench.runner.plan import Estimator, Plan, Usage
from icl_bench.runner.searching.answers import problem_of, recorded_outcomes, run_rounds
from icl_bench.store.search_records import read_record

_TEXTS_PER_EMBEDDING_CALL, _EMBEDDING_CALLS_FOR_SHORT_ROUNDS = 100, 16
_ROOM_FOR_DEARER_CALLS = 1.15


@dataclass(frozen=True)
class Caps:
    """One search's share of the caps. They hold for the whole search, with the calls that are already recorded."""

    calls: int | None
    dollars: float | None

    @classmethod
    def shared_by(cls, searches: int, options: Options) -> "Caps":
        return cls(options.max_calls and options.max_calls // searches, options.budget and options.budget / searches)


def outcomes_so_far(cell: Cell) -> list[Outcome]:
    """Those of the stored path, if a recording would go on along it."""
    record, problem = read_record(cell.cassette.path), problem_of(cell)
    if record is None or misfit(problem, record.path):
        return []
    return run_rounds(replay(problem, record.path), lambda trials: recorded_outcomes(cell, trials, record.overflowed))


def problem_within(cell: Cell, caps: Caps, so_far: Sequence[Outcome]) -> Problem:
    """The search, with as many trials as the caps leave room for."""
    problem, limits = problem_of(cell), []
    if caps.calls is not None:
        calls_per_trial = 2 if cell.spec.judge else 1
        limits.append((caps.calls - _embedding_calls(problem)) // calls_per_trial)
    if caps.dollars is not None and (prices := cell.spec.prices):
        estimator = Estimator(cell)
        one_trial = _usage(estimator, 1, forecast(problem).usual_demos)
        spent = (
            sum(prices.cost_of(one.reply) or one_trial.cost for one in so_far) + estimator.of_judging(len(so_far)).cost
        )
        left = caps.dollars - spent - one_trial.highest_cost  # the last call must be able to cost its most
        if one_trial.cost:
            limits.append(len(so_far) + max(0, int(left / (_ROOM_FOR_DEARER_CALLS * one_trial.cost))))
    return replace(problem, max_calls=max(0, min(limits))) if limits else problem


def plan_search(cell: Cell, caps: Caps) -> Plan:
    """`least` is the usual cost. Embeddings are counted as calls, and their tokens are left out."""
    so_far, record = outcomes_so_far(cell), read_record(cell.cassette.path)
    problem = problem_within(cell, caps, so_far)
    if so_far and record and record.path.finished and problem.offered <= record.path.offered:
        return Plan(len(so_far), Usage(), Usage(), ("The search is recorded to its end.",))
    expected, estimator, embedding = forecast(problem), Estimator(cell), Usage(_embedding_calls(problem))
    usual = _usage(estimator, max(0, expected.usual_calls - len(so_far)), expected.usual_demos)
    most = _usage(estimator, max(0, expected.most_calls - len(so_far)), expected.most_demos)
    choosing, confirming = expected.choosing_queries, expected.confirming_queries
    split = f"It chooses on {choosing:,} queries, and confirms on up to {confirming:,} others."
    return Plan(len(so_far), usual + embedding, most + embedding, (split, *expected.notes))


def _usage(estimator: Estimator, trials: int, mean_demos: float) -> Usage:
    return estimator.of_unknown_calls(trials, ceil(mean_demos)) + estimator.of_judging(trials)


def _embedding_calls(problem: Problem) -> int:
    if "embedding" not in problem.selectors:
        return 0
    expected = forecast(replace(problem, max_calls=None))
    texts = len(problem.rows) + expected.choosing_queries + expected.confirming_queries
    return ceil(texts / _TEXTS_PER_EMBEDDING_CALL) + _EMBEDDING_CALLS_FOR_SHORT_ROUNDS
