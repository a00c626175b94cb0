"""What must hold for every smoother."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline, TrendFilter, smooth

# Each class, with the degree of the polynomials that its penalty leaves free.
CLASSES = {
    "pspline": (PSpline, 1),
    "adaptive": (AdaptivePSpline, 1),
    "smoothing_spline": (SmoothingSpline, 1),
    **{f"trend{k}": (partial(TrendFilter, degree=k), k) for k in range(4)},
}
TUNED = {
    name: (lambda x, y, weights=None, make=make: make(x, weights=weights).fit(y), degree)
    for name, (make, degree) in CLASSES.items()
} | {"smooth": (smooth, 1)}
every_class = pytest.mark.parametrize(("make", "degree"), CLASSES.values(), ids=CLASSES)
every_smoother = pytest.mark.parametrize("fit", [fit for fit, _ in TUNED.values()], ids=TUNED)
quick = settings(max_examples=12, deadline=None, derandomize=True)

T = np.linspace(0, 1, 200)
TRUTH = np.sin(2 * np.pi * T)
Y = TRUTH + 0.2 * np.random.default_rng(0).normal(size=200)


@st.composite
def samples(draw):
    rng, n = np.random.default_rng(draw(st.integers(0, 9999))), draw(st.integers(12, 150))
    x = rng.uniform(size=n)
    x = np.round(x * 31) / 31 if draw(st.booleans()) else x
    return x, np.sin(7 * x) + (x > 0.5) + 0.3 * rng.normal(size=n), rng.uniform(0.5, 2, n)


@every_smoother
@quick
@given(samples())
def test_order_of_rows_does_not_matter_and_input_is_untouched(fit, sample):
    order = np.argsort(sample[1])
    for array in sample:
        array.flags.writeable = False
    shuffled = fit(*(array[order] for array in sample))
    assert_allclose(shuffled.fitted, fit(*sample).fitted[order], atol=1e-6)


@every_smoother
@quick
@given(samples(), st.floats(-9, 9), st.floats(-9, 9), st.floats(-99, 99), st.sampled_from([-1, 1]))
def test_units_do_not_matter(fit, sample, log_x_unit, log_y_unit, shift, sign):
    (x, y, w), unit = sample, sign * 10**log_y_unit
    plain, moved = fit(x, y, w), fit((x + shift) * 10**log_x_unit, (y + shift) * unit, 7 * w)
    assert_allclose(moved.fitted / unit - shift, plain.fitted, atol=1e-5)
    assert moved.df == pytest.approx(plain.df, rel=1e-4)
    if plain.se is not None:
        assert_allclose(moved.se / abs(unit), plain.se, rtol=1e-4)


@every_smoother
def test_large_offsets_keep_the_curve(fit):
    plain = fit(T, Y).fitted
    assert_allclose(fit(T + 1.7e9, Y).fitted, plain, atol=1e-3)
    assert_allclose(fit(T, Y + 1e8).fitted - 1e8, plain, atol=1e-5)
    assert_allclose(fit(np.arange(200) + 1_700_000_000_000_000_000, Y).fitted, plain, atol=1e-7)
    assert_allclose(fit(T, Y * 1e200).fitted / 1e200, plain, atol=1e-7)


@every_class
@quick
@given(st.integers(0, 999), st.sampled_from([0, 1e-13]))
def test_ties_equal_weights(make, degree, seed, jitter):
    make = partial(make, window=5, power=2) if make is AdaptivePSpline else make
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(20), rng.integers(1, 6, 20))
    x, y = T[::10], Y[::10][group] + rng.normal(size=len(group))
    counts = np.bincount(group)
    merged = make(x, weights=counts).fit(np.bincount(group, y) / counts, lam=0.3)
    tied = make(x[group] + jitter * rng.normal(size=len(group))).fit(y, lam=0.3)
    assert_allclose(tied.fitted, merged.fitted[group], atol=1e-8)
    assert tied.df == pytest.approx(merged.df)


@every_class
@pytest.mark.parametrize("lam", [1e14, 1e30, 1e300, np.inf])
def test_huge_lam_gives_the_polynomial(make, degree, lam):
    fit = make(T).fit(Y, lam=lam)
    assert_allclose(fit.fitted, np.polynomial.Polynomial.fit(T, Y, degree)(T), atol=1e-5)
    assert fit.df == pytest.approx(degree + 1, abs=1e-4)


@every_class
def test_zero_lam_interpolates(make, degree):
    fit = make(T).fit(Y, lam=0)
    assert_allclose(fit.fitted, Y, atol=1e-8)
    assert fit.df == pytest.approx(200)


@pytest.mark.parametrize(("fit", "degree"), TUNED.values(), ids=TUNED)
@pytest.mark.filterwarnings("error")
def test_the_null_space_is_reproduced(fit, degree):
    x = np.sort(np.random.default_rng(1).uniform(size=90))
    for y in np.zeros(90), np.full(90, -3.7), np.polyval([2.0, -1, 3, 5][: degree + 1], x):
        result = fit(x, y)
        assert_allclose(result.fitted, y, atol=1e-10)
        assert result.df < degree + 1.1


@every_class
def test_df_is_met_and_lam_gives_the_fit_back(make, degree):
    model = make(T)
    for df in degree + 1, 9, 40, 170:
        fit = model.fit(Y, df=df)
        assert fit.df == pytest.approx(df, abs=1e-3)
        assert_allclose(make(T).fit(Y, lam=fit.lam).fitted, fit.fitted, atol=1e-8)
    for df in 0.5, 201:
        with pytest.raises(ValueError, match="df must be"):
            model.fit(Y, df=df)


@every_class
def test_path_follows_the_lams_given_and_stops_short_of_interpolation(make, degree):
    model = make(T)
    path = model.path(Y)
    assert 150 < path[-1].df < 175
    assert path[0].df < degree + 1.1
    picked = [path[20], path[3], path[-1]]
    for again, fit in zip(model.path(Y, [each.lam for each in picked]), picked, strict=True):
        assert_allclose(again.fitted, fit.fitted, atol=1e-8)


@every_class
def test_a_model_notices_that_y_was_changed_in_place(make, degree):
    model, y = make(T), Y.copy()
    first = model.fit(y)
    y *= -1
    assert_allclose(model.fit(y).fitted, -first.fitted, atol=1e-8)


@every_class
def test_cross_validation_smooths(make, degree):
    fit = make(T).fit(Y, criterion="cv", folds=5)
    assert np.mean((fit.fitted - TRUTH) ** 2) < 0.3 * 0.2**2


@every_smoother
def test_missing_y_and_zero_weights_drop_the_row_but_get_a_value(fit):
    order = np.random.default_rng(2).permutation(200)
    x, y, seen = T[order], Y[order], order % 17 != 0
    without = fit(x[seen], y[seen])
    masked = np.ma.masked_array(y, ~seen)
    for result in fit(x, np.where(seen, y, np.nan)), fit(x, y, seen * 1.0), fit(x, masked):
        assert_allclose(result.fitted, without.predict(x), atol=1e-8)
        assert result.se is None or np.isfinite(result.se).all()


@every_smoother
def test_prediction_is_consistent_and_linear_outside(fit):
    result = fit(T, Y)
    assert_allclose(result.predict(T), result.fitted, atol=1e-10)
    between, h = T[:-1] + 0.001, 1e-6
    slopes = (result.predict(between + h) - result.predict(between - h)) / (2 * h)
    assert_allclose(result.predict(between, derivative=1), slopes, atol=1e-5)
    for end, far in (0, -50), (1, 9):
        tangent = result.predict(end) + (far - end) * result.predict(end, derivative=1)
        assert result.predict(far) == pytest.approx(tangent)
        assert result.predict(far, derivative=2) == 0
    assert np.isnan(result.predict([np.nan, 0.5])).tolist() == [True, False]
    assert result.predict([]).shape == (0,)


@every_smoother
def test_containers_and_dates_give_the_same_fit(fit):
    days, y = np.arange(200), np.round(100 * Y).astype(int)
    plain = fit(days.astype(float), y.astype(float))
    dates = pd.date_range("2020-01-01", periods=200)
    zoned = pd.Series(dates.tz_localize("UTC").tz_convert("Europe/Paris"))
    for x in days, list(days), days.astype(np.uint8), dates, dates.date, zoned, dates - dates[0]:
        assert_allclose(fit(x, pd.Series(y, index=days[::-1])).fitted, plain.fitted, atol=1e-7)
    dated = fit(dates, y)
    assert dated.predict(np.datetime64("2020-01-11T06"), 1) == pytest.approx(
        plain.predict(10.25, 1)
    )
    with pytest.raises(ValueError, match="must hold dates"):
        dated.predict([3.0])


@every_smoother
def test_centuries_of_nanoseconds_and_periods(fit):
    dates = pd.date_range("1700-01-01", periods=200, freq="600D").as_unit("ns")
    for x in dates, dates.to_period("D"):
        assert_allclose(fit(x, Y).fitted, fit(T, Y).fitted, atol=1e-7)


@every_smoother
def test_five_distinct_x(fit):
    x = np.repeat([0.0, 1, 2, 4, 5], 10)
    truth = np.array([0.0, 3, -2, 1, 1]).repeat(10)
    result = fit(x, truth + 0.01 * np.random.default_rng(3).normal(size=50))
    assert_allclose(result.fitted, truth, atol=0.02)


AWKWARD = {
    "gap": np.r_[T[:100] / 20, 0.95 + T[:100] / 20],
    "far clusters": np.r_[T[:100], 1000 + T[:100]],
    "outlying x": np.r_[T[:-1], 300],
    "near ties": np.repeat(T[::4], 4) + np.tile([0, 1e-7, 2e-7, 3e-7], 50),
    "log spaced": np.geomspace(1, 100, 200),
}


@every_smoother
@pytest.mark.parametrize("x", AWKWARD.values(), ids=AWKWARD)
@pytest.mark.filterwarnings("error")
def test_awkward_designs_are_smoothed(fit, x):
    assert np.mean((fit(x, Y).fitted - TRUTH) ** 2) < 0.5 * 0.2**2


@every_smoother
def test_a_fit_prints_and_pickles(fit):
    result = fit(T, Y)
    assert f"df={result.df:.4g}" in repr(result)
    assert len(repr(result)) < 120
    assert_array_equal(pickle.loads(pickle.dumps(result)).predict(T / 2), result.predict(T / 2))


@every_smoother
@pytest.mark.parametrize(
    ("x", "y", "weights", "cause"),
    [
        (np.ones(200), Y, None, "x is constant"),
        ([1.0], [2.0], None, "at least . distinct x"),
        ([], [], None, "x must have"),
        (T, Y[1:], None, "differ in length: 200 and 199"),
        (np.r_[T[1:], np.inf], Y, None, "x has an infinite value at position 199"),
        (np.r_[np.nan, T[1:]], Y, None, "x is missing"),
        (T, np.r_[-np.inf, Y[1:]], None, "y has an infinite"),
        (T, Y * np.nan, None, "there are 0 with a y"),
        (T, Y, -np.ones(200), "weights must be 0 or more"),
        (T, np.c_[Y, Y], None, "one-dimensional"),
        (T.astype(str), Y, None, "x must hold real numbers"),
        (T, Y * 1j, None, "y must hold real numbers"),
    ],
)
def test_bad_input_names_its_cause(fit, x, y, weights, cause):
    with pytest.raises(ValueError, match=cause):
        fit(x, y, weights)


@every_class
@pytest.mark.parametrize(
    "options",
    [{"lam": -1}, {"lam": np.nan}, {"lam": 1, "df": 5}, {"criterion": "aic"}, {"folds": 1}],
)
def test_bad_settings_are_named(make, degree, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make(T).fit(Y, **options)
