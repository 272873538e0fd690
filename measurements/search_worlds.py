"""The search in simulated worlds whose truth is known: `python -m measurements.search_worlds [--share 0.1] [NAME...]`.

Each run has 24 demos, 1,200 queries and a margin of 5 points. It prints the tables of docs/search.md.
"""

import argparse
from collections.abc import Callable
from math import ceil
from statistics import fmean, median
from typing import NamedTuple

from icl_bench.search.audit import suspects
from tests.simulated import search_worlds as worlds
from tests.simulated.search_worlds import Run

MARGIN = 0.05
MOST_RUNS = {0.12: 400, 0.3: 100}  # by the share of queries on which equally good prompts differ


def is_false(world, decision):
    if not decision.confirmed:
        return False
    return world.true_gain(decision.candidate) <= (1e-9 if decision.verdict == "better" else -MARGIN)


def named(run):
    return [suspect.row for suspect in suspects(run.evidence)]


def confirmed_with(most):
    return lambda world, run: run.shortest.confirmed and run.shortest.candidate.k <= most


def better(world, run):
    return run.best.verdict == "better"


def gains_over(points):
    return lambda world, run: world.true_gain(run.best.candidate) > points / 100


def retrieves_few(world, run):
    return better(world, run) and run.best.candidate.selector == "bm25" and run.best.candidate.k <= 4


def names_culprit(world, run):
    return named(run)[:1] == [f"d{world.culprit}"]


def names_any(world, run):
    return bool(named(run))


def best_is_near(ceiling):
    return lambda world, run: world.true_gain(run.best.candidate) + world.accuracy(world.today) > ceiling(world) - 0.03


class Case(NamedTuple):
    name: str
    world: type
    measures: dict[str, Callable]
    runs: int = 200
    caps: tuple[int | None, ...] = (None,)  # each goes on with the search that the one before it left
    queries: int = 1200


CASES = [
    Case("any 2 demos do", worlds.AnyTwo, {"`shortest` confirmed with 2 or 3 demos": confirmed_with(3)}),
    Case("each of 6 labels needs a demo", worlds.OneForEachLabel, {"confirmed with 8 or fewer": confirmed_with(8)}),
    Case(
        "a mislabelled demo costs 10 points",
        worlds.Mislabelled,
        {"`best` is `better`": better, "the demo is named": names_culprit},
    ),
    Case("a pool of 300 of unseen quality", worlds.VariedPool, {"`best` is truly over 5 points better": gains_over(5)}),
    Case(
        "only a similar demo helps",
        worlds.SimilarHelps,
        {"`best` retrieves 4 or fewer, and is `better`": retrieves_few},
        100,
    ),
    Case("every shorter prompt loses 5.1 points", worlds.ShorterLoses, {}, 400),
    Case("the same, with a cap of 1,500 that is then lifted", worlds.ShorterLoses, {}, 400, (1500, None)),
    Case("all prompts are equal", worlds.World, {}, 400),
    Case("the same, with a cap of 1,000 that is then lifted", worlds.World, {}, 400, (1000, None)),
    Case(
        "a demo costs 10 points on all labels",
        worlds.Harmful,
        {"`best` is `better`": better, "the demo is named": names_culprit},
        100,
    ),
    Case("good alone, bad together", worlds.BadTogether, {"`best` is `better`": better}, 100),
    Case(
        "the last demo matters",
        worlds.Recency,
        {
            "`best` is within 3 points of the best order": best_is_near(
                lambda world: 0.75 + max(map(world.as_last.get, world.today))
            ),
            "`shortest` confirmed": confirmed_with(23),
        },
        100,
    ),
    Case("each halving costs 3 points", worlds.MoreIsBetter, {"`shortest` confirmed": confirmed_with(23)}, 100),
    Case(
        "sets differ by chance",
        worlds.Fickle,
        {"`shortest` confirmed": confirmed_with(23), "an innocent demo is named": names_any},
        100,
    ),
    Case("any 2 demos do; a cap of 2,000", worlds.AnyTwo, {"`shortest` confirmed": confirmed_with(23)}, 100, (2000,)),
    Case("any 2 demos do; 300 queries", worlds.AnyTwo, {"`shortest` confirmed": confirmed_with(23)}, 400, queries=300),
    Case(
        "only a similar demo helps; 200 queries, a cap of 500",
        worlds.SimilarHelps,
        {"`best` is `better`": better},
        100,
        (500,),
        200,
    ),
]


def measure(case, disagreement, seed):
    """Whether one run meets each measure, whether it gave a false verdict at any cap, and its calls."""
    world, run, decisions = case.world(seed, disagreement, case.queries), None, []
    for cap in case.caps:
        run = Run(world, stored=run and run.path, max_calls=cap)
        decisions += run.decisions
    met = {name: bool(test(world, run)) for name, test in case.measures.items()}
    return met | {"false": any(is_false(world, decision) for decision in decisions), "calls": len(world.recorded)}


def table_row(case, groups):
    """`groups` holds the measured runs at each disagreement."""

    def each(name, summary, form):
        return " / ".join(format(summary(run[name] for run in runs), form) for runs in groups)

    counts = " / ".join(dict.fromkeys(f"{len(runs):,}" for runs in groups))
    results = "; ".join(f"{name}: {each(name, fmean, '.0%')}" for name in case.measures)
    return f"| {case.name} | {counts} | {results} | {each('false', fmean, '.1%')} | {each('calls', median, ',.0f')} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the worlds whose names hold one of these")
    parser.add_argument("--share", type=float, default=1.0, help="make this share of the runs")
    arguments = parser.parse_args()
    print("| World | Runs | Result | Any false verdict | Median calls |\n|---|---|---|---|---|")
    for case in CASES:
        if not arguments.names or any(name in case.name for name in arguments.names):
            groups = [
                [measure(case, disagreement, seed) for seed in range(ceil(min(case.runs, most) * arguments.share))]
                for disagreement, most in MOST_RUNS.items()
            ]
            print(table_row(case, groups), flush=True)


if __name__ == "__main__":
    main()
