"""The three splines against dense algebra, exact arithmetic, csaps, scipy and R."""

from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest
from csaps import CubicSmoothingSpline
from scipy.interpolate import BSpline
from scipy.optimize import minimize_scalar

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline

rng = np.random.default_rng(1)
X = np.sort(rng.uniform(-2, 5, 70))
Y = np.sin(2 * X) + 3 * np.exp(-30 * (X - 1) ** 2) + 0.2 * rng.normal(size=70)
W = rng.uniform(0.2, 4, 70)


def bspline_basis(segments, degree, low=X[0], high=X[-1]):
    knots = low + (high - low) / segments * np.arange(-degree, segments + degree + 1)
    return BSpline(knots, np.eye(segments + degree), degree)


def difference_penalty(size, order, weights=1.0):
    d = np.diff(np.eye(size), order, axis=0)
    return d.T * weights @ d


def curvature_penalty(x):
    """K = Q R^-1 Q' of Green and Silverman (1994), section 2.1."""
    h = np.diff(x)
    q = np.diff(np.diff(np.eye(len(x)), axis=0) / h[:, None], axis=0)
    r = np.diag(h[:-1] + h[1:]) / 3 + np.diag(h[1:-1], 1) / 6 + np.diag(h[1:-1], -1) / 6
    return q.T @ np.linalg.solve(r, q)


def dense(basis, penalty, y=Y, w=W):
    """Coefficients, their covariance, df and rss."""
    inverse = np.linalg.inv(basis.T * w @ basis + penalty)
    b = inverse @ (basis.T @ (w * y))
    df, rss = np.trace(basis @ inverse @ basis.T * w), w @ (y - basis @ b) ** 2
    return b, inverse * rss / (len(y) - df), df, rss


def assert_matches(fit, basis, penalty):
    b, covariance, df, _ = dense(basis, penalty)
    np.testing.assert_allclose(fit.fitted, basis @ b, atol=1e-7)
    np.testing.assert_allclose(fit.se**2, np.diag(basis @ covariance @ basis.T), rtol=1e-6)
    assert fit.df == pytest.approx(df, rel=1e-7)


@pytest.mark.parametrize(
    ("degree", "order"), [(3, 2), (3, 1), (3, 3), (3, 4), (1, 3), (0, 1), (4, 2)]
)
@pytest.mark.parametrize("segments", [7, 120])
def test_pspline_matches_dense_algebra(degree, order, segments):
    basis = bspline_basis(segments, degree)
    model = PSpline(X, segments, degree, order, weights=W)
    for lam in 1e-3, 1.0, 300.0:
        penalty = lam * difference_penalty(segments + degree, order)
        assert_matches(model.fit(Y, lam=lam), basis(X), penalty)


@pytest.mark.parametrize("derivative", range(4))
def test_pspline_predictions_and_their_errors_match_dense_algebra(derivative):
    basis, new = bspline_basis(25, 3, -3, 6), np.array([5.9, -2.7, 0.31, 1.1])
    b, covariance, *_ = dense(basis(X), 2 * difference_penalty(28, 2))
    fit, rows = PSpline(X, 25, domain=(-3, 6), weights=W).fit(Y, lam=2), basis(new, derivative)
    np.testing.assert_allclose(fit.predict(new, derivative), rows @ b, rtol=1e-8, atol=1e-12)
    variances = np.diag(rows @ covariance @ rows.T)
    np.testing.assert_allclose(fit.predict_se(new, derivative) ** 2, variances, rtol=1e-8)


