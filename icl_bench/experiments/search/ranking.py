"""What the choosing queries say of each candidate and each demo. All of it is exploratory."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from math import sqrt

import numpy as np

from icl_bench.experiments.search.evidence import Evidence
from icl_bench.experiments.search.facts import Facts
from icl_bench.experiments.search.path import TODAY, Candidate
from icl_bench.stats.shrinkage import Floats, Shrinkage

Features = dict[Hashable, float]

# How far each thing is expected to move a mean score, before any data: the priors' standard deviations.
ANY_DEMOS = 0.15  # the step from no demos to one
DOUBLING = 0.07  # each doubling of their number
RETRIEVAL = 0.15
COVERAGE = 0.25  # from no label shown to all
DEMO_PRESENT = 0.02  # one demo, however many stand beside it
DEMO_SHARE = 0.08  # one demo, divided by the number of demos
DEMO_LAST = 0.02
SET = 0.025  # what is peculiar to a set
ORDER = 0.02  # and to its order


def size_features(candidate: Candidate) -> Features:
    """Prompts of about the same size are expected to do about as well."""
    selector, k, _ = candidate
    features: Features = {"any demos": ANY_DEMOS} if k else {}
    for count in range(2, k + 1):
        features[selector, "at least", count] = DOUBLING * sqrt(np.log2(count / (count - 1)))
    if selector != "fixed":
        features |= {"retrieval": RETRIEVAL, selector: RETRIEVAL / 2}
    return features


def coverage(candidate: Candidate, facts: Facts, labels: Counter[str]) -> float:
    """The share of the queries whose label some demo of a fixed set shows."""
    return sum(labels[label] for label in {facts.rows[row].label for row in candidate.rows}) / (labels.total() or 1)


def as_matrix(rows: Sequence[Mapping[Hashable, float]]) -> tuple[Floats, dict[Hashable, int]]:
    """The features of each candidate as one matrix, and the column of each feature."""
    columns = {name: column for column, name in enumerate(dict.fromkeys(name for row in rows for name in row))}
    matrix = np.zeros((len(rows), len(columns)))
    for position, row in enumerate(rows):
        matrix[position, [columns[name] for name in row]] = list(row.values())
    return matrix, columns


def _features(candidate: Candidate, facts: Facts, labels: Counter[str]) -> Features:
    features = size_features(candidate)
    features["coverage"] = COVERAGE * coverage(candidate, facts, labels)
    features["set", candidate.selector, candidate.k, frozenset(candidate.rows)] = SET
    features["order", candidate] = ORDER
    for row in candidate.rows:
        features["present", row] = DEMO_PRESENT
        features["share", row] = DEMO_SHARE / candidate.k
    if candidate.rows:
        features["last", candidate.rows[-1]] = DEMO_LAST
    return features


class Ranking:
    def __init__(self, evidence: Evidence) -> None:
        path, facts = evidence.path, evidence.facts
        labels = Counter(facts.labels[query] for query in path.choosing if query in facts.labels)
        features, self._columns = as_matrix([_features(candidate, facts, labels) for candidate in path.candidates])
        self.model = Shrinkage(evidence.scores, features)
        # Rounded, so that the order in which a library adds cannot break a tie.
        self.gains: Floats = (self.model.means - self.model.means[TODAY]).round(9)
        self.spreads: Floats = self.model.spread_against(TODAY).round(9)

    def merit(self, row: str, k: int) -> float:
        """What a demo is expected to add to a set of k."""
        return round(DEMO_PRESENT * self._effect("present", row) + DEMO_SHARE / k * self._effect("share", row), 9)

    def merit_as_last(self, row: str) -> float:
        return round(DEMO_LAST * self._effect("last", row), 9)

    def possible_gains(self, draws: int, seed: int) -> Floats:
        """Draws x candidates: gains over today's prompt that could be the true ones."""
        covariance = self.model.covariance
        root = np.linalg.cholesky((covariance + covariance.T) / 2 + 1e-9 * np.eye(len(covariance)))
        # The legacy generator, because NumPy promises never to change its stream.
        means = self.model.means + np.random.RandomState(seed).standard_normal((draws, len(root))) @ root.T
        return np.asarray(means - means[:, [TODAY]])

    def _effect(self, kind: str, row: str) -> float:
        column = self._columns.get((kind, row))
        return 0.0 if column is None else float(self.model.effects[column])
