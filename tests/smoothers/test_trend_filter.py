"""The trend filter against its optimality conditions and cvxpy."""

import os
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smoothbench import TrendFilter

DEGREES = range(4)


def operator(x, degree):
    x = (x - x[0]) / np.ptp(x) * (len(x) - 1)
    d = np.diff(np.eye(len(x)), axis=0)
    for k in range(1, degree + 1):
        d = np.diff(k / (x[k:] - x[:-k])[:, None] * d, axis=0)
    return d


def problem(n, uneven, seed=0):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.uniform(0.05, 1, n)) if uneven else np.arange(n, dtype=float)
    t = x / x[-1]
    y = np.sin(14 * t**2) + (t > 0.4) + 0.2 * rng.normal(size=n)
    return x, y, rng.uniform(0.3, 3, n) if uneven else np.ones(n)


def assert_optimal(x, y, w, degree, fit):
    """W (y - f) = D'u with |u| <= lam, and u = lam * sign(D f) at the df - degree - 1 knots."""
    d = operator(x, degree)
    dual = np.linalg.lstsq(d.T, w * (y - fit.fitted), rcond=1e-15)[0]
    np.testing.assert_allclose(d.T @ dual, w * (y - fit.fitted), atol=1e-7)
    assert np.abs(dual).max() <= fit.lam * (1 + 1e-5)
    jumps = d @ fit.fitted
    knots = np.abs(jumps) > 1e-13 * np.abs(d).sum(axis=1)
    np.testing.assert_allclose(dual[knots], fit.lam * np.sign(jumps[knots]), rtol=1e-5)
    assert fit.df == knots.sum() + degree + 1


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("uneven", [False, True])
def test_whole_path_is_optimal(degree, uneven):
    x, y, w = problem(120, uneven)
    path = TrendFilter(x, degree, weights=w).path(y)
    for fit in path:
        assert_optimal(x, y, w, degree, fit)
    assert path[0].df == degree + 1 < path[1].df
    assert 0.75 * len(x) < path[-1].df < len(x)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 3), st.integers(5, 40), st.integers(0, 999), st.floats(-3, 3), st.booleans())
def test_any_cold_start_is_optimal(degree, n, seed, log_lam, rounded):
    x, y, w = problem(n, not rounded, seed)
    y = np.round(2 * y) if rounded else y  # whole numbers make the dual degenerate
    assert_optimal(x, y, w, degree, TrendFilter(x, degree, weights=w).fit(y, lam=10**log_lam))


@pytest.mark.parametrize("degree", DEGREES)
@pytest.mark.parametrize("uneven", [False, True])
def test_path_matches_cvxpy(degree, uneven):
    x, y, w = problem(50, uneven)
    d, f, lam = operator(x, degree), cp.Variable(50), cp.Parameter(nonneg=True)
    textbook = cp.Problem(cp.Minimize(0.5 * w @ cp.square(y - f) + lam * cp.norm1(d @ f)))
    for fit in TrendFilter(x, degree, weights=w).path(y):
        lam.value = fit.lam
        textbook.solve(solver="CLARABEL", warm_start=False)
        np.testing.assert_allclose(fit.fitted, f.value, atol=1e-3)


@pytest.mark.parametrize("degree", range(3))
def test_long_signal_satisfies_the_dual_bound(degree):
    x, y, _ = problem(100_000, uneven=False)
    fit = TrendFilter(x, degree).fit(y)
    dual = (y - fit.fitted).astype(np.longdouble)
    for _ in range(degree + 1):
        dual = np.cumsum(dual)
    assert np.abs(dual).max() == pytest.approx(fit.lam, rel=1e-4)


@pytest.mark.parametrize("degree", DEGREES)
def test_tuning_takes_the_least_gcv_on_the_path(degree):
    x, y, _ = problem(200, uneven=False)
    model = TrendFilter(x, degree)
    best = min(model.path(y), key=lambda fit: np.sum((y - fit.fitted) ** 2) / (200 - fit.df) ** 2)
    assert model.fit(y, criterion="gcv").lam == best.lam


def test_linear_pieces_predict_by_joining_the_dots():
    x, y, _ = problem(80, uneven=True)
    fit, middles = TrendFilter(x, 1).fit(y), (x[1:] + x[:-1]) / 2
    np.testing.assert_allclose(fit.predict(middles), np.interp(middles, x, fit.fitted))
    slopes = np.diff(fit.fitted) / np.diff(x)
    np.testing.assert_allclose(fit.predict(middles, 1), slopes, atol=1e-10)


def test_reml_and_bands_are_refused():
    x, y, _ = problem(30, uneven=False)
    with pytest.raises(ValueError, match="REML"):
        TrendFilter(x).fit(y, criterion="reml")
    with pytest.raises(ValueError, match="no standard errors"):
        TrendFilter(x).fit(y).band()


@pytest.mark.skipif("SNP500" not in os.environ, reason="SNP500 does not name a copy of snp500.txt")
def test_sp500_objective_of_the_cvxpy_example():
    """The log S&P 500 series of Kim, Koh, Boyd and Gorinevsky (2009), which is not ours to ship."""
    y = np.loadtxt(Path(os.environ["SNP500"]), skiprows=1)
    f = TrendFilter(np.arange(len(y)), 1).fit(y, lam=50).fitted
    objective = 0.5 * np.sum((y - f) ** 2) + 50 * np.abs(np.diff(f, 2)).sum()
    assert objective == pytest.approx(1.40143006, abs=1e-6)
