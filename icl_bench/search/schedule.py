"""How large a search is: the split of the queries, the size of each round, and what that will cost."""

from math import ceil, sqrt
from statistics import mean
from typing import NamedTuple

from icl_bench.core import BenchError
from icl_bench.search import menu
from icl_bench.search.confirm import look_sizes, most_to_confirm
from icl_bench.search.path import SearchPath, Stage
from icl_bench.search.problem import Problem

WITHOUT_POOL = (Stage(40, 16), Stage(10, 32), Stage(6, 48), Stage(3, 96))
WITH_POOL = (Stage(80, 16), Stage(14, 32), Stage(8, 48), Stage(4, 96))
SMALLEST = (Stage(8, 4), Stage(4, 4), Stage(3, 6), Stage(2, 8))
OPENING_HEATS = 4
FEWEST_QUERIES = 20
FEWEST_TO_CHOOSE = 8
CHOOSING_SHARE_OF_QUERIES = 0.3
CHOOSING_SHARE_OF_CAP = 0.4
QUERIES_FOR_A_FULL_SCHEDULE = 100  # with fewer to choose on, more candidates would only fit their noise
ALL_AGREE = 6  # `enough` takes about this many queries over the margin, even if no answer differs


def _choosing_queries(schedule: tuple[Stage, ...]) -> int:
    return OPENING_HEATS * schedule[0].queries + sum(stage.queries for stage in schedule[1:])


def _choosing_calls(schedule: tuple[Stage, ...], queries: int) -> int:
    """The most that choosing can cost, today's prompt included."""
    candidate_calls = sum(stage.candidates * min(stage.queries, queries) for stage in schedule)
    return candidate_calls + min(_choosing_queries(schedule), queries)


def _shrunk(schedule: tuple[Stage, ...], share: float) -> tuple[Stage, ...]:
    return tuple(
        Stage(*(max(least, round(size * sqrt(share))) for size, least in zip(stage, smallest, strict=True)))
        for stage, smallest in zip(schedule, SMALLEST, strict=True)
    )


def _schedule(problem: Problem, may_choose_on: int) -> tuple[Stage, ...]:
    full = WITH_POOL if problem.task.pool else WITHOUT_POOL
    share = min(1.0, may_choose_on / QUERIES_FOR_A_FULL_SCHEDULE)
    if problem.max_calls is not None:
        to_confirm = 3 * min(problem.offered - may_choose_on, most_to_confirm(problem.margin))
        allowed = max(CHOOSING_SHARE_OF_CAP * problem.max_calls, problem.max_calls - to_confirm)
        while _choosing_calls(_shrunk(full, share), may_choose_on) > allowed and _shrunk(full, share) != SMALLEST:
            share *= 0.95
    return _shrunk(full, share)


def first_path(problem: Problem) -> SearchPath:
    """A search before its first call."""
    labelled, unlabelled = problem.labelled, problem.unlabelled
    may_choose_on = min(len(labelled), max(FEWEST_TO_CHOOSE, int(CHOOSING_SHARE_OF_QUERIES * problem.offered)))
    if problem.offered < FEWEST_QUERIES or may_choose_on < FEWEST_TO_CHOOSE:
        raise BenchError(
            f"{problem.task.name} has too few queries to split: {len(labelled)} distinct labelled questions. The "
            f"search chooses on some and confirms on the others, which takes {FEWEST_QUERIES} at the very least and "
            f"usually several hundred. Add rows, raise --icl-limit, or give inputs with --icl-unlabelled."
        )
    schedule = _schedule(problem, may_choose_on)
    split = min(may_choose_on, _choosing_queries(schedule))
    confirming = (labelled[split:] + unlabelled)[: most_to_confirm(problem.margin)]
    least_calls = _choosing_calls(schedule, split) + 3 * look_sizes(len(confirming))[0]
    if problem.max_calls is not None and problem.max_calls < least_calls:
        raise BenchError(
            f"A cap of {problem.max_calls:,} calls is too small to confirm anything on {problem.task.name}: the "
            f"smallest search takes about {ceil(least_calls / 10) * 10:,}. Raise --icl-max-calls or --icl-budget."
        )
    return SearchPath(
        margin=problem.margin,
        inputs=problem.inputs,
        offered=problem.offered,
        schedule=schedule,
        choosing=tuple(labelled[:split]),
        confirming=tuple(confirming),
        candidates=(problem.today,),
        unlabelled=len(confirming) > len(labelled) - split,
        notes=notes_on_size(problem, len(confirming)),
    )


def notes_on_size(problem: Problem, confirming: int) -> tuple[str, ...]:
    notes = []
    if repeats := len(problem.queries) + len(problem.task.unlabelled) - problem.offered:
        notes.append(f"Rows that repeat an earlier question were left out of the search: {repeats:,}.")
    if confirming * problem.margin < ALL_AGREE:
        notes.append(f"Only {confirming:,} queries are left to confirm on. {_too_few(problem)}")
    return tuple(notes)


def _too_few(problem: Problem) -> str:
    return (
        "That can show a large gain or loss, but it is too few to show that an equally good prompt is within "
        f"{100 * problem.margin:g} points."
    )


class Forecast(NamedTuple):
    """What a search will cost. Demos are the mean number in a prompt."""

    usual_calls: int
    usual_demos: float
    most_calls: int
    most_demos: float
    choosing_queries: int
    confirming_queries: int
    notes: tuple[str, ...]


def forecast(problem: Problem) -> Forecast:
    """Needs no call and no retrieval. It raises what the search would raise about its size."""
    path, today = first_path(problem), problem.today.k
    sizes = [candidate.k for candidate in menu.opening(problem, path)] or [0]
    choosing, confirming = _choosing_calls(path.schedule, len(path.choosing)), len(path.confirming)
    choosing_demos = len(path.choosing) * today + (choosing - len(path.choosing)) * mean(sizes)

    def total(queries: int, prompts: int, demos_in_a_pick: float) -> tuple[int, float]:
        calls = queries * prompts
        if problem.max_calls is not None:
            calls = min(calls, problem.max_calls - choosing)
        demos = calls * (today + (prompts - 1) * demos_in_a_pick) / prompts
        return choosing + calls, (choosing_demos + demos) / (choosing + calls)

    # A confirmation usually ends about where a prompt that differs on a fifth of the queries is shown to be enough.
    usual_queries = confirming if path.unlabelled else min(confirming, most_to_confirm(problem.margin) // 4)
    usual_calls, usual_demos = total(usual_queries, 3, mean(sizes))
    most_calls, most_demos = total(confirming, 3 if path.unlabelled else 4, max(today, *sizes))
    notes = path.notes
    if problem.max_calls is not None:
        affordable = (problem.max_calls - choosing) // 3  # today's prompt and two picks
        if affordable < confirming and affordable * problem.margin < ALL_AGREE:
            notes += (f"The cap leaves calls for about {affordable:,} of them. {_too_few(problem)}",)
    return Forecast(usual_calls, usual_demos, most_calls, most_demos, len(path.choosing), confirming, notes)
