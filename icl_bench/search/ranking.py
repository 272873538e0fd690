"""What the choosing queries say of each candidate and each demo. All of it is exploratory."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icl_bench.search.evidence import Evidence, Facts
from icl_bench.search.path import TODAY, Candidate
from icl_bench.stats import Floats

_LEAST_NOISE = 0.02  # a variance; a model that never wavered on a few queries may still do so on the next
Features = dict[Hashable, float]
# How far each thing is expected to move a mean score, before any data: the priors' standard deviations.
ANY_DEMOS = 0.15  # the step from no demos to one
DOUBLING = 0.07  # each doubling of their number
RETRIEVAL = 0.3
SELECTOR = 0.05
AROUND_RETRIEVAL = 0.02  # each doubling of the nearest rows, and a prefix before them
VARIANT = 0.15  # another wording or model
COVERAGE = 0.25  # from no label shown to all
DEMO_PRESENT = 0.02  # one demo, however many stand beside it
DEMO_SHARE = 0.08  # one demo, divided by the number of demos
DEMO_LAST = 0.02
SET = 0.025  # what is peculiar to a set
ORDER = 0.02  # and to its order


class Shrinkage:
    """The means of many prompts that were each asked on a few queries: a Bayesian linear model.

    A score is its query's ease, plus the effects of its prompt's features, plus noise. Prompts that share features lend
    each other their data, and a prompt that was asked little is drawn towards those like it.

    `scores` is prompts x queries, NaN where not asked. `features` is prompts x features, each column scaled by the
    prior standard deviation of its effect.
    """

    def __init__(self, scores: Floats, features: Floats) -> None:
        asked = ~np.isnan(scores)
        per_query = np.maximum(asked.sum(axis=0), 1)
        centred = np.where(asked, scores - np.nansum(scores, axis=0) / per_query, 0.0)
        self.noise = _noise(centred, asked)
        # Centring each query removes its ease, and this is what is then known about the prompts.
        information = (np.diag(asked.sum(axis=1)) - (asked / per_query) @ asked.T) / self.noise
        prior = features @ features.T
        damping = np.linalg.inv(np.eye(len(prior)) + information @ prior)
        self._surprise = damping @ centred.sum(axis=1) / self.noise
        self._precision = damping @ information
        self.effects: Floats = features.T @ self._surprise  # in prior standard deviations
        self.means: Floats = prior @ self._surprise  # only their differences mean anything
        self.covariance: Floats = prior @ damping
        # Up to a constant, for comparing priors on the same scores.
        self.log_likelihood = float(centred.sum(axis=1) @ self.means / self.noise + np.linalg.slogdet(damping)[1]) / 2

    def spread_against(self, prompt: int) -> Floats:
        """The standard deviation of each prompt's difference from the given one."""
        variances = np.diag(self.covariance) + self.covariance[prompt, prompt] - 2 * self.covariance[prompt]
        return np.asarray(np.sqrt(np.maximum(variances, 0)))

    def further_effect(self, feature: Floats) -> tuple[float, float]:
        """The effect of a feature that the model does not hold, and its standard error."""
        information = max(float(feature @ self._precision @ feature), 1e-9)
        return float(feature @ self._surprise) / information, 1 / sqrt(information)


def _noise(centred: Floats, asked: NDArray[np.bool_]) -> float:
    """The variance that is left when each query's and each prompt's mean is taken out."""
    per_prompt = asked.sum(axis=1, keepdims=True)
    left = np.where(asked, centred - centred.sum(axis=1, keepdims=True) / np.maximum(per_prompt, 1), 0.0)
    freedom = int(asked.sum() - asked.any(axis=0).sum() - asked.any(axis=1).sum()) + 1
    return max(float((left**2).sum() + 0.25) / (max(freedom, 0) + 1), _LEAST_NOISE)


def outline(candidate: Candidate, facts: Facts, labels: Counter[str]) -> Features:
    """Fixed sets of about the same size are expected to do about as well, if their demos cover the queries' labels."""
    features: Features = {"any demos": ANY_DEMOS} if candidate.k else {}
    features |= _steps("fixed", candidate.k, DOUBLING)
    covered = sum(labels[label] for label in {facts.rows[row].label for row in candidate.rows})
    return features | {"coverage": COVERAGE * (covered / (labels.total() or 1))}


def _steps(kind: str, size: int, doubling: float) -> Features:
    return {(kind, "at least", count): doubling * sqrt(np.log2(count / (count - 1))) for count in range(2, size + 1)}


def _of_retrieval(candidate: Candidate) -> Features:
    """Its gain is mostly the nearest row's. With more features, the longest recipe would get the credit for that."""
    features: Features = {"any demos": ANY_DEMOS, "retrieval": RETRIEVAL, candidate.selector: SELECTOR}
    features |= _steps("nearest", candidate.nearest, AROUND_RETRIEVAL)
    return features | ({("prefix", candidate.rows): AROUND_RETRIEVAL} if candidate.rows else {})


def as_matrix(rows: Sequence[Mapping[Hashable, float]]) -> tuple[Floats, dict[Hashable, int]]:
    """The features of each candidate as one matrix, and the column of each feature."""
    columns = {name: column for column, name in enumerate(dict.fromkeys(name for row in rows for name in row))}
    matrix = np.zeros((len(rows), len(columns)))
    for position, row in enumerate(rows):
        matrix[position, [columns[name] for name in row]] = list(row.values())
    return matrix, columns


def _features(candidate: Candidate, facts: Facts, labels: Counter[str]) -> Features:
    features = _of_retrieval(candidate) if candidate.nearest else outline(candidate, facts, labels)
    if candidate.variant:
        features["variant", candidate.variant] = VARIANT
    if candidate.nearest:
        return features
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


class Tried(NamedTuple):
    candidate: Candidate
    queries: int
    gain: float  # over today's prompt, drawn towards that of similar candidates
    extra_tokens: float  # over today's prompt


def tried(evidence: Evidence) -> list[Tried]:
    """Every candidate that has scores, the furthest in the race first."""
    path, gains = evidence.path, Ranking(evidence).gains
    last_round = {index: n for n, heats in enumerate(path.rounds) for heat in heats for index in heat.candidates}
    return [
        Tried(path.candidates[index], len(evidence.choosing[index]), gains[index], evidence.extras[index].tokens)
        for index in sorted(evidence.running, key=lambda index: (-last_round[index], -gains[index]))
    ]
