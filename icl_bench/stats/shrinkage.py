"""The means of many prompts that were each asked on a few queries: a Bayesian linear model with fixed priors.

A score is its query's ease, plus the effects of its prompt's features, plus noise. Prompts that share features lend
each other their data, and a prompt that was asked little is drawn towards those like it.
"""

from math import sqrt

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_LEAST_NOISE = 0.02  # a variance; a model that never wavered on a few queries may still do so on the next


class Shrinkage:
    """`scores` is prompts x queries, NaN where not asked. `features` is prompts x features, each column scaled
    by the prior standard deviation of its effect."""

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
