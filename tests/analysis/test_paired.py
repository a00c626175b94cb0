"""The statistics, on cases with known answers and against other implementations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from smoothbench.reporting.paired import (
    among_best,
    compare,
    holm,
    log_slope,
    mean_se,
    replicates_needed,
)


def losses(rng, means, replicates, shared=0.3, own=0.2):
    """Skewed, correlated losses with the given true means: one row per method."""
    noise = shared * rng.normal(size=replicates) + own * rng.normal(size=(len(means), replicates))
    return np.array(means)[:, None] * np.exp(noise - (shared**2 + own**2) / 2)


@pytest.mark.parametrize("replicates", [5, 20, 100])
def test_ratio_interval_covers_at_its_stated_rate(replicates):
    rng = np.random.default_rng(1)
    found = [compare(*losses(rng, [0.6, 2.0], replicates)) for _ in range(3000)]
    assert np.mean([r.low < 0.3 < r.high for r in found]) == pytest.approx(0.95, abs=0.018)


@pytest.mark.parametrize("common_numbers", [False, True])
def test_geometric_mean_interval_covers_even_if_scenarios_share_draws(common_numbers):
    rng, covered = np.random.default_rng(2), []
    for _ in range(2000):
        first = losses(rng, [1, 2], 40)
        second = first * [[80], [5]] if common_numbers else losses(rng, [80, 10], 40)
        found = compare(*np.stack([first, second], axis=1))
        covered.append(found.low < np.sqrt(0.5 * 8) < found.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.018)


def test_geometric_mean_interval_covers_over_many_scenarios_of_unequal_skew():
    rng, covered = np.random.default_rng(9), []
    for _ in range(400):
        found = compare(*(losses(rng, np.ones(288), 20, 0, own) for own in (0.6, 0.2)))
        covered.append(found.low < 1 < found.high)
    assert 0.93 < np.mean(covered) < 0.99


def test_standard_error_matches_a_paired_bootstrap():
    a, b = losses(np.random.default_rng(3), [1, 3], 400)
    boot = stats.bootstrap(
        (a, b), lambda a, b, axis: a.mean(axis) / b.mean(axis), paired=True, rng=0, method="basic"
    )
    assert compare(a, b).ratio == pytest.approx(a.mean() / b.mean())
    assert compare(a, b).se == pytest.approx(boot.standard_error, rel=0.03)


def test_replicates_needed_give_the_precision_asked_for():
    rng = np.random.default_rng(4)
    pilot = compare(*losses(rng, [1, 2], 2000))
    needed = int(replicates_needed(pilot.log_se, pilot.pairs, 0.01))
    found = compare(*losses(rng, [1, 2], needed))
    assert found.high / found.ratio - 1 == pytest.approx(0.01, rel=0.06)


def test_only_shared_draws_are_compared_and_ties_count_half():
    found = compare(np.array([1, 2, np.nan, 9, 1]), np.array([2, 2, 100, 3, np.nan]))
    assert (found.pairs, found.win_rate) == (3, 0.5)
    assert found.ratio == pytest.approx(12 / 7)


def test_rounding_is_not_a_win_and_one_replicate_is_no_evidence():
    a = losses(np.random.default_rng(5), [1], 50)[0]
    assert compare(a, a * (1 + 1e-12)).p == 1
    assert compare(a, a * 1.01).p < 1e-10
    assert np.isnan(compare(a[:1], 2 * a[:1]).p)
    assert np.isnan(mean_se(a[:1])[1])
    assert not among_best(np.array([[1.0], [2.0]])).any()


def test_holm_matches_r():
    # R: p.adjust(c(0.01, 0.04, NA, 0.03, 0.005, 0.5), "holm")
    adjusted = holm([0.01, 0.04, np.nan, 0.03, 0.005, 0.5])
    np.testing.assert_allclose(adjusted, [0.04, 0.09, np.nan, 0.09, 0.025, 0.5])


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_holm_lies_between_no_adjustment_and_bonferroni(p):
    assert (p <= holm(p)).all()
    assert (holm(p) <= np.minimum(1, np.multiply(p, len(p)))).all()


def test_equal_methods_are_rarely_told_apart_and_a_worse_one_is():
    rng = np.random.default_rng(6)
    marks = np.array([among_best(losses(rng, [1, 1, 1, 1, 2], 30)) for _ in range(600)])
    assert 0.93 <= marks[:, :4].all(axis=1).mean() < 1
    assert not marks[:, 4].any()


def test_a_gap_near_zero_is_told_from_a_wide_one():
    hits = np.array([np.arange(40) >= misses for misses in (3, 36)])
    assert among_best(0.95 - hits).tolist() == [True, False]


def test_a_near_twin_of_the_best_is_marked_with_it():
    best = losses(np.random.default_rng(9), [1], 30)[0]
    assert among_best(np.array([best, 1.002 * best, 1.02 * best])).tolist() == [True, True, False]


def test_a_mean_over_survivors_is_never_best():
    rows = losses(np.random.default_rng(7), [0.1, 1, 2], 30)
    rows[0, 3] = np.nan
    assert among_best(rows).tolist() == [False, True, False]


def test_slope_and_its_standard_error():
    rng, sizes = np.random.default_rng(8), np.array([100.0, 300, 2000])
    found = np.array([log_slope(sizes, losses(rng, sizes**-0.8, 50)) for _ in range(1500)])
    assert found[:, 0].mean() == pytest.approx(-0.8, abs=0.002)
    assert found[:, 1].mean() == pytest.approx(found[:, 0].std(), rel=0.06)
