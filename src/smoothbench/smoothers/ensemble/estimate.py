"""From points to a curve: the noise, the members, their blend and its polish."""

from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.curves import Shape
from smoothbench.smoothers.ensemble.blend import blend
from smoothbench.smoothers.ensemble.bounded import estimate_bounded_noise
from smoothbench.smoothers.ensemble.bounds import Bounds
from smoothbench.smoothers.ensemble.curve import BlendCurve, polish
from smoothbench.smoothers.ensemble.local_penalty import orders_for
from smoothbench.smoothers.ensemble.members import fit_members
from smoothbench.smoothers.ensemble.noise import estimate_noise
from smoothbench.smoothers.ensemble.points import Points


class Estimate(NamedTuple):
    """In the units of the points. The arrays have a value for each point."""

    fitted: Floats
    variance: Floats  # of the fit
    shape: Shape
    row_variance: Floats  # of the noise, in a row of weight 1
    df: float
    noise: str
    correlation: float
    outliers: int


def estimate(
    points: Points, bounds: Bounds | None, correlation: float | None, robust: bool
) -> Estimate:
    if bounds:
        noise = estimate_bounded_noise(points, bounds, correlation, robust)
    else:
        noise = estimate_noise(points, correlation, robust)
    series, kind, outliers = noise.series, noise.kind, noise.outliers
    row_variance = noise.variance * points.weights
    members = fit_members(series, noise.cautious, noise.pieces, orders_for(len(series.y)))
    members += noise.further_members
    # With a bound, least variance means the lowest mean, and not the steadiest member.
    fitted, variance, df, shares = blend(series, members, noise.price, steady=bounds is None)
    del members, noise  # at a million points, they are a third of the memory

    if kind in ("skewed", "amounts"):  # the members saw a tail cut short, so add it back
        sd, counted = np.sqrt(series.variance), series.trust * points.weights
        fitted += sd * (counted @ (points.y - fitted)) / (counted @ sd)
        variance += series.variance * np.var(series.trust * (points.y - series.y) / sd) / len(sd)
    fitted = polish(series, fitted, np.sqrt(variance), shares, bounded=bounds is not None)
    if bounds:
        fitted = bounds.clip(fitted)
    shape = BlendCurve(points.u, fitted, variance, series, shares)
    return Estimate(fitted, variance, shape, row_variance, df, kind, series.correlation, outliers)
