"""Closed-form intervals with the query as the unit. They stay sound for 20 queries and for shares of 0 or 1."""

from collections.abc import Iterable
from math import isclose, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit  # scipy.stats has no faster form, and takes a second to import

ALPHA = 0.05


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    n: int

    def is_mean_of(self, values: Iterable[float]) -> bool:
        """Whether it stands for exactly these values, one for each query, and its interval holds their mean."""
        listed = list(values)
        if not listed or len(listed) != self.n:
            return len(listed) == self.n
        return isclose(self.value, sum(listed) / self.n, abs_tol=1e-6) and self.low <= self.value <= self.high


EMPTY = Estimate(nan, nan, nan, 0)


def share(hits: ArrayLike) -> Estimate:
    """Wilson's score interval for yes-or-no values."""
    values = np.asarray(hits, dtype=float)
    return share_of(float(values.mean()), len(values)) if len(values) else EMPTY


def share_of(value: float, n: int) -> Estimate:
    z = float(ndtri(1 - ALPHA / 2))
    centre = (value * n + z**2 / 2) / (n + z**2)
    half = z * sqrt(value * (1 - value) * n + z**2 / 4) / (n + z**2)
    return Estimate(value, max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half)), n)


def mean(fractions: ArrayLike) -> Estimate:
    """The mean of values from 0 to 1."""
    return _of_values(fractions, 0.0, 1)


def mean_score(scores: ArrayLike) -> Estimate:
    """As a share where every score is 0 or 1, and otherwise as a mean."""
    values = np.asarray(scores, dtype=float)
    return share(values) if ((values == 0) | (values == 1)).all() else mean(values)


def change(differences: ArrayLike, comparisons: int = 1) -> Estimate:
    """The mean of paired differences from -1 to 1; Bonferroni-corrected where one of several is picked out."""
    return _of_values(differences, -1.0, comparisons)


def _of_values(values: ArrayLike, floor: float, comparisons: int) -> Estimate:
    array = np.asarray(values, dtype=float)
    if not len(array):
        return EMPTY
    # Rounded, so that the order in which a library adds cannot move a printed digit.
    average, square = round(float(array.mean()), 12), round(float((array**2).mean()), 12)
    return _padded(average, square, len(array), floor, comparisons)


def _padded(average: float, square: float, n: int, floor: float, comparisons: int = 1) -> Estimate:
    """A t interval after adding one value at each end of the range, as Bonett and Price do for paired shares."""
    size = n + 2
    centre = (average * n + floor + 1) / size
    variance = (square * n + floor**2 + 1) / size - centre**2
    half = float(stdtrit(size - 1, 1 - ALPHA / 2 / comparisons)) * sqrt(variance / size)
    return Estimate(average, max(floor, min(average, centre - half)), min(1.0, max(average, centre + half)), n)
