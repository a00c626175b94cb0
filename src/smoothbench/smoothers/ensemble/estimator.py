"""`smooth`: the steps of the estimator, in order. docs/smooth.md states them in full."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import rank_filter

from smoothbench.fit import Fit, Floats
from smoothbench.smoothers import inputs
from smoothbench.smoothers.base import Tuning
from smoothbench.smoothers.curves import restore_units
from smoothbench.smoothers.design import Design, Sample
from smoothbench.smoothers.ensemble import noise
from smoothbench.smoothers.ensemble.blend import blend
from smoothbench.smoothers.ensemble.local_penalty import local_penalty_fits
from smoothbench.smoothers.ensemble.outliers import find_outliers
from smoothbench.smoothers.ensemble.partition import TERMS, partition_posterior
from smoothbench.smoothers.polynomials import PiecewisePolynomial
from smoothbench.smoothers.smoothing_spline import KnotBasis
from smoothbench.smoothers.spline import SplineProblem
from smoothbench.smoothers.spline_shape import SplineShape

_ORDERS = 2, 4, 6
_FEWEST = 10  # distinct x; with fewer there is nothing to adapt to
_PARTITION_PRIOR = 0.2  # its share of the blend before the data are seen


def smooth(x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Fit:
    """Smooth y on x with nothing to tune, following jumps, kinks, peaks and uneven noise.

    Thirteen fits are blended with weights that change along x: a Bayesian piecewise polynomial,
    and splines of three orders with a local penalty. The errors must be independent. `weights`
    are relative precisions, and rows where y is NaN carry none. Deterministic, and O(n).
    """
    design = Design.of(x, weights, fewest=4)
    sample = design.sample(inputs.column("y", y, len(design.x)).copy())
    if len(sample.y) < _FEWEST or _is_line(sample):
        return _spline(sample).tuned()

    u, y, w = _shorten_gaps(sample.design.u), sample.y, sample.weights
    amplitude = 1.3 * float(np.std(y))
    precisions = w / noise.first_variance(u, sample)
    pilot = partition_posterior(u, y, precisions, amplitude, np.full(TERMS, len(y) ** -0.5 / TERMS))

    trust, skewed = find_outliers(u, sample, pilot.mean, precisions)
    variance = noise.residual_variance(sample, pilot.mean, pilot.variance * precisions, trust)
    precisions = trust * w / variance
    # The pilot tells which degrees this signal uses, and how long its pieces are.
    shares = (pilot.pieces + 0.3) / np.sum(pilot.pieces + 0.3)
    prior = shares * np.sqrt(max(2, pilot.pieces.sum()) / (8 * len(y)))
    partition = partition_posterior(u, y, precisions, amplitude, prior)

    members = [np.array([partition.mean, partition.variance])[:, :, None]]
    members += [local_penalty_fits(u, y, precisions, order) for order in _ORDERS]
    splines = sum(member.shape[2] for member in members[1:])
    prior = np.array([_PARTITION_PRIOR] + [(1 - _PARTITION_PRIOR) / splines] * splines)
    fits, variances = np.concatenate(members, axis=2)
    del members  # at a million points, they are a quarter of the memory
    fitted, spread, leverage = blend(y, precisions, fits, variances, prior)
    if skewed:  # discounting one tail moved the fit off the mean; move it back
        scaled = (y - fitted) / np.sqrt(variance)
        shift = w @ scaled / w.sum()
        fitted = fitted + shift * np.sqrt(variance)
        spread = spread + variance * np.sum((w * (scaled - shift)) ** 2) / w.sum() ** 2

    se, sigma = np.sqrt(spread), float(np.sqrt(variance.mean()))
    curve = _Interpolant(sample, fitted, se)
    return restore_units(
        sample,
        sample.observed,
        fitted,
        se,
        curve,
        sigma=sigma,
        residual_df=None,
        df=float(leverage.sum()),
        method="smooth",
    )


def _spline(sample: Sample) -> SplineProblem:
    return SplineProblem("smooth", KnotBasis(sample.design), sample, Tuning("gcv", 10))


def _is_line(sample: Sample) -> bool:
    u, y = sample.design.u, sample.y
    residuals = y - y[0] - (y[-1] - y[0]) * u / u[-1]
    return bool(sample.weights @ residuals**2 <= 4 * sample.floor)


def _shorten_gaps(u: Floats) -> Floats:
    """No fit draws on data across a gap 300 times the usual, and a longer one costs digits."""
    gaps = np.diff(u)
    gaps = np.minimum(gaps, 300 * rank_filter(gaps, -5, 65, mode="mirror"))
    return np.append(0.0, np.cumsum(gaps / gaps.mean()))


@dataclass(frozen=True)
class _Interpolant:
    """Modified Akima cubics through the fit, which do not ring at jumps; tangents outside.

    Away from the data, the variance grows by as much as a smoothing spline's does.
    """

    sample: Sample
    fitted: Floats
    fitted_se: Floats

    @cached_property
    def polynomial(self) -> PiecewisePolynomial:
        from scipy.interpolate import Akima1DInterpolator  # slow to import, and often not needed

        cubics = Akima1DInterpolator(self.sample.design.u, self.fitted, method="makima")
        return PiecewisePolynomial(cubics.x, cubics.c[::-1])

    def se(self, u: Floats, derivative: int) -> Floats | None:
        if derivative:
            return None
        knots, (spline, at_knots) = self.sample.design.u, self._spline_variance
        growth = np.maximum(spline.se(u, 0) ** 2 - np.interp(u, knots, at_knots), 0)
        return np.asarray(np.sqrt(np.interp(u, knots, self.fitted_se**2) + growth))

    @cached_property
    def _spline_variance(self) -> tuple[SplineShape, Floats]:
        problem = _spline(self.sample)
        lam, sigma = problem.search.minimum().lam, self.sample.sigma(self.fitted, 0)
        shape = SplineShape(problem.basis, problem.chain, lam, sigma)
        return shape, shape.se(self.sample.design.u, 0) ** 2
