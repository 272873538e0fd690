"""Ways to plan the looks of one confirmation, compared by simulation: `python -m measurements.search_looks`."""

import numpy as np
from tabulate import tabulate

from icl_bench.search.looks import LOOK_RATIO, look_sizes
from icl_bench.stats import critical_values

QUERIES, ALPHA, MARGIN, RUNS = 960, 0.0225, 0.05, 100_000
# The ratio of each look to the one before, and the power of the share of queries by which alpha is spent.
PLANS = {
    "one look": (1000, 1),
    "each twice the last": (2, 1),
    "each 1.35 times the last (used)": (LOOK_RATIO, 1),
    "the same, spending early": (LOOK_RATIO, 0.5),
    "the same, spending late": (LOOK_RATIO, 3),
    "each 1.1 times the last": (1.1, 1),
}


def tango_z(gains, losses, n, mean):
    """Tango's score statistic in closed form, with a continuity correction."""
    b = -gains - losses + (2 * n - gains + losses) * mean
    loss_rate = (np.sqrt(np.maximum(b**2 + 8 * n * losses * mean * (1 - mean), 0)) - b) / (4 * n)
    return (gains - losses - 0.5 - n * mean) / np.sqrt(n * (2 * loss_rate + mean * (1 - mean)))


def simulate(sizes, bounds, disagreement, change):
    """The share of runs that end as `enough`, and the mean number of queries that they all take."""
    rates = [(disagreement + change) / 2, (disagreement - change) / 2, 1 - disagreement]
    steps = np.random.default_rng(0).multinomial(np.diff([0, *sizes]), rates, (RUNS, len(sizes))).cumsum(axis=1)
    passed = tango_z(steps[..., 0], steps[..., 1], np.array(sizes), -MARGIN) > np.array(bounds)
    return passed.any(axis=1).mean(), np.where(passed, sizes, sizes[-1]).min(axis=1).mean()


def main():
    rows = []
    for name, (ratio, power) in PLANS.items():
        sizes = look_sizes(QUERIES, ratio)
        bounds = critical_values(sizes, tuple(ALPHA * (size / QUERIES) ** power for size in sizes))
        equal = [simulate(sizes, bounds, disagreement, 0) for disagreement in (0.12, 0.3)]
        false = max(simulate(sizes, bounds, disagreement, -MARGIN)[0] for disagreement in (0.05, 0.12, 0.3))
        confirmed, queries = " / ".join(f"{s:.0%}" for s, _ in equal), " / ".join(f"{n:.0f}" for _, n in equal)
        rows.append([name, len(sizes), confirmed, queries, f"{false:.2%}"])
    print(tabulate(rows, ["Plan", "Looks", "Confirmed", "Mean queries", "Falsely confirmed"], "github"))


if __name__ == "__main__":
    main()
