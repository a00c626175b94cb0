"""`smooth` on data that invite a wrong reading: rain, zigzags, narrow peaks and bounds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.stats import norm

from smoothbench import SmoothingSpline, smooth
from smoothbench.smoothers.design import Design
from smoothbench.smoothers.ensemble.bursts import unresolved_waves
from smoothbench.smoothers.ensemble.points import Points

X = np.linspace(0, 1, 500)
SEASON = 2 + np.sin(5 * X)


def error(fits, truth):
    return np.mean([(fit.fitted - truth) ** 2 for fit in fits])


def rain(rng, chance=0.12, mean=SEASON):
    return (rng.random(500) < chance) * rng.exponential(mean / chance)


OFTEN_ZERO = {
    "sizes vary": rain,
    "chances vary": lambda rng: rain(rng, SEASON / 10),
    "long tail": lambda rng: (rng.random(500) < 0.4) * SEASON / 0.4 * rng.lognormal(-0.5, 1, 500),
}


@pytest.mark.parametrize("draw", OFTEN_ZERO.values(), ids=OFTEN_ZERO)
def test_no_draw_of_rain_is_followed_event_by_event(draw):
    rng = np.random.default_rng(1)
    draws = [draw(rng) for _ in range(20)]
    fits = [smooth(X, y) for y in draws]
    assert {fit.settings["noise"] for fit in fits} == {"often zero"}
    assert max(fit.fitted.max() for fit in fits) < 4 * SEASON.max()
    assert error(fits, SEASON) < 1.3 * error([SmoothingSpline(X).fit(y) for y in draws], SEASON)
    assert np.mean([np.abs(fit.fitted - SEASON) < 1.96 * fit.se for fit in fits]) > 0.85


def test_wet_spells_are_correlation():
    rng, fits = np.random.default_rng(2), []
    for _ in range(10):
        wet = lfilter([0.8], [1, -0.6], rng.normal(size=550))[50:] > norm.isf(0.3)
        fits.append(smooth(X, wet * rng.exponential(SEASON / 0.3)))
    assert np.median([fit.settings["correlation"] for fit in fits]) > 0.08
    assert np.median([fit.df for fit in fits]) < 8


def test_the_two_parts_make_one_consistent_curve():
    y = rain(np.random.default_rng(3), 0.3)
    fit, flipped, at = smooth(X, y), smooth(10 * X, 5 - 2 * y), np.linspace(0.1, 0.9, 17)
    assert_allclose(fit.predict(X), fit.fitted)
    assert_allclose(fit.predict_se(X), fit.se)
    slope = (fit.predict(at + 1e-6) - fit.predict(at - 1e-6)) / 2e-6
    assert_allclose(fit.predict(at, 1), slope, atol=1e-4)
    assert fit.sigma == pytest.approx((y - SEASON).std(), rel=0.2)
    assert_allclose(flipped.fitted, 5 - 2 * fit.fitted, rtol=1e-3, atol=1e-3)
    assert_allclose(flipped.predict_se(10 * at, 1), fit.predict_se(at, 1) / 5, rtol=1e-2)


def test_a_handful_of_events_have_one_size():
    y = np.zeros(200)
    y[[20, 70, 95, 140, 180]] = 3.1, 12.7, 0.4, 8.2, 5.5
    fit = smooth(np.arange(200), y)
    assert fit.fitted.mean() == pytest.approx(y.mean(), rel=0.3)
    assert fit.fitted.max() < 3 * y.mean()


def test_readings_cut_off_at_a_detection_limit():
    rng, level = np.random.default_rng(4), 7 * (X - 0.5)
    truth = level * norm.cdf(level) + norm.pdf(level)
    draws = np.maximum(level + rng.normal(size=(12, 500)), 0)
    splines = [SmoothingSpline(X).fit(y) for y in draws]
    assert error([smooth(X, y) for y in draws], truth) < 1.3 * error(splines, truth)


@pytest.mark.parametrize("kind", ["pointwise", "simultaneous", "prediction"])
def test_bands_keep_within_the_bounds_that_the_data_show(kind):
    rng, beyond = np.random.default_rng(5), np.linspace(-1, 2, 61)
    low, high = smooth(X, rng.random(500) < X**2).band(0.99, beyond, kind=kind)
    assert (low.min(), high.max()) == (0, 1)
    assert smooth(X, rain(rng)).band(0.99, beyond, kind=kind)[0].min() == 0


@pytest.mark.parametrize("n", [120, 300])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_wave_that_outruns_the_points_is_not_noise(n, direction):
    rng, x = np.random.default_rng(6), np.linspace(0, 1, n)
    truth = np.sin(0.7 * n * x**5)[::direction]
    fits = [smooth(x, truth + 0.1 * rng.normal(size=n)) for _ in range(6)]
    assert error(fits, truth) < 0.8 * 0.1**2


@pytest.mark.parametrize("length", [20, 45])
def test_a_burst_of_noise_is_not_signal(length):
    rng, sd = np.random.default_rng(7), np.full(500, 0.05)
    sd[200 : 200 + length] *= 6
    fits = [smooth(X, SEASON + sd * rng.normal(size=500)) for _ in range(20)]
    assert error(fits, SEASON) < 0.05 * np.mean(sd**2)
    assert np.median([fit.noise_sd()[200 + length // 2] for fit in fits]) > 0.2


@pytest.mark.parametrize(("leaning", "kept"), [(0.08, True), (0.0, False)])
@pytest.mark.parametrize("side", [1, -1])
def test_far_points_are_peaks_if_their_neighbours_lean_towards_them(leaning, kept, side):
    rng, x, tops = np.random.default_rng(8), np.arange(150), np.arange(12, 150, 21)
    heights = np.zeros(150)
    heights[tops] = side * rng.uniform(15, 35, len(tops))
    for _ in range(5):
        y = np.convolve(heights, [leaning, 1, leaning], "same") + rng.normal(size=150)
        assert_allclose(smooth(x, y).fitted[tops] / heights[tops], kept, atol=0.25)


def test_an_outlier_beside_nearly_tied_x_stays_within_the_data():
    rng = np.random.default_rng(9)
    for _ in range(30):
        x = np.append(np.linspace(0, 0.95, 96), [0.9660, 0.9661, 0.9666, 0.993])
        y = np.sin(6 * x) + 0.03 * 10**x * rng.normal(size=100)
        y[-4:] = np.array([0.2, -0.2, -0.85, 0.4]) + 0.05 * rng.normal(size=4)
        assert smooth(x, y).fitted.min() > y.min() - 0.2


def test_events_all_of_one_size():
    y = 10.0 * (np.random.default_rng(0).random(200) < 0.4)
    assert_allclose(smooth(X[:200], y, family="poisson").fitted, y.mean(), rtol=0.4)


def test_growing_exposure_makes_no_trend_in_a_rate():
    rng, exposure = np.random.default_rng(10), np.exp(4 * (X - 0.5))
    draws = [rng.gamma(rng.poisson(0.3 * exposure), 5) / exposure for _ in range(10)]
    assert error([smooth(X, y, exposure) for y in draws], 1.5) < 0.25


def test_one_pair_of_outliers_does_not_vouch_for_the_others():
    rng, x = np.random.default_rng(73), np.linspace(0, 1, 200)
    errors = rng.normal(size=200) + (rng.random(200) < 0.02) * rng.uniform(5, 10, 200)
    assert error([smooth(x, np.exp(-3 * x) + 0.1 * errors)], np.exp(-3 * x)) < 0.1 * 0.1**2


def test_an_outlier_beside_a_gap_is_ignored():
    y = SEASON + 0.1 * np.random.default_rng(11).normal(size=500)
    y[250], y[251:265] = y[250] + 0.8, np.nan
    assert abs(smooth(X, y).fitted - SEASON).max() < 0.15


def test_a_least_count_seen_by_chance_does_not_bound_new_ones():
    y = np.random.default_rng(32).poisson(3 + 2 * np.linspace(0, 1, 60))
    assert smooth(X[:60], y).band(0.95, kind="prediction")[0].min() < y.min()


def test_a_few_clean_points_have_a_noise_level():
    x = np.arange(12)
    fit = smooth(x, np.sin(x) + np.random.default_rng(0).normal(0, 0.02, 12))
    assert ((fit.noise_sd() > 0) & (fit.noise_sd() < 0.1)).all()


def test_correlation_is_found_beneath_a_wave():
    rng, x = np.random.default_rng(12), np.linspace(0, 1, 1000)
    truth = np.exp(-3 * x) * np.cos(50 * x)
    for _ in range(6):
        noise = np.convolve(rng.normal(size=1002), np.full(3, 0.2 / 3**0.5), "valid")
        assert error([smooth(x, truth + noise)], truth) < 0.3 * 0.2**2


def test_the_swings_of_correlated_noise_are_seldom_a_fast_wave():
    rng = np.random.default_rng(13)
    draws = lfilter([1], [1, -0.6], rng.normal(size=(60, 500)))
    points = (Points.of(Design.of(X, None, 4).sample(SEASON + 0.1 * each)) for each in draws)
    assert sum(unresolved_waves(each).any() for each in points) <= 1


@pytest.mark.parametrize(("leaning", "robust"), [(0.15, True), (0.0, False)])
def test_narrow_peaks_are_not_shocks_of_correlated_noise(leaning, robust):
    rng, tops, heights = np.random.default_rng(14), np.arange(25, 500, 50), np.zeros(500)
    heights[tops] = 30
    noise = lfilter([0.9], [1, -0.4], rng.normal(size=500))
    fit = smooth(X, np.convolve(heights, [leaning, 1, leaning], "same") + noise, robust=robust)
    assert fit.settings["correlation"] > 0
    assert_allclose(fit.fitted[tops], 30, rtol=0.15)


def test_a_wave_at_random_x_is_not_correlation():
    rng, fits = np.random.default_rng(15), []
    for x in rng.random((20, 256)):
        fits.append(smooth(x, rng.random(256) < 0.5 + 0.4 * np.sin(50 * x)))
    assert sum(fit.df < 8 for fit in fits) <= 2
