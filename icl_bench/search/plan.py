"""How many calls a search may make under the caps, and what it will usually and at most cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from statistics import fmean

from icl_bench.core import BenchError, Outcome, Trial, token_cap_in
from icl_bench.engine.cell import Cell
from icl_bench.engine.options import Options
from icl_bench.engine.plan import Estimator, Plan, Usage
from icl_bench.llm.embeddings import BATCH_SIZES
from icl_bench.llm.prices import Tokens, cost, highest_cost, spent_on
from icl_bench.reporting.formats import counted
from icl_bench.search import teacher
from icl_bench.search.bill import bill_of, embeddings_of, texts_to_embed
from icl_bench.search.changes import has_other_rows
from icl_bench.search.evidence import trials_of
from icl_bench.search.path import Lessons, SearchPath
from icl_bench.search.problem import Problem, problem_of
from icl_bench.search.recorded import outcomes_along, path_to_resume, pilot_trials
from icl_bench.search.rewriting import ROOM_TO_WRITE
from icl_bench.search.rounds import most_trials, trials_in
from icl_bench.search.schedule import Forecast, forecast, least_with_a_teacher
from icl_bench.search.showing import Showing
from icl_bench.search.teacher import SHARE_OF_A_CAP, lessons_for

_EMBEDDING_CALLS_FOR_SHORT_ROUNDS = 16
_ROOM_FOR_DEARER_CALLS = 1.15
_BYTES_PER_TOKEN, _USUAL_LESSON = 3, 50  # a chat template adds some; the tokens of a reply
_FEWEST_LESSONS = 20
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


def problem_within(cell: Cell, caps: Caps, path: SearchPath | None, so_far: Sequence[Outcome]) -> Problem:
    """The search, with as many trials as the caps leave room for."""
    problem, limits = problem_of(cell), []
    if caps.calls is not None:
        calls_per_trial = 2 if cell.spec.judge else 1
        others = _embedding_usage(cell).calls + len(cell.paid_for("teacher"))
        limits.append((caps.calls - others) // calls_per_trial)
    if caps.dollars is not None:
        one_trial = _usual(Estimator(cell), 1, forecast(problem))
        spent = _spent(cell, path, so_far).cost + _embedding_usage(cell).cost
        left = caps.dollars - spent - one_trial.highest_cost  # the last call must be able to cost its most
        if one_trial.cost:
            limits.append(len(so_far) + max(0, int(left / (_ROOM_FOR_DEARER_CALLS * one_trial.cost))))
    return replace(problem, max_calls=max(0, min(limits))) if limits else problem


def lessons_within(cell: Cell, caps: Caps) -> Lessons:
    """What the teacher is asked in a new search. It gets a share of each cap, but none that the first look needs."""
    problem, entry, limits = problem_of(cell), cell.spec.entry, []
    if not entry.teacher or (caps.calls is None and caps.dollars is None):
        return lessons_for(cell, problem, None)
    least = least_with_a_teacher(problem, rewrites=entry.rewrite) + len(lessons_for(cell, problem, None).seen)
    if caps.calls is not None:
        limits.append(min(SHARE_OF_A_CAP * caps.calls, caps.calls - least * (2 if cell.spec.judge else 1) - 1))
    if caps.dollars is not None and (lesson := _of_teaching(cell, 1)).cost:
        trial = _usual(Estimator(cell), 1, forecast(problem))
        writing = (
            cost(entry.teacher.prices, Tokens(ROOM_TO_WRITE, ROOM_TO_WRITE))
            if entry.rewrite and entry.teacher.prices
            else 0
        )
        needed = _ROOM_FOR_DEARER_CALLS * least * trial.cost + trial.highest_cost + lesson.highest_cost + writing
        limits.append(min(SHARE_OF_A_CAP * caps.dollars, caps.dollars - needed) / lesson.cost)
    if limits and min(limits) < _FEWEST_LESSONS:
        raise BenchError(
            f"{caps.flags} is too small for both the teacher and a search. Raise it, or leave out --icl-teacher."
        )
    return lessons_for(cell, problem, int(min(limits)) if limits else None)


def _of_teaching(cell: Cell, calls: int) -> Usage:
    """From the prompt's length alone, so that the same cap always gives the same lessons."""
    if not (prices := cell.spec.prices_of("teacher")):
        return Usage(calls)
    size, _ = cell.request(Trial(cell.sampled[0].id, cell.demos)).prompt_size()
    usual = Tokens(calls * size / _BYTES_PER_TOKEN, calls * _USUAL_LESSON)
    most = Tokens(calls * size, calls * token_cap_in(cell.spec.models[-1].fields))
    return Usage(calls, usual.prompt, usual.completion, highest_cost(prices, most), cost(prices, usual))


def _teaching_to_come(cell: Cell, caps: Caps, path: SearchPath | None) -> Usage:
    """Going by the teacher's replies so far, once there are some."""
    if path or not cell.spec.entry.teacher:
        return Usage()
    lessons = lessons_within(cell, caps)
    to_come = _of_teaching(cell, len(cell.unanswered(teacher.trials_of(cell, lessons))) + len(lessons.seen))
    calls, dollars = spent_on(cell.paid_for("teacher"), cell.spec.prices_of("teacher"))
    return replace(to_come, cost=to_come.calls * dollars / calls) if dollars else to_come


