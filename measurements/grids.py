"""The search over three models and three wordings, in simulated worlds: `python -m measurements.grids`."""

import argparse
from dataclasses import replace
from functools import cache
from statistics import fmean

from icl_bench.llm.prices import cost, mean_tokens
from icl_bench.search.evidence import trials_of
from icl_bench.search.path import TODAY
from icl_bench.search.showing import Showing
from measurements.few_rows import heading, is_false, line
from tests.simulated import grid_worlds as worlds
from tests.simulated.search_worlds import Run, result_of


class Judged:
    def __init__(self, world, **teaching):
        self.world, self.run = world, Run(world, world.problem(**teaching))
        search = result_of(self.run)
        self.search = replace(search, info=replace(search.info, prices=worlds.PRICES["large"]))
        self.accuracy = cache(world.accuracy)
        self.picks = {pick.pick: pick.candidate for pick in self.search.decisions}

    def gain(self, candidate):
        return round(self.accuracy(candidate) - self.accuracy(self.search.today), 9)

    @property
    def errs(self):
        return any(is_false(pick, self.gain(pick.candidate)) for pick in self.search.shown_picks if pick.confirmed)

    @property
    def recommended(self):
        return self.search.recommended.candidate if self.search.recommended else self.search.today

    def is_small_and_retrieves(self, candidate):
        return self.search.model_of(candidate) == "small" and candidate.nearest > 0

    @property
    def best_of_the_small(self):
        """The true accuracy of the small model's recipe that the search thinks most of."""
        return next(
            self.accuracy(one.candidate) for one in self.search.tried if self.search.model_of(one.candidate) == "small"
        )

    @property
    def share_of_the_grid(self):
        """Of the dollars that asking every recipe on every row would take."""
        problem, path = self.run.problem, self.run.path
        whole = replace(path, contenders=tuple(each._replace(asked=path.raced) for each in path.contenders))
        whole = Showing(problem, whole, None).completed(whole)
        candidates = (TODAY, *(each.candidate for each in whole.contenders))
        trials = {
            trial for index in candidates for trial in trials_of(whole, problem.pool.numbers, index, path.confirming)
        }
        return self._dollars(self.run.outcomes) / self._dollars(map(self.world.answer, trials))

    def _dollars(self, outcomes):
        variants = self.run.path.variants
        return sum(cost(worlds.PRICES[variants[one.trial.variant].model], mean_tokens([one.reply])) for one in outcomes)


def measure(seeds):
    """Each world, what is counted there, and a figure for each run."""
    shares = []

    def searched(world, **teaching):
        runs = [Judged(world(seed), **teaching) for seed in seeds]
        shares.extend(run.share_of_the_grid for run in runs[:5] if not teaching)
        return runs

    runs, name = searched(worlds.SmallNeedsRetrieval), "the smallest model matches yours only with retrieved demos"
    yield name, "it is `cheapest`", [run.is_small_and_retrieves(run.picks["cheapest"]) for run in runs]
    yield "", "it is recommended", [run.is_small_and_retrieves(run.recommended) for run in runs]
    runs, name = searched(worlds.CheaperLoses), "every cheaper recipe loses 10 points"
    yield name, "one is recommended", [run.gain(run.recommended) < 0 for run in runs]
    runs, name = searched(worlds.CheaperJustLoses), "every cheaper recipe loses 5.1 points"
    yield name, "a false verdict", [run.errs for run in runs]
    yield "", "one is recommended", [run.gain(run.recommended) < 0 for run in runs]
    runs, name = searched(worlds.OneWordingWins), "one wording is 10 points better"
    yield name, "`best` has it", [run.search.wording_of(run.picks["best"]) == "terse.yaml" for run in runs]
    alone = searched(worlds.LearnsFromALog, teacher=None)
    for name, share in (("90% right", 0.9), ("30% right", 0.3)):
        pairs = list(zip(searched(worlds.LearnsFromALog, teacher=share), alone, strict=True))
        gains = [taught.best_of_the_small - other.best_of_the_small for taught, other in pairs]
        yield f"60 rows, a log of 2,000 and a teacher that is {name}", "the small model's gain, in points", gains
        gains = [taught.accuracy(taught.recommended) - other.accuracy(other.recommended) for taught, other in pairs]
        yield "", "the recommendation's gain, in points", gains
    runs, name = searched(worlds.WriterCopies, rewrite=True), "the writer copies the rows that it saw, and adds nothing"
    yield name, "a false verdict", [run.errs for run in runs]
    yield "the first five runs with no teacher, of each world", "the search's share of the whole grid's dollars", shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=10_000)
    options = parser.parse_args()
    heading("World", "Figure", "Mean")
    for world, what, figures in measure(range(options.first_seed, options.first_seed + options.runs)):
        line(world, what, f"{100 * fmean(figures):+z.1f}" if "points" in what else f"{fmean(figures):.0%}")


if __name__ == "__main__":
    main()
