"""The P-spline."""

from functools import cache
from math import comb, factorial

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers import inputs
from smoothbench.smoothers.base import Problem, Smoother, Tuning
from smoothbench.smoothers.design import Design, Sample
from smoothbench.smoothers.kernels.chain import Rows
from smoothbench.smoothers.spline import Basis, SplineProblem

_MAX_EXTRA_SEGMENTS = 100_000


class PSpline(Smoother):
    """Minimises  sum_i w_i (y_i - sum_j B_j(x_i) b_j)^2 + lam * sum_j (D^order b)_j^2.

    The B-splines have the given degree, on `segments` equal intervals of `domain` with the knots
    continued past it. By default the domain is the range of x, and there is one segment for each
    gap between distinct x (more if the x crowd together). df is the trace of the hat matrix.
    Eilers and Marx (1996), Flexible smoothing with B-splines and penalties, Statistical Science 11.
    """

    def __init__(
        self,
        x: ArrayLike,
        segments: int | None = None,
        degree: int = 3,
        order: int = 2,
        domain: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> None:
        self.degree = inputs.whole_number("degree", degree, 0, 5)
        self.order = inputs.whole_number("order", order, 1, 5)
        if segments is not None:
            fewest = max(1, order + 1 - degree)
            segments = inputs.whole_number("segments", segments, fewest, inputs.MAX_POINTS)
        self._segments, self._domain = segments, domain
        super().__init__(x, weights, fewest=max(degree, order) + 1)
        self._basis = self._basis_on(self._design)
        self.segments = len(self._basis.gaps)

    def _pose(self, sample: Sample, tuning: Tuning) -> Problem:
        return SplineProblem("PSpline", self._basis_for(sample), sample, tuning)

    def _basis_for(self, sample: Sample) -> "EvenBasis":
        return self._basis if sample.design is self._design else self._basis_on(sample.design)

    def _basis_on(self, design: Design) -> "EvenBasis":
        u = design.u
        domain = u[[0, -1]]
        if self._domain is not None:
            domain = design.axis.positions(self._domain, "domain")
            if domain.shape != (2,) or not (domain[0] <= 1e-9 and u[-1] * (1 - 1e-12) <= domain[1]):
                raise ValueError(f"domain must be (low, high) and hold all x; got {self._domain}")
        segments = self._segments or _default_segments(u, domain[1] - domain[0])
        return EvenBasis(u, (domain[0], domain[1]), segments, self.degree, self.order)


def _default_segments(u: Floats, span: float) -> int:
    """About one segment per gap; more if a typical point would share its own with three others."""
    # Counting in median gaps keeps the knots on a grid that has holes. Knots that drift against
    # the points make a lightly penalised fit swing between them.
    gaps = len(u) - 1
    on_grid = min(round(span / np.partition(u[1:] - u[:-1], gaps // 2)[gaps // 2]), 2 * gaps)
    run = min(16, len(u) // 2)
    reaches = u[run:] - u[:-run]
    gap = np.partition(reaches, len(reaches) // 2)[len(reaches) // 2] / run
    segments = max(gaps, on_grid, min(round(span / (4 * gap)), _MAX_EXTRA_SEGMENTS))
    if span / segments > gap * max(16, len(u) ** 0.5):
        raise ValueError(
            f"x is too uneven for equally spaced knots: a typical gap is {gap / span:.0e} of the "
            "domain. Remove outlying x, round or transform x, narrow the domain, set segments, "
            "or use SmoothingSpline"
        )
    return int(segments)


class EvenBasis(Basis):
    """B-splines on equal segments. The state on segment j holds (D^r b)_j for r = 0, 1, ..."""

    lam_unit = 1.0

    def __init__(
        self, u: Floats, domain: tuple[float, float], segments: int, degree: int, order: int
    ) -> None:
        self.domain, self.degree, self.order = domain, degree, order
        self._length = (domain[1] - domain[0]) / segments
        m = max(degree, order) + 1
        self.gaps = np.ones((segments, m - 1))
        self.data = self.rows(u, 0)
        if degree + 1 < order and np.count_nonzero(np.diff(self.data.starts)) < order:
            raise ValueError(f"order {order} needs data in {order} segments; set more segments")

        # The last state also holds the differences that start after the last segment. If order >
        # degree, the states reach past the last coefficient, and the extra differences come out 0.
        forms = np.zeros((segments + m - 1 - order, m))
        forms[:, order] = 1
        for shift in range(1, m - order):
            forms[segments - 1 + shift, order:] = [comb(shift, r) for r in range(m - order)]
        self.penalty = Rows(forms, np.append(np.arange(segments), len(forms)))
        self.penalty_weights = np.ones(len(forms))

        # The penalty's largest eigenvalue is 4^order. Extra segments make each difference smaller.
        density = len(u) / segments
        scale = density * max(1.0, 1 / density) ** (2 * order)
        self.rough_log_lam = np.log(0.2 * scale / 4**order)

    @property
    def difference_positions(self) -> Floats:
        """Where each difference acts: midway between the peaks of its first and last B-spline."""
        centres = np.arange(len(self.penalty_weights)) + (self.order + 1 - self.degree) / 2
        return self.domain[0] + self._length * centres

    def inside(self, u: Floats, derivative: int) -> tuple[Ints, Floats]:
        scaled = (u - self.domain[0]) / self._length
        # A point on a knot belongs to the segment on its right, whichever way it was rounded.
        segments = np.minimum((scaled + 1e-9).astype(np.int64), len(self.gaps) - 1)
        t, powers = scaled - segments, np.ones((self.degree + 1, len(u)))
        for power in range(self.degree):
            np.multiply(powers[power], t, out=powers[power + 1])
        forms = _polynomials(self.degree, self.gaps.shape[1] + 1, derivative)
        return segments, powers.T @ (forms / self._length**derivative)


@cache
def _polynomials(degree: int, m: int, derivative: int) -> Floats:
    """[power, r]: the coefficient of t^power * (D^r b)_j in a derivative of f, on segment j."""
    out = np.zeros((degree + 1, m))
    for power in range(derivative, degree + 1):
        for i in range(degree + 1):
            # B-spline j + i, from its truncated-power formula; and b_j+i = sum_r C(i, r) (D^r b)_j.
            terms = range(degree - i + 1)
            total = sum(
                (-1) ** k * comb(degree + 1, k) * (degree - i - k) ** (degree - power)
                for k in terms
            )
            out[power - derivative] += [total * comb(i, r) for r in range(m)]
        out[power - derivative] /= factorial(degree - power) * factorial(power - derivative)
    return out
