"""The paper's findings and their controls, each judged by an interval over per-query values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from icl_bench.stats import EMPTY, Estimate, change, share, share_of
from icl_bench.study.analysis.metrics import pass_at
from icl_bench.study.analysis.table import OutcomeTable

NEARLY_AS_GOOD = 0.07  # the widest gap that the paper calls so


class Verdict(NamedTuple):
    verdict: str  # holds, fails or undecided
    estimate: Estimate
    recorded: bool = True

    @property
    def state(self) -> str:
        return self.verdict if self.recorded else "not recorded"


def verdict_of(estimate: Estimate, threshold: float, *, above: bool) -> str:
    if estimate.low > threshold:
        return "holds" if above else "fails"
    if estimate.high < threshold:
        return "fails" if above else "holds"
    return "undecided"


def _gain_of_all_demos(table: OutcomeTable) -> pd.Series:
    return table.scores("all_demos") - table.one_expected


def _along_curve(table: OutcomeTable, curve: str) -> pd.Series:
    """Each query's score at the end, less that at the start."""
    counts = table.counts(curve)
    differences = table.scores(curve, counts[-1]) - table.scores(curve, counts[0])
    return differences if len(counts) > 1 else differences.iloc[:0]


def _share_lost(differences: np.ndarray) -> Estimate:
    value, low, high, n = share(differences + 1)
    return Estimate(value - 1, low - 1, high - 1, n)


def _stability(table: OutcomeTable) -> pd.Series:
    """Only a query with both positive and negative demos can say."""
    return (table.retest_of_singles(positive=True) - table.retest_of_singles(positive=False)).dropna()


def _several_against_single(table: OutcomeTable, curve: str, *, positive: bool) -> pd.Series:
    several = pd.DataFrame({k: table.scores(curve, k) for k in table.counts(curve)[1:]})
    return (several.mean(axis="columns") - table.retest_of_singles(positive=positive)).dropna()


@dataclass(frozen=True)
class Claim:
    meaning: str
    needs: tuple[str, ...]
    values: Callable[[OutcomeTable], pd.Series]
    above: bool
    threshold: float = 0
    interval: Callable[[np.ndarray], Estimate] = change
    interval_without_fractions: Callable[[np.ndarray], Estimate] | None = None


CLAIMS = {
    "one_demo_suffices": Claim(
        "all demos are less than 7 points above one random demo",
        ("all_demos",),
        _gain_of_all_demos,
        above=False,
        threshold=NEARLY_AS_GOOD,
    ),
    "easy_dominates": Claim(
        "over half of the queries are easy", (), lambda table: table.easy, above=True, threshold=0.5, interval=share
    ),
    "one_positive_beats_all": Claim(
        "one positive demo, picked with the gold answer, beats all demos",
        ("all_demos",),
        lambda table: table.one_positive - table.scores("all_demos"),
        above=True,
    ),
    "positives_hurt": Claim(
        "on easy queries, the curve of added positive demos ends below its start",
        ("add_positive",),
        lambda table: _along_curve(table, "add_positive"),
        above=False,
        interval_without_fractions=_share_lost,  # then every query starts at 1, so only the end is uncertain
    ),
    "negatives_help": Claim(
        "on hard queries, the curve of added negative demos ends above its start",
        ("add_negative",),
        lambda table: _along_curve(table, "add_negative"),
        above=True,
        interval_without_fractions=share,
    ),
    "all_demos_help_hard_only": Claim(
        "all demos beat one on hard queries, and not on easy ones",
        ("all_demos",),
        lambda table: _gain_of_all_demos(table)[table.hard],
        above=True,
    ),
    "positive_is_stable": Claim(
        "within a query, its positive demos beat its negative ones on the retest",
        ("retest_matrix",),
        _stability,
        above=True,
    ),
    "positives_interfere": Claim(
        "on the retest of easy queries, several positive demos do worse than single ones",
        ("retest_matrix", "retest_add_positive"),
        lambda table: _several_against_single(table, "retest_add_positive", positive=True),
        above=False,
    ),
    "negatives_combine": Claim(
        "on the retest of hard queries, several negative demos do better than single ones",
        ("retest_matrix", "retest_add_negative"),
        lambda table: _several_against_single(table, "retest_add_negative", positive=False),
        above=True,
    ),
    "oracle_beats_resampling": Claim(
        "the best of N demos beats the best of N sampled replies to one demo",
        ("pass_at",),
        lambda table: table.one_positive - pass_at(table, table.info.demos),
        above=True,
    ),
}


def _and_not_on_easy(on_hard: str, tables: Sequence[OutcomeTable]) -> str:
    """No gain on easy queries must be shown, not merely left unrefuted."""
    on_easy = change(np.concatenate([_gain_of_all_demos(table)[table.easy] for table in tables]))
    if on_easy.low > 0 or on_hard == "fails":
        return "fails"
    return on_hard if on_easy.high < NEARLY_AS_GOOD else "undecided"


def judge(tables: Sequence[OutcomeTable]) -> dict[str, Verdict]:
    """Every claim on one cell, or on several pooled with equal weight for each query."""
    verdicts = {}
    for name, claim in CLAIMS.items():
        able = [table for table in tables if table.has_whole("matrix", *claim.needs)]
        if not able:
            verdicts[name] = Verdict("undecided", EMPTY, recorded=False)
            continue
        interval = claim.interval
        if claim.interval_without_fractions and not any(table.has_fractions for table in able):
            interval = claim.interval_without_fractions
        estimate = interval(np.concatenate([claim.values(table) for table in able]))
        verdict = verdict_of(estimate, claim.threshold, above=claim.above)
        if name == "all_demos_help_hard_only":
            verdict = _and_not_on_easy(verdict, able)
        verdicts[name] = Verdict(verdict, estimate)
    return verdicts


class PaperFigures(NamedTuple):
    """What Chen et al. (2023) report for code-davinci-002 with `cot`."""

    queries: int
    easy_share: float
    hard_share: float
    one_expected: float | None = None
    all_demos: float | None = None  # this and the next are read off a chart
    one_positive: float | None = None

    def verdicts(self) -> dict[str, str]:
        """Our rules on these figures. Paired intervals need per-query outcomes, which are not published."""
        easy = verdict_of(share_of(self.easy_share, self.queries), 0.5, above=True)
        verdicts = {"easy_dominates": f"{easy} ({self.easy_share:.1%} easy)"}
        if self.all_demos and self.one_expected and self.one_positive:
            gap, lead = self.all_demos - self.one_expected, self.one_positive - self.all_demos
            for claim, met, points in (
                ("one_demo_suffices", gap < NEARLY_AS_GOOD, gap),
                ("one_positive_beats_all", lead > 0, lead),
            ):
                verdicts[claim] = f"{'met' if met else 'missed'} (about {100 * points:.0f} points apart; no interval)"
        return verdicts


PAPER = {
    "gsm8k": PaperFigures(1319, 0.400, 0.283, 0.52, 0.60, 0.83),
    "multiarith": PaperFigures(600, 0.943, 0.0),
    "addsub": PaperFigures(395, 0.825, 0.061),
    "svamp": PaperFigures(1000, 0.626, 0.143),
    "aqua": PaperFigures(254, 0.283, 0.551),
    "singleeq": PaperFigures(508, 0.890, 0.053),
    "csqa": PaperFigures(1221, 0.580, 0.130, 0.71),
}
