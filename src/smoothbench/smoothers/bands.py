"""The quantiles behind simultaneous bands and prediction bands."""

import math
from typing import Any

import numpy as np

from smoothbench.fit import Floats, two_sided_quantile
from smoothbench.smoothers.families import Family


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
    from scipy import stats  # slow to import

    tails = np.reshape([0.5 - level / 2, 0.5 + level / 2], (2,) + (1,) * mean.ndim)
    mean = np.clip(mean, 1e-12, family.high - 1e-12)
    ratio = np.maximum(variance / family.variance(mean), 1e-12 * mean)
    limits: Any
    if weights is None:
        if family.name == "poisson":
            limits = stats.gamma.ppf(tails, mean / ratio, scale=ratio)
        else:
            size = np.maximum(1 / ratio - 1, 1e-3)
            limits = stats.beta.ppf(tails, mean * size, (1 - mean) * size)
        return limits[0], limits[1]
    inflation = np.maximum(ratio * weights, 1 + 1e-6)
    if family.name == "poisson":
        limits = stats.nbinom.ppf(tails, mean * weights / (inflation - 1), 1 / inflation)
        return limits[0] / weights, limits[1] / weights
    trials = np.maximum(np.round(weights), 1)
    correlation = np.clip((inflation - 1) / np.maximum(trials - 1, 1), 1e-7, 1 - 1e-7)
    size = 1 / correlation - 1
    limits = stats.betabinom.ppf(tails, trials, mean * size, (1 - mean) * size)
    return limits[0] / trials, limits[1] / trials
