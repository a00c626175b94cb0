"""Which x are ties, and containers whose digits or shape need care."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline
from smoothbench.smoothers.design import Design

rng = np.random.default_rng(0)
ROWS = np.arange(120)
Y = np.sin(ROWS / 9) + 0.1 * rng.normal(size=120)
DAYS = 3 * 86_400.0 * np.arange(4)[:, None]

DISTINCT = {
    "bursts": (DAYS + 1e-3 * np.arange(100), 400),
    "fast bursts": (DAYS + 1e-6 * np.arange(100), 400),
    "irregular bursts": (DAYS + np.cumsum(rng.exponential(1e-3, (4, 100)), axis=1), 400),
    "log grid": (np.logspace(0, 10, 400), 400),
    "short log grid": (np.logspace(0, 10, 60), 60),
    "one far x": (np.r_[np.arange(50), 1e9], 51),
    "few jittered replicates": (np.arange(30)[:, None] + 1e-8 * rng.normal(size=(30, 4)), 30),
    "many jittered replicates": (np.arange(6)[:, None] + 1e-9 * rng.normal(size=(6, 80)), 6),
    "rounded replicates": (np.r_[np.arange(40) * 0.1, np.arange(40) / 10], 40),
}


@pytest.mark.parametrize(("x", "count"), DISTINCT.values(), ids=DISTINCT)
def test_only_replicates_are_merged(x, count):
    assert len(Design.of(np.ravel(x), None, 4).u) == count


def test_the_curve_within_each_burst_is_fitted():
    x, truth = np.ravel(DISTINCT["bursts"][0]), np.tile(np.sin(np.arange(100) / 8), 4)
    fit = SmoothingSpline(x).fit(truth + 0.1 * np.random.default_rng(1).normal(size=400))
    assert np.mean((fit.fitted - truth) ** 2) < 0.3 * 0.1**2


EPOCH = 1_700_000_000_000_000_001 + 10 * ROWS
STAMPS = {
    "uint64": EPOCH.astype(np.uint64),
    "past int64": EPOCH.astype(np.uint64) + np.uint64(2**63),
    "objects": EPOCH.astype(object),
    "zoned": pd.Series(pd.to_datetime(EPOCH, utc=True).tz_convert("Asia/Tokyo")),
    "durations": list(pd.to_timedelta(EPOCH)),
}


@pytest.mark.parametrize("x", STAMPS.values(), ids=STAMPS)
def test_nanoseconds_keep_their_digits(x):
    plain, fit = SmoothingSpline(ROWS[5:]).fit(Y[5:]), SmoothingSpline(x[5:]).fit(Y[5:])
    assert_allclose(fit.fitted, plain.fitted, atol=1e-7)
    assert_allclose(fit.predict(x[:9]), plain.predict(ROWS[:9]), atol=1e-7)


def test_pandas_missing_values_and_single_columns():
    plain = SmoothingSpline(ROWS).fit(np.where(ROWS == 7, np.nan, Y))
    y = pd.Series(Y, dtype=object)
    y[7] = pd.NA
    model = SmoothingSpline(ROWS[:, None], weights=np.ones((120, 1)))
    for each in y, y.to_frame(), y.astype("Float64"), list(y):
        assert_allclose(model.fit(each).fitted, plain.fitted)


@pytest.mark.parametrize("smoother", [PSpline, AdaptivePSpline])
def test_a_pspline_follows_a_log_grid_or_says_that_it_cannot(smoother):
    truth = np.sin(np.arange(400) / 20)
    y = truth + 0.1 * np.random.default_rng(2).normal(size=400)
    assert np.mean((smoother(np.logspace(0, 4, 400)).fit(y).fitted - truth) ** 2) < 0.1**2
    with pytest.raises(ValueError, match="too uneven for equally spaced knots"):
        smoother(np.logspace(0, 10, 400)).fit(y)
