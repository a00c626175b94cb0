"""Each kind of band covers at its level; and the other things that a Fit offers."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline

from smoothbench import AdaptivePSpline, Fit, PSpline, SmoothingSpline, TrendFilter, smooth

WITH_BANDS = {
    "pspline": lambda x, y, weights=None: PSpline(x, weights=weights).fit(y),
    "adaptive": lambda x, y, weights=None: AdaptivePSpline(x, weights=weights).fit(y),
    "smoothing_spline": lambda x, y, weights=None: SmoothingSpline(x, weights=weights).fit(y),
    "smooth": smooth,
}
TRENDS = {f"trend{k}": lambda x, y, k=k: TrendFilter(x, k).fit(y) for k in range(4)}
with_bands = pytest.mark.parametrize("smoother", WITH_BANDS.values(), ids=WITH_BANDS)
every_smoother = pytest.mark.parametrize(
    "smoother", (WITH_BANDS | TRENDS).values(), ids=WITH_BANDS | TRENDS
)

X = np.sort(np.random.default_rng(0).uniform(0, 3, 240))
TRUTH = [np.sin(2 * X) + X, 2 * np.cos(2 * X) + 1, -4 * np.sin(2 * X)]  # and its derivatives
Y = TRUTH[0] + 0.3 * np.random.default_rng(1).normal(size=240)


def inside(band, values):
    return (band[0] <= values) & (values <= band[1])


def draws(count, sd=0.3):
    return TRUTH[0] + sd * np.random.default_rng(2).normal(size=(count, len(X)))


@with_bands
def test_pointwise_and_simultaneous_bands_cover_the_curve_and_its_derivatives(smoother):
    fits = [smoother(X, y) for y in draws(80)]
    for derivative, truth in enumerate(TRUTH):
        each = np.array([inside(fit.band(0.9, None, derivative), truth) for fit in fits])
        whole = [inside(fit.band(0.9, None, derivative, "simultaneous"), truth) for fit in fits]
        # Bayesian bands allow for a rougher curve than this one, and more so in its derivatives.
        assert 0.87 < each.mean() <= (1 if derivative else 0.97)
        assert np.all(whole, axis=1).mean() > 0.82
        assert derivative or each.all(axis=1).mean() < 0.65


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_a_pointwise_band_has_its_level_on_curves_as_rough_as_the_penalty_expects(derivative):
    splines, rng = BSpline(np.arange(-3, 34) / 10, np.eye(33), 3), np.random.default_rng(5)
    model, covered = PSpline(X, 30, domain=(0, 3)), []
    for _ in range(150):
        coefficients = rng.normal(0, 0.2, 33).cumsum().cumsum()
        y, truth = (splines(X, order) @ coefficients for order in (0, derivative))
        y = y + 0.3 * rng.normal(size=240)
        fits = model.fit(y, lam=(0.3 / 0.2) ** 2), model.fit(y)
        covered.append([inside(fit.band(0.9, X, derivative), truth).mean() for fit in fits])
    at_true_lam, tuned = np.mean(covered, axis=0)
    assert at_true_lam == pytest.approx(0.9, abs=0.015)
    assert 0.83 < tuned < 0.92


@pytest.mark.parametrize("make", [PSpline, AdaptivePSpline, SmoothingSpline])
def test_a_simultaneous_band_covers_a_curve_that_tuning_tends_to_flatten(make):
    x, rng = np.linspace(0, 1, 100), np.random.default_rng(6)
    truths = np.exp(2.5 * x) / 4, np.exp(2.5 * x) * 2.5 / 4
    fits = [make(x).fit(truths[0] + 0.15 * rng.normal(size=100)) for _ in range(100)]
    for derivative, truth in enumerate(truths):
        bands = [fit.band(0.9, None, derivative, "simultaneous") for fit in fits]
        assert np.mean([inside(band, truth).all() for band in bands]) > 0.85


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_a_simultaneous_band_has_its_level_where_there_is_no_bias(derivative):
    """Against the exact law of the error, for least squares on 8 cubic segments."""
    fit, grid = PSpline(X, segments=8).fit(Y, lam=0), np.linspace(X[0], X[-1], 500)
    splines = BSpline(X[0] + np.ptp(X) / 8 * np.arange(-3, 12), np.eye(11), 3)
    loadings = splines(grid, derivative) @ np.linalg.inv(np.linalg.qr(splines(X))[1])
    se = np.linalg.norm(loadings, axis=1)
    assert_allclose(fit.predict_se(grid, derivative), fit.sigma * se, rtol=1e-6)
    rng = np.random.default_rng(3)
    errors = rng.normal(size=(8000, 11)) @ loadings.T
    sigmas = np.sqrt(rng.chisquare(229, (8000, 1)) / 229)
    low, high = fit.band(0.95, grid, derivative, "simultaneous")
    covered = (np.abs(errors) <= sigmas * (high - low) / (2 * fit.sigma)).all(axis=1)
    assert 0.943 < covered.mean() < 0.97


NOISE = {
    "even": np.full(240, 0.3),
    "growing": 0.05 + 0.15 * X,
    "step": np.where(X < 1.1, 0.1, 0.5),
}


@with_bands
@pytest.mark.parametrize("sd", NOISE.values(), ids=NOISE)
def test_a_prediction_band_covers_in_each_quarter_of_x(smoother, sd):
    ys = draws(130, sd)
    fits = [smoother(X, y) for y in ys[:30]]
    covered = np.array([inside(fit.band(0.9, kind="prediction"), ys[30:]) for fit in fits])
    assert_allclose(covered.reshape(-1, 4, 60).mean(axis=(0, 2)), 0.905, atol=0.04)
    assert np.median([np.abs(np.log(fit.noise_sd() / sd)) for fit in fits]) < 0.15


@with_bands
def test_a_prediction_band_follows_the_weights(smoother):
    weights = np.resize([100.0, 900.0], 240)
    fit = smoother(X, draws(1, 6 / np.sqrt(weights))[0], weights)
    assert_allclose(np.median(fit.noise_sd()), 6, rtol=0.15)
    at_data = np.array(fit.band(kind="prediction"))
    assert_allclose(fit.band(0.95, X, kind="prediction", weights=weights), at_data, atol=1e-6)
    widths = at_data[1] - at_data[0]
    assert 2.5 < np.median(widths[::2] / widths[1::2]) < 3


@pytest.mark.parametrize("make", [PSpline, AdaptivePSpline, SmoothingSpline])
def test_a_spline_that_interpolates_has_bands_on_the_scale_of_its_error(make):
    x, grid = np.linspace(0, 1, 30), np.linspace(0, 1, 500)
    fit = make(x).fit(np.sin(20 * x) + 0.01 * np.random.default_rng(0).normal(size=30))
    assert_allclose(fit.predict_se(x), fit.se, rtol=1e-6)
    for kind in "pointwise", "simultaneous", "prediction":
        band = fit.band(0.95, grid, kind=kind)
        assert inside(band, np.sin(20 * grid)).mean() > 0.7
        assert np.ptp(band, axis=0).max() < 1


def test_a_straight_line_has_the_textbook_bands():
    x, y = X[::24], Y[::24]
    fit, line = SmoothingSpline(x).fit(y, lam=np.inf), stats.linregress(x, y)
    t = stats.t.ppf(0.975, 8)
    assert_allclose(fit.band(0.95, 1.0, 1), line.slope + t * line.stderr * np.array([-1, 1]))
    reach = t * np.hypot(line.intercept_stderr, fit.sigma)
    assert_allclose(fit.band(0.95, 0.0, kind="prediction"), line.intercept + np.r_[-reach, reach])


@every_smoother
def test_to_ppoly_is_the_curve(smoother):
    fit, grid = smoother(100 + X, Y), np.linspace(90, 110, 1001)
    for derivative in range(3):
        wanted = fit.predict(grid, derivative)
        assert_allclose(fit.to_ppoly()(grid, derivative), wanted, rtol=1e-7, atol=1e-7)
    assert_allclose(fit.to_ppoly()(100 + X), fit.fitted, atol=1e-8)


def test_to_ppoly_puts_a_point_on_a_step_where_predict_does():
    x = 0.1 * np.arange(240)
    fit = PSpline(x, degree=0, order=1).fit(Y)
    assert_allclose(fit.to_ppoly()(x), fit.fitted)


def test_to_ppoly_refuses_an_x_that_floats_cannot_hold():
    with pytest.raises(ValueError, match="more digits"):
        PSpline(10**18 + np.arange(240)).fit(Y).to_ppoly()


def test_a_plotted_prediction_band_is_for_the_weights_of_the_data():
    fit = PSpline(X, weights=np.full(240, 1e4)).fit(Y)
    (band,) = fit.plot(Figure().subplots(), kind="prediction").collections
    heights, (low, high) = band.get_paths()[0].vertices[:, 1], fit.band(kind="prediction")
    assert_allclose([heights.min(), heights.max()], [low.min(), high.max()], atol=0.01)


def test_new_x_must_be_of_the_kind_of_the_old():
    fit = PSpline(pd.date_range("2020-01-01", periods=240, tz="UTC")).fit(Y)
    assert fit.predict([]).shape == (0,)
    for x_new in 3.0, "2020-02-01":
        with pytest.raises(ValueError, match="must hold dates"):
            fit.predict(x_new)


@every_smoother
def test_a_fit_does_not_see_later_changes_to_the_callers_arrays(smoother):
    x, y = X.copy(), Y.copy()
    fit, untouched = smoother(x, y), smoother(X, Y)
    x[:] = y[:] = 0
    assert_allclose(fit.predict(X / 2, 1), untouched.predict(X / 2, 1))
    assert_allclose(fit.noise_sd(), untouched.noise_sd())


@every_smoother
def test_residuals_keep_the_order_and_the_holes_of_the_input(smoother):
    order = np.random.default_rng(4).permutation(240)
    y = np.where(order % 9, Y[order], np.nan)
    fit = smoother(np.round(X[order], 2), y)
    wanted, y[:] = y - fit.fitted, 0
    assert_allclose(fit.residuals, wanted)
    assert_allclose(np.median(fit.noise_sd()), 0.3, rtol=0.25)


@every_smoother
def test_dates_are_plotted_and_exported(smoother):
    dates = pd.date_range("2020-01-01", periods=240, freq="12h")
    fit = smoother(dates, Y)
    assert_allclose(fit.to_ppoly()(np.arange(240) / 2), fit.fitted, atol=1e-8)
    axes = Figure().subplots()
    assert fit.plot(axes) is axes
    data, curve = axes.lines
    assert (data.get_xdata() == dates).all()
    assert_allclose(curve.get_ydata(), fit.predict(curve.get_xdata()))
    assert len(axes.collections) == (fit.se is not None)


def test_a_plugins_fit_has_the_normal_band_and_says_what_it_lacks():
    fit = Fit(Y, 5.0, np.ones(240), 1.0)
    assert_allclose(fit.band(), [Y - 1.959964, Y + 1.959964], atol=1e-6)
    for ask in (
        lambda: fit.band(0.95, X),
        lambda: fit.band(derivative=1),
        lambda: fit.band(kind="simultaneous"),
        lambda: fit.residuals,
        fit.to_ppoly,
    ):
        with pytest.raises(ValueError, match="values at the data only"):
            ask()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"level": 95}, "level must lie"),
        ({"kind": "joint"}, "kind must be"),
        ({"derivative": -1}, "derivative must be"),
        ({"derivative": 1, "kind": "prediction"}, "no derivative"),
        ({"weights": 2}, "only to kind='prediction'"),
        ({"weights": [1, 2], "kind": "prediction"}, "one for each x"),
    ],
)
def test_bad_requests_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        PSpline(X).fit(Y).band(**options)
