"""What luck alone predicts: demos are interchangeable, and each query has only its own chance of success."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, gammaln

from icl_bench.analysis.table import OutcomeTable
from icl_bench.experiments.matrix import easy_from, hard_up_to

_EDGE = 1e-6  # keeps the beta distribution proper where the data sit at its limits


@dataclass(frozen=True)
class Luck:
    """A beta-binomial model. Both arrays are indexed by a query's number of positive demos."""

    shares: NDArray[np.float64]
    next_try: NDArray[np.float64]  # the accuracy of any further prompt, whatever demos it holds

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

    @property
    def _easy(self) -> slice:
        return slice(easy_from(len(self.shares) - 1), None)

    @property
    def _hard(self) -> slice:
        return slice(hard_up_to(len(self.shares) - 1) + 1)

    @property
    def one_positive(self) -> float:
        return float(1 - self.shares[0])

    @property
    def easy_share(self) -> float:
        return float(self.shares[self._easy].sum())

    @property
    def hard_share(self) -> float:
        return float(self.shares[self._hard].sum())

    @property
    def add_positive(self) -> float:
        """Accuracy on easy queries with two or more demos."""
        return self._accuracy_within(self._easy)

    @property
    def add_negative(self) -> float:
        return self._accuracy_within(self._hard)

    def _accuracy_within(self, counts: slice) -> float:
        return float(np.average(self.next_try[counts], weights=self.shares[counts] + np.finfo(float).tiny))
