"""What each contender is expected to gain over today's prompt, and with what chance. It has no part in a verdict.

The measured gains are drawn towards those of similar recipes, by a normal prior. How much a model minds its demos at
all is not known, so several sizes of that prior are weighed by how well they explain the data. Being a posterior, the
expected gain holds for whichever recipe is picked by it.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from itertools import product
from math import log2, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, softmax

from icl_bench.search.evidence import Evidence
from icl_bench.search.paired import Paired
from icl_bench.search.path import TODAY, Candidate, Variant
from icl_bench.search.ranking import Features, as_matrix
from icl_bench.stats import Floats

# The prior's sizes, each with its weight. At 0 the model ignores its demos.
SIZES = {0.0: 0.1, 0.15: 0.2, 0.35: 0.25, 0.8: 0.3, 2.0: 0.15}
# One trait may matter far more than the others: its name, its further deviation, and the chance of that.
SURPRISES = (
    ("", 0, 0.1),
    ("retrieval", 0.1, 0.4),
    ("retrieval", 0.3, 0.15),
    ("any demos", 0.25, 0.07),
    ("itself", 0.25, 0.03),
    ("being today's", 0.12, 0.1),
    ("one of today's demos", 0.04, 0.15),
)
# What each trait of a recipe adds at size 1: its mean and its standard deviation.
TRAITS = {
    "any demos": (0.06, 0.10),
    "doubling of a fixed set": (0.02, 0.025),
    "coverage of the labels": (0.08, 0.12),
    "retrieval": (0.11, 0.12),
    "doubling of the nearest rows": (0.02, 0.025),
    "doubling of a prefix": (0.004, 0.012),
    "selector": (0.0, 0.04),
    "itself": (0.0, 0.025),
    "being today's": (0.0, 0.0),
    "one of today's demos": (0.0, 0.0),  # only as a surprise
}
# The deviations of a grid's traits, at any size. Models differ in how much they depend on demos, too.
OF_A_GRID = {
    "model": 0.15,
    "model, with any demos": 0.08,
    "model, with retrieval": 0.10,
    "model, for each doubling": 0.015,
    "model and demos": 0.02,
    "wording": 0.06,
    "model and wording": 0.025,
    "wording, with any demos": 0.03,
    "wording, with retrieval": 0.04,
    "source": 0.06,
    "model and source": 0.06,
    "recipe of a grid": 0.01,
}
MAIN_EFFECTS = ("model", "model, with any demos", "model, with retrieval", "wording", "source", "model and source")
INTERPLAY = {0.15: 0.5, 1.0: 0.5}  # the sizes of all the others, each with its weight
ANOTHER_MODEL = -0.05  # people try one that is cheaper than today's, and so mostly weaker
TUNING = 0.04  # today's own deviation at any size, since people tune their prompts in ways that no other recipe shows
_MOST_UNPOOLED = 6
UNSEEN_SLIPS = 2  # a gain and a loss, since a sample with no difference does not show that there is none


class Belief:
    def __init__(self, evidence: Evidence, measured: Mapping[int, Paired]) -> None:
        """`measured` is by candidate. They may rest on different numbers of queries."""
        measured = {index: paired for index, paired in measured.items() if index != TODAY}
        everyone = range(len(evidence.path.candidates)) if evidence.path.variants else ()  # some are not asked yet
        self._places = {index: place for place, index in enumerate(dict.fromkeys((TODAY, *measured, *everyone)))}
        known = slice(1, len(measured) + 1)
        path, gains = evidence.path, np.array([paired.gain for paired in measured.values()])
        models = [path.variant_of(path.candidates[index]).model for index in measured] if path.variants else []
        errors = _errors(list(measured.values()), models)
        means, covariances, fits = [], [], []
        # An F1 score that rests on a few of the rows moves that much further.
        reach = max((sqrt(one.step * len(one.groups)) for one in measured.values()), default=1)
        for weight, mean, covariance in _priors(evidence, list(self._places), reach):
            total, surprise = covariance[known, known] + errors, gains - mean[known]
            pull = covariance[:, known] @ np.linalg.inv(total)
            means.append(mean + pull @ surprise)
            covariances.append(covariance - pull @ covariance[known])
            misfit = surprise @ np.linalg.solve(total, surprise) + np.linalg.slogdet(total)[1]
            fits.append(np.log(weight) - misfit / 2)
        self._means, self._covariances, self._weights = np.array(means), np.array(covariances), softmax(fits)

    def __contains__(self, candidate: int) -> bool:
        return candidate in self._places

    def gain(self, candidate: int) -> float:
        # Rounded, so that the order in which a library adds cannot break a tie.
        return round(float(self._weights @ self._means[:, self._places[candidate]]), 9) + 0.0

    def chance(self, candidate: int, *, above: float, rival: int = TODAY) -> float:
        """That the candidate's score less the rival's is above a threshold."""
        own, other, covariances = self._places[candidate], self._places[rival], self._covariances
        variances = covariances[:, own, own] + covariances[:, other, other] - 2 * covariances[:, own, other]
        leads = self._means[:, own] - self._means[:, other] - above - 1e-12
        return round(float(self._weights @ ndtr(leads / np.sqrt(np.maximum(variances, 1e-30)))), 6)


def _priors(evidence: Evidence, candidates: list[int], reach: float) -> Iterator[tuple[float, Floats, Floats]]:
    """Each one's weight, with the mean and the covariance of the gains over the first candidate."""
    labels = Counter(evidence.facts.labels.values())
    matrix, columns = as_matrix([_traits(evidence, evidence.path.candidates[index], labels) for index in candidates])
    means, spreads = np.array([TRAITS.get(_kind(column), (0, 0)) for column in columns]).T
    of_grid = np.array([OF_A_GRID.get(_kind(column), 0) for column in columns])
    matrix = matrix - matrix[0]
    kinds = np.array(list(map(_kind, columns)))
    path, is_main = evidence.path, np.isin(kinds, MAIN_EFFECTS)
    models = np.array([path.variant_of(path.candidates[index]).model for index in candidates])
    handicaps, interplays = ANOTHER_MODEL * (models != models[0]), INTERPLAY.items() if path.variants else [(1, 1)]
    for (size, weight), (trait, spread, share), (interplay, chance) in product(SIZES.items(), SURPRISES, interplays):
        variances = (size * spreads) ** 2 + spread**2 * (kinds == trait) + TUNING**2 * (kinds == "being today's")
        variances += (of_grid * np.where(is_main, 1, interplay)) ** 2
        yield weight * share * chance, size * matrix @ means + handicaps, reach**2 * (matrix * variances) @ matrix.T


