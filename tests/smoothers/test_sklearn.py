"""The scikit-learn regressor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from smoothbench import PSpline, TrendFilter, smooth
from smoothbench.sklearn import SmoothRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(150, 1))
Y = np.sin(7 * X[:, 0]) + 0.2 * RNG.normal(size=150)


class OnOneColumn(SmoothRegressor):
    """The checks make data with many features. In their regression data, the fifth matters."""

    def _x(self, columns):
        return columns[:, 4 % columns.shape[1]]


def out_of_reach(estimator):
    too_few = "its data have 3 distinct x, and these methods need 4"
    return {
        "check_estimators_dtypes": too_few,
        "check_sample_weights_pandas_series": too_few,
        "check_sample_weights_not_an_array": too_few,
        "check_sample_weight_equivalence_on_dense_data": "weights are precisions, not counts",
    }


@parametrize_with_checks(
    [OnOneColumn(), OnOneColumn("smoothing_spline")], expected_failed_checks=out_of_reach
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_gives_the_librarys_fits():
    x, weights = X[:, 0], RNG.uniform(1, 3, 150)
    for regressor, fit in [
        (SmoothRegressor(), smooth(x, Y, weights)),
        (
            SmoothRegressor("pspline", order=3, df=8),
            PSpline(x, order=3, weights=weights).fit(Y, df=8),
        ),
        (SmoothRegressor("TrendFilter", degree=1), TrendFilter(x, 1, weights=weights).fit(Y)),
    ]:
        assert_allclose(clone(regressor).fit(X, Y, weights).predict(X / 2), fit.predict(x / 2))
    _, se = SmoothRegressor("pspline").fit(X, Y).predict(X, return_std=True)
    assert_allclose(se, PSpline(x).fit(Y).se)


def test_a_search_sets_options_that_the_constructor_was_not_given():
    pipeline = make_pipeline(StandardScaler(), SmoothRegressor("smoothing_spline"))
    grid = {"smoothregressor__df": [2, 8, 60]}
    search = GridSearchCV(pipeline, grid, cv=KFold(3, shuffle=True, random_state=0)).fit(X, Y)
    assert search.best_estimator_[-1].fit_.df == pytest.approx(8, abs=1e-3)


@pytest.mark.parametrize(
    ("regressor", "features", "cause"),
    [
        (SmoothRegressor(), np.hstack([X, X]), "one feature; X has 2"),
        (SmoothRegressor("loess"), X, "method must be one of"),
        (SmoothRegressor("pspline", dgree=2), X, "no option dgree; it has .*degree"),
    ],
)
def test_mistakes_are_named(regressor, features, cause):
    with pytest.raises(ValueError, match=cause):
        regressor.fit(features, Y)
