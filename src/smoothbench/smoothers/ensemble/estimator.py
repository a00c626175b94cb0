"""`smooth`: the steps of the estimator, in order. docs/smooth.md states them in full."""

from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Fit
from smoothbench.smoothers import inputs
from smoothbench.smoothers.curves import restore_units
from smoothbench.smoothers.design import Design, Sample
from smoothbench.smoothers.ensemble.bounds import Bounds
from smoothbench.smoothers.ensemble.estimate import estimate
from smoothbench.smoothers.ensemble.points import FEWEST, Points
from smoothbench.smoothers.ensemble.two_part import estimate_two_parts, has_two_parts
from smoothbench.smoothers.ensemble.wild import wild_rows
from smoothbench.smoothers.families import GAUSSIAN, FamilyName, family_named
from smoothbench.smoothers.smoothing_spline import SmoothingSpline

_FEW = 100  # under this, pooled residuals show the noise along x better, as for the splines
_HIGHEST_CORRELATION = 0.99


def smooth(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    family: FamilyName = "gaussian",
    correlation: float | Literal["auto"] = "auto",
    robust: bool = True,
) -> Fit:
    """Estimate the mean of y at each x, with nothing to tune.

    Many fits are blended with weights that change along x: a Bayesian piecewise polynomial,
    and splines of three orders with a local penalty. So the curve follows jumps, kinks and peaks.
    The noise may be uneven, skewed or correlated, grow with the mean, or have outliers.
    Deterministic, and O(n).

    Parameters
    ----------
    x : array_like
        Numbers, dates or durations, in any order. Ties are allowed.
    y : array_like
        One value for each x. Rows where it is NaN carry no weight, and get a fitted value.
    weights : array_like, optional
        Relative precisions. For ``family="poisson"`` exposures, and for ``"binomial"`` trials.
    family : {"gaussian", "poisson", "binomial"}
        ``"poisson"`` is for counts or rates, and ``"binomial"`` for proportions. Both allow for
        overdispersion. The default notices such data too, if enough rows lie on a bound.
    correlation : "auto" or float
        The correlation between the errors at neighbouring x, from -0.99 to 0.99. Give 0 if the
        errors are known to be independent.
    robust : bool
        Whether to set aside a far point that no neighbour vouches for. Give False if the signal
        has peaks one point wide.

    Returns
    -------
    Fit
        Its `settings` hold the kind of ``noise`` found (``"symmetric"``, ``"skewed"``,
        ``"counts"``, ``"amounts"`` or ``"often zero"``), the ``correlation`` used, and the number
        of ``outliers``.
    """
    distribution, given = family_named(family), _given_correlation(correlation)
    if not isinstance(robust, bool | np.bool_):
        raise ValueError(f"robust must be True or False; got {robust!r}")
    design = Design.of(x, weights, fewest=4)
    values = inputs.column("y", y, len(design.x)).copy()
    distribution.check(values)
    sample, kept = design.sample(values), values
    wild = wild_rows(sample) if robust else design.rows[:0]
    if len(wild):
        kept = values.copy()
        kept[wild] = np.nan
        sample = design.sample(kept)
    if len(sample.y) < FEWEST or _is_line(sample):
        fit = SmoothingSpline(x, weights=weights, family=family).fit(kept)
        fit.method = "smooth"
        assumed = "symmetric" if distribution is GAUSSIAN else "counts"
        fit.settings = {"noise": assumed, "correlation": 0.0, "outliers": len(wild)}
        return fit

    points = Points.of(sample)
    if distribution is GAUSSIAN:
        bounds = Bounds.shown_by(points) or Bounds.of_amounts(points, sample)
    else:
        bounds = Bounds.of(distribution, sample)
    if bounds and has_two_parts(points, bounds):
        found = estimate_two_parts(points, bounds, given, robust)
    else:
        found = estimate(points, bounds, given, robust)

    plain = found.noise == "symmetric" and not found.correlation and not found.outliers
    pooled = plain and 2 * found.df < len(points.y) < _FEW
    independent_share = min((1 - found.correlation) / (1 + found.correlation), 1)
    return restore_units(
        sample,
        values,
        found.fitted,
        np.sqrt(found.variance),
        found.shape,
        sigma=float(np.sqrt(found.row_variance.mean())),
        noise=None if pooled else np.sqrt(found.row_variance),
        residual_df=max((len(points.rows) - found.df) * independent_share, 1.0),
        family=distribution,
        limits=bounds.limits(sample) if bounds and distribution is GAUSSIAN else None,
        df=found.df,
        method="smooth",
        settings={
            "noise": found.noise,
            "correlation": found.correlation,
            "outliers": found.outliers + len(wild),
        },
    )


def _given_correlation(correlation: float | str) -> float | None:
    if isinstance(correlation, str) and correlation == "auto":
        return None
    number = isinstance(correlation, Real) and not isinstance(correlation, bool)
    if not number or not abs(float(correlation)) <= _HIGHEST_CORRELATION:
        raise ValueError(
            f"correlation must be 'auto' or a number from -0.99 to 0.99; got {correlation!r}"
        )
    return float(correlation)


def _is_line(sample: Sample) -> bool:
    u, y = sample.design.u, sample.y
    residuals = y - y[0] - (y[-1] - y[0]) * u / u[-1]
    return bool(sample.weights @ residuals**2 <= 4 * sample.floor)