def _kind(trait: Hashable) -> str:
    return str(trait[0] if isinstance(trait, tuple) else trait)


def _traits(evidence: Evidence, candidate: Candidate, labels: Counter[str]) -> Features:
    traits: Features = {("itself", candidate._replace(variant="")): 1, "any demos": float(candidate.k > 0)}
    today = evidence.path.candidates[TODAY]
    traits["being today's"] = float(candidate == today)
    traits |= {("one of today's demos", row): 1 for row in candidate.rows if row in today.rows}
    traits |= _traits_in_a_grid(evidence.path.variant_of(candidate), candidate) if evidence.path.variants else {}
    doublings = log2(1 + len(candidate.rows))
    if candidate.nearest:
        return traits | {
            "retrieval": 1,
            ("selector", candidate.selector): 1,
            "coverage of the labels": float(bool(labels)),
            "doubling of the nearest rows": log2(candidate.nearest / 4),
            "doubling of a prefix": doublings,
        }
    covered = sum(labels[label] for label in {evidence.facts.rows[row].label for row in candidate.rows})
    return traits | {"doubling of a fixed set": doublings, "coverage of the labels": covered / (labels.total() or 1)}


def _traits_in_a_grid(variant: Variant, candidate: Candidate) -> Features:
    model, wording, _ = variant
    is_teachers = float(candidate.source in ("taught", "explained"))
    return {
        ("model", model): 1,
        ("model, with any demos", model): float(candidate.k > 0),
        ("model, with retrieval", model): float(candidate.nearest > 0),
        ("model, for each doubling", model): log2(candidate.k / 4) if candidate.k else 0,
        ("model and demos", model, candidate._replace(variant="")): 1,
        ("wording", wording): 1,
        ("model and wording", model, wording): 1,
        ("wording, with any demos", wording): float(candidate.k > 0),
        ("wording, with retrieval", wording): float(candidate.nearest > 0),
        ("source", candidate.source): is_teachers,
        ("model and source", model, candidate.source): is_teachers,
        ("recipe of a grid", candidate): 1,
    }


def _errors(measured: list[Paired], models: list[str]) -> Floats:
    """The covariance of the measured gains. Recipes err together, since they are tested on the same rows."""
    influences, _ = as_matrix([dict(zip(one.groups, one.influences.tolist(), strict=True)) for one in measured])
    seen = influences @ influences.T
    if len(models) > _MOST_UNPOOLED:
        seen = _pooled(seen, np.array([len(one.groups) for one in measured]), np.equal.outer(models, models))
    return seen + np.diag([UNSEEN_SLIPS * one.step**2 for one in measured])


def _pooled(seen: Floats, rows: Floats, is_same_model: NDArray[np.bool_]) -> Floats:
    """Each variance halfway to that of its model, with one correlation within models and one between them.

    Among the many recipes of a grid, some would seem exact just for differing little from today's prompt on a few rows,
    and would pull every gain towards 0.
    """
    own = np.diag(seen) * rows
    variances = (own + is_same_model @ (own * rows) / (is_same_model @ rows)) / 2
    shared = np.minimum.outer(rows, rows)
    if_alike = np.sqrt(np.outer(variances, variances)) * shared / np.outer(rows, rows)
    is_apart = ~np.eye(len(rows), dtype=bool)

    def correlation(pairs: NDArray[np.bool_]) -> float:
        return float(np.clip((seen * shared**2)[pairs].sum() / ((if_alike * shared**2)[pairs].sum() or 1), 0, 0.95))

    within = correlation(is_same_model & is_apart)
    between = min(within, correlation(~is_same_model))
    return np.asarray(if_alike * np.where(is_apart, np.where(is_same_model, within, between), 1))
