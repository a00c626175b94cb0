"""A spline on the scale of a family's link, seen on the scale of y."""

from dataclasses import dataclass, fields
from math import comb
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Floats
from smoothbench.smoothers.curves import ScaledCurve
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.polynomials import PiecewisePolynomial
from smoothbench.smoothers.spline_shape import SplineShape

if TYPE_CHECKING:
    from scipy.interpolate import PPoly

_PPOLY_DEGREE = 7
_PPOLY_TOLERANCE = 1e-10  # of the largest mean


@dataclass(eq=False)
class LinkedCurve(ScaledCurve):
    """`shape`, `fitted` and `fitted_se` describe eta, and the curve is family.mean(eta).

    `sigma` is the square root of the dispersion. Standard errors follow by the delta method.
    """

    shape: SplineShape

    def value(self, x: ArrayLike | None, derivative: int) -> Floats:
        if derivative == 0:
            return self.family.mean(self._shape_value(x))
        return self._unit(derivative) * self._mean_at(self._positions(x), derivative)

    def se(self, x: ArrayLike | None, derivative: int) -> Floats:
        if derivative == 0:
            return self.family.variance(self.value(x, 0)) * self._shape_se(x, 0)
        return super().se(x, derivative)

    def noise_sd(self, x: ArrayLike | None) -> Floats:
        return self.sigma * np.sqrt(self.family.variance(self.value(x, 0)))

    def to_ppoly(self) -> "PPoly":
        """The mean is no polynomial, so pieces are halved until Taylor's series is close enough."""
        breaks, rows = self.shape.polynomial.breaks, self._positions(None)
        # Rows with no y may lie beyond the spline's own ends.
        ends = np.array([rows.min(), rows.max()])
        breaks = np.union1d(breaks, ends[[ends[0] < breaks[0] - 1e-9, ends[1] > breaks[-1] + 1e-9]])
        tolerance = _PPOLY_TOLERANCE * self.family.mean(self.fitted).max()
        most = 10 * len(breaks) + 5000
        for _ in range(60):
            series = PiecewisePolynomial.from_derivatives(breaks, _PPOLY_DEGREE, self._mean_at)
            near_ends = breaks[:-1] + np.diff(breaks) * np.array([[0.01], [0.99]])
            exact = self._mean_at(near_ends, 0)
            coarse = (abs(series(near_ends) - exact) > tolerance + 1e-9 * exact).any(0)
            if not coarse.any() or len(breaks) > most:
                break
            breaks = np.union1d(breaks, near_ends.mean(axis=0)[coarse])
        if coarse.any():
            raise ArithmeticError("the mean swings too far between the data to become a polynomial")
        ppoly = series.to_scipy(self.sample.design.axis)
        # Past the data it is eta that follows a tangent, so the polynomial ends there. The
        # margin is for the rounding of the first and last x.
        ppoly.x[[1, -2]] += np.array([-8, 8]) * np.spacing(np.abs(ppoly.x[[1, -2]]).max())
        return type(ppoly)(ppoly.c[:, 1:-1], ppoly.x[1:-1], extrapolate=False)

    def _limits(
        self, quantile: float, x: ArrayLike | None, derivative: int
    ) -> tuple[Floats, Floats]:
        if derivative:
            return super()._limits(quantile, x, derivative)
        assert self.fitted_se is not None
        eta, se = self._shape_value(x), self._shape_se(x, 0)
        # In a gap or beyond the data, Wilson's limit widens as the se does.
        with np.errstate(invalid="ignore"):
            widening = np.fmax(se / self._between(x, self.fitted_se), 1)
        reach = quantile * se
        cut = np.fmin(reach, widening * self._wilson_reach(quantile, x, eta))
        near_top = (eta > 0) & (self.family.variance_curvature > 0)
        down, up = np.where(near_top, cut, reach), np.where(near_top, reach, cut)
        return self.family.mean(eta - down), self.family.mean(eta + up)

    def _tube_length(self, asked: Floats, derivative: int) -> float:
        """The band of the curve itself is that of eta, transformed."""
        return ScaledCurve._tube_length(self if derivative else self._eta, asked, derivative)

    @cached_property
    def _eta(self) -> ScaledCurve:
        return ScaledCurve(*(getattr(self, field.name) for field in fields(self)))

    def _wilson_reach(self, quantile: float, x: ArrayLike | None, eta: Floats) -> Floats:
        """How far from eta, away from the nearer end of the range, the rows near x allow it to be.

        In a run of zeros the se of eta is huge, and eta + 2 se is a mean that the zeros rule out.
        This is Wilson's score limit instead.
        """
        curvature = self.family.variance_curvature
        eta = -np.abs(eta) if curvature else eta  # as 1 - mean has few digits near 1
        mean = self.family.mean(eta)
        k = (quantile * self.sigma) ** 2 / self._between(x, self._run_weights)
        root = np.sqrt(k * self.family.variance(mean) + k**2 / 4)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.family.link((mean + k / 2 + root) / (1 + curvature * k)) - eta

    @cached_property
    def _run_weights(self) -> Floats:
        """The weight at each distinct x. In a run of zeros or of ones, that of all the rows that
        are nearer than the first different y."""
        design = self.sample.design
        u, y = design.u, design.means(design.from_rows(self.y))
        weights = design.weights * design.weight_unit
        totals, pooled = np.append(0.0, np.cumsum(weights)), weights
        for end in self.family.low, self.family.high:
            others = np.concatenate([[-np.inf], u[y != end], [np.inf]])
            after = others.searchsorted(u)
            radius = 0.999 * np.minimum(others[after] - u, u - others[after - 1])
            within = (
                totals[u.searchsorted(u + radius, "right")] - totals[u.searchsorted(u - radius)]
            )
            pooled = np.where(y == end, np.maximum(within, weights), pooled)
        return pooled

    def _mean_at(self, u: Floats, derivative: int) -> Floats:
        return self._series(u, derivative)[0][derivative]

    def _series(self, u: Floats, last: int) -> tuple[list[Floats], list[Floats]]:
        """Derivatives 0 to `last` of the mean and of its variance V, from mean' = V eta'."""
        eta = [self.shape.polynomial(u, r) for r in range(last + 1)]
        means = [self.family.mean(eta[0])]
        variances = [self.family.variance(means[0])]
        for r in range(1, last + 1):
            means.append(_leibniz(variances, eta[1:], r - 1))
            variances.append(means[r] - self.family.variance_curvature * _leibniz(means, means, r))
        return means, variances

    def _finite_se(self, u: Floats, derivative: int) -> Floats | None:
        """Of eta itself at derivative 0. An error e in eta is an error V e in the mean."""
        if derivative == 0:
            return self.shape.se(u, 0)
        variances = [each[:, None] for each in self._series(u, derivative)[1]]
        loadings = [self.shape.loadings(u, r) for r in range(derivative + 1)]
        return np.asarray(np.linalg.norm(_leibniz(variances, loadings, derivative), axis=1))


def _leibniz(first: list[Floats], second: list[Floats], order: int) -> Floats:
    """A derivative of a product, from those of its factors."""
    return np.asarray(sum(comb(order, r) * first[r] * second[order - r] for r in range(order + 1)))
