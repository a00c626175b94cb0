"""Noise that may be uneven, skewed or correlated and have outliers, but has no bound nearby."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble import level
from smoothbench.smoothers.ensemble.correlation import estimate_correlation, may_be_correlated
from smoothbench.smoothers.ensemble.members import Member
from smoothbench.smoothers.ensemble.outliers import Outliers, find_outliers, set_aside
from smoothbench.smoothers.ensemble.partition import Posterior, pilot_posterior
from smoothbench.smoothers.ensemble.points import Points
from smoothbench.smoothers.ensemble.running import running_mean, running_rank
from smoothbench.smoothers.ensemble.series import Series

_CHI2_MEDIAN = 0.455
_DIFFERENCE_DF = 0.32  # neighbouring differences overlap, so each is worth less than one df
_TOO_LARGE, _HALF_BELIEVED = 9.0, 15.0  # in variances: a squared difference, and a residual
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
    outliers, roughness = Outliers.none(n), points.differences**2
    if robust and (spikes := _spikes(points)):
        return _spiky_noise(points, correlation, spikes)
    series = first_series(points)
    rough = pilot_posterior(series)
    variance = _residual_variance(points, series, rough, outliers.chance, roughness)
    if robust:
        outliers = find_outliers(points, rough.mean, rough.mean, variance)

    if correlation is None and not may_be_correlated(series, rough):
        correlation = 0
    settled = (
        outliers.trust.min() > 0.5 and np.abs(np.log(variance / series.variance)).max() < _SETTLED
    )
    series = replace(series, variance=variance, trust=outliers.trust)
    series, pilot = estimate_correlation(series, correlation, rough if settled else None)
    variance = series.variance
    if pilot is not rough:
        if robust:
            outliers = find_outliers(points, pilot.mean, rough.mean, variance)
        # Under correlation, a pilot misses more signal, and its residuals would spoil the level.
        if not series.correlation:
            variance = _residual_variance(points, series, pilot, outliers.chance, roughness)

    caution = (1 + _SMALL / n) * (min(CAUTION, series.long_run) if correlation is None else 1)
    if _is_skewed(points, pilot.mean, variance):  # far points then count towards the mean
        if outliers.chance.mean() > _MANY and not series.correlation:
            return _spiky_noise(points, correlation, "skewed")
        if not series.correlation:
            variance = _whole_variance(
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
    """Over the running median, and the sd that the bulk of them have."""
    excess, root = points.y - running_rank(points.y, 9), np.sqrt(points.weights)
    return excess, running_rank(np.abs(excess) * root, 61) / (0.6745 * root)


def _spikes(points: Points) -> Literal["symmetric", "skewed"] | None:
    """If so many lone points stand out that runs of them must be common too, their kind."""
    excess, sd = _excess(points)
    far = np.abs(excess) > 5 * np.maximum(sd, np.sqrt(points.least_variance / points.weights))
    lone = excess[far & ~np.roll(far, 1) & ~np.roll(far, -1)]
    usual = _MANY * len(far)
    if len(lone) <= usual + 2 * np.sqrt(usual):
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
        sd = np.sqrt(_whole_variance(points, points.differences**2, ones, _DIFFERENCE_DF))
    cut = replace(points, y=points.y - excess + np.clip(excess, -_REACH * sd, _REACH * sd))
    variance = (
        sd**2
        if kind == "skewed"
        else _whole_variance(cut, cut.differences**2, ones, _DIFFERENCE_DF)
    )
    series = Series(points.x, cut.y, CAUTION * variance, ones, correlation or 0.0)
    outliers = int(np.count_nonzero(np.abs(excess) > 2 * _REACH * sd)) if kind == "symmetric" else 0
    return Noise(kind, series, series, pilot_posterior(series).pieces, variance, outliers)


def _whole_variance(points: Points, squares: Floats, df: Floats, overlap: float) -> Floats:
    """Of noise with a long tail, tail and all. Its squares vary more, and tell less, than usual."""
    squares, df = squares + points.scatter + 1e-100, np.maximum(df, 0.01) + points.counts - 1
    expected = df * running_mean(squares, 61) / running_mean(df, 61)
    worth = overlap * min(1.0, 2 / np.mean(df * (squares / expected - 1) ** 2))
    curve = level.variance_curve(worth * squares, worth * df, points.least_variance, level.SLOW)
    return curve / points.weights


def first_series(points: Points) -> Series:
    """With the variance of ties, or else of high differences, but not those that signal swells."""
    roughness = points.differences**2
    inner = roughness.copy()  # near an end, the long window is as short as the other already
    inner[:7] = inner[-7:] = 0
    # A burst of noise spreads both ways, and a cluster of peaks one way.
    low, middle, high = (running_rank(points.y, 15, rank) for rank in (1, 7, 13))
    both_ways = np.minimum(high - middle, middle - low) ** 2 * points.weights / 8
    usual = np.maximum(running_rank(roughness, 31), np.minimum(running_rank(inner, 15), both_ways))
    swollen = roughness > _TOO_LARGE * usual / _CHI2_MEDIAN
    df = (
        _DIFFERENCE_DF * ((points.counts == 1) & (running_mean(swollen.astype(float), 3) == 0))
        + 1e-9
    )
    squares, df = df * roughness + points.scatter, df + points.counts - 1
    curve = level.variance_curve(squares, df, points.least_variance, level.STEADY)
    return Series(points.x, points.y, curve / points.weights, np.ones(len(curve)))


def _residual_variance(
    points: Points, series: Series, pilot: Posterior, outlying: Floats, roughness: Floats
) -> Floats:
    residuals, before = points.y - pilot.mean, series.variance * points.weights
    squares = points.weights * residuals**2
    # Signal that the pilot missed swells the residuals more than it does the high differences.
    most = 2 * (running_mean(roughness, 21) + points.least_variance)
    squares *= most / np.maximum(running_mean(squares, 21), most)
    # A missed peak lies on one side of the pilot, and a burst of noise on both.
    sides = [running_mean(squares / before * (sign * residuals > 0), 9) for sign in (-1, 1)]
    burst = np.minimum(*sides)
    outlying = outlying * (burst < 2)

    df = np.maximum(1 - series.leverage(pilot.variance), 0.01) + points.counts - 1
    squares = (1 - outlying) * (squares + points.scatter) + outlying * 1.5 * before
    df = (1 - outlying) * df + outlying
    belief = 1 / (1 + (squares / (df * before * _HALF_BELIEVED * np.maximum(burst, 1))) ** 4)
    squares *= 1.05  # what that takes from Gaussian noise
    curve = level.variance_curve(
        belief * squares, belief * df, points.least_variance, level.ANY_PACE
    )
    curve = running_rank(curve, 5, -1)  # at a change of level, too low costs more than too high
    # If the pilot missed a wave throughout, the differences show less noise in all.
    shown = np.mean((roughness + points.least_variance) / curve)
    curve *= min(1, shown * (1 + 1.5 * np.sqrt(2 / (_DIFFERENCE_DF * len(df)))))
    return curve / points.weights


def _is_skewed(points: Points, pilot: Floats, variance: Floats) -> bool:
    """Judged by the middle three quarters of the rows, which a few outliers do not reach."""
    counts = points.counts.astype(int)
    z = (points.rows - pilot.repeat(counts)) / np.sqrt(variance * counts).repeat(counts)
    low, middle, high = np.quantile(z, [0.12, 0.5, 0.88])
    return bool(abs(low + high - 2 * middle) > (high - low) * np.sqrt(0.08**2 + 5 / len(z)))
