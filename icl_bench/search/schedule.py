"""How large a search is: whether a part of the rows chooses first, the size of each round, and what that costs."""

from dataclasses import replace
from math import ceil, sqrt
from statistics import mean
from typing import NamedTuple

from icl_bench.core import BenchError
from icl_bench.llm.prices import Tokens, cost
from icl_bench.search import menu
from icl_bench.search.looks import look_sizes, most_to_confirm, with_whole_menu
from icl_bench.search.path import SearchPath, Stage
from icl_bench.search.problem import Problem
from icl_bench.search.rewriting import MOST_WORDINGS
from icl_bench.search.sufficiency import check_rows, notes_on_rows

WITHOUT_POOL = (Stage(40, 16), Stage(10, 32), Stage(6, 48), Stage(3, 96))
WITH_POOL = (Stage(80, 16), Stage(14, 32), Stage(8, 48), Stage(4, 96))
SMALLEST = (Stage(8, 4), Stage(4, 4), Stage(3, 6), Stage(2, 8))
OPENING_HEATS = 4
MANY_ROWS = 400  # with fewer, those that choose could neither find good sets nor be spared from confirming
CHOOSING_SHARE_OF_QUERIES = 0.3
CHOOSING_SHARE_OF_CAP = 0.4
USUAL_SHARE_OF_A_RACE = 0.7  # of the calls that it would take if no recipe were dropped
USUAL_CALLS_OF_A_GRID = 1.3  # for each row and each recipe that it starts with
USUAL_CALL = Tokens(prompt=500, completion=10)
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
    full, share = WITH_POOL if menu.rows_to_learn_from(problem) else WITHOUT_POOL, 1.0
    if problem.max_calls is not None:
        to_confirm = 3 * min(problem.offered - may_choose_on, most_to_confirm(problem.margin))
        allowed = max(CHOOSING_SHARE_OF_CAP * problem.max_calls, problem.max_calls - to_confirm)
        while _choosing_calls(_shrunk(full, share), may_choose_on) > allowed and _shrunk(full, share) != SMALLEST:
            share *= 0.95
    return _shrunk(full, share)


def first_path(problem: Problem) -> SearchPath:
    """A search before its first call."""
    check_rows(problem)
    most, choosing, schedule = most_to_confirm(problem.margin), list[str](), tuple[Stage, ...]()
    if problem.groups >= MANY_ROWS and not problem.grid:
        may_choose_on = int(CHOOSING_SHARE_OF_QUERIES * (problem.groups + len(problem.unlabelled)))
        schedule = _schedule(problem, may_choose_on)
        choosing = problem.labelled[: min(may_choose_on, _choosing_queries(schedule))]
    grid, seen = problem.grid, set(problem.grid.lessons.seen if problem.grid else ())
    labelled = sorted(problem.apart_from(choosing)[:most], key=seen.__contains__)
    confirming = (labelled + problem.unlabelled)[:most]
    path = SearchPath(
        margin=problem.margin,
        inputs=problem.inputs,
        offered=problem.offered,
        schedule=schedule,
        choosing=tuple(choosing),
        confirming=tuple(confirming),
        candidates=(problem.today,),
        metric=problem.metric,
        selectors=problem.selectors,
        pool=len(problem.task.pool),
        rows=tuple(problem.rows),
        rows_digest=problem.pool.digest,
        groups=problem.groups_among(labelled, {}),
        earlier_tries=problem.earlier_tries,
        unlabelled=len(confirming) > len(labelled),
        notes=notes_on_rows(problem),
    )
    if grid:
        path = replace(path, variants=grid.variants, grid=grid.digest, lessons=grid.lessons)
    if not choosing:
        if not (others := menu.whole_menu(problem)):
            raise BenchError("--icl-only compares what you give, so it needs a second --icl-model or --icl-prompt.")
        path = with_whole_menu(replace(path, candidates=(problem.today, *others), raced=len(labelled)))
    if grid:
        path = replace(path, openers=menu.openers(problem, path, grid))
    if problem.max_calls is not None and problem.max_calls < (least := _least_calls(path)):
        raise BenchError(
            f"A cap of {problem.max_calls:,} calls is too small to decide anything on {problem.task.name}: the "
            f"smallest search takes about {ceil(least / 10) * 10:,}. Raise --icl-max-calls or --icl-budget."
        )
    return path


def _least_calls(path: SearchPath) -> int:
    """Up to the first look."""
    if path.raced:
        return (1 + len(path.openers or path.contenders)) * path.contenders[0].looks[0].n
    return _choosing_calls(path.schedule, len(path.choosing)) + 3 * look_sizes(len(path.confirming))[0]


def least_with_a_teacher(problem: Problem, *, rewrites: bool) -> int:
    """The calls of the first look, once the teacher's rows and wordings have joined it."""
    path = first_path(problem)
    models = len({variant.model for variant in path.variants.values()})
    further = models + rewrites * MOST_WORDINGS * (models + 1)
    return _least_calls(path) + further * path.contenders[0].looks[0].n


class Forecast(NamedTuple):
    """What a search will cost. Demos are the mean number in a prompt."""

    usual_calls: int
    usual_demos: float
    most_calls: int
    most_demos: float
    choosing_queries: int
    confirming_queries: int
    notes: tuple[str, ...]
    usual_price: float = 1  # of a call, against one to today's model
    highest_price: float = 1


def forecast(problem: Problem) -> Forecast:
    """Needs no call and no retrieval. It raises what the search would raise about its size."""
    path = first_path(problem)
    if problem.grid:
        return _of_a_grid(problem, path, _of_a_race(problem, path))
    return _of_a_race(problem, path) if path.raced else _with_choosing(problem, path)


def _of_a_grid(problem: Problem, path: SearchPath, whole: Forecast) -> Forecast:
    """Few of its recipes are ever asked. A model with no price counts for nothing."""
    assert problem.grid
    asked = [path.candidates[index] for index in (0, *path.openers)]
    per_call = {model: cost(prices, USUAL_CALL) if prices else 0 for model, prices in problem.grid.prices.items()}
    todays = per_call[path.variants[""].model]
    ratios = [per_call[path.variant_of(one).model] / todays if todays else 1 for one in asked]
    usual = min(whole.usual_calls, round(USUAL_CALLS_OF_A_GRID * len(asked) * path.raced))
    return whole._replace(usual_calls=usual, usual_price=mean(ratios), highest_price=max(ratios))


def _of_a_race(problem: Problem, path: SearchPath) -> Forecast:
    """Only today's prompt and the two picks are asked on unlabelled rows."""
    race, unlabelled = len(path.candidates) * path.raced, 3 * (len(path.confirming) - path.raced)
    usual = max(_least_calls(path), round(USUAL_SHARE_OF_A_RACE * race))
    usual, most = (min(calls + unlabelled, problem.max_calls or calls + unlabelled) for calls in (usual, race))
    sizes = [candidate.k for candidate in path.candidates]
    dearest_first = sorted(sizes, reverse=True)[: len(sizes) if most == race else 3]
    return Forecast(usual, mean(sizes), most, mean(dearest_first), 0, len(path.confirming), path.notes)


def _with_choosing(problem: Problem, path: SearchPath) -> Forecast:
    today = problem.today.k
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
            notes += (
                f"The cap leaves calls for about {affordable:,} of them. That can show a large gain or loss, but it is "
                f"too few to show that an equally good prompt is within {100 * problem.margin:g} points.",
            )
    return Forecast(usual_calls, usual_demos, most_calls, most_demos, len(path.choosing), confirming, notes)
