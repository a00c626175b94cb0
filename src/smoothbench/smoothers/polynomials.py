"""Piecewise polynomials: the form in which every fitted curve is evaluated and exported."""

from collections.abc import Callable
from math import factorial, perm
from typing import TYPE_CHECKING, Self

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Axis

if TYPE_CHECKING:
    from scipy.interpolate import PPoly


class PiecewisePolynomial:
    """sum_r coefficients[r, j] (u - breaks[j])^r from breaks[j] up to breaks[j + 1].

    Outside the breaks it follows its tangent at the end. Unlike scipy's PPoly it takes no time to
    import, and does not let a cubic run away.
    """

    def __init__(self, breaks: Floats, coefficients: Floats) -> None:
        self.breaks, self.degree = breaks, len(coefficients) - 1
        # Each tangent is a piece of its own, so that evaluation has no cases.
        self._coefficients = padded = np.zeros((self.degree + 1, len(breaks) + 1))
        padded[:, 1:-1], padded[:2, 0] = coefficients, coefficients[:2, 0]
        for derivative in range(min(2, self.degree + 1)):
            padded[derivative, -1] = _horner(
                coefficients[:, -1], breaks[-1] - breaks[-2], derivative
            )
        self._origins = np.append(breaks[0], breaks)
        # However it was rounded, a point on a break belongs to the piece on its right, and the
        # last break to the last piece.
        slack = 1e-9 * (breaks[1:] - breaks[:-1])
        self._edges = breaks - np.concatenate([slack[:1], slack[:-1], -slack[-1:]])
        self._edges[-1] = np.nextafter(self._edges[-1], np.inf)

    @classmethod
    def from_derivatives(
        cls, breaks: Floats, degree: int, derivative_at: Callable[[Floats, int], Floats]
    ) -> Self:
        """From a function that is such a polynomial. It is asked only midway between breaks."""
        half = np.diff(breaks) / 2
        middles = breaks[:-1] + half
        about_middle = np.array(
            [derivative_at(middles, r) / factorial(r) for r in range(degree + 1)]
        )
        about_left = [_horner(about_middle, -half, r) / factorial(r) for r in range(degree + 1)]
        return cls(breaks, np.array(about_left))

    @classmethod
    def hermite(cls, breaks: Floats, values: Floats, slopes: Floats) -> Self:
        """The cubics with these values and slopes at the breaks."""
        gaps = np.diff(breaks)
        secants = np.diff(values) / gaps
        before, after = slopes[:-1] - secants, slopes[1:] - secants
        higher = -(2 * before + after) / gaps, (before + after) / gaps**2
        return cls(breaks, np.array([values[:-1], slopes[:-1], *higher]))

    def __call__(self, u: Floats, derivative: int = 0) -> Floats:
        piece = self._edges.searchsorted(u, "right")
        coefficients = self._coefficients.take(piece, axis=1)
        return _horner(coefficients, u - self._origins[piece], derivative)

    def to_scipy(self, axis: Axis) -> "PPoly":
        """In the units of x, with one piece at each end for the tangent."""
        from scipy.interpolate import PPoly

        coefficients, reach = self._coefficients.copy(), self.breaks[-1] - self.breaks[0]
        if axis.origin.dtype.kind in "iu" and np.spacing(abs(axis.offset)) > 1e-3 * axis.spacing:
            raise ValueError("x has more digits than a PPoly can hold: subtract its least value")
        inner = self.breaks if self.degree else self._edges  # a step must fall on the same side
        breaks = np.concatenate([[inner[0] - reach], inner, [inner[-1] + reach]])
        coefficients[0, 0] = self(breaks[:1])[0]
        coefficients /= axis.spacing ** np.arange(self.degree + 1)[:, None]
        return PPoly(coefficients[::-1], axis.x(breaks))


def _horner(coefficients: Floats, t: Floats, derivative: int) -> Floats:
    """A derivative of sum_r coefficients[r] t^r. NaN where t is."""
    total = t * 0.0
    for power in range(len(coefficients) - 1, derivative - 1, -1):
        total *= t
        total += (
            coefficients[power] * perm(power, derivative) if derivative else coefficients[power]
        )
    return total
