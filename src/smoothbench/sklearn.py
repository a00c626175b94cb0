"""The smoothers as a scikit-learn regressor, for pipelines, searches and cross-validation."""

from collections.abc import Mapping
from inspect import signature
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

import smoothbench
from smoothbench.fit import Fit, Floats

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    error.add_note("smoothbench.sklearn needs the extra `sklearn`: pip install scikit-learn")
    raise

# The methods go by the names of their plugins.
_SMOOTHERS = {
    "smooth": "smooth",
    "adaptive_pspline": "AdaptivePSpline",
    "pspline": "PSpline",
    "smoothing_spline": "SmoothingSpline",
    "trend_filter": "TrendFilter",
}


class SmoothRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A smoother of y on one feature.

    Parameters
    ----------
    method : str, default "smooth"
        One of "smooth", "adaptive_pspline", "pspline", "smoothing_spline" and "trend_filter", or
        the name of the class, such as "PSpline".
    **options
        Arguments of that function, or of that class and its `fit`: for example `family`,
        `degree`, `lam`, `df` or `criterion`. Each is a parameter that a search can set.

    Attributes
    ----------
    fit_ : Fit
        The fit, with its bands and derivatives.
    n_features_in_ : int
        Always 1.
    feature_names_in_ : ndarray of str
        The name of the feature, if X had one.
    """

    def __init__(self, method: str = "smooth", **options: Any) -> None:
        self.method = method
        self.set_params(**options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The method and the options that have been set.

        Parameters
        ----------
        deep : bool, default True
            Makes no difference, as there are no estimators inside this one.
        """
        return {name: value for name, value in vars(self).items() if name == name.strip("_")}

    def set_params(self, **params: Any) -> Self:
        """Set the method or any option. `fit` checks that they go together.

        Parameters
        ----------
        **params
            As for the constructor.
        """
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Smooth y on the one column of X.

        Parameters
        ----------
        X : array_like of shape (n, 1)
            The feature.
        y : array_like of shape (n,)
            The response.
        sample_weight : array_like of shape (n,), optional
            Relative precisions; or exposures or trials, for counts and proportions.
        """
        columns, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        if sample_weight is not None and not np.asarray(sample_weight).any():
            raise ValueError("every sample weight is zero")
        options = self.get_params()
        self.fit_ = _smooth(options.pop("method"), self._x(columns), y, sample_weight, options)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The curve at the one column of X.

        Parameters
        ----------
        X : array_like of shape (n, 1)
            The feature.
        return_std : bool, default False
            Whether to return the curve's standard errors as well.
        """
        check_is_fitted(self)
        x = self._x(validate_data(self, X, reset=False))
        values = self.fit_.predict(x)
        return (values, self.fit_.predict_se(x)) if return_std else values

    def _x(self, columns: Floats) -> Floats:
        if columns.shape[1] != 1:
            raise ValueError(f"SmoothRegressor takes one feature; X has {columns.shape[1]}")
        return columns[:, 0]


def _smooth(
    method: str, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None, options: Mapping[str, Any]
) -> Fit:
    if method not in (*_SMOOTHERS, *_SMOOTHERS.values()):
        raise ValueError(f"method must be one of {', '.join(_SMOOTHERS)}; got {method!r}")
    smoother = getattr(smoothbench, _SMOOTHERS.get(method, method))
    steps = [smoother] if method == "smooth" else [smoother, smoother.fit]
    takes = [set(signature(step).parameters) - {"self", "x", "y", "weights"} for step in steps]
    known = set().union(*takes)
    if unknown := sorted(set(options) - known):
        raise ValueError(f"{method} has no option {unknown[0]}; it has {', '.join(sorted(known))}")
    first, *second = ({name: options[name] for name in names & set(options)} for names in takes)
    if method == "smooth":
        return smoothbench.smooth(x, y, weights, **first)
    return cast(Fit, smoother(x, weights=weights, **first).fit(y, **second[0]))
