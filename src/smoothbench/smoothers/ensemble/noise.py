"""Noise that may be uneven, skewed or correlated and have outliers, but has no bound nearby."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.correlation import estimate_correlation, may_be_correlated
from smoothbench.smoothers.ensemble.members import Member
from smoothbench.smoothers.ensemble.outliers import Outliers, find_outliers, set_aside
from smoothbench.smoothers.ensemble.partition import pilot_posterior
from smoothbench.smoothers.ensemble.peaks import narrow_peaks
from smoothbench.smoothers.ensemble.points import Mask, Points
from smoothbench.smoothers.ensemble.running import running_rank
from smoothbench.smoothers.ensemble.series import Series
from smoothbench.smoothers.ensemble.variance import (
    DIFFERENCE_DF,
    first_look,
    residual_variance,
    whole_variance,
)

CAUTION = 1.4  # on the variance, if correlation is estimated: too low an estimate costs far more
_SMALL = 3.0  # the variance is raised by so many parts in n, for the same reason
_MANY = 0.04  # a share of far points on one side over which they are part of the noise
_SETTLED = 0.4  # a change in the log of the variance that calls for no second round
_REACH = 2.5  # in standard deviations: where a skewed tail is cut for the members


@dataclass(frozen=True)
class Noise:
    """What is known of the noise once the pilot fits are done."""

    kind: Literal["symmetric", "skewed", "counts", "amounts"]
    series: Series  # what the members fit. A long tail is cut, and the estimator must add it back
    cautious: Series  # the same with any larger variance, for the member that takes single points
    pieces: Floats  # the pilot's expected number of each degree
    variance: Floats  # of each y, with its tails
    outliers: int  # the number of points set aside
    price: Floats | float = 1.0  # for `blend`
    further_members: Sequence[Member] = ()  # fits that suit this noise


def estimate_noise(points: Points, correlation: float | None, robust: bool) -> Noise:
    """One or two rounds of a pilot fit, the level of the noise about it, and the outliers."""
    y, n = points.y, len(points.y)
    outliers, first = Outliers.none(n), first_look(points)
    signal = first.waves | narrow_peaks(points)
    if robust and (spikes := _spikes(points, signal)):
        return _spiky_noise(points, correlation, spikes)
    series = first.series
    rough = pilot_posterior(series)
    variance = residual_variance(points, first, series, rough, outliers.chance)
    if robust:
        outliers = find_outliers(points, rough.mean, rough.mean, variance, signal)

    if correlation is None and not may_be_correlated(series, rough):
        correlation = 0
    settled = (
        outliers.trust.min() > 0.5 and np.abs(np.log(variance / series.variance)).max() < _SETTLED
    )
    series = replace(series, variance=variance, trust=outliers.trust)
    series, pilot = estimate_correlation(series, correlation, rough if settled else None)
    if series.correlation:  # a peak is no shock of the noise
        series = replace(series, calm=np.where(signal | (not robust), 1.0, series.calm))
    variance = series.variance
    if pilot is not rough:
        if robust:
            outliers = find_outliers(points, pilot.mean, rough.mean, variance, signal)
        # Under correlation, a pilot misses more signal, and its residuals would spoil the level.
        if not series.correlation:
            variance = residual_variance(points, first, series, pilot, outliers.chance)

    caution = (1 + _SMALL / n) * (min(CAUTION, series.long_run) if correlation is None else 1)
    if _is_skewed(points, pilot.mean, variance):  # far points then count towards the mean
        if _are_many(outliers.chance.sum(), n) and not series.correlation:
            return _spiky_noise(points, correlation, "skewed")
        if not series.correlation:
            variance = whole_variance(
                points,
                points.weights * (y - pilot.mean) ** 2,
                1 - series.leverage(pilot.variance),
                1.0,
            )
        reach = np.where(outliers.chance > 0.1, _REACH * np.sqrt(variance), np.inf)
        cut = np.clip(y, pilot.mean - reach, pilot.mean + reach)
        series = replace(series, y=cut, variance=caution * variance, trust=np.ones(n))
        return Noise("skewed", series, series, pilot.pieces, variance, 0)
    tails = np.mean(outliers.chance * np.minimum((y - pilot.mean) ** 2 / variance, 25))
    series = set_aside(replace(series, variance=caution * variance), pilot.mean, outliers.trust)
    count = int(np.count_nonzero(outliers.chance > 0.5))
    return Noise("symmetric", series, series, pilot.pieces, variance * (1 + tails), count)


def _excess(points: Points) -> tuple[Floats, Floats]:
    """As `Points` has them, but over a shorter median, which cuts less off a true peak."""
    excess, root = points.y - running_rank(points.y, 9), np.sqrt(points.weights)
    return excess, running_rank(np.abs(excess) * root, 61) / (0.6745 * root)


def _are_many(far: float, n: int) -> bool:
    return bool(far > _MANY * n + 2 * np.sqrt(_MANY * n))


def _spikes(points: Points, signal: Mask) -> Literal["symmetric", "skewed"] | None:
    """If so many lone points stand out that runs of them must be common too, their kind."""
    far = (np.abs(points.excess) > 5 * points.bulk_sd) & ~signal
    if not _are_many(int(far.sum()), len(far)):
        return None
    excess, sd = _excess(points)
    far &= np.abs(excess) > 5 * sd
    lone = excess[far & ~np.roll(far, 1) & ~np.roll(far, -1)]
    if not _are_many(len(lone), len(far)):
        return None
    # The median will do for the mean, unless the spikes favour one side, or it flips between two
    # modes, or they stand on a constant and so are all the data that there are.
    lopsided = abs(np.sign(lone).sum()) > len(lone) / 2
    flips = np.count_nonzero(np.abs(np.diff(points.y - excess)) > 5 * sd[1:]) > len(lone) / 8
    return "skewed" if lopsided or flips or np.median(sd) == 0 else "symmetric"


def _spiky_noise(
    points: Points, correlation: float | None, kind: Literal["symmetric", "skewed"]
) -> Noise:
    """Every far point is cut short, and none is taken for a peak."""
    (excess, sd), ones = _excess(points), np.ones(len(points.y))
    if kind == "skewed":
        sd = np.sqrt(whole_variance(points, points.differences**2, ones, DIFFERENCE_DF))
    cut = replace(points, y=points.y - excess + np.clip(excess, -_REACH * sd, _REACH * sd))
    variance = (
        sd**2 if kind == "skewed" else whole_variance(cut, cut.differences**2, ones, DIFFERENCE_DF)
    )
    series = Series(points.x, cut.y, CAUTION * variance, ones, correlation or 0.0)
    outliers = int(np.count_nonzero(np.abs(excess) > 2 * _REACH * sd)) if kind == "symmetric" else 0
    return Noise(kind, series, series, pilot_posterior(series).pieces, variance, outliers)


def _is_skewed(points: Points, pilot: Floats, variance: Floats) -> bool:
    """Judged by the middle three quarters of the rows, which a few outliers do not reach."""
    counts = points.counts.astype(int)
    z = (points.rows - pilot.repeat(counts)) / np.sqrt(variance * counts).repeat(counts)
    low, middle, high = np.quantile(z, [0.12, 0.5, 0.88])
    return bool(abs(low + high - 2 * middle) > (high - low) * np.sqrt(0.08**2 + 5 / len(z)))