def _spent(cell: Cell, path: SearchPath | None, so_far: Sequence[Outcome]) -> Usage:
    """As the server counted it or, where it counts nothing, as a plan would."""
    bill, dollars = bill_of(cell, path), 0.0
    for role, spent in bill.items():
        if spent.dollars is not None:
            dollars += spent.dollars
        elif spent.calls and role == "judge":
            dollars += Estimator(cell).of_judging(spent.calls).cost
        elif spent.calls and role == "model" and cell.spec.model.prices:
            demos = ceil(fmean([len(outcome.trial.demos) for outcome in so_far] or [len(cell.demos)]))
            dollars += Estimator(cell).of_unknown_calls(spent.calls, demos).cost
    return Usage(sum(spent.calls for spent in bill.values()), cost=dollars)


def dollars_to_come(cell: Cell, caps: Caps, path: SearchPath | None) -> float:
    """What the rest will usually cost, going by the replies so far."""
    so_far = [outcome for outcome in cell.outcomes_so_far() if outcome.trial.variant not in cell.teaching]
    expected = _forecast(problem_within(cell, caps, path, so_far), path, so_far)
    to_come = _usual(Estimator(cell), max(0, expected.usual_calls - len(so_far)), expected)
    return to_come.cost + _teaching_to_come(cell, caps, path).cost


def plan_search(cell: Cell, caps: Caps) -> Plan:
    """`least` is the usual cost. A budget bounds the dollars, but only an estimate turns it into calls."""
    stored, reason = path_to_resume(cell)
    so_far = outcomes_along(cell, stored)
    path = stored if so_far else None
    so_far = so_far or cell.outcomes(pilot_trials(cell))  # a search that stopped after these has no path yet
    expected, spent = _forecast(problem_within(cell, caps, path, so_far), path, so_far), _spent(cell, path, so_far)
    if path and has_other_rows(problem_of(cell), path):
        so_far = _surely_unchanged(problem_of(cell), path, so_far)
    if path and path.contenders and expected.most_calls == len(so_far):
        return Plan(len(so_far), Usage(), Usage(), (_RECORDED if path.finished else _CAP_IS_SPENT,), spent)
    largest = _forecast(problem_within(cell, replace(caps, dollars=None), path, so_far), path, so_far)
    estimator, others = Estimator(cell), _embedding_usage(cell) + _teaching_to_come(cell, caps, stored)
    usual = _usual(estimator, max(0, expected.usual_calls - len(so_far)), expected) + others
    most = (
        _usage(estimator, max(0, largest.most_calls - len(so_far)), largest.most_demos, largest.highest_price) + others
    )
    if caps.calls is not None:
        usual, most = (replace(one, calls=min(one.calls, caps.calls)) for one in (usual, most))
    if caps.dollars is not None:
        left = max(0, caps.dollars - spent.cost)
        usual, most = (
            replace(one, cost=min(one.cost, left), highest_cost=min(one.highest_cost, left)) for one in (usual, most)
        )
    notes = [_outline(cell, expected), *expected.notes]
    if reason:
        notes.insert(0, f"The search will start anew, since {reason}. Recorded replies are used again where they fit.")
    return Plan(len(so_far), usual, most, tuple(notes), spent)


def _surely_unchanged(problem: Problem, path: SearchPath, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Other rows may now be the nearest. By embeddings that is not known without a call."""
    if "embedding" in problem.selectors:
        fixed = ((index, queries) for index, queries in path.asked() if not path.candidates[index].nearest)
        same = {trial for asked in fixed for trial in trials_of(path, problem.pool.numbers, *asked)}
    else:
        same = set(trials_in(problem, Showing(problem, path, None).with_todays_rows(path)))
    return [outcome for outcome in outcomes if outcome.trial in same]


def _outline(cell: Cell, expected: Forecast) -> str:
    choosing, confirming = expected.choosing_queries, expected.confirming_queries
    if choosing:
        return f"It chooses on {choosing:,} queries, and confirms on up to {confirming:,} others."
    labelled = min(confirming, len(problem_of(cell).labelled))
    unlabelled = f", and then its picks on {confirming - labelled:,} unlabelled ones" if confirming > labelled else ""
    grid, others = problem_of(cell).grid, "other demos"
    if grid and len(grid.variants) > 1:
        sizes = {"model": len(grid.prices), "wording": len(grid.wordings)}
        pairs = " and ".join(counted(size, noun) for noun, size in sizes.items() if size > 1)
        others = pairs if grid.only else f"{pairs}, with other demos,"
    return f"It tests {others} against yours on your {labelled:,} rows, each left out of its own prompt{unlabelled}."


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


def _usual(estimator: Estimator, trials: int, expected: Forecast) -> Usage:
    return _usage(estimator, trials, expected.usual_demos, expected.usual_price)


def _usage(estimator: Estimator, trials: int, mean_demos: float, price: float) -> Usage:
    """`price` is that of a call, against one to today's model."""
    calls = estimator.of_unknown_calls(trials, ceil(mean_demos))
    priced = replace(calls, cost=price * calls.cost, highest_cost=max(price, 1) * calls.highest_cost)
    return priced + estimator.of_judging(trials)


def _embedding_usage(cell: Cell) -> Usage:
    """The calls of the whole search, and the cost of the texts that have no vector yet."""
    if not (store := embeddings_of(cell)):
        return Usage()
    problem = problem_of(cell)
    expected = forecast(problem)
    queries = [*problem.labelled, *problem.unlabelled][: expected.choosing_queries + expected.confirming_queries]
    texts = texts_to_embed(cell, queries)
    calls = ceil(len(texts) / BATCH_SIZES[0]) + _EMBEDDING_CALLS_FOR_SHORT_ROUNDS
    return Estimator(cell).of_embedding(calls, sum(len(text.encode()) for text in store.missing(texts)))
