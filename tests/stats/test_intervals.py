from math import isnan, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import betabinom, binomtest, t

from icl_bench.stats import change, mean, share
from icl_bench.study.analysis.claims import PAPER
from icl_bench.study.analysis.metrics import Luck
from measurements.interval_coverage import coverage, coverage_of_fractions

seeded = settings(derandomize=True, deadline=None, max_examples=60)


@seeded
@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_a_share_has_wilsons_interval(hits):
    wilson = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")

    assert share(hits) == pytest.approx((sum(hits) / len(hits), *wilson, len(hits)))


@seeded
@given(st.lists(st.integers(-8, 8), min_size=1, max_size=100))
def test_an_interval_holds_its_estimate_has_width_and_mirrors(eighths):
    values = np.array(eighths) / 8
    value, low, high, _ = change(values)

    assert -1 <= low <= value <= high <= 1
    assert low < high
    assert change(-values)[:3] == pytest.approx((-value, -high, -low))
    assert change(values, comparisons=8).low <= low
    assert 0 <= mean(abs(values)).low < mean(abs(values)).high <= 1


def test_paired_shares_get_the_interval_of_bonett_and_price():
    # 3 wins and 9 losses in 50; each gains one, and the total two.
    won, lost = 4 / 52, 10 / 52
    half = t.ppf(0.975, 51) * sqrt((won + lost - (won - lost) ** 2) / 52)

    assert change([1] * 3 + [-1] * 9 + [0] * 38) == pytest.approx((-0.12, won - lost - half, won - lost + half, 50))


@pytest.mark.parametrize("interval", [share, mean, change])
def test_an_empty_group_has_no_figure(interval):
    assert all(map(isnan, interval([])[:3]))


@pytest.mark.parametrize("queries", [25, 500])
def test_intervals_cover_the_truth(queries):
    assert all(0.91 <= rate <= 0.995 for rate in coverage(queries, 1500).values())


@pytest.mark.parametrize("queries", [25, 500])
def test_intervals_cover_the_truth_for_fractions(queries):
    assert all(rate >= 0.92 for rates in coverage_of_fractions(queries, 600).values() for rate in rates)


def test_luck_alone_gives_the_papers_gsm8k_figures():
    luck = Luck.with_beta(0.63, 0.58, 8)

    assert luck.shares == pytest.approx(betabinom(8, 0.63, 0.58).pmf(range(9)))
    predicted = luck.easy_share, luck.one_positive, luck.hard_share, luck.add_positive, luck.add_negative
    assert predicted == pytest.approx((0.40, 0.83, 0.27, 0.86, 0.11), abs=0.015)


def test_the_papers_gsm8k_misses_its_first_two_claims():
    verdicts = {claim: text.split()[0] for claim, text in PAPER["gsm8k"].verdicts().items()}

    assert verdicts == {"one_demo_suffices": "missed", "easy_dominates": "fails", "one_positive_beats_all": "met"}
