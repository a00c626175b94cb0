"""`fit_many` gives what a loop over `fit` does."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline, TrendFilter
from smoothbench.smoothers.design import Design
from smoothbench.smoothers.held_out import BLEND, GCV, MALLOWS, HeldOut
from smoothbench.smoothers.rule_search import Lattice, RuleSearch
from smoothbench.smoothers.search import Search
from smoothbench.smoothers.smoothing_spline import KnotBasis

LINEAR = {
    "smoothing_spline": SmoothingSpline,
    "pspline": PSpline,
    "coarse": partial(PSpline, segments=9),
}
X = np.linspace(0, 1, 60)


def curves(x, count, rng):
    """Of different roughness, noise, level and size."""
    rate, sd = rng.uniform(0, 30, (count, 1)), 10 ** rng.uniform(-3, 0.5, (count, 1))
    y = np.sin(rate * x) + sd * rng.standard_t(4, (count, len(x))) + rng.normal(size=(count, 1))
    return y * 10 ** rng.uniform(-9, 9, (count, 1))


def assert_like_a_loop(model, y, **options):
    fits, loop = model.fit_many(y, **options), [model.fit(row, **options) for row in y]
    size = np.nanmax(np.abs(y), axis=1, keepdims=True) + 1e-300
    assert_allclose(fits.fitted / size, [fit.fitted for fit in loop] / size, atol=2e-4)
    assert_allclose(fits.df, [fit.df for fit in loop], rtol=2e-3)
    smoothing = fits.df < fits.df.max() - 0.1  # next to interpolation, lam makes no difference
    assert_allclose(fits.lam[smoothing], np.array([fit.lam for fit in loop])[smoothing], rtol=1e-2)
    assert len(fits) == len(y)
    for i in 0, -1:
        assert_array_equal(fits[i].fitted, fits.fitted[i])
        assert fits[i].sigma == pytest.approx(loop[i].sigma, rel=1e-2, nan_ok=True)
        assert_allclose(fits[i].predict(0.4) / size[i], loop[i].predict(0.4) / size[i], atol=2e-4)


@pytest.mark.parametrize("make", LINEAR.values(), ids=LINEAR)
@pytest.mark.parametrize(
    "options",
    [{}, {"lam": 0.01}, {"lam": np.inf}, {"df": 6}, {"criterion": "gcv"}, {"criterion": "reml"}],
    ids=str,
)
@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 40), st.booleans())
def test_shared_factorisations_change_nothing(make, options, seed, count, untidy):
    rng = np.random.default_rng(seed)
    x = np.round(rng.uniform(size=60), 2) if untidy else X
    weights = rng.choice([0, 0.5, 1, 1, 3], 60) if untidy else None
    y = curves(x, count, rng)
    if untidy:
        y[count // 2, ::7] = np.nan
    assert_like_a_loop(make(x, weights=weights), y, **options)


@pytest.mark.parametrize("lam", [0, 1e-7, 0.01, np.inf])
def test_curves_with_holes_of_their_own(lam):
    rng = np.random.default_rng(5)
    x, weights = rng.uniform(size=60), rng.uniform(1, 9, 60)
    y = np.where(rng.random((40, 60)) < 0.3, np.nan, curves(x, 40, rng))
    assert_like_a_loop(SmoothingSpline(x, weights=weights), y, lam=lam)
    y[7, 3:] = np.nan
    with pytest.raises(ValueError, match=r"curve 7: .*at least 4"):
        SmoothingSpline(x).fit_many(y, lam)


def test_more_curves_than_one_batch_holds_and_some_without_noise():
    y = curves(X, 700, np.random.default_rng(0))
    y[3], y[4], y[5] = 0, 7, 1e9 + X
    fits = SmoothingSpline(X).fit_many(y)
    assert_allclose(fits.fitted[3:6], y[3:6], rtol=1e-14)
    assert_like_a_loop(SmoothingSpline(X), y[6:])


@pytest.mark.parametrize("make", [AdaptivePSpline, TrendFilter, partial(PSpline, family="poisson")])
def test_smoothers_that_are_not_linear(make):
    y = np.random.default_rng(1).poisson(3 + 20 * X**2, (4, 60)).astype(float)
    assert_like_a_loop(make(X), y)
    assert_like_a_loop(make(X), y, lam=2.0)


def test_fits_are_a_sequence_that_keeps_its_own_y():
    y = curves(X, 20, np.random.default_rng(2))
    fits, kept = PSpline(X).fit_many(y, df=5), y.copy()
    y[:] = 0
    assert_allclose(fits[3].residuals, kept[3] - fits.fitted[3])
    assert [fit.df for fit in fits[2:5]] == pytest.approx([5, 5, 5], abs=1e-3)
    assert_array_equal([fit.fitted for fit in pickle.loads(pickle.dumps(fits))], fits.fitted)
    assert_allclose(PSpline(X).fit_many(pd.DataFrame(kept), df=5).fitted, fits.fitted)
    assert PSpline(X).fit_many(kept[:0]).fitted.shape == (0, 60)
    assert "20 curves" in repr(fits)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.ones((60, 3)), "a row for each curve and 60 columns.*transpose"),
        (np.ones(60), "a row for each curve"),
        ([X, X * np.nan], "curve 1: .*there are 0 with a y"),
        ([X, X + np.inf], "infinite value"),
    ],
)
def test_bad_input_names_its_cause(y, cause):
    with pytest.raises(ValueError, match=cause):
        PSpline(X).fit_many(y)


@pytest.mark.parametrize("make", [SmoothingSpline, AdaptivePSpline, TrendFilter])
def test_threads_may_share_a_model(make):
    x = np.linspace(0, 1, 2000)
    model, y = make(x), np.repeat(curves(x, 3, np.random.default_rng(3)), 4, axis=0)

    def work(row):
        return model.fit(row).fitted, model.fit(row, df=30).fitted, model.path(row)[20].fitted

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, y))
    assert_array_equal(together, [work(row) for row in y])


@pytest.mark.parametrize("rule", [BLEND, GCV, MALLOWS])
def test_the_compiled_search_is_the_plain_one(rule):
    design = Design.of(X, None, 4)
    basis = KnotBasis(design)
    for y in curves(X, 50, np.random.default_rng(4)):
        sample = design.sample(y)
        chain, held_out = basis.chain(sample, None), HeldOut(sample)

        def measure(log_lams, chain=chain, held_out=held_out):
            return held_out.scores(rule, held_out.sums(chain, np.exp(log_lams)))

        rows = 60 if rule == BLEND else np.inf
        plain = Search(measure, basis.rough_log_lam, 2, rows=rows)
        compiled = RuleSearch(Lattice(basis, chain, held_out), rule, np.inf, rows)
        assert compiled.minimum().df == pytest.approx(plain.minimum().df, rel=1e-3)
        assert compiled.lam_at(7) == pytest.approx(plain.lam_at(7))
