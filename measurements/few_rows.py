"""The search on a small file, with simulated models that read real text: `python -m measurements.few_rows`.

Each run draws its rows anew, and is judged on 500 that the search never saw. It prints the tables of docs/search.md.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import pairwise
from math import isnan, nan
from statistics import fmean
from typing import NamedTuple

from icl_bench.core import BenchError
from icl_bench.search import menu
from icl_bench.search.path import Candidate, in_prompt_order
from icl_bench.search.retrieval import retriever
from tests.simulated import search_worlds
from tests.simulated.search_worlds import Run, result_of
from tests.simulated.text_worlds import WORLDS

MARGIN, DEMOS = 0.05, 12
FOUR = Candidate("bm25", 4)
CHANCES = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 1.01)

HARD_WORLDS = {  # each with its share of the runs
    "all prompts are equal": (search_worlds.World, 0.5),
    "every other prompt loses 5.1 points": (search_worlds.OthersLose, 1),
    "every other prompt loses 10 points": (search_worlds.WellTuned, 0.2),
    "one of your demos is worth 10 points": (search_worlds.OneKeyDemo, 0.2),
}


class Measured(NamedTuple):
    """Gains are on the unseen rows, over today's prompt."""

    today: float
    gain: float  # of the recommendation
    hindsight: float
    always_four: float
    menu: list[float]  # each recipe's
    overstated: float  # the accuracy shown for `best`, less its true one
    is_false: bool
    is_proved: bool
    chances: list[tuple[float, bool]]  # for each pick, and whether it came true
    calls: float  # for each row


def measure(name, rows, seed):
    """None where the file is refused, for having one label or too few groups."""
    world = WORLDS[name](seed, rows)
    try:
        run = Run(world)
    except BenchError:
        return None
    search, problem = result_of(run), run.problem
    names, recipes = list(problem.rows), menu.whole_menu(problem)
    nearest = retriever(problem.rows.values(), "bm25", matching="grams")(world.unseen, max(each.k for each in recipes))

    @cache
    def accuracy(candidate):
        shown = (in_prompt_order(candidate.rows, (names[n] for n in found), candidate.nearest) for found in nearest)
        replies = (world.reply(row, [problem.rows[name] for name in next(shown)]) for row in world.unseen)
        return fmean(reply == row.answer for reply, row in zip(replies, world.unseen, strict=True))

    def gain(candidate):
        return 0.0 if world.equal else round(accuracy(candidate) - accuracy(search.today), 9)

    def came_true(pick):
        return gain(pick.candidate) > 0 if pick.pick == "best" else gain(pick.candidate) > -MARGIN

    picks = [pick for pick in search.decisions if pick.candidate != search.today]
    return Measured(
        today=accuracy(search.today),
        gain=gain(search.recommended.candidate) if search.recommended else 0.0,
        hindsight=max(0.0, *map(gain, recipes)),
        always_four=gain(FOUR),
        menu=list(map(gain, recipes)),
        overstated=search.best.accuracy - accuracy(search.best.candidate),
        is_false=any(is_false(pick, gain(pick.candidate)) for pick in picks),
        is_proved=bool(search.recommended and search.recommended.confirmed),
        chances=[(pick.chance, came_true(pick)) for pick in picks if not isnan(pick.chance)],
        calls=run.path.calls / rows,
    )


def is_false(pick, gain):
    return pick.confirmed and gain <= (1e-9 if pick.verdict == "better" else -MARGIN)


def errs(world_type, seed):
    """Whether a verdict is false, and whether the recommendation loses over 5 points."""
    world = world_type(seed, disagreement=0.3, queries=100, demos=DEMOS)
    search = result_of(Run(world))
    true_gain, advice = cache(world.true_gain), search.recommended
    is_wrong = any(is_false(pick, true_gain(pick.candidate)) for pick in search.decisions if pick.confirmed)
    return is_wrong, bool(advice) and true_gain(advice.candidate) < -MARGIN


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    line(*cells)
    line(*["---"] * len(cells))


