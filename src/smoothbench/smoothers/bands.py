"""The quantiles behind simultaneous bands and prediction bands."""

import math
from collections.abc import Callable

import numpy as np

from smoothbench.fit import Floats, two_sided_quantile
from smoothbench.smoothers.families import Family

_SMALL_COUNT = 100


def tube_length(u: Floats, se: Floats, slope_se: Floats) -> float:
    """The integral of sd(Z'), where Z = error / se. `slope_se` is that of the error's derivative.

    `se` is given at u, and `slope_se` midway between.
    """
    # var(Z') = (slope_se^2 - (se')^2) / se^2
    turn = np.sqrt(np.maximum((slope_se * np.diff(u)) ** 2 - np.diff(se) ** 2, 0))
    middle = (se[:-1] + se[1:]) / 2
    return float(np.sum(turn[middle > 0] / middle[middle > 0]))


def simultaneous_quantile(level: float, length: float, residual_df: float | None) -> float:
    """The c at which the tube formula's bound on P(max |Z| > c) is 1 - level.

    The bound is P(|Z| > c) at one end, plus the expected number of crossings of c and -c.
    Sun and Loader (1994), Simultaneous confidence bands for linear regression and smoothing,
    Annals of Statistics 22, 1328-1345.
    """
    df = None if residual_df is None else max(residual_df, 1.0)

    def bound(pointwise_miss: float) -> float:
        c = two_sided_quantile(1 - pointwise_miss, df)
        density = math.exp(-c * c / 2) if df is None else (1 + c * c / df) ** (-df / 2)
        return float(pointwise_miss + length / math.pi * density)

    low, high = 1e-15, 1 - level
    for _ in range(40):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if bound(middle) < 1 - level else (low, middle)
    return two_sided_quantile(1 - low, df)


def t_quantiles(level: float, df: Floats) -> Floats:
    """`two_sided_quantile` for many df, through a table: each takes a microsecond to invert."""
    inverse = 1 / np.maximum(df, 1.0)
    table = np.unique(np.linspace(inverse.min(), inverse.max(), 64))
    quantiles = [two_sided_quantile(level, 1 / each if each else None) for each in table.tolist()]
    return np.interp(inverse, table, quantiles)


def count_limits(
    family: Family, level: float, mean: Floats, variance: Floats, weights: Floats | None
) -> tuple[Floats, Floats]:
    """Quantiles of a new y with this mean and variance, of which weights * y is a count.

    The count is negative binomial or beta-binomial. Being discrete, it is covered at least as
    often as `level` says. Without weights, y is no count, and is taken to be gamma or beta.
    """
    tails = np.reshape([0.5 - level / 2, 0.5 + level / 2], (2,) + (1,) * mean.ndim)
    mean = np.clip(mean, 1e-30, family.high - 1e-15)
    ratio = np.maximum(variance / family.variance(mean), 1e-14 * mean)
    if family.name == "poisson":
        low, high = _gamma_limits(tails, mean, ratio, weights)
        return low, high
    flipped = mean > 0.5  # count the rarer outcome
    low, high = _beta_limits(tails, np.where(flipped, 1 - mean, mean), ratio, weights)
    return np.where(flipped, 1 - high, low), np.where(flipped, 1 - low, high)


def amount_limits(
    family: Family, level: float, mean: Floats, variance: Floats, observed: Floats
) -> tuple[Floats, Floats]:
    """As `count_limits`, for a y that is no count: rain, or 0 and 1 with survey weights.

    A gamma or beta is never at an end of its range. If the `observed` y are, the band reaches that
    end wherever a scaled count of the same mean and variance would be there too often to ignore.
    """
    low, high = count_limits(family, level, mean, variance, None)
    size, tail = family.variance(mean) / np.maximum(variance, 1e-300), (1 - level) / 2
    if (observed == 0).any():
        none = np.exp(-mean * size) if family.name == "poisson" else (1 - mean) ** size
        low = np.where(none > tail, 0.0, low)
    if (observed == family.high).any():
        high = np.where(mean**size > tail, 1.0, high)
    return low, high


def _gamma_limits(tails: Floats, mean: Floats, ratio: Floats, exposure: Floats | None) -> Floats:
    """`ratio` is the variance over the mean."""
    from scipy.special import gammaincinv

    continuous: Floats = ratio * gammaincinv(mean / ratio, tails)
    if exposure is None:
        return continuous
    excess = np.maximum(ratio * exposure - 1, 1e-9)
    size, odds = mean * exposure / excess, excess / (1 + excess)
    none = np.exp(-size * np.log1p(excess))
    return _counted(tails, none, lambda k: odds * (k + size), continuous * exposure) / exposure


def _beta_limits(tails: Floats, mean: Floats, ratio: Floats, weights: Floats | None) -> Floats:
    """`ratio` is the variance over mean * (1 - mean)."""
    from scipy.special import betaincinv, betaln

    size = np.maximum(1 / ratio - 1, 1e-3)
    continuous = np.asarray(betaincinv(mean * size, (1 - mean) * size, tails), float)
    if weights is None:
        return continuous
    trials = np.maximum(np.round(weights), 1)
    correlation = (ratio * trials - 1) / np.maximum(trials - 1, 1)
    size = 1 / np.clip(correlation, 1e-3 / trials, 1 - 1e-7) - 1
    a, b = mean * size, (1 - mean) * size

    def growth(k: int) -> Floats:
        rest = np.maximum(trials - k, 0)
        return np.asarray(rest * (k + a) / (np.maximum(rest - 1, 0) + b))

    none = np.exp(betaln(a, b + trials) - betaln(a, b))
    return np.asarray(np.minimum(_counted(tails, none, growth, continuous * trials) / trials, 1))


def _counted(tails: Floats, none: Floats, growth: Callable[[int], Floats], large: Floats) -> Floats:
    """Quantiles of a count with P(0) = `none` and P(k + 1) = P(k) * growth(k) / (k + 1).

    Past small counts they are `large`, rounded. scipy's own take seconds when counts are large.
    """
    chance, total, counts = none, none, np.zeros(large.shape)
    for k in range(_SMALL_COUNT):
        short = total < tails
        if not short.any():
            break
        counts += short
        chance = chance * growth(k) / (k + 1)
        total = total + chance
    limits = np.where(counts < _SMALL_COUNT, counts, np.maximum(np.round(large), _SMALL_COUNT))
    return np.where(np.isnan(none), np.nan, limits)
