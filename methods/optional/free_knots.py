"""Least-squares cubic spline whose knots are added, moved and deleted to minimise an estimate of
its risk, in the manner of the spatially adaptive regression splines (SARS) of Zhou and Shen.

Zhou and Shen (2001), JASA 96, 247-259. We have not seen the paper, only a summary in another work:
stepwise selection that also moves knots, searches most where they are needed, and saves time by
local fits. So this is a method of their family and not their code. The rest is ours:

- Each move is scored exactly, by the sum of squares of the whole spline.
- Knots lie midway between points, and one may be repeated up to a break.
- The risk is RSS plus, for each knot, `price` noise variances and 3/4 as much for each repeat. The
  variance comes from the residuals, and varies along x if they clearly show that it does.
- Least squares spends knots on outliers. If the fit follows lone points clearly more than a
  smoothing spline does, the knots are chosen again with those points pulled in. `guard: false`
  leaves that out.

df and the band are those of least squares on the chosen knots, so they ignore the search.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import BSpline

from methods.optional._local_penalty import LocalPenalty, noise_variance, pulled_in
from smoothbench.fit import Fit, Floats, Ints
from smoothbench.smoothers.curves import restore_units
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.kernels.knots import BREAK, sweep
from smoothbench.smoothers.polynomials import PiecewisePolynomial

_PRICES = np.array([0, 1, 1.75, 2.5, 3.25])  # by multiplicity
# Knots are cheap at first, so that they move into place before any is given up. The noise level is
# estimated again after each of these rounds.
_FIRST_ROUNDS = 0.25, 0.5, 1.0, 1.0
_MOST_ROUNDS = 8  # after those
_MOST_FIRST_KNOTS = 1000


def fit(x: Floats, y: Floats, price: float = 8.0, guard: bool = True) -> Fit:
    if not price > 0:
        raise ValueError(f"price must be positive; got {price}")
    plain = LocalPenalty.smoothing_spline(x, y)
    sample, (fitted, leverages) = plain.sample, plain.pilot
    noise, df = noise_variance(sample, fitted, leverages), leverages.sum()
    spline = RegressionSpline(sample, choose_knots(sample, price, noise, df))
    if guard and plain.chases_noise(spline.leverages):
        # An outlier raises the local noise level too, so that cannot be its only limit.
        tamed = pulled_in(sample, np.minimum(noise, noise.mean()))
        spline = RegressionSpline(sample, choose_knots(tamed, price, noise, df, cautious=True))
    se = spline.sigma * np.sqrt(spline.leverages / sample.weights)
    return restore_units(
        sample,
        y.copy(),
        spline.fitted,
        se if spline.df < sample.observations else None,
        spline,
        sigma=spline.sigma,
        residual_df=sample.observations - spline.df,
        df=spline.df,
        method="Free knots",
        settings={"knots": len(np.unique(spline.knots)) - 2},
    )


def choose_knots(
    sample: Sample, price: float, noise: Floats, df: float, cautious: bool = False
) -> Floats:
    """The knot sequence, with ends and repeats. A pilot fit gives the first `noise` and `df`.

    A `cautious` search never takes the noise to be less than the pilot's.
    """
    u = sample.design.u
    places = np.concatenate([u[:1], (u[:-1] + u[1:]) / 2, u[-1:]])
    knots = np.zeros(len(places), np.int64)
    knots[[0, -1]] = BREAK
    knots[BREAK : -BREAK : max(2, int(len(u) / min(df, _MOST_FIRST_KNOTS)))] = 1

    def improve(variance: Floats, share: float = 1.0) -> None:
        variance = np.maximum(variance, noise) if cautious else variance
        at_places = np.interp(places, u, np.maximum(variance, variance.mean() / 2))
        prices = np.outer(share * price * at_places, _PRICES)
        for drop in (1, 0, 2, 3):
            sweep(u, sample.y, sample.weights, places, knots, prices, drop)

    # The median, as the pilot leaves large residuals at sharp features.
    variance = np.full(len(u), np.median(noise))
    for share in _FIRST_ROUNDS:
        improve(variance, share)
        spline = RegressionSpline(sample, np.repeat(places, knots))
        if spline.df < sample.observations:
            variance = noise_variance(sample, spline.fitted, spline.leverages)
    for _ in range(_MOST_ROUNDS):
        before = knots.copy()
        improve(variance)
        if np.array_equal(before, knots):
            break
    return np.repeat(places, knots)


class RegressionSpline:
    """Least squares on cubic B-splines, in the units of the sample."""

    def __init__(self, sample: Sample, knots: Floats) -> None:
        self.knots, self.df = knots, float(len(knots) - BREAK)
        basis = BSpline.design_matrix(sample.design.u, knots, 3)
        weighted: Any = basis.T * sample.weights
        self._covariance = np.linalg.pinv((weighted @ basis).toarray(), hermitian=True)
        self._coefficients = self._covariance @ (weighted @ sample.y)
        self.fitted: Floats = basis @ self._coefficients
        self.leverages = sample.weights * self.variances(sample.design.u, 0)
        self.sigma = sample.sigma(self.fitted, self.df)

    @cached_property
    def polynomial(self) -> PiecewisePolynomial:
        curve = BSpline(self.knots, self._coefficients, 3)
        return PiecewisePolynomial.from_derivatives(np.unique(self.knots), 3, curve)

    def se(self, u: Floats, derivative: int) -> Floats:
        return self.sigma * np.sqrt(self.variances(u, derivative))

    def variances(self, u: Floats, derivative: int) -> Floats:
        """Per unit of noise. Past the ends, the curve follows its tangent."""
        size, inside = len(self._covariance), np.clip(u, self.knots[0], self.knots[-1])
        # Four B-splines cover any point, so column r can hold all those numbered r modulo 4.
        splines = BSpline(self.knots, np.eye(4)[np.arange(size) % 4], 3)
        forms = splines(inside, derivative)
        if derivative == 0:
            forms += (u - inside)[:, None] * splines(inside, 1)
        elif derivative > 1:
            forms[u != inside] = 0
        first: Ints = np.minimum(self.knots.searchsorted(inside, "right"), size)[:, None] - 4
        numbers = first + (np.arange(4) - first) % 4
        blocks = self._covariance[numbers[:, :, None], numbers[:, None, :]]
        return np.asarray(np.maximum(np.einsum("ij,ijk,ik->i", forms, blocks, forms), 0))
