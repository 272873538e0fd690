"""Intervals and tests: numbers in, numbers out. The query is the unit."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from math import ceil, floor, isclose, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri, stdtrit  # scipy.stats has no faster form, and takes a second to import

ALPHA = 0.05
Floats = NDArray[np.float64]
_DIGITS = 10**4  # bounds are rounded outwards, so that a printed bound agrees with its verdict
_RESAMPLES, _FURTHEST_RESAMPLED_Z = 4000, 2.5  # too few draws lie further out, so the tail is extended from there
_LEAST_MEAN = -1 + 1e-6  # at -1 itself the variance is not defined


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


# Closed-form intervals, which stay sound for 20 queries and for shares of 0 or 1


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
    return _padded(fractions, 0.0)


def mean_score(scores: ArrayLike) -> Estimate:
    """As a share where every score is 0 or 1, and otherwise as a mean."""
    values = np.asarray(scores, dtype=float)
    return share(values) if ((values == 0) | (values == 1)).all() else mean(values)


def change(differences: ArrayLike, comparisons: int = 1) -> Estimate:
    """The mean of paired differences from -1 to 1; Bonferroni-corrected where one of several is picked out."""
    return _padded(differences, -1.0, comparisons)


def _padded(values: ArrayLike, least: float, comparisons: int = 1) -> Estimate:
    """A t interval after adding one value at each end of the range, as Bonett and Price do for paired shares."""
    array = np.asarray(values, dtype=float)
    if not (n := len(array)):
        return EMPTY
    # Rounded, so that the order in which a library adds cannot move a printed digit.
    average, square = round(float(array.mean()), 12), round(float((array**2).mean()), 12)
    size = n + 2
    centre = (average * n + least + 1) / size
    variance = (square * n + least**2 + 1) / size - centre**2
    half = float(stdtrit(size - 1, 1 - ALPHA / 2 / comparisons)) * sqrt(variance / size)
    return Estimate(average, max(least, min(average, centre - half)), min(1.0, max(average, centre + half)), n)


# A paired comparison that is looked at a few planned times, with one bound on error over all its looks


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq  # here, to keep it out of start-up

    return float(brentq(function, low, high, xtol=1e-8))


@lru_cache
def critical_values(sizes: tuple[int, ...], spent: tuple[float, ...]) -> tuple[float, ...]:
    """The z that each look must pass, so that the one-sided error up to look i is `spent[i]`.

    This is Lan and DeMets's error spending. The sum of the differences is taken as a normal random walk, and the
    chances of the walks that have not yet passed a look are carried forward on a grid.
    """
    walks, values = _Walks(), []
    for size, share in zip(sizes, np.diff([0, *spent]), strict=True):
        values.append(walks.z_passed_by(share, size))
        walks.stop_above(values[-1], size)
    return tuple(round(z, 3) for z in values)


@lru_cache
def further_critical_value(looks: tuple[tuple[int, float], ...], size: int, share: float) -> float:
    """The z of one more look, which adds `share` to the error of earlier ones. Those are given by size and z."""
    walks = _Walks()
    for earlier, z in looks:
        walks.stop_above(z, earlier)
    # The grid is too coarse for a very short step, for which the last look's z is a safe floor.
    floor_z = looks[-1][1] if size < 1.1 * looks[-1][0] else 0
    return round(max(walks.z_passed_by(share, size), floor_z), 3)


class _Walks:
    """Where the walks are that have not yet passed a look."""

    def __init__(self) -> None:
        self._size, self._positions, self._chances = 0, np.zeros(1), np.ones(1)

    def z_passed_by(self, share: float, size: int) -> float:
        def passing(bound: float) -> float:
            return float(ndtr((self._positions - bound) / sqrt(size - self._size)) @ self._chances)

        return _root(lambda bound: passing(bound) - share, 0, 10 * sqrt(size)) / sqrt(size)

    def stop_above(self, z: float, size: int) -> None:
        edges = np.linspace(-5 * sqrt(size), z * sqrt(size), 301)
        self._chances = np.diff(ndtr((edges[:, None] - self._positions) / sqrt(size - self._size)) @ self._chances)
        self._size, self._positions = size, (edges[1:] + edges[:-1]) / 2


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


def resampled_bound(statistic: Callable[[Floats], Floats], rows: Floats, weights: Floats, z: float) -> float:
    """The lower bound of a statistic of the rows' weighted sum, by Rubin's Bayesian bootstrap."""
    distinct, places = np.unique(rows, axis=0, return_inverse=True)
    shapes = np.bincount(places.ravel(), weights)
    # The legacy generator, because NumPy promises never to change its stream.
    draws = statistic(np.random.RandomState(0).standard_gamma(shapes, (_RESAMPLES, len(shapes))) @ distinct)
    reach = min(z, _FURTHEST_RESAMPLED_Z)
    centre, tail = np.quantile(draws, [0.5, ndtr(-reach)])
    return max(-1.0, floor((centre - (centre - tail) * z / reach) * _DIGITS) / _DIGITS)


def chance_to_pass(differences: ArrayLike, threshold: float, size: int, z: float) -> float:
    """How likely the lower bound is to lie above the threshold at a later look, given the differences so far."""
    array = np.asarray(differences, dtype=float)
    if (n := len(array)) >= size:
        return nan
    spread = float(np.append(array, [-1, 1]).std())  # with one loss and one gain added, so that it is never 0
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


def highest(scores: NDArray[np.floating], k: int) -> list[int]:
    """The positions of the k highest scores. Among equals, the earlier wins."""
    leaders = np.flatnonzero(scores >= np.sort(scores)[-k:][0])
    return [int(position) for position in leaders[np.argsort(-scores[leaders], kind="stable")[:k]]]


def rounded_up(size: int) -> int:
    """To two digits, since a forecast is no surer than that."""
    step: int = 10 ** max(0, len(str(size)) - 2)
    return ceil(size / step) * step
