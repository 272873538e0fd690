"""The rows of summary.csv, and what luck alone predicts for them. A metric whose experiment was not run has no row."""

from collections.abc import Iterator
from math import comb

import numpy as np
import pandas as pd
from scipy.special import betaln, gammaln

from icl_bench.stats import Estimate, Floats, mean, mean_score, share
from icl_bench.store.outcomes import Arm
from icl_bench.study.analysis.table import OutcomeTable
from icl_bench.study.experiment import easy_from, hard_up_to

SELECTORS = ("best_fixed", "bm25", "neighbours", "majority_vote")
_LISTED_FIRST = ("all_demos", "one_random", *SELECTORS)
_CURVES_FIRST = ("add_positive", "add_negative", "random_k")
_NOT_A_MEAN_SCORE = ("matrix", "one_positive", "retest_matrix", "pass_at")

Metrics = dict[tuple[str, int | None], Estimate]
_EDGE = 1e-6  # keeps the beta distribution proper where the data sit at its limits


def pass_at(table: OutcomeTable, k: int) -> pd.Series:
    """Each query's expected best score among k of its N sampled replies, drawn without replacement.

    With scores of 0 and 1, that is the chance that they hold a right one.
    """
    n, scores = table.info.demos, table.grid("pass_at", columns="draw")
    # The best of the k is a given reply if the other k - 1 all come from those that rank below it.
    chances = [comb(below, k - 1) / comb(n, k) for below in range(n)]
    return pd.Series(np.sort(scores.to_numpy()) @ chances, scores.index).round(12)


def _from_matrix(table: OutcomeTable) -> Iterator[tuple[str, int | None, Estimate]]:
    positives, counts = table.positives.to_numpy(), range(table.info.demos + 1)
    yield "one_expected", None, mean(table.one_expected)
    yield "one_positive", None, mean_score(table.one_positive)
    yield from (("positive_share", k, share(positives == k)) for k in counts)
    yield "easy_share", None, share(table.easy)
    yield "hard_share", None, share(table.hard)
    for name in ("all_demos", "one_random"):
        if table.has(name):
            scores = table.scores(name).to_numpy()
            yield from ((f"{name}_by_count", k, mean_score(scores[positives == k])) for k in counts)
    if table.has("retest_matrix"):
        yield "retest_one_expected", None, mean(table.grid("retest_matrix").mean(axis="columns"))
        yield "retest_single_positive", None, mean(table.retest_of_singles(positive=True)[table.easy])
        yield "retest_single_negative", None, mean(table.retest_of_singles(positive=False)[table.hard])


def metrics_of(table: OutcomeTable) -> Metrics:
    """An experiment with no formula of its own here gets its mean score, under its name."""
    metrics: Metrics = {(name, None): mean_score(table.scores(name)) for name in filter(table.has, _LISTED_FIRST)}
    if table.has("matrix"):
        metrics |= {(name, k): estimate for name, k, estimate in _from_matrix(table)}
    curves = [Arm(name, k) for name in _CURVES_FIRST for k in table.counts(name)]
    for arm in dict.fromkeys([*curves, *table.arms]):
        if arm not in metrics and arm.experiment not in _NOT_A_MEAN_SCORE:
            metrics[arm] = mean_score(table.scores(*arm))
    if table.has("pass_at"):
        n = table.info.demos
        metrics |= {("pass_at", k): (mean_score if k == n else mean)(pass_at(table, k)) for k in range(1, n + 1)}
    return metrics


class Luck:
    """A beta-binomial model, in which demos are interchangeable and each query has only its own chance of success.

    Both arrays are indexed by a query's number of positive demos.
    """

    def __init__(self, shares: Floats, next_try: Floats) -> None:
        self.shares = shares
        self.next_try = next_try  # the accuracy of any further prompt, whatever demos it holds
        n = len(shares) - 1
        easy, hard = range(easy_from(n), n + 1), range(hard_up_to(n) + 1)
        # Its predictions, under the names of the metrics. Those of the curves are for two or more demos.
        self.one_positive = float(1 - shares[0])
        self.easy_share, self.hard_share = float(shares[easy].sum()), float(shares[hard].sum())
        self.add_positive, self.add_negative = self.accuracy_within(easy), self.accuracy_within(hard)

    @classmethod
    def with_beta(cls, a: float, b: float, n: int) -> "Luck":
        k = np.arange(n + 1)
        ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
        return cls(np.exp(ways + betaln(k + a, n - k + b) - betaln(a, b)), (k + a) / (n + a + b))

    @classmethod
    def fit(cls, table: OutcomeTable) -> "Luck":
        """By the method of moments."""
        n, counts = table.info.demos, table.positives.to_numpy()
        chance = np.clip(counts.mean() / n, _EDGE, 1 - _EDGE)
        correlation = np.clip((counts.var() / (n * chance * (1 - chance)) - 1) / (n - 1), _EDGE, 1 - _EDGE)
        concentration = 1 / correlation - 1
        return cls.with_beta(chance * concentration, (1 - chance) * concentration, n)

    def accuracy_within(self, counts: range) -> float:
        """On the queries with these numbers of positive demos."""
        return float(np.average(self.next_try[counts], weights=self.shares[counts] + np.finfo(float).tiny))

    def on_curve(self, curve: str, k: int) -> float:
        """A curve starts with the very demo that made its queries right, or wrong."""
        start, later = (1.0, self.add_positive) if curve == "add_positive" else (0.0, self.add_negative)
        return start if k == 1 else later
