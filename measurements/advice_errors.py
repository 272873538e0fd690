"""How often the study advises a shorter prompt, and how often a wrong one, in seeded worlds whose truth is known.

python -m measurements.advice_errors
"""

import random

from tabulate import tabulate

from icl_bench.study.analysis.summary import Summary
from tests.simulated.tables import result_in

DEMOS, MARGIN, ACCURACY = 8, 0.05, 0.8
BEST_ALONE = (1, 2, 3, 4)


def at_the_margin(demos):
    return 0 if len(demos) == DEMOS else MARGIN


def best_four_clash(demos):
    if len(demos) == 1:
        return 0.15 if demos[0] in BEST_ALONE else 0.35
    return 0.08 if demos == BEST_ALONE else 0 if len(demos) >= 4 else 0.2


# name -> (a set's true loss against all demos, the share of queries on which each prompt has its own luck)
WORLDS = {
    "every shorter prompt loses exactly the margin, with no noise": (at_the_margin, 0),
    "every shorter prompt loses exactly the margin": (at_the_margin, 0.2),
    "the four best alone lose 8 points together, and other fours none": (best_four_clash, 0.1),
    "two demos or more lose nothing": (lambda demos: 0 if len(demos) >= 2 else 0.2, 0.1),
}


def advised_sets(loss, noise, queries, runs):
    """The advice of each run that drops demos."""
    for run in range(runs):
        chance = random.Random(run)
        is_known = [chance.random() < ACCURACY for _ in range(queries)]

        def is_right(query, demos, chance=chance, is_known=is_known):
            knows = chance.random() < ACCURACY if chance.random() < noise else is_known[query]
            return knows and chance.random() >= loss(demos) / ACCURACY

        if len(demos := Summary(result_in(is_right, queries, DEMOS)).advice.demos) < DEMOS:
            yield demos


if __name__ == "__main__":
    runs, rows = 400, []
    for name, (loss, noise) in WORLDS.items():
        advised = list(advised_sets(loss, noise, 300, runs))
        wrong = sum(loss(demos) >= MARGIN for demos in advised)
        rows.append((name, f"{(len(advised) - wrong) / runs:.1%}", f"{wrong / runs:.1%}"))
    print(tabulate(rows, ("world", "rightly shorter", "wrongly shorter"), "github"))
