"""Demos that do harm within a set, judged from the choosing queries. It is exploratory."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from icl_bench.core.trial import Outcome
from icl_bench.experiments.search.evidence import Evidence
from icl_bench.experiments.search.path import TODAY
from icl_bench.experiments.search.ranking import COVERAGE, as_matrix, coverage, size_features
from icl_bench.stats.shrinkage import Shrinkage

FALSE_ALARMS = 0.05  # the chance of naming any innocent demo, as far as the model holds
# How much sets are expected to differ for no one demo's fault: overall, and on one label.
PECULIAR, PECULIAR_ON_A_LABEL = 0.04, 0.1
FEWEST_SETS = 2  # with the demo and without it


class Suspect(NamedTuple):
    row: str
    label: str | None  # the label whose queries it harms; None for all queries
    with_it: float  # mean scores on those queries
    without_it: float
    mislabelled: bool  # the harmed queries mostly get this demo's label as their answer
    z: float


def suspects(evidence: Evidence) -> list[Suspect]:
    """Today's demos that lower the score of the sets that hold them, the clearest first.

    Sets are compared on the same queries, allowing for their size and the labels that they cover. A demo that is
    named is allowed for too, so that those that happened to stand beside it are not blamed.
    """
    rows, facts = evidence.path.candidates[TODAY].rows, evidence.facts
    labels = sorted({facts.labels[query] for query in evidence.path.choosing if query in facts.labels})
    found: list[Suspect] = []
    while len(found) < len(rows):
        named = [suspect.row for suspect in found]
        overall = _harms(evidence, None, named, tests=2 * len(rows))
        by_label = [harm for label in labels for harm in _harms(evidence, label, named, 2 * len(rows) * len(labels))]
        if not overall and not by_label:
            break
        clearest = min(overall + by_label, key=lambda suspect: suspect.z)
        found.append(clearest)
    return found


def _harms(evidence: Evidence, label: str | None, named: Sequence[str], tests: int) -> list[Suspect]:
    path, facts = evidence.path, evidence.facts
    columns = [n for n, query in enumerate(path.choosing) if label in (None, facts.labels.get(query))]
    queries = [path.choosing[n] for n in columns]
    scores = evidence.scores[:, columns]
    sets = [n for n, each in enumerate(path.candidates) if each.rows and not np.isnan(scores[n]).all()]
    if len(sets) < 2 * FEWEST_SETS:
        return []
    labels = Counter(facts.labels[query] for query in queries if query in facts.labels)
    features = []
    for index in sets:
        candidate = path.candidates[index]
        features.append(size_features(candidate))
        features[-1]["coverage"] = COVERAGE * coverage(candidate, facts, labels)
        features[-1][index] = PECULIAR if label is None else PECULIAR_ON_A_LABEL
        features[-1] |= {("holds", row): 1.0 for row in named if row in candidate.rows}
    model, limit = Shrinkage(scores[sets], as_matrix(features)[0]), float(ndtri(FALSE_ALARMS / tests))
    harms = []
    for row in path.candidates[TODAY].rows:
        holds = np.array([row in path.candidates[index].rows for index in sets])
        if row in named or min(holds.sum(), (~holds).sum()) < FEWEST_SETS:
            continue
        effect, error = model.further_effect(holds.astype(float))
        if effect / error < limit:
            with_it, without_it = (
                _outcomes(evidence, np.array(sets)[side].tolist(), queries) for side in (holds, ~holds)
            )
            means = [fmean(outcome.score.value for outcome in side) for side in (with_it, without_it)]
            own = facts.rows[row].label
            drawn = [fmean(outcome.score.answer == own for outcome in side) for side in (with_it, without_it)]
            mislabelled = label not in (None, own) and drawn[0] - drawn[1] >= -effect / 2
            if means[0] < means[1]:
                harms.append(Suspect(row, label, means[0], means[1], mislabelled, round(effect / error, 6)))
    return harms


def _outcomes(evidence: Evidence, candidates: Sequence[int], queries: Sequence[str]) -> list[Outcome]:
    answered = (evidence.choosing[candidate] for candidate in candidates)
    return [outcomes[query] for outcomes in answered for query in queries if query in outcomes]
