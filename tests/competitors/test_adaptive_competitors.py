"""The four methods from the families that Yang and Hong (2017) name, against dense algebra."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from smoothbench import NotApplicable, SmoothingSpline
from smoothbench.smoothers.kernels.knots import sweep
from smoothbench.study import plugins

ROOT = Path(__file__).parents[2]
NAMES = ["ruppert_carroll", "krivobokova", "storlie", "free_knots"]
X = np.linspace(0, 1, 300)
NOISE = np.random.default_rng(12).normal(size=300)


def load(name):
    return plugins.load(ROOT, ROOT / "methods" / "optional" / f"{name}.py")


def spike(x):
    return x + np.exp(-(((x - 0.4) / 0.02) ** 2))


def mse(fit, truth):
    return np.mean((fit.fitted - truth) ** 2)


Y = spike(X) + 0.08 * NOISE


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("design", ["grid", "random", "tied"])
def test_beats_a_global_penalty_on_a_spike(name, design):
    rng, errors = np.random.default_rng(3), []
    x = {"grid": X, "random": np.sort(rng.uniform(size=300)), "tied": X[::3].repeat(3)}[design]
    for y in spike(x) + 0.08 * rng.normal(size=(5, 300)):
        errors.append(
            [mse(load(name).fit(x, y), spike(x)), mse(SmoothingSpline(x).fit(y), spike(x))]
        )
    ours, plain = np.mean(errors, axis=0)
    assert ours < 0.8 * plain


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("noise", ["uneven", "outliers"])
def test_does_not_take_awkward_noise_for_signal(name, noise):
    truth, rng = np.sin(6 * X), np.random.default_rng(4)
    sd = 0.03 + 0.5 * X**2 if noise == "uneven" else np.where(np.arange(300) % 50 == 25, 1.5, 0.2)
    draws = truth + sd * rng.normal(size=(10, 300))
    ours = np.mean([mse(load(name).fit(X, y), truth) for y in draws])
    assert ours < 2.5 * np.mean([mse(SmoothingSpline(X).fit(y), truth) for y in draws])


def test_the_likelihood_tells_uneven_noise_from_misfit():
    fit = load("krivobokova").fit
    for too_sharp in np.floor(6 * X) % 2, np.exp(-np.abs(X % 0.3 - 0.1) / 0.01):
        y = too_sharp + 0.01 * NOISE
        guarded, plain = (fit(X, y, segments=40, guard=guard).fitted for guard in (True, False))
        np.testing.assert_array_equal(guarded, plain)
    truth = np.sqrt(np.abs(X - 0.37))
    draws = truth + 0.01 * 10**X * np.random.default_rng(6).normal(size=(8, 300))
    guarded, plain = (sum(mse(fit(X, y, guard=g), truth) for y in draws) for g in (True, False))
    assert guarded < 0.9 * plain


def test_the_likelihood_does_not_follow_heavy_tails():
    fit, truth = load("krivobokova").fit, spike(X)
    draws = truth + 0.05 * np.random.default_rng(9).standard_t(2, size=(10, 300))
    guarded, plain = (sum(mse(fit(X, y, guard=g), truth) for y in draws) for g in (True, False))
    assert guarded < 0.8 * plain


def test_pilot_weights_relax_across_the_whole_of_a_jump():
    fit, truth = load("storlie").fit, X - (X > 0.37)
    draws = truth + 0.05 * np.random.default_rng(7).normal(size=(5, 300))
    averaged, pointwise = (sum(mse(fit(X, y, reach=r), truth) for y in draws) for r in (2, 0))
    assert averaged < 0.8 * pointwise


@pytest.mark.parametrize("name", NAMES)
def test_ignores_units_and_the_order_of_rows(name):
    fit, order = load(name).fit(X, Y), np.random.default_rng(5).permutation(300)
    other = load(name).fit(1e3 * X[order] + 5e4, 1e-6 * Y[order] + 3e-6)
    np.testing.assert_allclose(1e6 * other.fitted - 3, fit.fitted[order], atol=1e-5)
    np.testing.assert_allclose(fit.predict(X), fit.fitted, atol=1e-8)
    np.testing.assert_allclose(fit.predict_se(X), fit.se, rtol=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_motorcycle_data(name):
    times, accel = np.loadtxt(ROOT / "data" / "motorcycle.csv", delimiter=",", skiprows=1).T
    fit = load(name).fit(times, accel)
    assert 5 < fit.df < 18
    assert -135 < fit.predict(np.linspace(3, 57, 500)).min() < -105
    assert np.abs(fit.predict(np.linspace(3, 12, 50))).max() < 12


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("truth", [np.full(300, 2.5), 3 * X - 1, np.sin(6 * X)])
def test_keeps_data_without_noise(name, truth):
    np.testing.assert_allclose(load(name).fit(X, truth).fitted, truth, atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), n=st.integers(4, 60), ties=st.booleans(), counts=st.booleans())
def test_small_awkward_samples_get_a_sound_fit(name, seed, n, ties, counts):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(size=n)).repeat(rng.integers(1, 4, n) if ties else 1)
    y = rng.poisson(0.5, len(x)) * 1.0 if counts else np.sin(6 * x) + rng.standard_t(3, len(x))
    try:
        fit = load(name).fit(x, y)
    except NotApplicable:
        assert name == "storlie" and n < 8
        return
    assert fit.se is None or np.isfinite(fit.se).all()
    assert 1.99 < fit.df < n + 1e-6
    assert fit.fitted.mean() == pytest.approx(y.mean(), abs=1e-6)
    assert np.sum((y - fit.fitted) ** 2) <= np.sum((y - y.mean()) ** 2) + 1e-9


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("ruppert_carroll", {"subknots": [1]}),
        ("krivobokova", {"subknots": 1}),
        ("storlie", {"offsets": [0]}),
        ("free_knots", {"price": 0}),
    ],
)
def test_a_bad_option_is_named(name, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        load(name).fit(X, Y, **option)


class DensePSpline:
    """Cubic B-splines on 30 segments, in the units of `spline.sample`."""

    def __init__(self, y=Y):
        self.spline = load("_local_penalty").LocalPenalty.pspline(X, y, 30, 3, 2)
        self.y = self.spline.sample.y
        self.basis = BSpline.design_matrix(X, np.arange(-3, 34) / 30, 3).toarray()
        self.differences = np.diff(np.eye(33), 2, axis=0)

    def normal_matrix(self, lams):
        return self.basis.T @ self.basis + self.differences.T * lams @ self.differences

    def hat(self, lams):
        return self.basis @ np.linalg.solve(self.normal_matrix(lams), self.basis.T)

    def gcv(self, lams):
        hat = self.hat(lams)
        return np.sum((self.y - hat @ self.y) ** 2) / (300 - np.trace(hat)) ** 2

    def restricted_log_likelihood(self, lams, noise):
        log_det = np.linalg.slogdet(self.normal_matrix(lams))[1]
        misfit = self.y @ (self.y - self.hat(lams) @ self.y) / noise
        return (np.log(lams).sum() - log_det - misfit) / 2


def test_ruppert_carroll_reaches_a_minimum_of_gcv():
    dense = DensePSpline()
    [(lams, count)] = load("ruppert_carroll").least_gcv(dense.spline, [6], np.ones(300))
    hats = load("_local_penalty").hat_functions(31, count)
    np.testing.assert_allclose(hats @ np.log(lams)[::6], np.log(lams), atol=1e-9)
    nearby = [dense.gcv(lams * np.exp(step * hat)) for hat in hats.T for step in (-1, 1)]
    assert dense.gcv(lams) < 1.005 * min(nearby)
    assert dense.gcv(lams) < min(dense.gcv(np.full(31, lam)) for lam in np.logspace(-5, 3, 17))
    fit = dense.spline.fit("", lams)
    np.testing.assert_allclose(fit.fitted, dense.hat(lams) @ Y, atol=1e-9)
    assert fit.df == pytest.approx(np.trace(dense.hat(lams)))


def test_krivobokova_scores_the_restricted_likelihood():
    dense, lams = DensePSpline(), np.exp(3 * np.sin(np.arange(31.0)))
    score, information = load("krivobokova").scoring_terms(dense.spline, lams, 0.01)
    up, down = (
        np.array([dense.restricted_log_likelihood(row, 0.01) for row in lams * np.exp(nudges)])
        for nudges in (1e-4 * np.eye(31), -1e-4 * np.eye(31))
    )
    np.testing.assert_allclose(score, (up - down) / 2e-4, rtol=1e-3, atol=1e-3)
    scaled = np.sqrt(lams)[:, None] * dense.differences
    hat = np.eye(31) - scaled @ np.linalg.solve(dense.normal_matrix(lams), scaled.T)
    np.testing.assert_allclose(information, np.diag(hat @ hat) / 2, atol=1e-4)


def test_krivobokova_stops_where_the_likelihood_balances_its_prior():
    dense = DensePSpline(np.sin(20 * X**2) + 0.1 * NOISE)
    hats = load("_local_penalty").hat_functions(31, 7)
    lams, variance = load("krivobokova").most_likely(dense.spline, hats)
    hat = dense.hat(lams)
    noise = np.sum((dense.y - hat @ dense.y) ** 2) / (300 - np.trace(hat))

    def posterior(theta):
        likelihood = dense.restricted_log_likelihood(np.exp(hats @ theta), noise)
        return likelihood - np.sum(np.diff(theta) ** 2) / (2 * variance)

    theta = np.log(lams)[::5]
    assert posterior(theta) > max(
        posterior(theta + step) for step in np.r_[np.eye(7), -np.eye(7)] / 5
    )


def test_storlie_minimises_its_stated_objective():
    x = np.sort(np.random.default_rng(8).uniform(size=60))
    y = np.abs(x - 0.4) + 0.02 * NOISE[:60]
    fit = load("storlie").fit(x, y, powers=1, offsets=0.1, reach=0)
    middles, lengths = (x[1:] + x[:-1]) / 2, np.diff(x)
    bend = np.abs(SmoothingSpline(x).fit(y).predict(middles, 2))
    weights = (bend / bend.max() + 0.1) ** -2
    weights /= np.exp(np.log(weights).mean())
    splines = BSpline(np.pad(x, 3, "edge"), np.eye(62), 3)
    gauss = [splines(middles + side * lengths / 12**0.5, 2) for side in (-1, 1)]
    rows = np.vstack([np.sqrt(fit.lam * weights * lengths / 2)[:, None] * each for each in gauss])
    solved = np.linalg.lstsq(np.vstack([splines(x), rows]), np.pad(y, (0, len(rows))))[0]
    np.testing.assert_allclose(fit.fitted, splines(x) @ solved, atol=1e-6)


def dense_rss(u, y, weights, knots):
    basis = BSpline.design_matrix(u, knots, 3).toarray() * np.sqrt(weights)[:, None]
    return np.linalg.lstsq(basis, y * np.sqrt(weights))[1][0]


@pytest.mark.parametrize("seed", range(4))
def test_knot_moves_are_scored_exactly(seed):
    rng = np.random.default_rng(seed)
    u, weights = np.cumsum(rng.uniform(0.2, 2, 80)), rng.uniform(1, 3, 80)
    y = np.sin(u / 6) + (u > 30) + np.abs(u - 60) / 5 + rng.normal(0, 0.05, 80)
    places = np.concatenate([u[:1], (u[1:] + u[:-1]) / 2, u[-1:]])
    knots, prices = np.zeros(81, np.int64), np.outer(rng.uniform(0.03, 0.05, 81), np.arange(5.0))
    knots[[0, 20, 50, 80]] = 4, 1, 2, 4
    totals = []
    for drop in (0, 1, 0, 2, 0, 3, 1):
        totals.append(sweep(u, y, weights, places, knots, prices, drop))
        paid = prices[np.arange(81), knots][1:-1].sum()
        assert totals[-1] == pytest.approx(dense_rss(u, y, weights, places.repeat(knots)) + paid)
    assert all(after <= before + 1e-9 for before, after in pairwise(totals))
    assert knots[np.searchsorted(u, 30)] == 4


def test_a_lone_knot_moves_to_the_best_of_all_places():
    u, ones = np.arange(50.0), np.ones(50)
    y = np.maximum(u - 31, 0) ** 3 / 3000 + 0.02 * NOISE[:50]
    places, knots = np.concatenate([[0], u[1:] - 0.5, [49]]), np.zeros(51, np.int64)
    knots[[0, 10, 50]] = 4, 1, 4
    sweep(u, y, ones, places, knots, np.tile([0, 1e-6, 9, 9, 9], (51, 1)), 1)
    errors = [dense_rss(u, y, ones, np.r_[[0] * 4, place, [49] * 4]) for place in places[4:-4]]
    assert np.flatnonzero(knots).tolist() == [0, 4 + np.argmin(errors), 50]


def test_free_knots_gives_least_squares_and_its_standard_errors():
    module, y = load("free_knots"), Y + (X > 0.7)
    fit = module.fit(X, y)
    knots = fit.curve.shape.knots / 299
    splines = BSpline(knots, np.eye(len(knots) - 4), 3)
    inverse = np.linalg.pinv(splines(X))
    np.testing.assert_allclose(fit.fitted, splines(X) @ inverse @ y, atol=1e-8)
    assert fit.df == len(inverse)
    at = np.linspace(0.001, 0.999, 37)
    for derivative in range(3):
        forms = splines(at, derivative) @ inverse
        np.testing.assert_allclose(fit.predict(at, derivative), forms @ y, rtol=1e-6, atol=1e-6)
        se = fit.sigma * np.linalg.norm(forms, axis=1)
        np.testing.assert_allclose(fit.predict_se(at, derivative), se, rtol=1e-6)
