"""The default tuning, on the kinds of data that mislead GCV."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline, TrendFilter
from smoothbench.smoothers.design import Design
from smoothbench.smoothers.held_out import HeldOut
from smoothbench.smoothers.smoothing_spline import KnotBasis
from smoothbench.study import plugins

ROOT = Path(__file__).parents[2]
blocks, bumps, mexican_hat = (
    plugins.load(ROOT, ROOT / "functions" / f"{name}.py")
    for name in ("blocks", "bumps", "mexican_hat")
)
SPLINES = SmoothingSpline, PSpline, AdaptivePSpline
every_class = pytest.mark.parametrize("smoother", [*SPLINES, TrendFilter])

X = np.linspace(0, 1, 300)
MEAN = 0.45 + 0.35 * np.sin(7 * X)
NOISES = {
    "student t": lambda rng: MEAN + 0.1 * rng.standard_t(3, 300),
    "uneven": lambda rng: MEAN + np.linspace(0.02, 0.2, 300) * rng.normal(size=300),
    "outliers": lambda rng: MEAN + 0.1 * rng.normal(size=300) + (rng.random(300) < 0.02),
    "rounded": lambda rng: np.round(4 * MEAN + 0.5 * rng.normal(size=300)) / 4,
    "counts": lambda rng: rng.poisson(3 * MEAN) / 3,
    "binary": lambda rng: 1.0 * (rng.random(300) < MEAN),
    "mostly zero": lambda rng: (rng.random(300) < 0.15) * rng.exponential(MEAN / 0.15),
}


def mse(model, ys, truth, **options):
    return np.mean([(model.fit(y, **options).fitted - truth) ** 2 for y in ys])


def gaussian(truth, snr, count):
    return truth + truth.std() / snr * np.random.default_rng(7).normal(size=(count, len(truth)))


@every_class
@pytest.mark.parametrize("draw", NOISES.values(), ids=NOISES)
def test_awkward_noise_is_smoothed_as_by_a_plain_spline(smoother, draw):
    ys = [draw(np.random.default_rng(seed)) for seed in range(8)]
    assert mse(smoother(X), ys, MEAN) < 1.6 * mse(SmoothingSpline(X), ys, MEAN, criterion="reml")


@pytest.mark.parametrize("smoother", [AdaptivePSpline, TrendFilter])
@pytest.mark.parametrize("function", [blocks, bumps, mexican_hat])
def test_caution_costs_little_under_gaussian_noise(smoother, function):
    x = np.linspace(0, 1, 500)
    model, truth = smoother(x), function.f(x)
    ys = gaussian(truth, 5, 6)
    assert mse(model, ys, truth) < 1.15 * mse(model, ys, truth, criterion="gcv")


@every_class
def test_repeated_rows_are_no_evidence(smoother):
    y = NOISES["uneven"](np.random.default_rng(0))
    rows = np.random.default_rng(1).integers(0, 300, 300)
    assert smoother(X[rows]).fit(y[rows]).df < 2 * smoother(X).fit(y).df


@every_class
@pytest.mark.parametrize("seed", range(4))
def test_the_means_at_tied_x_are_not_interpolated(smoother, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 90, 300)
    assert smoother(x).fit(rng.exponential(1 + 150 * np.exp(-(((x - 25) / 12) ** 2)))).df < 40


@pytest.mark.parametrize("smoother", SPLINES[:2])
def test_scattered_skewed_data_do_not_lead_to_interpolation(smoother):
    rough = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        x = rng.random(90)
        rough += smoother(x).fit((1 + x) * rng.lognormal(size=90)).df > 25
    assert rough <= 2


@pytest.mark.parametrize(
    ("function", "n"), [(bumps, 256), (blocks, 64), (blocks, 80), (blocks, 128)]
)
def test_a_barely_resolved_signal_gets_the_df_that_it_needs(function, n):
    x = (np.arange(n) + 0.5) / n
    truth = function.f(x)
    ys = gaussian(truth, 7, 5)
    assert mse(SmoothingSpline(x), ys, truth) < 1.5 * np.mean((ys - truth) ** 2)


@every_class
@pytest.mark.parametrize("n", [32, 64])
def test_a_wave_of_four_points_a_period_is_followed(smoother, n):
    x = np.arange(n)
    truth = np.sin(1.6 * x)
    assert mse(smoother(x), gaussian(truth, 20, 3), truth) < 2 * truth.var() / 20**2


@pytest.mark.parametrize("smoother", SPLINES[:2])
def test_loud_noise_on_a_quiet_baseline_is_not_taken_for_signal(smoother):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.random(200)
        hump = np.exp(-80 * (x - 0.4) ** 2) + 0.003
        assert smoother(x).fit(hump * (1 + 0.25 * rng.normal(size=200))).df < 60


def test_an_outbreak_among_zero_counts_is_seldom_interpolated():
    x = np.arange(100)
    model, mean = SmoothingSpline(x), 9 * np.exp(-(((x - 60) / 7) ** 2))
    ys = np.random.default_rng(0).negative_binomial(3, 3 / (3 + mean), (300, 100))
    assert sum(model.fit(y).df > 90 for y in ys) < 0.03 * len(ys)


@pytest.mark.parametrize("criterion", ["auto", "gcv"])
def test_signals_without_noise_are_reproduced(criterion):
    assert_allclose(TrendFilter(X, 0).fit(X, criterion=criterion).fitted, X, atol=1e-9)
    for smoother in SPLINES:
        fit = smoother(X).fit(MEAN, criterion=criterion)
        assert_allclose(fit.fitted, MEAN, atol=1e-8)
        assert np.isfinite(fit.band()).all()


def test_a_low_degree_may_take_more_df_than_a_spline():
    ys, model = gaussian(MEAN, 7, 4), TrendFilter(X, 0)
    assert mse(model, ys, MEAN) < 1.15 * mse(model, ys, MEAN, criterion="gcv")


@pytest.mark.parametrize("n", [6, 8, 12])
def test_bands_cover_in_tiny_samples(n):
    x = np.linspace(0, 1, n)
    model, truth = SmoothingSpline(x), np.sin(5 * x)
    bands = np.array([model.fit(y).band() for y in gaussian(truth, 2.5, 200)])
    assert np.mean((bands[:, 0] < truth) & (truth < bands[:, 1])) > 0.88


def test_the_adaptive_search_reaches_a_wide_peak():
    x = np.linspace(0, 1, 1000)
    truth = mexican_hat.f(x, area=0.8, sd=0.04)
    ys, options = gaussian(truth, 7, 6), {"criterion": "gcv"}
    plain = mse(PSpline(x), ys, truth, **options)
    assert mse(AdaptivePSpline(x), ys, truth, **options) < 0.75 * plain


def test_gcv_does_not_choose_weights_that_chase_the_noise():
    x = np.linspace(0, 1, 500)
    model = AdaptivePSpline(x)
    assert all(model.fit(y, criterion="gcv").df < 40 for y in gaussian(mexican_hat.f(x), 3, 40))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(-2, 5))
def test_held_out_error_is_that_of_refitting_without_each_x(seed, log_lam):
    rng, lam = np.random.default_rng(seed), np.exp(log_lam)
    x, y, weights = np.sort(rng.random(25)), rng.normal(size=25), rng.uniform(0.5, 2, 25)
    sample = Design.of(x, weights, 4).sample(y)
    u, held_out = sample.design.u, HeldOut(sample)
    held_out.bounds[:] = 1e6
    errors = held_out.by_point(KnotBasis(sample.design).chain(sample, None), [lam])[0]
    for i in range(25):
        model = SmoothingSpline(u, weights=sample.weights * (np.arange(25) != i))
        missed = sample.y[i] - model.fit(sample.y, lam=lam).fitted[i]
        assert errors[i] == pytest.approx(sample.weights[i] * missed**2, rel=1e-5, abs=1e-10)
