"""Whether y has a bound that shapes its noise, as counts, proportions and amounts have."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.ensemble.points import Points
from smoothbench.smoothers.ensemble.power_law import grows_with_mean
from smoothbench.smoothers.ensemble.running import running_mean
from smoothbench.smoothers.families import Family, family_named

_PILE, _LEAST_PILE = 0.05, 6  # the share and number of rows on an extreme that show a bound
_SURE_PILE = 0.2  # a share of the rows, for a bound other than 0 to hold for the bands too
_FAR_ZERO = 10.0  # in half ranges of y, from its middle
LEAST_DISPERSION = 1e-12


@dataclass(frozen=True)
class Bounds:
    """(y - origin) / unit has the range of `family`, and a multiple of its variance.

    That multiple, the dispersion, is `nominal` for a row of weight 1 if the data are true counts.
    """

    family: Family
    origin: float
    unit: float
    nominal: float
    in_spells: bool = False  # whether runs of events are to be expected, as of wet days

    @classmethod
    def of(cls, family: Family, sample: Sample) -> "Bounds":
        nominal = 1 / sample.design.weight_unit
        return cls(family, -sample.centre / sample.scale, 1 / sample.scale, nominal)

    @classmethod
    def shown_by(cls, points: Points) -> "Bounds | None":
        """An extreme of y is a bound if rows pile up on it and keep leaving it."""
        rows = points.rows
        low, high = float(rows.min()), float(rows.max())
        at_low, at_high = _is_pile(rows == low), _is_pile(rows == high)
        if not (at_low or at_high):
            return None
        two_sided = (at_low and at_high) or np.all((rows == low) | (rows == high))
        origin, end = (low, high) if at_low else (high, low)
        step = np.diff(np.unique(rows)).min() / (high - low) * points.usual_weight
        bounds = cls(
            family_named("binomial" if two_sided else "poisson"), origin, end - origin, step
        )
        # Rounding piles rows up too, but with far less scatter than counts of that step have.
        return (
            bounds if first_dispersion(bounds.natural(points), bounds.family) > step / 2 else None
        )

    @classmethod
    def of_amounts(cls, points: Points, sample: Sample) -> "Bounds | None":
        """Zero is a bound if no y is under it, and the noise dwindles on the way to it."""
        zero = -sample.centre / sample.scale
        if not -_FAR_ZERO < zero <= points.rows.min() + 1e-12:
            return None
        step = np.diff(np.unique(points.rows)).min() / (1 - zero) * points.usual_weight
        bounds = cls(family_named("poisson"), zero, 1 - zero, step)
        return bounds if grows_with_mean(bounds.natural(points)) else None

    def natural(self, points: Points) -> Points:
        """On the scale of the family."""
        y = self._inwards(points.y)
        if points.rows is points.y:
            return replace(points, y=y, rows=y)
        rows, scatter = self._inwards(points.rows), points.scatter / self.unit**2
        return replace(points, y=y, rows=rows, scatter=scatter)

    def limits(self, sample: Sample) -> tuple[float, float]:
        """The range of the bands, in the user's units."""
        ends = self.origin + self.unit * np.array([self.family.low, self.family.high])
        ends = sample.centre + sample.scale * ends
        observed = sample.observed[sample.design.rows]
        for exact in 0.0, observed.min(), observed.max():  # rounding must not move them
            ends[np.abs(ends - exact) < 1e-12 * sample.scale] = exact
        binary = np.isin(observed, ends).all()
        # A few rows on the least y may be chance, and a new one may lie beyond them.
        sure = [
            end == 0 or np.mean(observed == end) > _SURE_PILE or binary for end in np.sort(ends)
        ]
        low, high = np.where(sure, np.sort(ends), [-np.inf, np.inf])
        return float(low), float(high)

    def clip(self, mean: Floats) -> Floats:
        return self.origin + self.unit * self._inwards(mean)

    def _inwards(self, y: Floats) -> Floats:
        return self.family.clip((y - self.origin) / self.unit)


def _is_pile(on: NDArray[np.bool_]) -> bool:
    enough = np.count_nonzero(on) >= max(_PILE * len(on), _LEAST_PILE)
    return bool(enough and np.count_nonzero(np.diff(on)) >= _LEAST_PILE)


def local_mean(points: Points) -> Floats:
    return running_mean(points.y * points.weights, 7) / running_mean(points.weights, 7)


def first_dispersion(points: Points, family: Family) -> float:
    local = local_mean(points)
    found = np.sum(points.differences**2) / family.variance(local).sum()
    return max(float(found), LEAST_DISPERSION)
