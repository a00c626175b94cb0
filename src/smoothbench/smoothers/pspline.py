"""The P-spline."""

from collections.abc import Callable
from functools import cache
from math import comb, factorial, log

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers import inputs
from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.design import Design, Sample
from smoothbench.smoothers.families import FamilyName
from smoothbench.smoothers.kernels.chain import Rows
from smoothbench.smoothers.polynomials import PiecewisePolynomial
from smoothbench.smoothers.spline_smoother import SplineSmoother
from smoothbench.smoothers.voids import Voids

_MAX_EXTRA_SEGMENTS = 100_000
_TOO_UNEVEN = (
    "x is too uneven for equally spaced knots: {}. Remove outlying x, round or transform x, "
    "narrow the domain, set segments, or use SmoothingSpline"
)


class PSpline(SplineSmoother):
    """B-splines with a penalty on the differences of their coefficients. It minimises::

        sum_i w_i (y_i - sum_j B_j(x_i) b_j)^2 + lam * sum_j v_j (D^order b)_j^2

    The B-splines have the given degree, on `segments` equal intervals of `domain` with the knots
    continued past it. By default the domain is the range of x, and there is one segment for each
    gap between distinct x (more if the x crowd together). df is the trace of the hat matrix.
    Eilers and Marx (1996), Flexible smoothing with B-splines and penalties, Statistical Science 11.

    Parameters
    ----------
    x : array_like
        Numbers, dates or durations, in any order and with any ties.
    segments : int, optional
        The number of equal intervals between knots.
    degree : int, default 3
        Of the B-splines, from 0 to 5.
    order : int, default 2
        Of the penalised differences, from 1 to 5.
    domain : (low, high), optional
        Where the knots lie. It must hold all x.
    weights : array_like, optional
        w, the relative precision of each row; for a `family`, its exposure or number of trials.
    family : {"gaussian", "poisson", "binomial"}, default "gaussian"
        For counts or proportions, the spline describes the log or the logit of the mean, and the
        deviance takes the place of the squares.
    penalty_weights : array_like or callable, optional
        v, a positive weight for each of the segments + degree - order differences; 1 by default.
        A function is given the places of the differences, which are `weight_x`.
        `smoothbench.smoothers.dense` has the same fit in plain numpy.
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
        family: FamilyName = "gaussian",
        penalty_weights: ArrayLike | Callable[[Floats], ArrayLike] | None = None,
    ) -> None:
        self.degree = inputs.whole_number("degree", degree, 0, 5)
        self.order = inputs.whole_number("order", order, 1, 5)
        if segments is not None:
            fewest = max(1, order + 1 - degree)
            segments = inputs.whole_number("segments", segments, fewest, inputs.MAX_POINTS)
        self._segments, self._domain = segments, domain
        super().__init__(x, weights, family, fewest=max(degree, order) + 1)
        self._basis: EvenBasis = self._basis_on(self._design)
        self.segments = len(self._basis.gaps)
        self._penalty_weights = None
        if penalty_weights is not None:
            self._penalty_weights = _checked_weights(penalty_weights, self.weight_x)
            self._basis.weigh_penalty(self._penalty_weights)

    @property
    def weight_x(self) -> Floats:
        """The x at which each penalised difference acts; in days since the first, for dates."""
        return self._design.axis.x(self._basis.difference_positions[: self._basis.differences])

    @property
    def _is_linear(self) -> bool:
        each_y_is_checked = self._segments is None and _crowded(self._basis)[1].any()
        return super()._is_linear and not each_y_is_checked

    def _basis_for(self, sample: Sample) -> "EvenBasis":
        """Missing y leave a smaller design, which needs a basis of its own."""
        design, basis = sample.design, self._basis
        if design is self._design:
            pass
        elif self._penalty_weights is None:
            basis = self._basis_on(design)
        else:
            # The weights belong to the model's knots, so those stay.
            old, new = self._design.axis, design.axis
            basis = basis.moved(
                design.u, lambda u: (old.start - new.start + old.spacing * u) / new.spacing
            )
            basis.weigh_penalty(self._penalty_weights)
        if self._segments is None:
            _check_resolved(basis, sample)
        return basis

    def _basis_on(self, design: Design) -> "EvenBasis":
        u = design.u
        domain = np.array([u[0], u[-1]])
        if self._domain is not None:
            domain = design.axis.positions(self._domain, "domain")
            if domain.shape != (2,) or not (domain[0] <= 1e-9 and u[-1] * (1 - 1e-12) <= domain[1]):
                raise ValueError(f"domain must be (low, high) and hold all x; got {self._domain}")
        low, high = domain.tolist()
        try:
            segments = self._segments or _default_segments(u, high - low)
        except ValueError:
            if (voids := Voids.of(u)) is None:
                raise
            segments = _default_segments(voids.shorten(u), float(np.ptp(voids.shorten(domain))))
            return BridgedBasis(u, (low, high), segments, self.degree, self.order, voids)
        return EvenBasis(u, (low, high), segments, self.degree, self.order)


def _checked_weights(given: ArrayLike | Callable[[Floats], ArrayLike], places: Floats) -> Floats:
    weights = inputs.numbers("penalty_weights", given(places) if callable(given) else given)
    if weights.shape != places.shape:
        raise ValueError(
            f"penalty_weights must have {len(places)} values, segments + degree - order; "
            f"got shape {weights.shape}"
        )
    if not (weights > 0).all():
        bad = np.argmin(weights > 0)
        raise ValueError(f"penalty_weights must be positive; got {weights[bad]} at position {bad}")
    return weights.copy()


def _crowd(points: int) -> float:
    """More points than this in one segment are too many for a curve to be followed among them."""
    return float(max(16, points**0.5))


def _default_segments(u: Floats, span: float) -> int:
    """About one segment per gap. More if a typical point would share its own with three others,
    or if the densest tenth of the points would be crowded."""
    # Counting in median gaps keeps the knots on a grid that has holes. Knots that drift against
    # the points make a lightly penalised fit swing between them.
    gaps = len(u) - 1
    on_grid = min(round(span / _ranked(u[1:] - u[:-1], gaps // 2)[0]), 2 * gaps)
    run = min(16, len(u) // 2)
    reaches = (u[run:] - u[:-run]) / run
    dense_gap, gap = _ranked(reaches, len(reaches) // 10, len(reaches) // 2)
    length = min(4 * gap, _crowd(len(u)) * dense_gap)
    segments = max(gaps, on_grid, min(round(span / length), _MAX_EXTRA_SEGMENTS))
    if span / segments > gap * _crowd(len(u)):
        raise ValueError(_TOO_UNEVEN.format(f"a typical gap is {gap / span:.0e} of the domain"))
    return int(segments)


def _ranked(values: Floats, *ranks: int) -> list[float]:
    """Order statistics. Sorts `values` in place."""
    values.sort()
    return [float(values[rank]) for rank in ranks]


def _crowded(basis: "EvenBasis") -> tuple[Ints, NDArray[np.bool_]]:
    """The number of points in each segment, and whether that is far too many."""
    counts = basis.data.starts[1:] - basis.data.starts[:-1]
    return counts, counts > 2 * _crowd(len(basis.data.entries))


def _check_resolved(basis: "EvenBasis", sample: Sample) -> None:
    """Refuses a y that traces a curve inside crowded segments, where no fit could follow it."""
    counts, crowded = _crowded(basis)
    if not np.count_nonzero(crowded):
        return
    y, sizes = sample.y[np.repeat(crowded, counts)], counts[crowded]
    segment = np.repeat(np.arange(len(sizes)), sizes)
    spread = np.sum((y - (np.bincount(segment, y) / sizes)[segment]) ** 2)
    noise = np.sum(np.diff(y)[np.diff(segment) == 0] ** 2) / 2
    if spread > 3 * noise and spread > 1e-3 * len(sample.y) * np.var(sample.y):
        raise ValueError(_TOO_UNEVEN.format(f"y varies among {sizes.max()} x in one segment"))


class EvenBasis(Basis):
    """B-splines on equal segments. The state on segment j holds (D^r b)_j for r = 0, 1, ..."""

    lam_unit = 1.0

    def __init__(
        self, u: Floats, domain: tuple[float, float], segments: int, degree: int, order: int
    ) -> None:
        self.domain, self.degree, self.order = domain, degree, order
        self._start, self._end = self._axis(np.array(domain)).tolist()
        self._length = (self._end - self._start) / segments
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
        self.penalty = Rows(forms, np.arange(segments + 1))
        self.penalty.starts[-1] = len(forms)
        self.penalty_weights = np.ones(len(forms))
        self.differences = segments + degree - order  # without those extra ones

        # The penalty's largest eigenvalue is 4^order. Extra segments make each difference smaller.
        density = len(u) / segments
        scale = density * max(1.0, 1 / density) ** (2 * order)
        self.rough_log_lam = log(0.2 * scale / 4**order)

    def _axis(self, u: Floats) -> Floats:
        """The scale on which the segments are equal."""
        return u

    def moved(self, u: Floats, move: Callable[[Floats], Floats]) -> "EvenBasis":
        """The same knots, for data at u on a scale to which `move` takes the present one."""
        low, high = move(np.array(self.domain)).tolist()
        return EvenBasis(u, (low, high), len(self.gaps), self.degree, self.order)

    def weigh_penalty(self, weights: Floats) -> None:
        """Give each difference a weight of its own, whatever the y."""
        self.penalty_weights[:] = np.median(weights)
        self.penalty_weights[: self.differences] = weights
        self.rough_log_lam -= np.log(np.median(weights))

    @property
    def difference_positions(self) -> Floats:
        """Where each difference acts: midway between the peaks of its first and last B-spline."""
        centres = np.arange(len(self.penalty_weights)) + (self.order + 1 - self.degree) / 2
        positions: Floats = self._start + self._length * centres
        return positions

    def polynomial(self, states: Floats) -> PiecewisePolynomial:
        forms = _polynomials(self.degree, states.shape[1], 0)
        forms = forms / self._length ** np.arange(self.degree + 1)[:, None]
        breaks = np.linspace(self._start, self._end, len(states) + 1)
        return PiecewisePolynomial(breaks, forms @ states.T)

    def inside(self, u: Floats, derivative: int) -> tuple[Ints, Floats]:
        scaled = (self._axis(u) - self._start) / self._length
        # A point on a knot belongs to the segment on its right, whichever way it was rounded.
        segments = np.minimum((scaled + 1e-9).astype(np.int64), len(self.gaps) - 1)
        t, powers = scaled - segments, np.ones((self.degree + 1, len(u)))
        for power in range(self.degree):
            np.multiply(powers[power], t, out=powers[power + 1])
        forms = _polynomials(self.degree, self.gaps.shape[1] + 1, derivative)
        return segments, powers.T @ (forms / self._length**derivative)


class BridgedBasis(EvenBasis):
    """For bursts of readings: the segments are equal once the voids have been shortened."""

    def __init__(
        self,
        u: Floats,
        domain: tuple[float, float],
        segments: int,
        degree: int,
        order: int,
        voids: Voids,
    ) -> None:
        self._voids = voids
        super().__init__(u, domain, segments, degree, order)

    def _axis(self, u: Floats) -> Floats:
        return self._voids.shorten(u)

    def moved(self, u: Floats, move: Callable[[Floats], Floats]) -> EvenBasis:
        low, high = move(np.array(self.domain)).tolist()
        voids = Voids(move(self._voids.in_u), move(self._voids.in_v))
        return BridgedBasis(u, (low, high), len(self.gaps), self.degree, self.order, voids)

    @property
    def difference_positions(self) -> Floats:
        return self._voids.restore(super().difference_positions)

    def polynomial(self, states: Floats) -> PiecewisePolynomial:
        return self._voids.stretch(super().polynomial(states))

    def inside(self, u: Floats, derivative: int) -> tuple[Ints, Floats]:
        segments, forms = super().inside(u, derivative)
        forms *= self._voids.slope(u)[:, None] ** derivative
        return segments, forms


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
