"""Demos that do harm within a set, and what order alone does, judged from the choosing queries. It is exploratory.

Sets with and without a demo are compared on the same queries, allowing for their size, for the labels that they
cover, and for how much sets differ through no one demo's fault.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from icl_bench.core import Score
from icl_bench.search.evidence import Evidence
from icl_bench.search.path import TODAY, Candidate
from icl_bench.search.ranking import Shrinkage, as_matrix, outline
from icl_bench.stats import Estimate, change

FALSE_ALARMS = 0.05  # the chance of naming any innocent demo, as far as the model holds
PECULIARITIES = (0.015, 0.03, 0.06, 0.12, 0.24)  # standard deviations between sets, of which the data choose one
FEWEST_SETS = 2  # with the demo and without it
FEWEST_SHARED = 8  # queries on which two orders were both asked


class Suspect(NamedTuple):
    row: str
    label: str | None  # the label whose queries it harms; None for all queries
    with_it: float  # mean scores on those queries
    without_it: float
    mislabelled: bool  # the harmed queries mostly get this demo's label as their answer
    z: float


def suspects(evidence: Evidence) -> list[Suspect]:
    """Today's demos that are shown to do harm, the clearest first.

    A demo that is named is then allowed for, so that those that happened to stand beside it are not blamed.
    """
    path, gold = evidence.path, evidence.facts.labels
    labels = sorted({gold[query] for query in path.choosing if query in gold})
    found: list[Suspect] = []
    while True:
        shown = []
        for label in (None, *labels):
            if suspect := most_harmful(evidence, label, [earlier.row for earlier in found]):
                # Half of the false alarms go to the tests over all queries, and half to those on one label.
                tests = 2 * path.candidates[TODAY].k * (1 if label is None else len(labels))
                if suspect.z < ndtri(FALSE_ALARMS / tests) and suspect.with_it < suspect.without_it:
                    shown.append(suspect)
        if not shown:
            return found
        found.append(min(shown, key=lambda suspect: (not suspect.mislabelled, suspect.z)))


def most_harmful(evidence: Evidence, label: str | None = None, named: Sequence[str] = ()) -> Suspect | None:
    """The demo of today's that looks worst on one label's queries or on all, however weak the evidence."""
    sets = _Sets(evidence, label)
    holders = {row: sets.holding(row) for row in evidence.path.candidates[TODAY].rows if row not in named}
    holders = {row: holds for row, holds in holders.items() if min(holds.sum(), (1 - holds).sum()) >= FEWEST_SETS}
    if not holders:
        return None
    model = sets.model(PECULIARITIES[1], named)
    row = min(holders, key=lambda row: round(np.divide(*model.further_effect(holders[row])), 6))
    fits = {each: sets.model(each, [*named, row]).log_likelihood for each in PECULIARITIES}
    peculiarity = max(each for each, fit in fits.items() if fit >= max(fits.values()) - 0.5)  # in doubt, the larger
    effect, error = sets.model(peculiarity, named).further_effect(holders[row])
    with_it, without_it = sets.scores_by(row)
    own = evidence.facts.rows[row].label
    drawn = fmean(score.answer == own for score in with_it) - fmean(score.answer == own for score in without_it)
    return Suspect(
        row,
        label,
        with_it=fmean(score.value for score in with_it),
        without_it=fmean(score.value for score in without_it),
        mislabelled=label not in (None, own) and drawn >= -effect / 2 > 0,
        z=round(effect / error, 6),
    )


def _sets_of(evidence: Evidence) -> list[tuple[int, Candidate]]:
    """Only where nothing else differs can the demos be to blame."""
    candidates = enumerate(evidence.path.candidates)
    return [(n, each) for n, each in candidates if each.rows and each.is_plain_set and n not in evidence.overflowing]


class _Sets:
    """The fixed sets that were asked on one label's queries, or on any."""

    def __init__(self, evidence: Evidence, label: str | None) -> None:
        path, facts, self._evidence = evidence.path, evidence.facts, evidence
        columns = [n for n, query in enumerate(path.choosing) if label in (None, facts.labels.get(query))]
        self._queries, scores = [path.choosing[n] for n in columns], evidence.scores[:, columns]
        self._sets = {n: each for n, each in _sets_of(evidence) if not np.isnan(scores[n]).all()}
        self._scores = scores[list(self._sets)]
        labels = Counter(facts.labels[query] for query in self._queries if query in facts.labels)
        self._features, _ = as_matrix([outline(each, facts, labels) for each in self._sets.values()])

    def holding(self, row: str) -> np.ndarray:
        return np.array([row in each.rows for each in self._sets.values()], dtype=float)

    def model(self, peculiarity: float, allowed_for: Sequence[str]) -> Shrinkage:
        own_levels = peculiarity * np.eye(len(self._sets))
        return Shrinkage(self._scores, np.column_stack([self._features, own_levels, *map(self.holding, allowed_for)]))

    def scores_by(self, row: str) -> tuple[list[Score], list[Score]]:
        """Those of the sets that hold the row, and those of the others."""
        with_it: list[Score] = []
        without_it: list[Score] = []
        for index, candidate in self._sets.items():
            outcomes = self._evidence.choosing[index]
            side = with_it if row in candidate.rows else without_it
            side.extend(outcomes[query].score for query in self._queries if query in outcomes)
        return with_it, without_it


class Reordering(NamedTuple):
    """The same demos in two orders, on the same queries."""

    k: int
    of_today: bool
    change: Estimate
    answers_changed: float  # a share of the queries


def reorderings(evidence: Evidence) -> list[Reordering]:
    found = []
    for (first, one), (second, other) in combinations(_sets_of(evidence), 2):
        if set(one.rows) == set(other.rows):
            before, after = evidence.choosing[first], evidence.choosing[second]
            pairs = [(before[query].score, after[query].score) for query in before if query in after]
            if len(pairs) >= FEWEST_SHARED:
                moved = change([new.value - old.value for old, new in pairs])
                changed = fmean(old.answer != new.answer for old, new in pairs)
                found.append(Reordering(one.k, first == TODAY, moved, changed))
    return found
