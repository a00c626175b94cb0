"""The cubic smoothing spline."""

import math

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.basis import Basis, Weigh
from smoothbench.smoothers.design import Design, Sample
from smoothbench.smoothers.families import FamilyName
from smoothbench.smoothers.kernels.chain import Chain, Rows
from smoothbench.smoothers.kernels.compiling import kernel
from smoothbench.smoothers.kernels.filters import MOST_WEIGHT_RATIO, KnotChain
from smoothbench.smoothers.polynomials import PiecewisePolynomial
from smoothbench.smoothers.spline_smoother import SplineSmoother


class SmoothingSpline(SplineSmoother):
    """The natural cubic smoothing spline. In the units of x, it minimises::

        sum_i w_i (y_i - f(x_i))^2 + lam * integral f''(x)^2 dx

    There is a knot at every distinct x, and df is the trace of the hat matrix.
    Reinsch (1967), Smoothing by spline functions, Numerische Mathematik 10, 177-183.

    Parameters
    ----------
    x : array_like
        Numbers, dates or durations, in any order and with any ties.
    weights : array_like, optional
        w, the relative precision of each row; for a `family`, its exposure or number of trials.
    family : {"gaussian", "poisson", "binomial"}, default "gaussian"
        For counts or proportions, f is the log or the logit of the mean, and the deviance takes
        the place of the squares.
    """

    def __init__(
        self, x: ArrayLike, *, weights: ArrayLike | None = None, family: FamilyName = "gaussian"
    ) -> None:
        super().__init__(x, weights, family, fewest=4)
        self._basis = KnotBasis(self._design)

    def _basis_for(self, sample: Sample) -> Basis:
        return self._basis if sample.design is self._design else KnotBasis(sample.design)


class KnotBasis(Basis):
    """Cubic B-splines with a knot at each x.

    The state on [u_j, u_j+1] holds the first B-spline coefficient of f and of f', then f''(u_j)
    and the change of f'' over the interval. Nothing is divided by a gap, so close knots do no harm.
    """

    order = 2

    def __init__(self, design: Design) -> None:
        u = self.knots = design.u
        steps = len(u) - 1
        self.domain = float(u[0]), float(u[-1])
        self._lengths, self.gaps = np.zeros(steps + 2), np.empty((steps, 3))
        self.data = Rows(np.zeros((steps + 1, 4)), np.arange(steps + 1))
        self.data.starts[-1] += 1  # the last knot closes the last interval
        self.penalty = Rows(np.zeros((2 * steps, 4)), np.arange(0, 2 * steps + 1, 2))
        self.penalty_weights = np.empty(2 * steps)
        penalty = self.penalty.entries, self.penalty_weights
        _fill_basis(u, self._lengths, self.gaps, self.data.entries, *penalty)

        self.lam_unit = design.axis.spacing**3
        ordered = self._lengths[2:].copy()
        ordered.partition(steps // 2)
        self.rough_log_lam = math.log(0.01 * ordered[steps // 2] ** 3)

    def chain(self, sample: Sample, weigh: Weigh | None) -> Chain:
        chain, weights = super().chain(sample, weigh), sample.weights
        if weigh or weights[weights.argmax()] > MOST_WEIGHT_RATIO * weights[weights.argmin()]:
            return chain
        return KnotChain(**vars(chain), knots=self.knots)

    def polynomial(self, states: Floats) -> PiecewisePolynomial:
        before, length = self._lengths[1:-1], self._lengths[2:]
        value = np.einsum("ij,ij->i", self.data.entries[:-1], states)
        _, slope, curvature, change = states.T
        powers = [value, slope + before / 2 * curvature, curvature / 2, change / (6 * length)]
        return PiecewisePolynomial(self.knots, np.array(powers))

    def inside(self, u: Floats, derivative: int) -> tuple[Ints, Floats]:
        segments = np.minimum(np.searchsorted(self.knots, u, "right"), len(self.gaps)) - 1
        earlier, before, length = (self._lengths[segments + shift] for shift in range(3))
        t, zero, one = u - self.knots[segments], np.zeros(len(u)), np.ones(len(u))
        forms = [zero] * 4
        if derivative == 0:
            curvature = before**2 / 6 + t * (before + t) / 2
            forms = [one, (earlier + 2 * before) / 3 + t, curvature, t**3 / (6 * length)]
        elif derivative == 1:
            forms = [zero, one, before / 2 + t, t**2 / (2 * length)]
        elif derivative == 2:
            forms = [zero, zero, one, t / length]
        elif derivative == 3:
            forms = [zero, zero, zero, 1 / length]
        return segments, np.column_stack(forms)


@kernel
def _fill_basis(
    u: Floats, lengths: Floats, gaps: Floats, values: Floats, penalty: Floats, weights: Floats
) -> None:
    """The arrays of a `KnotBasis`. `lengths` holds two zeros, then those of the intervals."""
    steps = len(gaps)
    for j in range(steps):
        lengths[j + 2] = u[j + 1] - u[j]
        earlier, before, length = lengths[j], lengths[j + 1], lengths[j + 2]
        gaps[j, 0], gaps[j, 1], gaps[j, 2] = (
            (earlier + before + length) / 3,
            (before + length) / 2,
            1,
        )
        # At the knots, `inside` reduces to this.
        values[j, 0], values[j, 1], values[j, 2] = (
            1,
            (earlier + 2 * before) / 3,
            before * before / 6,
        )
        # f'' is linear on an interval: its square integrates to length * (mean^2 + change^2 / 12).
        penalty[2 * j, 3], penalty[2 * j + 1, 2], penalty[2 * j + 1, 3] = 1 / math.sqrt(12), 1, 0.5
        weights[2 * j] = weights[2 * j + 1] = length
    before, length = lengths[steps], lengths[steps + 1]
    values[steps, 0], values[steps, 1] = 1, values[steps - 1, 1] + length
    values[steps, 2] = values[steps - 1, 2] + length * (before + length) / 2
    values[steps, 3] = length * length / 6
