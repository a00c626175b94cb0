"""Voids: gaps of x so long, as between bursts of readings, that their length no longer matters.

The fits on either side of one are all but independent. Equal knots cannot span it, nor can a cubic
keep its digits across it. So those smoothers work on v, which is u with each void shortened.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.polynomials import PiecewisePolynomial

_APART = 1000.0  # voids are this many times as long as all the other gaps


@dataclass(frozen=True)
class Voids:
    """Where they start and end, in turn, in u and in v. Elsewhere v is u, shifted."""

    in_u: Floats
    in_v: Floats

    @classmethod
    def of(cls, u: Floats, longest: float | None = None) -> Self | None:
        """Shortened to `longest` typical gaps, or to twice the readings of an average burst."""
        gaps = np.diff(u)
        if gaps.max() <= _APART * gaps.min():
            return None
        upper = np.sort(gaps)[len(gaps) // 2 :]
        leaps = np.flatnonzero(upper[1:] > _APART * upper[:-1])
        if not len(leaps):
            return None
        typical, others = upper[0], upper[leaps[0]]
        longest = longest or 2 * len(u) / (len(upper) - leaps[0])
        length = max(longest * typical, others)
        places = np.flatnonzero(gaps > max(length + typical, others))
        # A margin keeps the slope at each reading that of its own burst.
        in_u = np.column_stack([u[places] + typical / 2, u[places + 1] - typical / 2]).ravel()
        steps = np.diff(in_u, prepend=0.0)
        steps[1::2] = length
        return cls(in_u, np.cumsum(steps)) if len(places) else None

    def shorten(self, u: Floats) -> Floats:
        return _mapped(u, self.in_u, self.in_v)

    def restore(self, v: Floats) -> Floats:
        return _mapped(v, self.in_v, self.in_u)

    def slope(self, u: Floats) -> Floats:
        """dv / du."""
        slopes = np.ones(len(self.in_u) + 1)
        slopes[1::2] = np.diff(self.in_v)[::2] / np.diff(self.in_u)[::2]
        return slopes[self.in_u.searchsorted(u, "right")]

    def stretch(self, in_v: PiecewisePolynomial) -> PiecewisePolynomial:
        """The same curve, as a function of u."""
        breaks = np.union1d(self.restore(in_v.breaks), self.in_u)
        return PiecewisePolynomial.from_derivatives(
            breaks, in_v.degree, lambda u, r: in_v(self.shorten(u), r) * self.slope(u) ** r
        )


def _mapped(values: Floats, old: Floats, new: Floats) -> Floats:
    return np.asarray(np.interp(values, old, new) + (values - values.clip(old[0], old[-1])))
