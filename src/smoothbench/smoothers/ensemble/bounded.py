"""Noise whose variance follows the mean: counts, proportions, and amounts that are often zero."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.ensemble import level
from smoothbench.smoothers.ensemble.correlation import estimate_correlation
from smoothbench.smoothers.ensemble.members import Member, fit_members
from smoothbench.smoothers.ensemble.noise import Noise
from smoothbench.smoothers.ensemble.outliers import Outliers, find_outliers
from smoothbench.smoothers.ensemble.partition import Posterior, pilot_posterior
from smoothbench.smoothers.ensemble.points import Points
from smoothbench.smoothers.ensemble.power_law import grows_with_mean, likeliest_family
from smoothbench.smoothers.ensemble.running import running_mean
from smoothbench.smoothers.ensemble.series import Series, relative_gaps
from smoothbench.smoothers.families import Family, family_named

_PILE, _LEAST_PILE = 0.05, 6  # the share and number of rows on an extreme that show a bound
_GROSS = 20.0  # the least deviance of an outlier
_LONG_TAIL = 1.5  # a factor on the dispersion of amounts, whose tail is longer than that of counts
_REACH = 3.0  # in standard deviations: where a tail is cut for the members
_FEW_EVENTS, _MANY_EVENTS = 3, 10  # expected at a point: from far from Gaussian to near enough
_LEVEL_PRIOR, _LINKED_PRIOR = 0.4, 0.6  # of the further members, against 1 for the usual ones
_LEAST_DISPERSION = 1e-12
_FAR_ZERO = 10.0  # in half ranges of y, from its middle


@dataclass(frozen=True)
class Bounds:
    """(y - origin) / unit has the range of `family`, and a multiple of its variance.

    That multiple, the dispersion, is `nominal` for a row of weight 1 if the data are true counts.
    """

    family: Family
    origin: float
    unit: float
    nominal: float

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
            bounds if _first_dispersion(bounds.natural(points), bounds.family) > step / 2 else None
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
        y, rows = (self._inwards(each) for each in (points.y, points.rows))
        return replace(points, y=y, rows=rows, scatter=points.scatter / self.unit**2)

    def clip(self, mean: Floats) -> Floats:
        return self.origin + self.unit * self._inwards(mean)

    def _inwards(self, y: Floats) -> Floats:
        return self.family.clip((y - self.origin) / self.unit)


def estimate_bounded_noise(
    points: Points, bounds: Bounds, correlation: float | None, robust: bool
) -> Noise:
    """Two rounds of a level for the mean and the variance that it implies."""
    points, family, n = bounds.natural(points), bounds.family, len(points.y)
    first = _first_dispersion(points, family)
    dispersion, outliers = (
        None if first < 3 * bounds.nominal else np.full(n, first),
        Outliers.none(n),
    )
    if dispersion is not None and family.name == "poisson":
        local = _local_mean(points)
        family = likeliest_family(points.differences() ** 2 + points.scatter + 1e-100, points.counts, local + local.mean() / 20)
        dispersion = np.full(n, _first_dispersion(points, family))
    model = _Model(points, family, bounds.nominal, dispersion, outliers.trust)
    pilot = pilot_posterior(model.cautious)
    if robust:
        outliers = model.outliers(pilot)
    family, dispersion = model.refitted_variance(pilot, outliers)
    model = _Model(points, family, bounds.nominal, dispersion, outliers.trust)

    cautious = replace(model.cautious, y=model.cut())
    if correlation is None and np.median(model.events) <= _FEW_EVENTS:
        z = (points.y - model.level.mean) * np.sqrt(outliers.trust / model.variance)
        found = float(z[1:] @ z[:-1] / (z @ z))
        cautious = replace(cautious, correlation=found if found > 3 / np.sqrt(n) else 0.0)
        pilot = pilot_posterior(cautious)
    else:
        cautious, pilot = estimate_correlation(cautious, correlation)
    series = replace(
        cautious, variance=model.variance * cautious.variance / model.cautious.variance
    )

    def members(natural: Series = series) -> list[Member]:
        return [
            Member(bounds.origin + bounds.unit * fit, bounds.unit**2 * variance, prior)
            for fit, variance, prior in model.members(natural, pilot)
        ]

    # For counts, the unbiased risk charges by the variance that y shows, not that of the mean.
    slope = 1 - 2 * model.mean / family.high
    price = np.maximum(1 + slope * (series.y - model.mean) / bounds.family.variance(model.mean), 0)
    series, cautious = (each.rescaled(bounds.origin, bounds.unit) for each in (series, cautious))
    count = int(np.count_nonzero(outliers.chance > 0.5))
    return Noise(
        "counts" if model.counted else "amounts",
        series,
        cautious,
        pilot,
        series.variance,
        count,
        price,
        members,
    )


class _Model:
    """The mean and variance of each y on the family's scale. No `dispersion` means the nominal."""

    def __init__(
        self, points: Points, family: Family, nominal: float, dispersion: Floats | None, trust: Floats
    ) -> None:
        self._points, self._family, self._nominal = points, family, nominal
        self.counted = dispersion is None
        self._scale = (nominal if dispersion is None else dispersion) / points.weights
        weights = trust / self._scale / (1 if self.counted else _LONG_TAIL)
        self.level = level.mean_level(points.y, weights, family, relative_gaps(points.x))
        # A variance that rose with its own y would bias the fit; one that ignored it would let the
        # members chase single events.
        self.mean = (self.level.mean + self.level.held_out) / 2
        self.variance = family.variance(self.mean) * self._scale
        self._slope = family_named(family.name).variance(self.mean)  # of the mean, by the link
        self._event = self.variance / self._slope  # what one event adds to y
        self.events = self._slope / self._event
        # Where events are few, one more is less of a surprise than a Gaussian would have it.
        extra = self._event**2 * (0.25 - self._slope / family.high)
        self.cautious = Series(points.x, points.y, self.variance + extra, trust)

    def cut(self) -> Floats:
        """y, with its long tail cut short. A count keeps the distance of its deviance."""
        y, reach = self._points.y, _REACH * np.sqrt(self.cautious.variance)
        if self.counted:
            deviance = self._family.deviance(y, self.mean) / self._scale
            reach = np.maximum(reach, np.sqrt(np.abs(deviance) * self.variance))
        return np.where(
            self.events < _MANY_EVENTS, np.clip(y, self.mean - reach, self.mean + reach), y
        )

    def outliers(self, pilot: Posterior) -> Outliers:
        """By deviance residuals. Only a point that a mean of one event could not explain is one."""
        y, family = self._points.y, self._family

        def distance(curve: Floats) -> Floats:
            curve = np.clip(curve, self.mean.min(), self.mean.max())
            return np.sign(y - curve) * np.sqrt(np.abs(family.deviance(y, curve)) / self._scale)

        chance, trust = find_outliers(self._points, pilot.mean, pilot.mean, self.variance, distance)
        margin = np.minimum(self._event, family.high / 2)
        generous = np.clip(self.level.held_out, margin, family.high - margin)
        gross = family.deviance(y, generous) > _GROSS * self._scale
        return Outliers(chance * gross, np.where(gross, trust, 1.0))

    def refitted_variance(self, pilot: Posterior, outliers: Outliers) -> tuple[Family, Floats | None]:
        """The family and its dispersion, which is None if the residuals allow the nominal."""
        points, family = self._points, family_named(self._family.name)
        squares = points.weights * (points.y - pilot.mean) ** 2 + points.scatter
        df = points.counts - np.minimum(pilot.variance * self.cautious.precisions, 0.99)
        # A square varies more, and so tells less, where few events are expected.
        worth = (1 - outliers.chance) / (1 + 1.5 * points.counts / self.events)
        squares, df = worth * (squares + _LEAST_DISPERSION * self._slope * df), worth * df
        excess = np.log(np.sum(squares / self._slope) / df.sum() / self._nominal)
        if abs(excess) < 0.1 + 3 * np.sqrt(2 / df.sum()):
            return family, None
        if family.name == "poisson":
            family = likeliest_family(squares, df, self.mean)
        squares /= family.variance(self.mean)
        curve = level.variance_curve(squares, df, _LEAST_DISPERSION, level.SLOW)
        return family, np.asarray(curve * np.sum(squares / curve) / df.sum())

    def members(self, series: Series, pilot: Posterior) -> list[Member]:
        """The level and, for true counts, one step of Fisher scoring on the link's scale."""
        family, variance = self._family, self.level.variance * series.long_run
        own = Member(self.level.mean, variance, _LEVEL_PRIOR)
        if not self.counted:
            return [own]
        slope = self._slope
        working = family.link(self.mean) + (series.y - self.mean) / slope
        linked = replace(series, y=working, variance=series.variance / slope**2)
        return [own] + [
            Member(
                np.minimum(family.mean(fit), series.y.max()),
                spread * slope**2,
                _LINKED_PRIOR * prior,
            )
            for fit, spread, prior in fit_members(linked, linked, pilot, orders=[2])
        ]


def _is_pile(on: NDArray[np.bool_]) -> bool:
    enough = np.count_nonzero(on) >= max(_PILE * len(on), _LEAST_PILE)
    return bool(enough and np.count_nonzero(np.diff(on)) >= _LEAST_PILE)


def _local_mean(points: Points) -> Floats:
    return running_mean(points.y * points.weights, 7) / running_mean(points.weights, 7)


def _first_dispersion(points: Points, family: Family) -> float:
    local = _local_mean(points)
    found = np.sum(points.differences() ** 2) / family.variance(local).sum()
    return max(float(found), _LEAST_DISPERSION)
