"""A P-spline with penalty weights of one's own, and its twin in plain numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from smoothbench import AdaptivePSpline, PSpline
from smoothbench.smoothers.dense import bsplines, dense_pspline

rng = np.random.default_rng(5)
X = np.sort(rng.uniform(2, 9, 80))
Y = np.sin(X) + 2 * np.exp(-20 * (X - 5) ** 2) + 0.1 * rng.normal(size=80)


@pytest.mark.parametrize("degree", range(1, 5))
def test_the_plain_basis_is_scipys(degree):
    knots = X[0] + np.ptp(X) / 11 * np.arange(-degree, 12 + degree)
    assert_allclose(
        bsplines(X, 11, degree), BSpline(knots, np.eye(11 + degree), degree)(X), atol=1e-12
    )


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(5, 120), st.sampled_from([(3, 2), (3, 3), (1, 3), (0, 1)]))
def test_the_fit_equals_its_plain_twin(seed, segments, form):
    rng, (degree, order) = np.random.default_rng(seed), form
    given = {
        "weights": rng.uniform(0.5, 2, 80),
        "penalty_weights": rng.lognormal(0, 2, segments + degree - order),
    }
    fast = PSpline(X, segments, degree, order, **given).fit(Y, lam=0.8)
    plain = dense_pspline(X, Y, 0.8, segments, degree, order, **given)
    assert_allclose([fast.fitted, fast.se], [plain.fitted, plain.se], atol=1e-8)
    assert fast.df == pytest.approx(plain.df)


def test_the_adaptive_fit_is_the_pspline_with_its_weights():
    adaptive = AdaptivePSpline(X, window=9, power=4).fit(Y, criterion="gcv")
    model = PSpline(X, penalty_weights=adaptive.settings["weights"])
    assert_allclose(model.weight_x, adaptive.settings["weight_x"])
    assert_allclose(model.fit(Y, criterion="gcv").fitted, adaptive.fitted, atol=1e-3)


def test_a_function_gives_the_weights_and_their_unit_does_not_matter():
    def relaxed(x):
        return np.where(np.abs(x - 5) < 0.6, 1e-3, 1.0)

    fit = PSpline(X, penalty_weights=relaxed).fit(Y)
    scaled = PSpline(X, penalty_weights=1e12 * relaxed(PSpline(X).weight_x)).fit(Y)
    assert_allclose(scaled.fitted, fit.fitted, atol=1e-7)
    assert fit.df < 0.7 * PSpline(X).fit(Y).df


def test_missing_y_leave_the_weights_in_their_places():
    weights, seen = np.geomspace(1e-2, 1e2, 31), np.arange(80) % 13 != 0
    fit = PSpline(X, 30, penalty_weights=weights).fit(np.where(seen, Y, np.nan), lam=1)
    plain = dense_pspline(X, Y, 1, 30, weights=1.0 * seen, penalty_weights=weights)
    assert_allclose(fit.fitted[1:], plain.fitted[1:], atol=1e-8)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (np.ones(30), "must have 31 values"),
        (np.arange(31), "positive"),
        ([np.nan] * 31, "positive"),
    ],
)
def test_bad_weights_are_named(weights, cause):
    with pytest.raises(ValueError, match=f"penalty_weights.*{cause}"):
        PSpline(X, 30, penalty_weights=weights)