def mean(runs: Sequence[Measured], figure: str) -> float:
    return fmean(getattr(run, figure) for run in runs)


def harmed(runs):
    return fmean(run.gain < -MARGIN for run in runs)


def best_on_average(runs):
    """The gain of always using the one recipe that suits this world best. Hindsight also picks up each run's luck."""
    return max(0.0, *map(fmean, zip(*(run.menu for run in runs), strict=False)))


def print_worlds(by_world):
    gains = "Best in hindsight", "Always 4 retrieved", "Recommended"
    heading("World", "Yours", *gains, "Over 5 worse", "Proved", "False verdict", "Shown less true", "Calls a row")
    for name, runs in by_world.items():
        points = [f"{100 * mean(runs, figure):+z.1f}" for figure in ("hindsight", "always_four", "gain", "overstated")]
        shares = f"{harmed(runs):.1%}", f"{mean(runs, 'is_proved'):.0%}", f"{mean(runs, 'is_false'):.1%}"
        line(name, f"{mean(runs, 'today'):.0%}", *points[:3], *shares, points[3], f"{mean(runs, 'calls'):.1f}")


def print_sizes(by_size):
    worst = "Over 5 worse", "False verdict", "Shown less true", "Most calls a row"
    heading("Rows", "Worlds", "Runs", "Share of the gain", "Always 4 retrieved", "Knowing the world", *worst)
    for rows, by_world in sorted(by_size.items()):
        worlds, everyone = by_world.values(), [run for runs in by_world.values() for run in runs]
        shares = (f"{mean(everyone, figure) / mean(everyone, 'hindsight'):.0%}" for figure in ("gain", "always_four"))
        knowing = f"{fmean(map(best_on_average, worlds)) / mean(everyone, 'hindsight'):.0%}"
        errors = f"{max(map(harmed, worlds)):.1%}", f"{max(mean(runs, 'is_false') for runs in worlds):.1%}"
        overstated = f"{100 * max((mean(runs, 'overstated') for runs in worlds), key=abs):+z.1f}"
        calls = f"{max(run.calls for run in everyone):.1f}"
        line(f"{rows:,}", len(worlds), f"{len(everyone):,}", *shares, knowing, *errors, overstated, calls)


def print_chances(by_world):
    chances = [pair for runs in by_world.values() for run in runs for pair in run.chances]
    heading("`chance`", "Picks", "Came true")
    for low, high in pairwise(CHANCES):
        held = [came_true for chance, came_true in chances if low <= chance < high]
        line(f"{low:.0%} to {min(high, 1):.0%}", f"{len(held):,}", f"{fmean(held) if held else nan:.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100, 30, 50, 200, 1000])
    parser.add_argument("--runs", type=int, default=200, help="for each world with 100 rows; other sizes get fewer")
    parser.add_argument("--hard-runs", type=int, default=1000, help="for each of the hardest worlds for a verdict")
    parser.add_argument("--first-seed", type=int, default=10_000)
    options, by_size = parser.parse_args(), {}
    with ProcessPoolExecutor() as workers:

        def repeated(function, *arguments, runs):
            seeds = range(options.first_seed, options.first_seed + runs)
            return list(workers.map(function, *([each] * runs for each in arguments), seeds, chunksize=5))

        for rows in options.rows:
            runs = options.runs if rows == 100 else options.runs // (2 if rows < 100 else rows // 50)
            measured = {name: repeated(measure, name, rows, runs=runs) for name in WORLDS}
            by_size[rows] = {
                name: list(filter(None, found)) for name, found in measured.items() if sum(map(bool, found)) > runs / 2
            }
            if rows == 100:
                print_worlds(by_size[100])
                print_chances(by_size[100])
        print_sizes(by_size)
        heading("World", "Runs", "Any false verdict", "Over 5 worse")
        for name, (world, share) in HARD_WORLDS.items() if options.hard_runs else ():
            found = repeated(errs, world, runs=round(share * options.hard_runs))
            line(name, f"{len(found):,}", *(f"{fmean(each):.1%}" for each in zip(*found, strict=True)))


if __name__ == "__main__":
    main()