@pytest.mark.parametrize(("window", "power"), [(9, 2), (17, 8), (201, 3), (5, 0)])
def test_adaptive_pspline_matches_its_stated_formula(window, power):
    peaks = X[0] + np.ptp(X) / 40 * np.arange(41)
    nearest = np.abs(X - peaks[:, None]).argmin(axis=1)
    ranges = np.array([np.ptp(Y[max(i - window // 2, 0) : i + window // 2 + 1]) for i in nearest])
    weights = np.clip((ranges / np.median(ranges)) ** -power, 1e-6, 1e2)
    fit = AdaptivePSpline(X, 40, window=window, power=power, weights=W).fit(Y, lam=0.7)
    np.testing.assert_allclose(fit.settings["weights"], weights)
    np.testing.assert_allclose(fit.settings["weight_x"], peaks, atol=1e-12)
    assert_matches(fit, bspline_basis(40, 3)(X), 0.7 * difference_penalty(43, 2, weights))


def gcv(fit):
    return np.sum((Y - fit.fitted) ** 2) / (len(Y) - fit.df) ** 2


def test_adaptive_pspline_picks_the_best_candidate_and_keeps_it():
    model = AdaptivePSpline(X)
    tuned = model.fit(Y, criterion="gcv")
    candidates = [
        AdaptivePSpline(X, window=window, power=power).fit(Y, criterion="gcv")
        for window in (9, 17, 33, 65)
        for power in (0, 2, 4, 6, 8, 12, 16, 24, 32)
        if power < window
    ]
    assert gcv(tuned) == pytest.approx(min(map(gcv, candidates)), rel=1e-8)
    assert tuned.settings["power"] > 0
    tuned = model.fit(Y)
    for other in model.fit(Y, lam=1e4), model.fit(Y, df=6), *model.path(Y):
        np.testing.assert_array_equal(other.settings["weights"], tuned.settings["weights"])


@pytest.mark.parametrize("lam", [1e-4, 0.05, 3.0])
def test_smoothing_spline_matches_dense_algebra_and_csaps(lam):
    fit = SmoothingSpline(X, weights=W).fit(Y, lam=lam)
    assert_matches(fit, np.eye(len(X)), lam * curvature_penalty(X))
    theirs = CubicSmoothingSpline(X, Y, weights=W, smooth=1 / (1 + lam))
    new = np.linspace(X[0], X[-1], 41)
    for derivative in range(4):
        expected = theirs(new, nu=derivative)
        np.testing.assert_allclose(fit.predict(new, derivative), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("criterion", ["gcv", "reml", "cv"])
def test_tuning_finds_the_minimum_of_the_dense_criterion(criterion):
    basis, unit, n = bspline_basis(30, 3)(X), difference_penalty(33, 2), len(X)

    def score(log_lam):
        penalty = np.exp(log_lam) * unit
        b, _, df, rss = dense(basis, penalty)
        if criterion == "gcv":
            return rss / (n - df) ** 2
        if criterion == "reml":
            log_det = np.linalg.slogdet(basis.T * W @ basis + penalty)[1]
            return (n - 2) * np.log(rss + b @ penalty @ b) + log_det - 31 * log_lam
        error = 0
        for fold in range(5):
            held, w = np.arange(1 + fold, n - 1, 5), W.copy()
            w[held] = 0
            b = dense(basis, penalty, w=w * W.sum() / w.sum())[0]
            error += W[held] @ (Y - basis @ b)[held] ** 2
        return error

    start = min(np.arange(-10, 10, 0.25), key=score)
    best = minimize_scalar(score, bounds=(start - 0.25, start + 0.25)).x
    fit = PSpline(X, 30, weights=W).fit(Y, criterion=criterion, folds=5)
    assert np.log(fit.lam) == pytest.approx(best, abs=0.01)


def exact_smoothing_spline(x, y, lam):
    """Reinsch's pentadiagonal system, in 80-digit arithmetic."""
    with localcontext(prec=80):
        x, y = (np.array([Decimal(v) for v in each]) for each in (x, y))
        lam, h = Decimal(lam), np.diff(x)
        p, r = 1 / h[:-1], 1 / h[1:]
        q, pad = -p - r, [Decimal(0)] * 2
        main = [*((h[:-1] + h[1:]) / 3 + lam * (p * p + q * q + r * r)), *pad]
        first = [*(h[1:-1] / 6 + lam * (q[:-1] * p[1:] + r[:-1] * q[1:])), *pad]
        second, gamma = [*(lam * r[:-2] * p[2:]), *pad], [*np.diff(np.diff(y) / h), *pad]
        for i in range(len(p)):
            one, two = first[i] / main[i], second[i] / main[i]
            main[i + 1] -= one * first[i]
            main[i + 2] -= two * second[i]
            first[i + 1] -= one * second[i]
            gamma[i + 1] -= one * gamma[i]
            gamma[i + 2] -= two * gamma[i]
        for i in reversed(range(len(p))):
            gamma[i] = (gamma[i] - first[i] * gamma[i + 1] - second[i] * gamma[i + 2]) / main[i]
        slopes = np.diff([pad[0], *gamma[:-1]]) / h
        return (y - lam * np.diff([pad[0], *slopes, pad[0]])).astype(float)


@pytest.mark.parametrize("lam", [1e-14, 1e-3, 1e4])
def test_smoothing_spline_keeps_its_digits_on_a_long_random_design(lam):
    rng = np.random.default_rng(2)
    x = np.cumsum(rng.exponential(size=20_000) ** 3 + 1e-4)
    x /= x[-1]
    y = np.cos(5 * x) + rng.normal(size=len(x))
    fit = SmoothingSpline(x).fit(y, lam=lam)
    np.testing.assert_allclose(fit.fitted, exact_smoothing_spline(x, y, lam), atol=1e-9)


@pytest.mark.parametrize("order", [2, 4])
def test_long_pspline_at_huge_lam_is_the_polynomial_with_its_errors(order):
    x = np.linspace(-1, 1, 50_000)
    y = np.exp(x) + np.random.default_rng(3).normal(size=len(x))
    q = np.linalg.qr(np.vander(x, order))[0]
    fit = PSpline(x, order=order).fit(y, lam=1e60)
    np.testing.assert_allclose(fit.fitted, q @ (q.T @ y), atol=1e-8)
    np.testing.assert_allclose((fit.se / fit.sigma) ** 2, np.sum(q**2, axis=1), rtol=1e-8)


@pytest.fixture
def motorcycle():
    path = Path(__file__).parents[2] / "data" / "motorcycle.csv"
    return np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)


@pytest.mark.parametrize(
    ("lam", "df", "rss"),
    [(0.01, 19.3784, 60334.36), (0.5, 11.7161, 62330.13), (10, 6.7612, 92907.73)],
)
def test_pspline_on_the_motorcycle_data_matches_r(motorcycle, lam, df, rss):
    """Values from dense algebra in R 4.2."""
    x, y = motorcycle
    fit = PSpline(x, segments=20, domain=(1.848, 58.152)).fit(y, lam=lam)
    assert fit.df == pytest.approx(df, abs=1e-4)
    assert np.sum((y - fit.fitted) ** 2) == pytest.approx(rss, abs=0.01)


def test_smoothing_spline_on_the_motorcycle_data_matches_r(motorcycle):
    """R 4.2: with(MASS::mcycle, smooth.spline(times, accel, all.knots = TRUE))."""
    x, y = motorcycle
    fit = SmoothingSpline(x).fit(y, criterion="gcv")
    assert fit.df == pytest.approx(12.26, abs=0.015)
    expected = [0.56, -110.66, 26.89, 3.99]
    np.testing.assert_allclose(fit.predict([10, 20, 30, 40]), expected, atol=0.015)


@pytest.mark.parametrize("smoother", [SmoothingSpline, PSpline])
def test_band_covers_at_about_its_level_across_the_curve(smoother):
    x, rng = np.linspace(0, 1, 300), np.random.default_rng(4)
    truth, model, covered = np.sin(9 * x), smoother(x), []
    for _ in range(100):
        low, high = model.fit(truth + 0.3 * rng.normal(size=300)).band()
        covered.append((low < truth) & (truth < high))
    assert 0.93 < np.mean(covered) < 0.99
