"""One prompt against today's on the same queries: the change of the metric, and how uncertain it is."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil

import numpy as np

from icl_bench.grading.metrics import F1
from icl_bench.search.evidence import Evidence, Pair
from icl_bench.stats import EMPTY, Estimate, Floats, chance_to_pass, paired_interval, resampled_bound, size_to_pass


class Paired:
    """A group of rows is one piece of evidence."""

    def __init__(self, evidence: Evidence, pairs: Sequence[Pair], differences: Floats) -> None:
        """`differences` are each pair's under the mean score, where an unlabelled row has one and no scores."""
        self._evidence, self._metric, self._pairs = evidence, evidence.metric, pairs
        groups = [evidence.path.group_of(pair.pick.trial.query) for pair in pairs]
        places = {group: place for place, group in enumerate(dict.fromkeys(groups))}
        positions = np.array([places[group] for group in groups], dtype=int)
        self.groups = list(places)
        self._differences = np.bincount(positions, differences) / np.bincount(positions)

    @cached_property
    def _tallies(self) -> Floats:
        """For each group, the pick's and then today's."""
        return np.hstack([self._evidence.tallies(side)[1] for side in zip(*self._pairs, strict=True)])

    def _change(self, totals: Floats) -> Floats:
        own, today = np.split(totals, 2, axis=-1)
        return self._metric.of(own) - self._metric.of(today)

    @cached_property
    def gain(self) -> float:
        is_f1 = isinstance(self._metric, F1)
        return round(float(self._change(self._tallies.sum(axis=0)) if is_f1 else self._differences.mean()), 9) + 0.0

    @cached_property
    def influences(self) -> Floats:
        """How far each group moves the gain, by the jackknife."""
        if not isinstance(self._metric, F1):
            return (self._differences - self.gain) / max(len(self.groups) - 1, 1)
        without_each = self._change(self._tallies.sum(axis=0) - self._tallies)
        return np.asarray(without_each.mean() - without_each)

    @property
    def step(self) -> float:
        if not isinstance(self._metric, F1):
            return 1 / len(self.groups)
        return self._metric.step(np.split(self._tallies.sum(axis=0), 2)[1])

    def interval(self, z: float) -> Estimate:
        """Its `n` counts the queries."""
        if not self._pairs:
            return EMPTY
        if not isinstance(self._metric, F1):
            return paired_interval(self._differences, z)._replace(n=len(self._pairs))
        # Resampling cannot show a slip that the sample lacks, so each bound adds some that go against it.
        right, wrong = self._metric.slips()
        weights = np.concatenate([np.ones(len(self.groups)), np.full(len(right), 2 / len(right))])
        losing, gaining = (np.vstack([self._tallies, np.hstack(slips)]) for slips in ((wrong, right), (right, wrong)))
        low = resampled_bound(self._change, losing, weights, z)
        high = -resampled_bound(lambda totals: -self._change(totals), gaining, weights, z)
        return Estimate(self.gain, min(low, self.gain), max(high, self.gain), len(self._pairs))

    def chance_to_pass(self, threshold: float, queries: int, z: float) -> float:
        """How likely the lower bound is to lie above the threshold on so many queries in all."""
        pseudo_values = self.gain + self.influences * max(len(self.groups) - 1, 1)
        return chance_to_pass(pseudo_values, threshold, ceil(queries * len(self.groups) / len(self._pairs)), z)

    def size_to_pass(self, threshold: float, z: float) -> int | None:
        """How many queries in all would put the interval on one side of the threshold, if the rates stayed."""
        if not isinstance(self._metric, F1):
            groups = size_to_pass(self._differences, threshold, z)
            return groups and ceil(groups * len(self._pairs) / len(self.groups))
        _, low, high, n = self.interval(z)
        gap, reach = abs(self.gain - threshold), self.gain - low if self.gain > threshold else high - self.gain
        return max(n + 1, ceil(n * (reach / gap) ** 2)) if gap >= 0.002 else None
