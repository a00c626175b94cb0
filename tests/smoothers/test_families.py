"""Splines for counts and proportions, against dense algebra and cvxpy."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline
from scipy.special import expit

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline
from smoothbench.smoothers.bands import count_limits
from smoothbench.smoothers.families import family_named

X = np.sort(np.random.default_rng(0).uniform(size=200))
ETA = 1.2 * np.sin(6 * X)
WEIGHTS = np.random.default_rng(1).integers(1, 8, 200).astype(float)
MEANS = {"poisson": np.exp(ETA), "binomial": expit(ETA)}
every_family = pytest.mark.parametrize("family", MEANS)
every_spline = pytest.mark.parametrize("make", [PSpline, AdaptivePSpline, SmoothingSpline])


def draw(family, seed=0, weights=WEIGHTS):
    rng, mean = np.random.default_rng(seed), MEANS[family]
    if family == "poisson":
        return rng.poisson(weights * mean) / weights
    return rng.binomial(weights.astype(int), mean) / weights


@every_family
@pytest.mark.parametrize("lam", [0.01, 5.0])
def test_the_fit_minimises_the_penalised_deviance(family, lam):
    x = np.round(X, 2)  # with ties
    y, splines = draw(family), BSpline(np.arange(-3, 16) / 12, np.eye(15), 3)
    basis, d, b = splines(x), np.diff(np.eye(15), 2, axis=0), cp.Variable(15)
    cumulant = cp.exp(basis @ b) if family == "poisson" else cp.logistic(basis @ b)
    deviance = 2 * WEIGHTS @ (cumulant - cp.multiply(y, basis @ b))
    cp.Problem(cp.Minimize(deviance + lam * cp.sum_squares(d @ b))).solve(solver="CLARABEL")
    inverse = np.exp if family == "poisson" else expit
    fit = PSpline(x, 12, domain=(0, 1), weights=WEIGHTS, family=family).fit(y, lam=lam)
    assert_allclose(fit.fitted, inverse(basis @ b.value), rtol=1e-3)

    variance = fit.fitted * (1 if family == "poisson" else 1 - fit.fitted)
    information = basis.T @ ((WEIGHTS * variance)[:, None] * basis)
    covariance = np.linalg.inv(information + lam * d.T @ d)
    assert fit.sigma == 1
    assert fit.df == pytest.approx(np.trace(covariance @ information))
    se = np.sqrt(np.diag(basis @ covariance @ basis.T))
    assert_allclose(fit.se, variance * se, rtol=1e-5)
    eta = basis @ b.value
    assert_allclose(fit.band(), inverse([eta - 1.959964 * se, eta + 1.959964 * se]), rtol=1e-3)

    # Derivatives of the mean, and their errors, by differences in x and in the coefficients.
    at, h = np.array([0.21, 0.55, 0.87]), 1e-3
    for derivative, stencil in (1, [-0.5, 0, 0.5]), (2, [1, -2, 1]):

        def of(coefficients, derivative=derivative, stencil=stencil):
            around = inverse(splines(at[:, None] + [-h, 0, h]) @ coefficients)
            return around @ stencil / h**derivative

        gradient = np.array([of(b.value + e) - of(b.value - e) for e in 1e-4 * np.eye(15)]) / 2e-4
        assert_allclose(fit.predict(at, derivative), of(b.value), rtol=0.01)
        wanted = np.sqrt(np.diag(gradient.T @ covariance @ gradient))
        assert_allclose(fit.predict_se(at, derivative), wanted, rtol=0.01)


@every_family
def test_reml_maximises_laplaces_approximation(family):
    model, y = PSpline(X, 12, domain=(0, 1), weights=WEIGHTS, family=family), draw(family)
    basis, d = BSpline(np.arange(-3, 16) / 12, np.eye(15), 3)(X), np.diff(np.eye(15), 2, axis=0)

    def score(lam):
        mean = model.fit(y, lam=lam).fitted
        rest = 1 if family == "poisson" else 1 - mean
        eta = np.log(mean / rest)
        deviance = 2 * WEIGHTS @ ((mean if family == "poisson" else -np.log(rest)) - y * eta)
        roughness = np.sum((d @ np.linalg.lstsq(basis, eta)[0]) ** 2)
        information = basis.T @ ((WEIGHTS * mean * rest)[:, None] * basis) + lam * d.T @ d
        return deviance + lam * roughness + np.linalg.slogdet(information)[1] - 13 * np.log(lam)

    lam = model.fit(y, criterion="reml").lam
    assert score(lam) < min(score(1.15 * lam), score(lam / 1.15))


@every_family
def test_the_smoothing_splines_lam_is_in_the_units_of_x(family):
    x, y = 50 * X, draw(family)
    fit = SmoothingSpline(x, weights=WEIGHTS, family=family).fit(y, lam=30.0)
    mean = fit.fitted
    variance = mean if family == "poisson" else mean * (1 - mean)
    eta = np.log(mean if family == "poisson" else mean / (1 - mean))
    step = SmoothingSpline(x, weights=WEIGHTS * variance).fit(eta + (y - mean) / variance, lam=30.0)
    assert_allclose(step.fitted, eta, atol=1e-7)


@every_family
@every_spline
def test_each_kind_of_band_covers(family, make):
    model, mean = make(X, weights=WEIGHTS, family=family), MEANS[family]
    fits = [model.fit(draw(family, seed)) for seed in range(30)]
    new = np.array([draw(family, seed) for seed in range(100, 120)])

    def covered(kind, values):
        bands = np.array([fit.band(0.9, kind=kind) for fit in fits])
        assert bands.min() >= 0
        assert family == "poisson" or bands.max() <= 1
        return np.array([(low <= values) & (values <= high) for low, high in bands])

    assert 0.86 < covered("pointwise", mean).mean() < 0.97
    assert covered("simultaneous", mean).all(axis=1).mean() >= 0.8
    assert 0.9 < covered("prediction", new).mean() < 0.99


@every_family
@every_spline
@pytest.mark.parametrize("criterion", ["auto", "reml", "gcv", "cv"])
def test_every_criterion_finds_the_curve(family, make, criterion):
    y = draw(family, weights=np.ones(200))
    fit = make(X, family=family).fit(y, criterion=criterion, folds=4)
    assert np.mean((fit.fitted - MEANS[family]) ** 2) < 0.1 * np.mean((y - MEANS[family]) ** 2)
    assert fit.fitted.sum() == pytest.approx(y.sum())


@every_family
@every_spline
def test_df_lam_path_and_missing_rows_work_as_for_a_normal_y(family, make):
    model, y = make(X, weights=WEIGHTS, family=family), draw(family)
    y[::13] = y[-1] = np.nan
    for df in 2, 7.5, 30:
        fit = model.fit(y, df=df)
        assert fit.df == pytest.approx(df, abs=1e-4)
        assert_allclose(model.fit(y, lam=fit.lam).fitted, fit.fitted, atol=1e-6)
    dfs = [each.df for each in model.path(y)]
    assert dfs[0] < 2.1 < 50 < dfs[-1]
    fit = pickle.loads(pickle.dumps(model.fit(y)))
    assert_allclose(fit.predict(X), fit.fitted)
    assert_allclose(fit.predict_se(X), fit.se, rtol=1e-6)
    assert_allclose(fit.to_ppoly()(X), fit.fitted, atol=1e-8)
    assert_allclose(fit.residuals, y - fit.fitted)


def test_overdispersion_widens_the_band_and_does_not_roughen_the_fit():
    rng, mean = np.random.default_rng(2), 30 * MEANS["poisson"]
    fits = [
        PSpline(X, family="poisson").fit(rng.negative_binomial(mean / 5, 1 / 6)) for _ in range(20)
    ]
    assert np.mean([fit.sigma**2 for fit in fits]) == pytest.approx(6, rel=0.1)
    assert max(fit.df for fit in fits) < 12
    assert np.mean([(fit.band()[0] < mean) & (mean < fit.band()[1]) for fit in fits]) > 0.92


@pytest.mark.parametrize("trials", [1, 2, 30, 2000])
def test_prediction_limits_for_proportions_are_the_beta_binomials(trials):
    mean, size = np.array([1e-4, 0.02, 0.3, 0.6, 0.999]), 40.0
    law = stats.betabinom(trials, mean * size, (1 - mean) * size)
    variance, weights = law.var() / trials**2, np.full(5, float(trials))
    limits = count_limits(family_named("binomial"), 0.9, mean, variance, weights)
    assert_allclose(limits, law.ppf([[0.05], [0.95]]) / trials, atol=1e-3)


@pytest.mark.parametrize("dispersion", [1 + 1e-6, 3.0])
def test_prediction_limits_for_counts_are_the_negative_binomials(dispersion):
    mean = np.array([1e-3, 0.4, 7, 60, 300, 1e6])
    wanted = stats.nbinom.ppf([[0.05], [0.95]], mean / (dispersion - 1), 1 / dispersion)
    limits = count_limits(
        family_named("poisson"), 0.9, mean / 2, dispersion * mean / 4, np.array(2)
    )
    assert_allclose(2 * np.array(limits), wanted, rtol=4e-3)


def test_a_fast_wave_is_found_behind_a_slow_one():
    x = np.linspace(0, 1, 3000)
    mean = np.exp(2 + np.sin(6 * x) + 0.5 * np.sin(1500 * x))
    y = np.random.default_rng(3).poisson(mean)
    assert np.mean((SmoothingSpline(x, family="poisson").fit(y).fitted - mean) ** 2 / mean) < 0.4


def test_mostly_zero_amounts_get_a_level_curve():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        rain = (rng.random(200) < 0.15) * rng.exponential(10, 200)
        assert SmoothingSpline(X, family="poisson").fit(rain).df < 8


def test_a_prediction_band_reaches_the_zeros_and_ones_of_a_y_that_is_no_count():
    rng = np.random.default_rng(4)
    rain, answers = (rng.random(200) < 0.4) * rng.exponential(10, 200), rng.random(200) < X
    for fit, y in [
        (PSpline(X, family="poisson").fit(rain), rain),
        (PSpline(X, weights=rng.uniform(0.3, 3, 200), family="binomial").fit(answers), answers),
    ]:
        low, high = fit.band(0.9, kind="prediction")
        assert np.mean((low <= y) & (y <= high)) > 0.88


def test_a_prediction_band_does_not_close_where_the_mean_is_barely_known():
    fit, far = PSpline(X, family="poisson").fit(draw("poisson")), [-3, 4]
    assert (fit.band(0.95, far, kind="prediction")[1] > fit.band(0.95, far)[1] - 1).all()


def test_a_long_run_of_zeros_or_ones_narrows_the_band():
    low, high = SmoothingSpline(X, family="binomial").fit(X > 0.5).band(0.95, [0.25, 0.5, 0.75])
    assert 0.01 < high[0] < 0.1
    assert high[1] - low[1] > 0.5
    assert 0.9 < low[2] < 0.99


@every_spline
@pytest.mark.parametrize("end", [0, -1])
def test_one_count_at_an_end_of_the_zeros(make, end):
    y = np.zeros(200)
    y[end] = 50
    assert_allclose(make(X, family="poisson").fit(y).predict(X), y, atol=1e-3)


def test_rates_without_their_exposure_give_the_same_curve_in_any_unit():
    y = 1.01 * draw("poisson", weights=np.ones(200))
    small, large = (PSpline(X, family="poisson").fit(unit * y) for unit in (1e-6, 0.1))
    assert_allclose(1e5 * small.fitted, large.fitted, rtol=1e-5)
    for kind in "pointwise", "prediction":
        assert_allclose(1e5 * np.array(small.band(kind=kind)), large.band(kind=kind), rtol=1e-2)


@every_family
@every_spline
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "y",
    [0 * X, 0 * X + 1, 1.0 * (X > 0.5), 1.0 * (np.arange(200) == 70), 1.0 * (abs(X - 0.5) < 0.1)],
    ids=["zeros", "ones", "separated", "one event", "window"],
)
def test_data_with_no_finite_optimum_still_get_a_fit_and_a_band_on_their_scale(family, make, y):
    fit = make(X, family=family).fit(y)
    low, high = fit.band()
    assert np.mean(np.abs(fit.fitted - y)) < 0.1
    assert ((low >= 0) & (low <= fit.fitted) & (fit.fitted <= high) & (high < 7)).all()


@every_family
@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(8, 60))
def test_rows_may_be_shuffled_or_pooled(family, seed, n):
    rng = np.random.default_rng(seed)
    group = np.r_[np.arange(n), rng.integers(0, n, 3 * n)]
    x, y = rng.uniform(size=n), 1.0 * (rng.random(4 * n) < 0.4)
    trials = np.bincount(group)
    rows = SmoothingSpline(x[group], family=family).fit(y, lam=0.01)
    pooled = SmoothingSpline(x, weights=trials, family=family)
    assert_allclose(rows.fitted, pooled.fit(np.bincount(group, y) / trials, lam=0.01).fitted[group])


@pytest.mark.parametrize(
    ("family", "y", "cause"),
    [
        ("poisson", -X, "counts or rates of 0 or more; got y = -"),
        ("binomial", 9 * X, "with the numbers of trials as weights"),
        ("gamma", X, "family must be"),
    ],
)
def test_a_y_outside_the_family_is_refused(family, y, cause):
    with pytest.raises(ValueError, match=cause):
        PSpline(X, family=family).fit(y)
