"""What the choosing queries suggest beyond the picks. None of it is confirmed."""

from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from icl_bench.experiments.search import Candidate
from icl_bench.experiments.search.evidence import Evidence
from icl_bench.experiments.search.path import TODAY
from icl_bench.experiments.search.ranking import Ranking
from icl_bench.stats.intervals import Estimate, change

FEWEST_SHARED = 8  # queries on which two orders were both asked


class Tried(NamedTuple):
    candidate: Candidate
    rounds: int  # the last choosing round that it was asked in, from 1
    queries: int
    gain: float  # over today's prompt, drawn towards that of similar candidates
    extra_tokens: float  # over today's prompt


class Reordering(NamedTuple):
    """The same demos in two orders, on the same queries."""

    k: int
    of_today: bool
    change: Estimate
    answers_changed: float  # a share of the queries


def tried(evidence: Evidence) -> list[Tried]:
    """Every candidate that has scores, the furthest in the race first."""
    path, gains = evidence.path, Ranking(evidence).gains
    last_round = {
        index: number for number, heats in enumerate(path.rounds, 1) for heat in heats for index in heat.candidates
    }
    found = [
        Tried(path.candidates[index], last_round[index], len(row), gains[index], evidence.extra_tokens[index])
        for index, row in enumerate(evidence.choosing)
        if row and index != TODAY and index not in evidence.overflowing
    ]
    return sorted(found, key=lambda each: (-each.rounds, -each.gain))


def reorderings(evidence: Evidence) -> list[Reordering]:
    sets = [(n, each) for n, each in enumerate(evidence.path.candidates) if each.rows and n not in evidence.overflowing]
    found = []
    for (first, one), (second, other) in combinations(sets, 2):
        if one.k == other.k and set(one.rows) == set(other.rows):
            before, after = evidence.choosing[first], evidence.choosing[second]
            pairs = [(before[query].score, after[query].score) for query in before if query in after]
            if len(pairs) >= FEWEST_SHARED:
                moved = change([new.value - old.value for old, new in pairs])
                changed = fmean(old.answer != new.answer for old, new in pairs)
                found.append(Reordering(one.k, first == TODAY, moved, changed))
    return found
