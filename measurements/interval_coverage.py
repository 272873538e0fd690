"""How often the 95% intervals cover the truth, in seeded worlds whose truth is known.

python -m measurements.interval_coverage
"""

import numpy as np
from scipy.stats import betabinom
from tabulate import tabulate

from icl_bench.stats import change, mean, mean_score, share

N, A, B = 8, 0.5, 0.46  # a query's chance of success follows Beta(A, B), near the paper's gsm8k
COUNTS = betabinom(N, A, B).pmf(range(N + 1))
MEAN = A / (A + B)
EASY_NEXT = np.average([(k + A) / (N + A + B) for k in (6, 7, 8)], weights=COUNTS[6:])

# name -> (the truth, its interval from the positive counts and one further reply to each query)
CASES = {
    "`all_demos`": (MEAN, lambda counts, reply: share(reply)),
    "`one_expected`": (MEAN, lambda counts, reply: mean(counts / N)),
    "`one_positive`": (1 - COUNTS[0], lambda counts, reply: share(counts > 0)),
    "`easy_share`": (COUNTS[6:].sum(), lambda counts, reply: share(counts >= 6)),
    "`add_positive`, on the easy queries": (EASY_NEXT, lambda counts, reply: share(reply[counts >= 6])),
    "`all_demos` - `one_expected`": (0, lambda counts, reply: change(reply - counts / N)),
    "`one_positive` - `all_demos`": (1 - COUNTS[0] - MEAN, lambda counts, reply: change((counts > 0) - 1.0 * reply)),
}


# Scores from 0 to 1, as a function of a generator and a size, with their true mean.
FRACTIONS = {
    "spread scores, Beta(2, 2)": (lambda rng, n: rng.beta(2, 2, n), 0.5),
    "mostly near 1, Beta(4, 0.3)": (lambda rng, n: rng.beta(4, 0.3, n), 4 / 4.3),
    "0.9, but 0 for one in 20": (lambda rng, n: 0.9 * (rng.random(n) > 0.05), 0.9 * 0.95),
    "a judge's 0, 0.5 and 1": (lambda rng, n: rng.choice([0, 0.5, 1], n, p=[0.2, 0.05, 0.75]), 0.775),
}


def coverage_of_fractions(queries, worlds):
    """Of the mean score, and of its paired difference from scores that are a tenth lower."""
    rng, rates = np.random.default_rng(queries), {}
    for name, (draw, truth) in FRACTIONS.items():
        means = [mean_score(draw(rng, queries)) for _ in range(worlds)]
        changes = [change(draw(rng, queries) - 0.9 * draw(rng, queries)) for _ in range(worlds)]
        rates[name] = (
            np.mean([one.low <= truth <= one.high for one in means]),
            np.mean([one.low <= 0.1 * truth <= one.high for one in changes]),
        )
    return rates


def coverage(queries, worlds):
    rng = np.random.default_rng(queries)
    covered = dict.fromkeys(CASES, 0)
    for _ in range(worlds):
        chances = rng.beta(A, B, queries)
        counts, reply = rng.binomial(N, chances), rng.random(queries) < chances
        for name, (truth, interval) in CASES.items():
            _, low, high, _ = interval(counts, reply)
            covered[name] += low <= truth <= high
    return {name: count / worlds for name, count in covered.items()}


if __name__ == "__main__":
    few, many = coverage(25, 10_000), coverage(500, 10_000)
    rows = [(name, f"{few[name]:.1%}", f"{many[name]:.1%}") for name in CASES]
    print(tabulate(rows, ("interval of", "25 queries", "500 queries"), "github"))
    few, many = coverage_of_fractions(25, 10_000), coverage_of_fractions(500, 10_000)
    rows = [(name, *(f"{rate:.1%}" for rate in (*few[name], *many[name]))) for name in FRACTIONS]
    print(tabulate(rows, ("scores", "mean, 25", "difference, 25", "mean, 500", "difference, 500"), "github"))
