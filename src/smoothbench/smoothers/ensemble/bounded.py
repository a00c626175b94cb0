"""Noise whose variance follows the mean: counts, proportions, and positive amounts."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble import level
from smoothbench.smoothers.ensemble.bounds import (
    LEAST_DISPERSION,
    Bounds,
    first_dispersion,
    local_mean,
)
from smoothbench.smoothers.ensemble.correlation import estimate_correlation, long_run_correlation
from smoothbench.smoothers.ensemble.members import Member, fit_members
from smoothbench.smoothers.ensemble.noise import CAUTION, Noise
from smoothbench.smoothers.ensemble.outliers import Outliers, find_outliers
from smoothbench.smoothers.ensemble.partition import Posterior, pilot_posterior
from smoothbench.smoothers.ensemble.peaks import narrow_peaks
from smoothbench.smoothers.ensemble.points import Points
from smoothbench.smoothers.ensemble.power_law import Tweedie, likeliest_family
from smoothbench.smoothers.ensemble.running import running_mean
from smoothbench.smoothers.ensemble.series import CHI2_MEDIAN, Series, relative_gaps
from smoothbench.smoothers.families import Family, family_named

_GROSS = 20.0  # the least deviance of an outlier
_LONG_TAIL = 1.5  # a factor on the dispersion of amounts, whose tail is longer than that of counts
_REACH = 3.0  # in standard deviations: where a tail is cut for the members
_MANY_EVENTS = 10  # expected at a point, for y to be near enough to Gaussian
_LEVEL_PRIOR, _LINKED_PRIOR = 0.4, 0.6  # of the further members, against 1 for the usual ones
_FAR_OVER = 3.0  # a dispersion, over the nominal, from which the variance may follow a higher power
_TOO_FEW = 200  # points, to tell correlation from signal where events are few
_SCEPTICISM = 1 / 3  # counts and amounts seldom come without swings in their rate
_DILUTED = 0.5  # the most that a correlation is raised to, for the independent noise on top
_PEAKED = 1.4  # a skewness
_WARY = 0.7  # the correlation that the first level allows for


def estimate_bounded_noise(
    points: Points, bounds: Bounds, correlation: float | None, robust: bool
) -> Noise:
    """The correlation, then two rounds of a level for the mean and the variance that it implies."""
    points, n = bounds.natural(points), len(points.y)
    law, outliers = _first_law(points, bounds), Outliers.none(n)
    if correlation != 0:
        law = _with_correlation(points, law, correlation, 0 if bounds.in_spells else _TOO_FEW)
    model = _Model(points, law, outliers.trust)
    pilot = pilot_posterior(model.cautious)
    if robust:
        outliers = model.outliers(pilot)
    model = _Model(points, model.refitted_law(pilot, outliers), outliers.trust)

    caution = min(CAUTION, model.cautious.long_run) if correlation is None else 1
    cautious = replace(model.cautious, y=model.cut(), variance=caution * model.cautious.variance)
    series, pilot = replace(cautious, variance=caution * model.variance), pilot_posterior(cautious)

    members = [
        Member(_single(bounds.origin + bounds.unit * fit), _single(bounds.unit**2 * spread), prior)
        for fit, spread, prior in model.members(series, pilot)
    ]
    # For counts, the unbiased risk charges by the variance that y shows, not that of the mean.
    slope = 1 - 2 * model.mean / bounds.family.high
    price = np.maximum(1 + slope * (series.y - model.mean) / bounds.family.variance(model.mean), 0)
    series = series.rescaled(bounds.origin, bounds.unit)
    cautious = replace(series, variance=bounds.unit**2 * cautious.variance)
    count = int(np.count_nonzero(outliers.chance > 0.5))
    return Noise(
        "counts" if model.counted else "amounts",
        series,
        cautious,
        pilot.pieces,
        series.variance / caution,
        count,
        price,
        members,
    )


class _Law(NamedTuple):
    """A row of weight 1 has `dispersion` times the variance of `family`."""

    family: Family
    nominal: float
    dispersion: Floats | None  # None for the nominal
    correlation: float = 0.0


def _first_law(points: Points, bounds: Bounds) -> _Law:
    family = bounds.family
    expected = family.variance(local_mean(points)) * bounds.nominal
    busy = expected > 0.7 * bounds.nominal**2 / points.weights
    # Jumps and peaks swell the mean of the squares, but hardly their median.
    typical = (
        np.median(points.differences[busy] ** 2 / expected[busy]) / CHI2_MEDIAN if busy.any() else 1
    )
    first = first_dispersion(points, family) / bounds.nominal
    if first < (1.3 if typical > 1.3 else _FAR_OVER):
        return _Law(family, bounds.nominal, None)
    if family.name == "poisson" and first > _FAR_OVER:
        local, squares = local_mean(points), points.differences**2 + points.scatter + 1e-100
        family = likeliest_family(points, squares, points.counts, local + local.mean() / 20)
    return _Law(family, bounds.nominal, np.full(len(points.y), first_dispersion(points, family)))


def _with_correlation(points: Points, law: _Law, given: float | None, fewest: int) -> _Law:
    """A level that is free to move follows correlated noise, so look about one that is wary."""
    n = len(points.y)
    wary = _Model(points, law._replace(correlation=_WARY), np.ones(n))
    white = replace(wary.cautious, y=wary.cut(), correlation=0.0)
    standardised = (white.y - wary.level.mean) / np.sqrt(wary.variance)
    z = standardised - running_mean(standardised, 41)
    seen = float(z[1:] @ z[:-1] / (z @ z + 1e-100))
    if given is None and (seen < 2 / np.sqrt(n) or wary.has_empty_stretches()):
        return law
    correlation = given
    if correlation is None:
        unlike_noise = law.family.name == "poisson" and _has_peaks(standardised)
        if unlike_noise or (n < fewest and np.median(wary.events) < _MANY_EVENTS):
            return law
        least = estimate_correlation(white, None, scepticism=_SCEPTICISM)[0].correlation
        if not least:
            return law
        most = max(least, min(2.5 * least, _DILUTED))
        residuals = (points.y - wary.level.mean) / np.sqrt(wary.variance)
        correlation = float(np.clip(long_run_correlation(residuals), least, most))
    found = estimate_correlation(white, correlation)[0]
    law = law._replace(correlation=correlation)
    growth = float(np.mean(found.variance / white.variance))
    if growth < 1.2:
        return law
    dispersion = np.full(n, law.nominal) if law.dispersion is None else law.dispersion
    return law._replace(dispersion=growth * dispersion)


def _has_peaks(z: Floats) -> bool:
    """Swings go both ways, and peaks only up."""
    slow = running_mean(z, 5) - z.mean()
    return bool(np.mean(slow**3) > _PEAKED * np.mean(slow**2) ** 1.5)


class _Model:
    """The mean and variance of each y on the family's scale."""

    def __init__(self, points: Points, law: _Law, trust: Floats) -> None:
        family, correlation = law.family, law.correlation
        self._points, self._law, self._family = points, law, family
        self.counted = law.dispersion is None
        self._scale = (law.nominal if law.dispersion is None else law.dispersion) / points.weights
        weights = trust / self._scale / (1 if self.counted else _LONG_TAIL)
        weights *= min((1 - correlation) / (1 + correlation), 1)
        self.level = level.mean_level(points.y, weights, family, relative_gaps(points.x))
        # A variance that rose with its own y would bias the fit; one that ignored it would let the
        # members chase single events.
        self.mean = (self.level.mean + self.level.held_out) / 2
        self._slope = family_named(family.name).variance(self.mean)  # of the mean, by the link
        if isinstance(family, Tweedie):  # however low its mean, a count varies as a Poisson's does
            least = law.nominal / points.weights * self._slope / family.variance(self.mean)
            self._scale = np.maximum(self._scale, least)
        self.variance = family.variance(self.mean) * self._scale
        self._event = self.variance / self._slope  # what one event adds to y
        self.events = self._slope / self._event
        # Where events are few, one more is less of a surprise than a Gaussian would have it.
        extra = self._event**2 * (0.25 - self._slope / family.high)
        self.cautious = Series(points.x, points.y, self.variance + extra, trust, correlation)

    def has_empty_stretches(self) -> bool:
        """As between a few peaks, or at night. Their zeros would pass for correlated noise."""
        y, variance = self._points.y, family_named(self._family.name).variance
        busy = variance(running_mean(y, 31))
        sparse = np.median(self.events) < 0.5 and np.median(busy) < 0.6 * busy.mean()
        off = (variance(y) < 1e-12) & (self._slope < 0.1 * self._slope.mean())
        return bool(sparse or off.mean() > 0.15)

    def cut(self) -> Floats:
        """y, with its long tail cut short. A count keeps the distance of its deviance."""
        y, reach = self._points.y, _REACH * np.sqrt(self.cautious.variance)
        deviance = np.abs(self._family.deviance(y, self.mean)) / self._scale
        if self._law.correlation > 0:  # a run of high values would pass for a peak
            reach = np.sqrt(deviance * self.variance)
        else:
            reach = np.maximum(reach, self.counted * np.sqrt(deviance * self.variance))
            reach[self.events >= _MANY_EVENTS] = np.inf
        return np.clip(y, self.mean - reach, self.mean + reach)

    def outliers(self, pilot: Posterior) -> Outliers:
        """By deviance residuals. Only a point that a mean of one event could not explain is one."""
        y, family = self._points.y, self._family

        def distance(curve: Floats) -> Floats:
            curve = np.clip(curve, self.mean.min(), self.mean.max())
            return np.sign(y - curve) * np.sqrt(np.abs(family.deviance(y, curve)) / self._scale)

        peaks = narrow_peaks(self._points)
        chance, trust = find_outliers(
            self._points, pilot.mean, pilot.mean, self.variance, peaks, distance
        )
        margin = np.minimum(self._event, family.high / 2)
        generous = np.clip(self.level.held_out, margin, family.high - margin)
        gross = family.deviance(y, generous) > _GROSS * self._scale
        gross &= (y != np.roll(y, 1)) & (y != np.roll(y, -1))  # a run of zeros is no accident
        return Outliers(chance * gross, np.where(gross, trust, 1.0))

    def refitted_law(self, pilot: Posterior, outliers: Outliers) -> _Law:
        """From Pearson's residuals. The dispersion is the nominal unless they show otherwise."""
        points, family = self._points, family_named(self._family.name)
        squares = points.weights * (points.y - pilot.mean) ** 2 + points.scatter
        df = points.counts - np.minimum(pilot.variance * self.cautious.precisions, 0.99)
        # A square varies more, and so tells less, where few events are expected.
        worth = (1 - outliers.chance) / (1 + 1.5 * points.counts / self.events)
        squares, df = worth * (squares + LEAST_DISPERSION * self._slope * df), worth * df
        excess = np.log(np.sum(squares / self._slope) / df.sum() / self._law.nominal)
        doubt = np.sqrt(2 / df.sum())  # too low a dispersion costs far more than too high a one
        if -0.1 - 3 * doubt < excess < 0.1 + 1.5 * doubt:
            return self._law._replace(family=family, dispersion=None)
        if family.name == "poisson" and excess > np.log(_FAR_OVER):
            family = likeliest_family(points, squares, df, self.mean)
        squares /= family.variance(self.mean)
        curve = level.variance_curve(squares, df, LEAST_DISPERSION, level.SLOW)
        curve *= np.sum(squares / curve) / df.sum()
        return self._law._replace(family=family, dispersion=curve)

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
            for fit, spread, prior in fit_members(linked, linked, pilot.pieces, orders=[2])
        ]


def _single(values: Floats) -> Floats:
    """At a million points memory is tight, and such data never have seven digits."""
    return cast(Floats, values.astype(np.float32))
