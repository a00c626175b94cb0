"""What a smoother returns, whether it is ours or a plugin's.

Plugins import this file in environments of their own, so loading it takes only numpy.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from scipy.interpolate import PPoly

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
BandKind = Literal["pointwise", "simultaneous", "prediction"]


class NotApplicable(Exception):
    """Raised by a method that is not defined for these data. A study does not count a failure."""


class SolverDisagreement(Exception):
    """Raised by a method whose two independent solvers gave different fits."""


class Observations(NamedTuple):
    """The rows that a fit was made from, in the order of the input."""

    x: NDArray[Any]
    y: Floats
    weights: Floats


class Curve(Protocol):
    """A fitted function, between and beyond the data. An `x` of None stands for the data's own."""

    def value(self, x: ArrayLike | None, derivative: int) -> Floats: ...

    def se(self, x: ArrayLike | None, derivative: int) -> Floats: ...

    def noise_sd(self, x: ArrayLike | None) -> Floats: ...

    def band(
        self,
        level: float,
        x: ArrayLike | None,
        derivative: int,
        kind: BandKind,
        weights: ArrayLike | None,
    ) -> tuple[Floats, Floats]: ...

    def observations(self) -> Observations: ...

    def to_ppoly(self) -> "PPoly": ...


@dataclass(eq=False, repr=False)
class Fit:
    """A smooth of y on x. Only `fitted` is required; arrays follow the order of the input.

    Parameters
    ----------
    fitted : ndarray of shape (n,)
        The estimated mean of y at each row.
    df : float, optional
        The method's own degrees of freedom.
    se : ndarray of shape (n,), optional
        The standard error of each fitted value.
    lam : float, optional
        The tuning value.
    method : str, optional
        The name of the smoother.
    sigma : float, optional
        The noise sd of an observation of weight 1. For counts and proportions, the square root
        of the dispersion.
    settings : mapping, optional
        Any other choices made from the data.
    residual_df : float, optional
        The degrees of freedom behind `sigma`. Bands take a t quantile on them, or a normal
        quantile if there are none.
    family : {"gaussian", "poisson", "binomial"}, default "gaussian"
        The distribution of y.
    curve : Curve, optional
        The fitted function. Without it, the fit has values and a pointwise band at the data only.
    """

    fitted: Floats
    df: float | None = None
    se: Floats | None = None
    lam: float | None = None
    _: KW_ONLY
    method: str | None = None
    sigma: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    residual_df: float | None = None
    family: str = "gaussian"
    curve: Curve | None = None

    @property
    def residuals(self) -> Floats:
        """y minus `fitted`; NaN where y is missing."""
        return self._curve("give residuals").observations().y - self.fitted

    def predict(self, x_new: ArrayLike, derivative: int = 0) -> Floats:
        """The fit, or a derivative of it, at any x.

        Parameters
        ----------
        x_new : array_like
            Numbers or dates, as x was, in any order and shape.
        derivative : int, default 0
            From 0 to 5. Dates give derivatives per day.

        Returns
        -------
        ndarray
            In the shape of `x_new`; NaN where that is.
        """
        return self._curve("predict").value(x_new, derivative)

    def predict_se(self, x_new: ArrayLike, derivative: int = 0) -> Floats:
        """The standard error of `predict`.

        Parameters
        ----------
        x_new : array_like
            Numbers or dates, as x was.
        derivative : int, default 0
            From 0 to 5.

        Returns
        -------
        ndarray
            In the shape of `x_new`.
        """
        return self._curve("predict").se(x_new, derivative)

    def noise_sd(self, x_new: ArrayLike | None = None) -> Floats:
        """The noise level along x: the sd of an observation of weight 1 about the true curve.

        Parameters
        ----------
        x_new : array_like, optional
            By default, the x of the data.

        Returns
        -------
        ndarray
            In the shape of `x_new`.
        """
        return self._curve("give the noise level along x").noise_sd(x_new)

    def band(
        self,
        level: float = 0.95,
        x_new: ArrayLike | None = None,
        derivative: int = 0,
        kind: BandKind = "pointwise",
        *,
        weights: ArrayLike | None = None,
    ) -> tuple[Floats, Floats]:
        """Lower and upper limits, on the scale of y and within the range of its family.

        Parameters
        ----------
        level : float, default 0.95
            The probability of coverage.
        x_new : array_like, optional
            By default, the x of the data.
        derivative : int, default 0
            Which derivative of the true curve to cover.
        kind : {"pointwise", "simultaneous", "prediction"}, default "pointwise"
            Cover the true curve at each x, the whole true curve at once, or a new observation.
        weights : array_like, optional
            For a prediction band, the weights (or trials) of the new observations. By default
            those of the data at the data, and 1 at `x_new`.

        Returns
        -------
        lower, upper : ndarray
            In the shape of `x_new`.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, as in 0.95; got {level}")
        if kind not in get_args(BandKind):
            raise ValueError(
                f"kind must be 'pointwise', 'simultaneous' or 'prediction'; got {kind!r}"
            )
        if kind == "prediction" and derivative != 0:
            raise ValueError("a prediction band is for a new observation, which has no derivative")
        if kind != "prediction" and weights is not None:
            raise ValueError("weights apply only to kind='prediction'")
        if self.se is None:
            raise ValueError("this fit has no standard errors, so it has no band")
        if self.curve is None and kind == "pointwise" and x_new is None and derivative == 0:
            reach = two_sided_quantile(level, self.residual_df) * self.se
            return self.fitted - reach, self.fitted + reach
        return self._curve("give that band").band(level, x_new, derivative, kind, weights)

    def plot(
        self, ax: "Axes | None" = None, level: float = 0.95, kind: BandKind = "pointwise"
    ) -> "Axes":
        """Draw the data, the fit and its band.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default, pyplot's current axes.
        level : float, default 0.95
            The coverage of the band. A fit without standard errors has none.
        kind : {"pointwise", "simultaneous", "prediction"}, default "pointwise"
            As in `band`. A prediction band takes the weight of the nearest row.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on. Its artists have labels, ready for `legend()`.
        """
        from smoothbench.plotting import draw_fit

        return draw_fit(self, self._curve("be plotted").observations(), ax, level, kind)

    def to_ppoly(self) -> "PPoly":
        """The curve as a scipy piecewise polynomial, for its integrals, roots and extrema.

        Returns
        -------
        scipy.interpolate.PPoly
            Equal to `predict`. If x holds dates, its argument is days since the first of them.
            For a spline with a `family`, it is NaN outside the range of x.
        """
        return self._curve("become a piecewise polynomial").to_ppoly()

    def _curve(self, purpose: str) -> Curve:
        if self.curve is None:
            raise ValueError(f"this fit holds values at the data only, so it cannot {purpose}")
        return self.curve

    def __repr__(self) -> str:
        shown = {"df": self.df, "lam": self.lam, "sigma": self.sigma, **self.settings}
        parts = [self.method] if self.method else []
        parts += [] if self.family == "gaussian" else [self.family]
        parts.append(f"n={np.size(self.fitted)}")
        for name, value in shown.items():
            if value is not None and np.ndim(value) == 0:
                parts.append(
                    f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
                )
        return f"Fit({', '.join(parts)})"


def two_sided_quantile(level: float, residual_df: float | None) -> float:
    """How many standard errors a pointwise band reaches: Student's t, or normal without df."""
    if residual_df is None:
        return NormalDist().inv_cdf(0.5 + level / 2)
    from scipy.special import stdtrit

    # Under 1 df the quantile grows past any meaning.
    return float(stdtrit(max(residual_df, 1.0), 0.5 + level / 2))


def gcv(y: Floats, fit: Fit) -> float:
    """The GCV score of a finished, unweighted fit that reports its df."""
    assert fit.df is not None
    return float(len(y) * np.sum((y - fit.fitted) ** 2) / max(len(y) - fit.df, 1e-9) ** 2)
