"""A paired comparison that is looked at a few planned times, with one bound on error over all its looks."""

from collections.abc import Callable
from functools import lru_cache
from math import ceil, floor, nan, sqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from icl_bench.stats.intervals import EMPTY, Estimate

Floats = NDArray[np.float64]
_DIGITS = 10**4  # bounds are rounded outwards, so that a printed bound agrees with its verdict
_LEAST_MEAN = -1 + 1e-6  # at -1 itself the variance is not defined


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq  # here, to keep it out of start-up

    return float(brentq(function, low, high, xtol=1e-8))


@lru_cache
def critical_values(sizes: tuple[int, ...], spent: tuple[float, ...]) -> tuple[float, ...]:
    """The z that each look must pass, so that the one-sided error up to look i is `spent[i]`.

    This is Lan and DeMets's error spending. The sum of the differences is taken as a normal random walk, and the
    chances of the walks that have not yet passed a look are carried forward on a grid.
    """
    positions, chances = np.zeros(1), np.ones(1)
    values: list[float] = []
    for size, step, share in zip(sizes, np.diff([0, *sizes]), np.diff([0, *spent]), strict=True):
        bound = _bound_passed_by(share, positions, chances, sqrt(step), most=10 * sqrt(size))
        values.append(round(bound / sqrt(size), 3))
        edges = np.linspace(-5 * sqrt(size), bound, 301)
        chances = np.diff(ndtr((edges[:, None] - positions) / sqrt(step)) @ chances)
        positions = (edges[1:] + edges[:-1]) / 2
    return tuple(values)


def _bound_passed_by(share: float, positions: Floats, chances: Floats, spread: float, most: float) -> float:
    return _root(lambda bound: float(ndtr((positions - bound) / spread) @ chances) - share, 0, most)


def paired_interval(differences: ArrayLike, z: float) -> Estimate:
    """The score interval for the mean of paired differences from -1 to 1, with a continuity correction.

    For right-or-wrong outcomes it is Tango's interval. It judges each possible mean by the variance that the
    differences would have if that mean were true, so a sample with few differences does not pass for a certain one.
    """
    array = np.asarray(differences, dtype=float).round(9)
    if not len(array):
        return EMPTY
    values, counts = np.unique(array, return_counts=True)
    return _interval(tuple(values), tuple(counts), z)


@lru_cache  # each round of a search goes over the earlier looks again
def _interval(distinct: tuple[float, ...], counts: tuple[int, ...], z: float) -> Estimate:
    n = int(sum(counts))
    values, shares = np.array(distinct), np.array(counts) / n
    low, high = _lower_bound(values, shares, n, z), -_lower_bound(-values, shares, n, z)
    mean = round(float(values @ shares), 9) + 0.0  # adding 0.0 turns -0.0 into 0.0
    return Estimate(mean, floor(low * _DIGITS) / _DIGITS, ceil(high * _DIGITS) / _DIGITS, n)


def _lower_bound(values: Floats, shares: Floats, n: int, z: float) -> float:
    corrected = float(values @ shares) - 0.5 / n

    def excess(mean: float) -> float:
        return corrected - mean - z * sqrt(_variance_given(mean, values, shares) / n)

    return _root(excess, _LEAST_MEAN, corrected) if corrected > _LEAST_MEAN and excess(_LEAST_MEAN) > 0 else -1.0


def _variance_given(mean: float, values: Floats, shares: Floats) -> float:
    """The variance of the likeliest distribution on [-1, 1] with this mean, which is below the sample's."""
    gaps, steepest = values - mean, (1 - 1e-9) / (1 + mean)

    def imbalance(tilt: float) -> float:
        return float(shares @ (gaps / (1 + tilt * gaps)))

    tilt = steepest if imbalance(steepest) >= 0 else _root(imbalance, 0, steepest)
    tilted = shares / (1 + tilt * gaps)
    unseen = max(0.0, 1 - float(tilted.sum()))  # what tilting cannot explain is put on a total loss
    return float(tilted @ gaps**2) + unseen * (1 + mean) ** 2


def chance_to_pass(differences: ArrayLike, threshold: float, size: int, z: float) -> float:
    """How likely the lower bound is to lie above the threshold at a later look, given the differences so far."""
    array = np.asarray(differences, dtype=float)
    n, spread = len(array), _spread(array)
    if n >= size:
        return nan
    needed = threshold + z * spread / sqrt(size)
    return float(ndtr((array.mean() - needed) / (spread * sqrt(1 / n - 1 / size))))


def size_to_pass(differences: ArrayLike, threshold: float, z: float) -> int | None:
    """How many differences in all would put `paired_interval` on one side of the threshold, if the rates stayed."""
    array = np.asarray(differences, dtype=float)
    if array.mean() < threshold:  # the upper bound is the lower one of the mirror image
        array, threshold = -array, -threshold
    gap = float(array.mean()) - threshold
    if gap < 0.002:
        return None
    values, counts = np.unique(array, return_counts=True)
    width = z * sqrt(_variance_given(max(threshold, _LEAST_MEAN), values, counts / len(array)))
    # The bound is at the threshold when gap - 0.5 / n = width / sqrt(n), which is a quadratic in sqrt(n).
    root = (width + sqrt(width**2 + 2 * gap)) / (2 * gap)
    return max(ceil(root**2), len(array) + 1)


def rounded_up(size: int) -> int:
    """To two digits, since a forecast is no surer than that."""
    step: int = 10 ** max(0, len(str(size)) - 2)
    return ceil(size / step) * step


def _spread(differences: Floats) -> float:
    """The standard deviation, with one loss and one gain added so that it is never 0."""
    return float(np.append(differences, [-1, 1]).std())
