"""The variance of unbounded noise along x: first from differences, then about a pilot fit."""

from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble import level
from smoothbench.smoothers.ensemble.bursts import unresolved_waves, zigzags
from smoothbench.smoothers.ensemble.partition import Posterior
from smoothbench.smoothers.ensemble.points import Mask, Points
from smoothbench.smoothers.ensemble.running import running_mean, running_rank
from smoothbench.smoothers.ensemble.series import CHI2_MEDIAN, Series

DIFFERENCE_DF = 0.32  # neighbouring differences overlap, so each is worth less than one df
_TOO_LARGE, _HALF_BELIEVED = 9.0, 15.0  # in variances: a squared difference, and a residual


class FirstLook(NamedTuple):
    series: Series
    bursts: Mask  # of noise, which a pilot may follow all the same
    waves: Mask  # too fast to show the noise beneath them


def first_look(points: Points) -> FirstLook:
    """With the variance of ties, or else of high differences, but not those that signal swells."""
    roughness, bursts = points.differences**2, zigzags(points)
    inner = roughness.copy()  # near an end, the long window is as short as the other already
    inner[:7] = inner[-7:] = 0
    # A burst of noise spreads both ways, and a cluster of peaks one way.
    low, high = (running_rank(points.y, 15, rank) for rank in (1, 13))
    middle = points.y - points.excess
    both_ways = np.minimum(high - middle, middle - low) ** 2 * points.weights / 8
    usual = np.maximum(running_rank(roughness, 31), np.minimum(running_rank(inner, 15), both_ways))
    swollen = (roughness > _TOO_LARGE * usual / CHI2_MEDIAN) & ~bursts
    waves = unresolved_waves(points)
    used = (points.counts == 1) & (running_mean((swollen | waves).astype(float), 3) == 0)
    df = DIFFERENCE_DF * used + 1e-9
    squares, df = df * roughness + points.scatter, df + points.counts - 1
    curve = level.variance_curve(squares, df, points.least_variance, level.STEADY)
    series = Series(points.x, points.y, curve / points.weights, np.ones(len(curve)))
    return FirstLook(series, bursts & ~waves, waves)


def residual_variance(
    points: Points, first: FirstLook, series: Series, pilot: Posterior, outlying: Floats
) -> Floats:
    """`outlying` is each point's chance of being an outlier."""
    roughness, before = points.differences**2, series.variance * points.weights
    residuals = np.where(first.bursts, points.excess, points.y - pilot.mean)
    squares = points.weights * residuals**2
    # Signal that the pilot missed swells the residuals more than it does the high differences.
    most = 1.5 * (running_mean(roughness, 41) + points.least_variance)
    squares *= most / np.maximum(running_mean(squares, 21), most)
    # A missed peak lies on one side of the pilot, and a burst of noise on both.
    sides = [running_mean(squares / before * (sign * residuals > 0), 9) for sign in (-1, 1)]
    burst = np.minimum(*sides)
    outlying = outlying * (burst < 2) * ~first.bursts

    df = np.maximum(1 - series.leverage(pilot.variance) * ~first.bursts, 0.01) + points.counts - 1
    squares = (1 - outlying) * (squares + points.scatter) + outlying * 1.5 * before
    df = (1 - outlying) * df + outlying
    belief = 1 / (1 + (squares / (df * before * _HALF_BELIEVED * np.maximum(burst, 1))) ** 4)
    belief[first.bursts] = 1
    belief[first.waves] *= 1e-3
    squares *= 1.05  # what that takes from Gaussian noise
    curve = level.variance_curve(
        belief * squares, belief * df, points.least_variance, level.ANY_PACE
    )
    curve = running_mean(curve, 7)  # at a change of level, too low costs more than too high
    # If the pilot missed a wave throughout, the differences show less noise in all.
    shown = np.mean((roughness + points.least_variance) / curve)
    curve *= min(1, shown * (1 + 1.5 * np.sqrt(2 / (DIFFERENCE_DF * len(df)))))
    return curve / points.weights


def whole_variance(points: Points, squares: Floats, df: Floats, overlap: float) -> Floats:
    """Of noise with a long tail, tail and all. Its squares vary more, and tell less, than usual."""
    squares, df = squares + points.scatter + 1e-100, np.maximum(df, 0.01) + points.counts - 1
    expected = df * running_mean(squares, 61) / running_mean(df, 61)
    worth = overlap * min(1.0, 2 / np.mean(df * (squares / expected - 1) ** 2))
    curve = level.variance_curve(worth * squares, worth * df, points.least_variance, level.SLOW)
    return curve / points.weights
