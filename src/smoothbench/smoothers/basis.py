"""What a spline smoother consists of: a basis and a roughness penalty."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.kernels.chain import Chain, Rows
from smoothbench.smoothers.polynomials import PiecewisePolynomial

Weigh = Callable[[Sample], Floats]


class Basis(ABC):
    """Splines on `domain` and their roughness penalty, as the rows of a `Chain`."""

    domain: tuple[float, float]
    gaps: Floats
    data: Rows
    penalty: Rows
    penalty_weights: Floats
    order: int  # the dimension of the polynomials that the penalty leaves free
    lam_unit: float
    rough_log_lam: float  # about where a fit has three quarters of the df that it can have

    @abstractmethod
    def inside(self, u: Floats, derivative: int) -> tuple[Ints, Floats]:
        """The segment of each u in the domain, and the form that gives the derivative there."""

    @abstractmethod
    def polynomial(self, states: Floats) -> PiecewisePolynomial:
        """The spline that has these states, one row for each segment."""

    def forms(self, u: Floats, derivative: int) -> tuple[Ints, Floats]:
        """`inside`, for any u. Outside the domain, the curve follows its tangent at the end."""
        nearest = np.clip(u, *self.domain)
        segments, entries = self.inside(nearest, derivative)
        outside = np.flatnonzero(nearest != u)
        if derivative == 0 and len(outside):
            slopes = self.inside(nearest[outside], 1)[1]
            entries[outside] += (u - nearest)[outside, None] * slopes
        elif derivative > 1:
            entries[outside] = 0
        return segments, entries

    def rows(self, u: Floats, derivative: int) -> Rows:
        """The forms for sorted u."""
        within = len(u) and self.domain[0] <= u[0] and u[-1] <= self.domain[1]
        segments, entries = self.inside(u, derivative) if within else self.forms(u, derivative)
        return Rows(entries, np.bincount(segments + 1, minlength=len(self.gaps) + 1).cumsum())

    def chain(self, sample: Sample, weigh: Weigh | None) -> Chain:
        penalty = self.penalty, weigh(sample) if weigh else self.penalty_weights, self.order
        return Chain(self.gaps, self.data, sample.weights, sample.y, *penalty)
