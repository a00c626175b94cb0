"""Amounts that are often zero, such as daily rain or claims: a chance of an event, times its size.

The zeros say how often, and the other rows how much. Each is far better behaved than y itself,
whose noise is mostly the flipping between the two.
"""

from dataclasses import dataclass
from math import comb

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.curves import Shape
from smoothbench.smoothers.ensemble.bounds import Bounds, first_dispersion
from smoothbench.smoothers.ensemble.estimate import Estimate, estimate
from smoothbench.smoothers.ensemble.points import FEWEST, Mask, Points
from smoothbench.smoothers.ensemble.running import running_mean
from smoothbench.smoothers.families import family_named
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.polynomials import PiecewisePolynomial

_OVER_COUNTS = 4.0  # the least dispersion, over that of true counts
_EDGE = 0.75  # the least mean size of the events beside a zero, over that of all
_LONGEST_SPELL = 4.5  # in rows, on average. Longer stretches on and off are the curve itself
_EXPOSURE = 3.0  # the most by which the usual weight may change along x
_FLIPPING = 0.3  # the least share of the squared steps between rows that leave or reach zero


def has_two_parts(points: Points, bounds: Bounds) -> bool:
    if bounds.family.name != "poisson":
        return False
    # Exposure makes events likelier and their rates smaller, so a trend in it is one in each part.
    exposure = running_mean(points.row_weights, 31)
    if exposure.max() > _EXPOSURE * exposure.min():
        return False
    points = bounds.natural(points)
    rows, events = points.rows, _events(points)
    steps, flips = np.diff(rows) ** 2, np.diff(events)
    if steps[flips].sum() <= _FLIPPING * steps.sum():
        return False
    if 2 * min(events.sum(), (~events).sum()) > _LONGEST_SPELL * flips.sum():
        return False
    # A curve that sinks to zero and stays there leaves small values beside the zeros.
    edges = events & (np.append(flips, False) | np.append(False, flips))
    return bool(
        rows[edges].mean() > _EDGE * rows[events].mean()
        and first_dispersion(points, bounds.family) > _OVER_COUNTS * bounds.nominal
    )


def estimate_two_parts(
    points: Points, bounds: Bounds, correlation: float | None, robust: bool
) -> Estimate:
    points = bounds.natural(points)
    events = _events(points)
    trials = Bounds(family_named("binomial"), 0.0, 1.0, points.usual_weight, in_spells=True)
    chance = estimate(points.with_rows(events.astype(float)), trials, correlation, robust=False)
    sizes = points.with_rows(points.rows, events)
    if len(sizes.y) < FEWEST or np.ptp(sizes.y) < 1e-6 * sizes.y.max():
        size = _constant(sizes)
    else:
        never_counts = Bounds(bounds.family, 0.0, 1.0, nominal=1e-9)
        size = estimate(sizes, never_counts, correlation, robust)

    shape = _Product(chance.shape, size.shape, sizes.u[[0, -1]], bounds)
    p, m = shape.factors(points.u, 0)
    size_se = size.shape.se(np.clip(points.u, *shape.ends), 0)
    assert size_se is not None
    from_chance = m**2 * chance.row_variance
    from_size = p * np.interp(points.u, sizes.u, size.row_variance)
    # Neighbouring sizes are in neighbouring rows only as often as events are.
    covariance = chance.correlation * from_chance + size.correlation * p * from_size
    return Estimate(
        bounds.clip(shape.polynomial(points.u)),
        bounds.unit**2 * _product_variance(p, chance.variance, m, size_se**2),
        shape,
        bounds.unit**2 * (from_chance + from_size),
        chance.df + size.df - 1,
        "often zero",
        correlation or float(covariance.sum() / np.sum(from_chance + from_size)),
        size.outliers,
    )


def _product_variance(a: Floats, a_variance: Floats, b: Floats, b_variance: Floats) -> Floats:
    return a**2 * b_variance + b**2 * a_variance + a_variance * b_variance


def _events(points: Points) -> Mask:
    return np.asarray(points.rows > 1e-12 * points.rows.max())


def _constant(sizes: Points) -> Estimate:
    """For sizes too few or too alike to show a trend. One more is imagined, at twice the mean."""
    mean, ones = np.average(sizes.y, weights=sizes.weights), np.ones(len(sizes.y))
    squares = sizes.row_weights @ (sizes.rows - mean) ** 2 + sizes.usual_weight * mean**2
    row_variance = squares / len(sizes.rows)
    variance = row_variance / sizes.weights.sum()
    shape = _Flat(mean, np.sqrt(variance))
    return Estimate(mean * ones, variance * ones, shape, row_variance * ones, 1, "amounts", 0, 0)


@dataclass(frozen=True)
class _Flat:
    mean: float
    sd: float

    @property
    def polynomial(self) -> PiecewisePolynomial:
        return PiecewisePolynomial(np.array([0.0, 1.0]), np.array([[self.mean], [0.0]]))

    def se(self, u: Floats, derivative: int) -> Floats:
        return np.full(np.shape(u), 0.0 if derivative else self.sd)


@dataclass(frozen=True, eq=False)
class _Product:
    """The two errors are independent. The size is level beyond the first and last events."""

    chance: Shape
    size: Shape
    ends: Floats
    bounds: Bounds

    @cached_property
    def polynomial(self) -> PiecewisePolynomial:
        u = self.chance.polynomial.breaks
        (p, m), (p_slope, m_slope) = self.factors(u, 0), self.factors(u, 1)
        origin, unit = self.bounds.origin, self.bounds.unit
        return PiecewisePolynomial.hermite(
            u, origin + unit * p * m, unit * (p_slope * m + p * m_slope)
        )

    def se(self, u: Floats, derivative: int) -> Floats | None:
        variance = np.zeros(np.shape(u))
        for order in range(derivative + 1):  # the terms of Leibniz's rule
            p, m = self.factors(u, order)[0], self.factors(u, derivative - order)[1]
            p_se = self.chance.se(u, order)
            m_se = self.size.se(np.clip(u, *self.ends), derivative - order)
            if p_se is None or m_se is None:
                return None
            variance += comb(derivative, order) ** 2 * _product_variance(p, p_se**2, m, m_se**2)
        return np.asarray(abs(self.bounds.unit) * np.sqrt(variance))

    def factors(self, u: Floats, derivative: int) -> tuple[Floats, Floats]:
        within = np.clip(u, *self.ends)
        p, m = self.chance.polynomial(u, derivative), self.size.polynomial(within, derivative)
        return (p, m * (u == within)) if derivative else (np.clip(p, 0, 1), np.maximum(m, 0))
