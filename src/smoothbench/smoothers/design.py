"""The data as the kernels see them: sorted, with ties merged, and free of units."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers import inputs
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.ties import real_gaps

RESIDUAL_TOLERANCE = 1e-7  # of the mean residual, beside half the range of y
_EPS = float(np.finfo(float).eps)


class Axis(NamedTuple):
    """Maps x to u = (x - origin - start) / spacing, where the distinct x start at 0, 1 apart."""

    origin: np.generic
    start: float
    spacing: float

    def positions(self, x: ArrayLike, name: str = "x_new") -> Floats:
        return (inputs.offsets(name, x, self.origin) - self.start) / self.spacing

    def x(self, positions: Floats) -> Floats:
        """The inverse of `positions`; days since the first date if x holds dates."""
        return self.offset + self.start + positions * self.spacing

    @property
    def offset(self) -> float:
        return 0.0 if self.origin.dtype.kind in "Mm" else float(self.origin)


class Design:
    """The distinct x that carry weight.

    `u` and `weights` (geometric mean 1) describe them. `rows` lists the input rows that carry
    weight, in order of x, and `group` says which distinct x each of those belongs to.
    """

    def __init__(self, x: Floats, origin: np.generic, row_weights: Floats, fewest: int) -> None:
        self.x, self.row_weights, self.fewest = x, row_weights, fewest
        rows = row_weights.nonzero()[0]
        sorted_x = x[rows]
        gaps = sorted_x[1:] - sorted_x[:-1]
        in_order = not len(gaps) or bool(gaps[gaps.argmin()] >= 0)
        if not in_order:
            rows = rows[np.argsort(sorted_x)]
            sorted_x = x[rows]
            gaps = sorted_x[1:] - sorted_x[:-1]
        apart = real_gaps(sorted_x, gaps)
        count = min(len(rows), 1 + int(np.count_nonzero(apart)))
        if count < fewest:
            which = "" if len(rows) == len(x) else " with a y and a positive weight"
            cause = "x is constant" if count == 1 < len(rows) else f"there are {count}{which}"
            raise ValueError(f"this smoother needs at least {fewest} distinct x values; {cause}")

        self._untouched = in_order and count == len(x)
        self.rows: Ints = rows
        self.group: Ints | None = None
        self.weights = row_weights[rows]
        if count < len(rows):
            self.group = np.concatenate([[0], np.cumsum(apart)])
            self.weights = np.bincount(self.group, self.weights).astype(float)
            sorted_x = self.means(sorted_x)
        self.weight_unit, self.total_weight = 1.0, float(count)
        if np.count_nonzero(self.weights != 1):
            self.weight_unit = math.exp(np.log(self.weights).sum() / count)
            self.weights /= self.weight_unit
            self.total_weight = float(self.weights.sum())
        first, last = float(sorted_x[0]), float(sorted_x[-1])
        self.axis = Axis(origin, first, (last - first) / (count - 1))
        self.u: Floats = (sorted_x - first) / self.axis.spacing
        # An even grid stays even, however few digits a large offset has left for it.
        even = np.arange(count, dtype=float)
        extent = abs(self.axis.offset + (first + last) / 2) + (last - first) / 2
        blur = 2 * _EPS * extent / self.axis.spacing if origin.dtype.kind not in "iu" else 0.0
        if not np.count_nonzero(np.abs(self.u - even) > min(blur, 0.01)):
            self.u = even

    @classmethod
    def of(cls, x: ArrayLike, weights: ArrayLike | None, fewest: int) -> Self:
        array = inputs.flat("x", inputs.coordinates("x", x))
        if not 0 < len(array) <= inputs.MAX_POINTS:
            raise ValueError(f"x must have 1 to {inputs.MAX_POINTS:,} values; got {len(array):,}")
        origin = array[array.argmin()]  # a NaN, if there is one
        if origin != origin:
            raise ValueError(f"x is missing (NaN) at position {np.isnan(array).argmax()}")
        row_weights = np.ones(len(array))
        if weights is not None:
            row_weights = inputs.column("weights", weights, len(array)).copy()
            if not (row_weights >= 0).all():
                bad = np.argmin(row_weights >= 0)
                raise ValueError(f"weights must be 0 or more; got {row_weights[bad]} at row {bad}")
        # Measuring from 0 where the data straddle it keeps the digits of the points near it.
        if array.dtype.kind == "f" and origin < 0 < array[array.argmax()]:
            origin = np.float64(0)
        x = array - origin if array.dtype.kind == "f" else inputs.offsets("x", array, origin)
        return cls(x, origin, row_weights, fewest)

    def means(self, values: Floats) -> Floats:
        """Weighted means of `values` (one column for each of `rows`) at each distinct x."""
        if self.group is None:
            return values
        starts = np.flatnonzero(np.diff(self.group, prepend=-1))
        first, weights = values[..., starts], self.row_weights[self.rows]
        excess = np.add.reduceat(weights * (values - first[..., self.group]), starts, axis=-1)
        return np.asarray(first + excess / np.add.reduceat(weights, starts))

    def from_rows(self, values: Floats) -> Floats:
        """The columns for `rows`, from those in the order of the input."""
        return values if self._untouched else values[..., self.rows]

    @property
    def counts(self) -> Ints:
        """The number of rows at each distinct x."""
        return np.ones(len(self.u), np.int64) if self.group is None else np.bincount(self.group)

    @cached_property
    def least_gap(self) -> float:
        gaps = self.u[1:] - self.u[:-1]
        return float(gaps[gaps.argmin()])

    @cached_property
    def idle_rows(self) -> Ints:
        """Input rows that carry no weight. They get a prediction."""
        return self.rows[:0] if self._untouched else (self.row_weights == 0).nonzero()[0]

    @property
    def idle_u(self) -> Floats:
        return (self.x[self.idle_rows] - self.axis.start) / self.axis.spacing

    def to_rows(self, distinct: Floats, idle: Floats) -> Floats:
        """Values at the distinct x and at `idle_u`, put in the order of the input."""
        if self._untouched:
            return distinct
        out = np.empty((*distinct.shape[:-1], len(self.x)))
        out[..., self.rows] = distinct if self.group is None else distinct[..., self.group]
        out[..., self.idle_rows] = idle
        return out

    def sample(self, y: Floats) -> "Sample":
        """Standardise and merge y. Rows where it is NaN leave the design. y is not copied."""
        values = self.from_rows(y)
        low, high = float(values[values.argmin()]), float(values[values.argmax()])
        if math.isnan(low):
            observed = np.where(np.isnan(y), 0.0, self.row_weights)
            return Design(self.x, self.axis.origin, observed, self.fewest).sample(y)
        centre, scale = low / 2 + high / 2, high / 2 - low / 2 or 1.0
        values = (values - centre) / scale
        means, scatter = self.means(values), np.zeros(len(self.u))
        if self.group is not None:
            squares = self.row_weights[self.rows] * (values - means[self.group]) ** 2
            scatter += np.bincount(self.group, squares) / self.weight_unit
        rounding = _EPS * (64 + 2 * abs(centre) / scale if high > low else 1)
        floor = self.total_weight * rounding**2
        return Sample(self, means, self.weights, centre, scale, scatter, floor, y)


@dataclass(eq=False)
class Sample:
    """One y: its means at the distinct x, as (y - centre) / scale.

    `scatter` is the sum of squares among the ties at each x. Squares that add up to less than
    `floor` are rounding error. `observed` is y as it was given.
    """

    design: Design
    y: Floats
    weights: Floats
    centre: float
    scale: float
    scatter: Floats
    floor: float
    observed: Floats

    @property
    def total_weight(self) -> float:
        return self.design.total_weight

    @cached_property
    def within(self) -> float:
        return 0.0 if self.design.group is None else float(self.scatter.sum())

    @property
    def observations(self) -> int:
        return len(self.design.rows)

    @cached_property
    def distinct_observations(self) -> int:
        """The rows, counting once those that only repeat one y at one x, as resampling leaves."""
        if self.design.group is None:
            return len(self.y)
        return int(np.where(self.scatter > 0, self.design.counts, 1).sum())

    def total_rss(self, rss: Floats) -> Floats:
        """From the residuals of the means to those of all rows."""
        return np.maximum(rss + self.within if self.within else rss, self.floor)

    def checked_rss(self, fitted: Floats) -> float:
        """Over all rows. No penalty acts on a constant, so sound residuals add up to 0."""
        residuals = self.y - fitted
        if not abs(self.weights.dot(residuals)) <= RESIDUAL_TOLERANCE * self.total_weight:
            raise ArithmeticError(
                "the fit cannot be computed accurately: the gaps in x, or the weights, "
                "differ by too many powers of ten. Remove outlying x, or transform x"
            )
        residuals *= residuals
        return float(self.weights.dot(residuals)) + self.within

    def sigma(self, fitted: Floats, df: float) -> float:
        """The noise sd at weight 1, in the kernels' units. NaN if no residual df are left."""
        return self.sigma_from(float(self.weights @ (self.y - fitted) ** 2) + self.within, df)

    def sigma_from(self, rss: float, df: float) -> float:
        left = self.observations - df
        return math.sqrt(rss / left) if left > 1e-6 else np.nan

    def folds(self, count: int) -> list[tuple["Sample", Ints]]:
        """(training sample, held-out distinct x) for folds dealt along x; the ends always train.

        Training weights are scaled up to the full total, so that a lam means the same in both.
        """
        inner = np.arange(1, len(self.y) - 1)
        count = min(count, len(inner))
        if count < 2 or len(self.y) - len(inner[::count]) < self.design.fewest:
            raise ValueError(
                f"{len(self.y)} distinct x values are too few to cross-validate in {count} folds"
            )
        folds = []
        for held in (inner[fold::count] for fold in range(count)):
            weights = self.weights.copy()
            weights[held] = 0
            weights *= self.weights.sum() / weights.sum()
            folds.append((replace(self, weights=weights), held))
        return folds
