"""How often the 95% intervals cover the truth, in seeded worlds whose truth is known.

python -m tests.measure.interval_coverage
"""

import numpy as np
from scipy.stats import betabinom
from tabulate import tabulate

from icl_bench.stats.intervals import change, mean, share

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
