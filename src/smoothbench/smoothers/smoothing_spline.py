"""The cubic smoothing spline."""

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.base import Problem, Smoother, Tuning
from smoothbench.smoothers.design import Design, Sample
from smoothbench.smoothers.kernels.chain import Rows
from smoothbench.smoothers.spline import Basis, SplineProblem


class SmoothingSpline(Smoother):
    """Minimises  sum_i w_i (y_i - f(x_i))^2 + lam * integral f''(x)^2 dx,  in the units of x.

    There is a knot at every distinct x, and df is the trace of the hat matrix.
    Reinsch (1967), Smoothing by spline functions, Numerische Mathematik 10, 177-183.

    Parameters
    ----------
    x : array_like
        Numbers, dates or durations, in any order and with any ties.
    weights : array_like, optional
        w, the relative precision of each row.
    """

    def __init__(self, x: ArrayLike, *, weights: ArrayLike | None = None) -> None:
        super().__init__(x, weights, fewest=4)
        self._basis = KnotBasis(self._design)

    def _pose(self, sample: Sample, tuning: Tuning) -> Problem:
        basis = self._basis if sample.design is self._design else KnotBasis(sample.design)
        return SplineProblem("SmoothingSpline", basis, sample, tuning)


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
        self._lengths = lengths = np.concatenate([[0.0, 0.0], u[1:] - u[:-1]])
        self.gaps = np.ones((steps, 3))
        self.gaps[:, 0] = (lengths[:-2] + lengths[1:-1] + lengths[2:]) / 3
        self.gaps[:, 1] = (lengths[1:-1] + lengths[2:]) / 2

        # At the knots, `inside` reduces to this; the last knot closes the last interval.
        values = np.zeros((steps + 1, 4))
        values[:, 0] = 1
        values[:-1, 1] = (lengths[:-2] + 2 * lengths[1:-1]) / 3
        values[:-1, 2] = lengths[1:-1] ** 2 / 6
        before, last = lengths[-2:]
        values[-1, 1] = values[-2, 1] + last
        values[-1, 2:] = values[-2, 2] + last * (before + last) / 2, last**2 / 6
        starts = np.arange(steps + 1)
        self.data = Rows(values, np.append(starts[:-1], steps + 1))

        # f'' is linear on an interval: its square integrates to length * (mean^2 + change^2 / 12).
        forms = np.array([[0, 0, 0, 12**-0.5], [0, 0, 1, 0.5]])
        self.penalty = Rows(np.tile(forms, (steps, 1)), 2 * starts)
        self.penalty_weights = np.repeat(lengths[2:], 2)

        self.lam_unit = design.axis.spacing**3
        median_gap = np.partition(lengths[2:], steps // 2)[steps // 2]
        self.rough_log_lam = np.log(0.01 * median_gap**3)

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
