"""The smoothing spline's two filters, against Reinsch's equations in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from smoothbench import SmoothingSpline

RNG = np.random.default_rng(0)
DESIGNS = {
    "random": np.sort(RNG.uniform(size=8)),
    "close pair": np.r_[0, 1e-5, 1:7],
    "far point": np.r_[np.sort(RNG.uniform(size=7)), 1e5],
    "logarithmic": np.logspace(0, 5, 8),
}


def exact_covariance(x, weights, lam):
    """The inverse of W + lam Q R^-1 Q', as a corner of that of [[W, Q], [Q', -R / lam]]."""
    n, h = len(x), np.diff([Fraction(each) for each in x.tolist()])
    size = 2 * n - 2
    system = np.full((size, size + n), Fraction(0))
    for i, weight in enumerate(weights.tolist()):
        system[i, i], system[i, size + i] = Fraction(weight), Fraction(1)
    for j in range(n - 2):
        second_difference = 1 / h[j], -1 / h[j] - 1 / h[j + 1], 1 / h[j + 1]
        system[j : j + 3, n + j] = system[n + j, j : j + 3] = second_difference
        system[n + j, n + j] = -(h[j] + h[j + 1]) / 3 / Fraction(lam)
        if j:
            system[n + j, n + j - 1] = system[n + j - 1, n + j] = -h[j] / 6 / Fraction(lam)
    for i in range(size):
        pivot_row = system[i] / system[i, i]
        system -= np.outer(system[:, i], pivot_row)
        system[i] = pivot_row
    return system[:n, size:].astype(float)


@pytest.mark.parametrize("x", DESIGNS.values(), ids=DESIGNS)
def test_values_and_variances_keep_their_digits_at_any_lam(x):
    weights, y = 10 ** RNG.uniform(-2, 2, 8), RNG.normal(size=8)
    lams = 2.0 ** np.array([-25, -10, 0, 15, 40, 90])
    for lam, fit in zip(lams, SmoothingSpline(x, weights=weights).path(y, lams), strict=True):
        covariance = exact_covariance(x, weights, lam)
        assert_allclose(fit.fitted, covariance @ (weights * y), atol=1e-8)
        assert fit.df == pytest.approx(weights @ np.diag(covariance), rel=1e-10)
        assert_allclose(fit.se, fit.sigma * np.sqrt(np.diag(covariance)), rtol=1e-10)
        assert_allclose(fit.predict(x), fit.fitted, atol=1e-6)


@pytest.mark.parametrize("heavy", [1e7, 1e18])
def test_a_point_may_be_pinned_by_a_huge_weight(heavy):
    x, weights, y = DESIGNS["random"], np.r_[np.ones(7), heavy], np.sin(np.arange(8))
    fit = SmoothingSpline(x, weights=weights).fit(y, lam=0.5)
    assert_allclose(fit.fitted, exact_covariance(x, weights, 0.5) @ (weights * y), atol=1e-7)


def test_a_curve_that_has_lost_its_digits_is_refused():
    x = np.r_[-1e10, np.linspace(0, 1, 100), 1e10]
    fit = SmoothingSpline(x).fit(np.sin(np.arange(102) / 12), df=10)
    with pytest.raises(ArithmeticError, match="too many powers of ten"):
        fit.predict(0.5)
