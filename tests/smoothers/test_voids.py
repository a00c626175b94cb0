"""Bursts of readings, with voids between them that are many powers of ten longer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline, TrendFilter

ROW, BURST = np.tile(np.arange(100), 4), np.repeat(np.arange(4), 100)
TRUTH = np.sin(ROW / 16 + BURST) + BURST % 3
Y = TRUTH + 0.1 * np.random.default_rng(0).normal(size=400)


@pytest.mark.parametrize("smoother", [SmoothingSpline, PSpline, AdaptivePSpline, TrendFilter])
@pytest.mark.parametrize("step", [1e-3, 1e-5])
def test_the_curve_within_each_burst_is_fitted_and_predicted(smoother, step):
    x = 259_200 * BURST + step * ROW
    fit = smoother(x).fit(Y)
    assert np.mean((fit.fitted - TRUTH) ** 2) < 0.15 * 0.1**2
    assert_allclose(fit.predict(x), fit.fitted, atol=1e-5)
    assert_allclose(fit.to_ppoly()(x), fit.fitted, atol=1e-4)
    assert np.median(np.abs(16 * step * fit.predict(x, 1) - np.cos(ROW / 16 + BURST))) < 0.1


def test_own_weights_keep_their_knots_when_a_y_is_missing():
    x, y = 259_200 * BURST + 1e-3 * ROW, np.where(np.arange(400) == 0, np.nan, Y)
    options = {"penalty_weights": lambda at: np.where(at < 1, 0.1, 1)}
    missing = PSpline(x, **options).fit(y, lam=300)
    faint = PSpline(x, weights=np.where(np.isnan(y), 1e-12, 1), **options).fit(Y, lam=300)
    assert_allclose(missing.fitted, faint.fitted, atol=1e-5)
    assert_allclose(missing.band(), faint.band(), atol=1e-3)


def test_shortening_a_void_barely_moves_the_trend_filter(monkeypatch):
    x = 1e6 * BURST + ROW
    shortened = TrendFilter(x).fit(Y)
    monkeypatch.setattr("smoothbench.smoothers.trend_filter._MOST_GROWTH", 1e30)
    assert_allclose(TrendFilter(x).fit(Y, lam=shortened.lam).fitted, shortened.fitted, atol=2e-3)
