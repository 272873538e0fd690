"""The interval and the looks, against closed forms, published tables and plain simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from icl_bench.search.looks import planned_looks
from icl_bench.stats import critical_values, paired_interval, rounded_up, size_to_pass
from measurements.search_looks import simulate, tango_z


def test_critical_values_match_the_published_pocock_type_bounds():
    spent = tuple(0.025 * np.log(1 + (np.e - 1) * look / 5) for look in range(1, 6))
    assert critical_values((1, 2, 3, 4, 5), spent) == pytest.approx((2.438, 2.427, 2.410, 2.397, 2.386), abs=0.002)


@pytest.mark.parametrize(("gains", "losses", "n"), [(0, 0, 100), (30, 28, 480), (12, 0, 40), (1, 9, 60)])
def test_right_or_wrong_outcomes_get_tangos_interval(gains, losses, n):
    interval = paired_interval([1] * gains + [-1] * losses + [0] * (n - gains - losses), 2.3)
    assert tango_z(gains, losses, n, interval.low) >= 2.3 > tango_z(gains, losses, n, interval.low + 0.0001)
    assert tango_z(losses, gains, n, -interval.high) >= 2.3 > tango_z(losses, gains, n, 0.0001 - interval.high)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([-1, 0, 1]) | st.floats(-1, 1), min_size=1, max_size=30))
def test_an_interval_holds_its_estimate_and_mirrors(differences):
    interval, mirrored = paired_interval(differences, 2), paired_interval([-each for each in differences], 2)
    assert -1 <= interval.low <= interval.value <= interval.high <= 1
    assert interval.low < interval.high
    assert interval.low == pytest.approx(-mirrored.high, abs=0.00011)


@pytest.mark.parametrize("n", [40, 75, 100, 150])
def test_rare_total_losses_among_small_differences_do_not_pass_for_enough(n):
    """One query in 20 loses everything, so the true change is the margin, but a small sample may show none."""
    passing = [
        losses
        for losses in range(8)
        if paired_interval([-1] * losses + list(np.linspace(-0.05, 0.05, n - losses)), 1.96).low > -0.05
    ]
    assert binom.pmf(passing, n, 0.05).sum() <= 0.025


def test_the_planned_looks_keep_their_share_of_error():
    sizes, bounds = zip(*planned_looks(400, 0.025), strict=True)
    assert 0.015 < simulate(sizes, bounds, disagreement=0.2, change=-0.05)[0] <= 0.025


@pytest.mark.parametrize(("gains", "losses"), [(0, 0), (1, 1), (2, 2), (15, 15), (3, 0), (0, 2), (0, 9), (4, 14)])
def test_the_size_that_would_decide_is_the_first_at_which_the_same_rates_pass_tangos_test(gains, losses):
    def passes(n):
        up, down = gains * n / 100, losses * n / 100
        return max(tango_z(up, down, n, -0.05), tango_z(down, up, n, 0.05)) > 3.09

    needed = size_to_pass([1] * gains + [-1] * losses + [0] * (100 - gains - losses), -0.05, 3.09)
    assert passes(needed)
    assert not passes(needed - 1)


@pytest.mark.parametrize("rates", [[0.1, -0.1, 0, 0], [-0.25, 0, 0, -0.1], [0.5, -0.5, -0.1, 0]])
def test_the_size_that_would_decide_holds_under_partial_credit(rates):
    def decides(repeats):
        interval = paired_interval(rates * repeats, 3.09)
        return not interval.low <= -0.05 <= interval.high

    repeats = size_to_pass(rates, -0.05, 3.09) / len(rates)
    assert decides(int(1.02 * repeats) + 1)
    assert not decides(int(repeats) - 1)


def test_a_forecast_is_never_rounded_down():
    assert [rounded_up(size) for size in (7, 99, 101, 230, 1201)] == [7, 99, 110, 230, 1300]
