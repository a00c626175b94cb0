"""`smooth` as a whole, on the kinds of data that it is for."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from smoothbench import SmoothingSpline, smooth

X = np.linspace(0, 1, 600)
WAVE = np.cos(7 * X)
FEATURES = WAVE + (X > 0.3) + 2 * np.exp(-(((X - 0.7) / 0.008) ** 2))
RATE = 0.1 + 0.1 * X
CYCLES = np.exp(np.sin(30 * X))
FAST = np.sin(230 * X)


def autoregression(rng, correlation):
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=700))[100:]


def high_outliers(rng):
    return rng.normal(size=600) + (rng.random(600) < 0.02) * rng.uniform(4, 12, 600)


# The truth, a draw of y, and the most that the error may be, over the smoothing spline's.
CASES = {
    "features": (FEATURES, lambda rng: FEATURES + 0.2 * rng.normal(size=600), 0.4),
    "plain": (WAVE, lambda rng: WAVE + 0.2 * rng.normal(size=600), 1.1),
    "uneven": (WAVE, lambda rng: WAVE + 0.03 * 30**X * rng.normal(size=600), 1.1),
    "heavy tails": (WAVE, lambda rng: WAVE + 0.1 * rng.standard_t(3, 600), 1),
    "high outliers": (WAVE, lambda rng: WAVE + 0.2 * high_outliers(rng), 0.7),
    "skewed": (WAVE, lambda rng: WAVE + 0.2 * (rng.exponential(size=600) - 1), 1.3),
    "rounded": (2 * WAVE, lambda rng: np.round(2 * WAVE + 0.4 * rng.normal(size=600)), 1.2),
    "counts": (2 + FEATURES, lambda rng: rng.poisson(2 + FEATURES), 1.3),
    "gamma": (CYCLES, lambda rng: rng.gamma(4, CYCLES / 4), 1.1),
    "overdispersed": (4 + WAVE, lambda rng: rng.negative_binomial(3, 3 / (7 + WAVE)), 1.3),
    "faint fast wave": (FAST, lambda rng: FAST + rng.normal(size=600), 1.3),
    "rare events": (RATE, lambda rng: rng.random(600) < RATE, 1.5),
    "mostly zero": (RATE, lambda rng: (rng.random(600) < RATE) * rng.exponential(size=600), 1.5),
}


@pytest.mark.parametrize(("truth", "draw", "most"), CASES.values(), ids=CASES)
def test_error_against_the_smoothing_spline_and_coverage(truth, draw, most):
    rng = np.random.default_rng(4)
    draws = [draw(rng) for _ in range(16)]
    fits, splines = [smooth(X, y) for y in draws], [SmoothingSpline(X).fit(y) for y in draws]
    ours, theirs = (
        np.mean([(fit.fitted - truth) ** 2 for fit in each]) for each in (fits, splines)
    )
    assert ours < most * theirs
    assert np.mean([np.abs(fit.fitted - truth) < 1.96 * fit.se for fit in fits]) > 0.88


@pytest.mark.parametrize("correlation", [0.0, 0.4, 0.7])
@pytest.mark.parametrize("truth", [WAVE, FEATURES], ids=["wave", "features"])
def test_correlation_is_found_and_allowed_for(truth, correlation):
    rng = np.random.default_rng(8)
    draws = [truth + 0.2 * autoregression(rng, correlation) for _ in range(10)]
    fits = [smooth(X, y) for y in draws]
    found = np.median([fit.settings["correlation"] for fit in fits])
    assert found == pytest.approx(correlation, abs=0.08)
    paths = [SmoothingSpline(X).path(y) for y in draws]
    best = np.mean([min(np.mean((fit.fitted - truth) ** 2) for fit in path) for path in paths])
    assert np.mean([(fit.fitted - truth) ** 2 for fit in fits]) < 1.5 * best
    assert np.mean([np.abs(fit.fitted - truth) < 1.96 * fit.se for fit in fits]) > 0.9


def test_a_given_correlation_is_used():
    y = WAVE + 0.2 * autoregression(np.random.default_rng(9), 0.7)
    independent, told = smooth(X, y, correlation=0), smooth(X, y, correlation=0.7)
    assert (independent.settings["correlation"], told.settings["correlation"]) == (0, 0.7)
    assert independent.df > 4 * told.df
    assert told.sigma == pytest.approx(0.2, rel=0.2)


@pytest.mark.parametrize("period", [8, 16, 40])
def test_a_steady_wave_is_not_taken_for_correlated_noise(period):
    truth = np.sin(2 * np.pi * np.arange(600) / period)
    fit = smooth(X, truth + 0.4 * np.random.default_rng(10).normal(size=600))
    assert np.mean((fit.fitted - truth) ** 2) < 0.5 * 0.4**2


def test_rain_keeps_its_mean():
    rng = np.random.default_rng(13)
    y = (rng.random(400) < 0.1) * rng.exponential(10, 400)
    fit = smooth(np.arange(400), y)
    assert fit.fitted.mean() == pytest.approx(y.mean(), rel=0.1)
    assert np.abs(fit.fitted - 1).max() < 0.9


@pytest.mark.parametrize("rows", [[100, 400], [0, 599], [1, 598], [300, 302], [9, 70, 71]])
@pytest.mark.parametrize("decimals", [1, 6])
def test_dropouts_are_ignored(rows, decimals):
    y = np.round(37 + 0.3 * WAVE + 0.1 * np.random.default_rng(11).normal(size=600), decimals)
    y[rows] = 0
    fit = smooth(X, y)
    assert np.abs(fit.fitted - 37 - 0.3 * WAVE).max() < 0.15
    assert fit.settings["outliers"] == len(rows)


@pytest.mark.parametrize("code", [999, -999])
@pytest.mark.parametrize("kind", ["skewed", "gamma", "counts", "mostly zero"])
def test_a_code_for_missing_is_as_good_as_missing(kind, code):
    y = CASES[kind][1](np.random.default_rng(24)).astype(float)
    coded, missing = (smooth(X, np.where(np.arange(600) % 299 == 1, v, y)) for v in (code, np.nan))
    assert_allclose(coded.fitted, missing.fitted)
    assert coded.settings["outliers"] == missing.settings["outliers"] + 3


def test_runs_in_binary_data_are_correlation_and_nights_are_not():
    rng, sun = np.random.default_rng(25), np.maximum(np.sin(30 * X[::2]), 0)
    fits = [smooth(X, autoregression(rng, 0.7) > 0) for _ in range(5)]
    lag_one = 2 / np.pi * np.arcsin(0.7)
    assert np.median([fit.settings["correlation"] for fit in fits]) == pytest.approx(lag_one, 0.3)
    assert np.median([fit.df for fit in fits]) < 6
    for _ in range(5):
        assert smooth(X[::2], sun * rng.gamma(10, 0.1, 300)).settings["correlation"] == 0


def test_few_points_keep_their_family_and_settings():
    fit = smooth(np.arange(8), [0, 0, 1, 0, 3, 2, 7, 9], family="poisson")
    assert fit.family == "poisson"
    assert np.min(fit.band(0.99)) >= 0
    assert fit.settings.keys() == smooth(X, FEATURES).settings.keys()


def test_a_wild_last_point_does_not_steer_the_forecast():
    x = np.arange(60.0)
    y = 10 * np.exp(-x / 30) + 0.2 * np.random.default_rng(12).normal(size=60)
    y[-1] = 9
    low, high = smooth(x, y).band(0.95, [59, 70])
    truth = 10 * np.exp(-np.array([59, 70]) / 30)
    assert ((low < truth) & (truth < high) & (high < 4)).all()


def test_a_peak_needs_a_second_point_unless_robust_is_off():
    y = WAVE + 0.1 * np.random.default_rng(14).normal(size=600)
    y[199:202] = WAVE[199:202] + np.array([0.1, 3, -0.05])
    y[400:403] += 0.8, 3, 0.8
    rise = smooth(X, y).fitted - WAVE
    assert rise[200] < 0.1 < 2.5 < rise[401]
    assert (smooth(X, y, robust=False).fitted - WAVE)[200] > 2.5


def test_resampled_rows_count_once():
    rng = np.random.default_rng(15)
    y = WAVE + 0.3 * rng.normal(size=600)
    rows = rng.integers(600, size=600)
    resampled, once = smooth(X[rows], y[rows]), smooth(X[np.unique(rows)], y[np.unique(rows)])
    assert_allclose(resampled.band(0.95, X), once.band(0.95, X), atol=1e-6)


def test_bursts_of_readings_keep_their_own_curves():
    within = np.tile(np.arange(100), 4)
    x, truth = np.repeat(np.arange(4), 100) * 259_200 + within / 1000, np.sin(within / 12)
    fit = smooth(x, truth + 0.1 * np.random.default_rng(16).normal(size=400))
    assert np.mean((fit.fitted - truth) ** 2) < 0.4 * 0.1**2
    assert np.abs(fit.band(0.95, np.linspace(0, x[-1], 50))).max() < 4


def test_rare_events_have_their_sigma_and_stay_in_range():
    y = np.random.default_rng(17).random(500) < 0.05
    assert smooth(X[:500], y).sigma == pytest.approx(y.std(), rel=0.1)
    low, high = smooth(X[:500], y, family="binomial").band(0.99, np.linspace(-1, 2, 99))
    assert 0 <= low.min() < high.max() <= 1


def test_trials_and_exposures_are_weights():
    rng = np.random.default_rng(18)
    size, mean = rng.integers(1, 40, 600), 0.5 + 0.4 * WAVE
    for family, total in (
        ("binomial", rng.binomial(size, mean)),
        ("poisson", rng.poisson(size * mean)),
    ):
        fit = smooth(X, total / size, size, family=family)
        assert fit.settings["noise"] == "counts"
        assert np.abs(fit.fitted - mean).max() < 0.07
        variance = mean * (1 - mean) if family == "binomial" else mean
        assert np.median(fit.noise_sd() ** 2 / variance) == pytest.approx(1, abs=0.1)


def test_overdispersed_counts_are_not_chased():
    mean = 30 + 20 * WAVE
    y = np.random.default_rng(19).negative_binomial(4, 4 / (4 + mean))
    assert smooth(X, y, family="poisson").df < 15


def test_derivatives_of_a_clean_sine():
    x = np.linspace(0, 7, 71)
    fit, at = smooth(x, np.sin(x)), np.array([1.5, 1.55, 1.6, 4.0])
    assert_allclose(fit.predict(at, 1), np.cos(at), atol=1e-3)
    assert_allclose(fit.predict(at, 2), -np.sin(at), atol=5e-3)


@pytest.mark.parametrize("derivative", [1, 2])
def test_derivatives_at_random_x_beat_the_spline_and_are_covered(derivative):
    rng, errors, covered = np.random.default_rng(20), [], []
    for x in rng.random((6, 1000)):
        y = np.sin(2 * np.pi * x) + 0.3 * rng.normal(size=1000)
        truth = (2 * np.pi) ** derivative * np.sin(2 * np.pi * x + derivative * np.pi / 2)
        fits = smooth(x, y), SmoothingSpline(x).fit(y, criterion="reml")
        errors.append([np.mean((fit.predict(x, derivative) - truth) ** 2) for fit in fits])
        low, high = fits[0].band(0.95, x, derivative)
        covered.append((low < truth) & (truth < high))
        assert np.median(high - low) < np.ptp(truth)
    assert np.divide(*np.mean(errors, axis=0)) < 1.2
    assert np.mean(covered) > 0.9


def test_the_curve_does_not_ring_at_a_jump_and_exports_as_it_is():
    fit = smooth(X, (X > 0.5) + 0.01 * np.random.default_rng(21).normal(size=600))
    fine = np.linspace(0.48, 0.52, 999)
    assert np.abs(fit.predict(fine) - 0.5).max() < 0.51
    assert_allclose(fit.to_ppoly()(fine, 1), fit.predict(fine, 1), atol=1e-8)


def test_prediction_band_covers_in_each_quarter_of_uneven_noise():
    rng, sd, covered = np.random.default_rng(22), 0.03 * 30**X, []
    for _ in range(8):
        y, fresh = WAVE + sd * rng.normal(size=(2, 600))
        low, high = smooth(X, y).band(0.9, kind="prediction")
        covered.append(((low < fresh) & (fresh < high)).reshape(4, -1).mean(axis=1))
    assert_allclose(np.mean(covered, axis=0), 0.9, atol=0.04)


@pytest.mark.parametrize("n", [10, 12, 20])
def test_bands_cover_in_small_samples(n):
    rng, x = np.random.default_rng(23), np.linspace(0, 1, n)
    bands = [smooth(x, np.sin(4 * x) + 0.3 * rng.normal(size=n)).band() for _ in range(60)]
    assert np.mean([(low < np.sin(4 * x)) & (np.sin(4 * x) < high) for low, high in bands]) > 0.88


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"family": "gamma"}, "family must be"),
        ({"family": "poisson"}, "counts or rates of 0 or more"),
        ({"correlation": 1}, "correlation must be"),
        ({"correlation": "yes"}, "correlation must be"),
        ({"correlation": np.nan}, "correlation must be"),
        ({"robust": "no"}, "robust must be"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        smooth(X, WAVE, **options)


DESIGNS = [
    lambda rng, n: np.arange(n),
    lambda rng, n: rng.random(n),
    lambda rng, n: rng.standard_cauchy(n),
    lambda rng, n: np.arange(n) // rng.integers(1, 1 + n // 10),
    lambda rng, n: np.geomspace(1, 1e6, n),
]
NON_NEGATIVE_Y = [
    lambda rng, n: rng.lognormal(0, rng.uniform(0.1, 3), n),
    lambda rng, n: rng.poisson(10 ** rng.uniform(-2, 4), n),
    lambda rng, n: rng.random(n) < rng.random(),
    lambda rng, n: (rng.random(n) < rng.random()) * rng.exponential(size=n),
    lambda rng, n: np.arange(n) == rng.integers(n),
    lambda rng, n: np.arange(n) // rng.integers(1, n) % rng.integers(2, 9),
    lambda rng, n: np.abs(np.cumsum(rng.normal(size=n))),
    lambda rng, n: np.maximum(np.sin(np.arange(n) / rng.uniform(1, 9)), 0),
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_any_data_give_a_finite_curve_on_their_own_scale(seed):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(1, 2.4))
    x, y = rng.choice(DESIGNS)(rng, n), rng.choice(NON_NEGATIVE_Y)(rng, n).astype(float)
    family = rng.choice(
        ["gaussian", "gaussian", "poisson", "binomial" if y.max() <= 1 else "gaussian"]
    )
    weights = rng.choice([1, 0.1, 30]) * rng.lognormal(0, rng.choice([0, 0, 1]), n)
    correlation = ["auto", "auto", 0, 0.9, -0.5][rng.integers(5)]
    with warnings.catch_warnings(action="error"):
        fit = smooth(
            x, y, weights, family=family, correlation=correlation, robust=rng.random() < 0.7
        )
        grid = np.linspace(x.min(), x.max(), 50)
        assert np.isfinite([fit.band(0.95, grid, derivative) for derivative in range(3)]).all()
    assert np.abs(fit.fitted - (y.min() + y.max()) / 2).max() <= np.ptp(y) + 1e-8


def test_noise_free_features_come_back():
    assert_allclose(smooth(X, FEATURES).fitted, FEATURES, atol=1e-3)


def test_repeated_calls_agree_to_the_last_bit():
    y = FEATURES + np.random.default_rng(5).normal(size=600)
    assert_array_equal(smooth(X, y).fitted, smooth(X, y).fitted)


def test_band_widens_inside_a_gap():
    y = np.where(
        np.abs(X - 0.5) < 0.15, np.nan, WAVE + np.random.default_rng(6).normal(size=600) / 5
    )
    fit = smooth(X, y)
    assert fit.se[300] > 2 * fit.se[100]


@pytest.mark.parametrize("seed", range(6))
def test_sparse_steep_ends_and_replicated_means_are_not_outliers(seed):
    rng = np.random.default_rng(seed)
    normal, heavy, tied = rng.normal(size=1000), rng.standard_t(3, 200), X[::30].repeat(100)
    for x, truth in (normal, normal**3), (heavy, 10 * heavy), (tied, np.sin(19 * tied)):
        fit = smooth(x, truth + 0.1 * rng.normal(size=len(x)))
        assert np.abs(fit.fitted - truth).max() < 0.4
