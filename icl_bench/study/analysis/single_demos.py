"""How each demo does alone, and how each way of choosing one does."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from icl_bench.stats import Estimate, change, mean_score
from icl_bench.study.analysis.metrics import SELECTORS
from icl_bench.study.analysis.table import OutcomeTable

DemoVerdict = Literal[
    "keep", "worse than no demo", "weaker alone", "stronger alone", "redundant", "no difference shown"
]


class DemoRecord(NamedTuple):
    demo: int
    accuracy: Estimate
    lead: Estimate  # over the mean of the other demos
    redundant_with: int | None
    verdict: DemoVerdict


class SelectorRecord(NamedTuple):
    name: str
    accuracy: Estimate
    gain: Estimate  # over one_expected
    gap_closed: float | None


def demo_records(table: OutcomeTable, advised: Collection[int] = ()) -> list[DemoRecord]:
    n, matrix = table.info.demos, table.single_scores.to_numpy()
    totals, ranked = matrix.sum(axis=1), np.argsort(-matrix.sum(axis=0), kind="stable")
    records = []
    for place, index in enumerate(ranked):
        own = matrix[:, index]
        lead = change(own - (totals - own) / (n - 1), comparisons=n)
        twin = None
        if place:
            # Redundant: a demo that does at least as well solves all that this one solves, within the margin.
            surplus = (own[:, None] - matrix[:, ranked[:place]]).clip(min=0)
            nearest = surplus.sum(axis=0).argmin()
            if mean_score(surplus[:, nearest]).high < table.info.margin / 100:
                twin = int(ranked[nearest]) + 1
        demo = int(index) + 1
        verdict = "keep" if demo in advised else _verdict_alone(table, demo, lead, twin)
        records.append(DemoRecord(demo, mean_score(own), lead, twin, verdict))
    return sorted(records)


def _verdict_alone(table: OutcomeTable, demo: int, lead: Estimate, twin: int | None) -> DemoVerdict:
    if lead.high < 0:
        # Some demo is below the others even where all of them help.
        if table.has("random_k", 0):
            gain = change(table.single_scores[demo] - table.scores("random_k", 0), comparisons=table.info.demos)
            if gain.high < 0:
                return "worse than no demo"
        return "weaker alone"
    if twin:
        return "redundant"
    return "stronger alone" if lead.low > 0 else "no difference shown"


def selector_records(table: OutcomeTable) -> list[SelectorRecord]:
    gap = float((table.one_positive - table.one_expected).mean())
    # best_fixed is the best of N tries even when cross-validated, so it counts N times.
    comparisons = table.info.demos + len(SELECTORS) - 1
    records = []
    for name in filter(table.has, SELECTORS):
        gain = change(table.scores(name) - table.one_expected, comparisons)
        records.append(SelectorRecord(name, mean_score(table.scores(name)), gain, gain.value / gap if gap else None))
    return records
