"""Comparisons of methods on shared draws, with their Monte Carlo error.

Reporting follows Morris, White and Crowther (2019), Statistics in Medicine 38, 2074-2102.
The last axis of every array is the replicate, and NaN marks a fit that gave no value.
"""

from dataclasses import dataclass
from itertools import combinations
from math import log1p, nan
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

from smoothbench.fit import Floats

ALPHA = 0.05
# Two solvers of one estimator differ by about this share. It is rounding, never a win.
TIE = 1e-7
# Near twins, such as two cubic splines, differ significantly by amounts that matter to no one.
NEGLIGIBLE = 0.01


def mean_se(values: Floats) -> tuple[float, float]:
    """The mean of the values that exist, and its Monte Carlo standard error."""
    seen = values[~np.isnan(values)]
    if seen.size < 2:
        return (float(seen[0]) if seen.size else nan), nan
    with np.errstate(over="ignore", invalid="ignore"):
        return float(seen.mean()), float(seen.std(ddof=1) / np.sqrt(seen.size))


@dataclass(frozen=True)
class Ratio:
    """A ratio of mean losses. `log_se` is the standard error of its logarithm."""

    ratio: float = nan
    log_se: float = nan
    low: float = nan
    high: float = nan
    p: float = nan
    win_rate: float = nan
    win_rate_se: float = nan
    pairs: int = 0

    @property
    def se(self) -> float:
        return self.ratio * self.log_se


def replicates_needed(log_se: ArrayLike, pairs: ArrayLike, precision: float) -> Floats:
    """Replicates at which a ratio's interval reaches no further than a factor 1 + precision."""
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    normal = np.asarray(pairs) * (z * np.asarray(log_se) / log1p(precision)) ** 2
    # The added term allows for the t quantile.
    return np.asarray(np.ceil(normal + (z**2 + 1) / 2))


def compare(a: Floats, b: Floats, test: bool = True) -> Ratio:
    """mean(a) / mean(b) on the draws where both exist; for many rows, its geometric mean.

    The log ratio has influence a / mean(a) - b / mean(b) per replicate (the delta method), which
    gives a t interval and a two-sided test. Rows are scenarios, and may share random numbers.
    `test` is False where the losses have no finite variance, and the ratio stands alone.
    """
    a, b = np.atleast_2d(a, b)
    paired = ~np.isnan(a + b)
    counts = paired.sum(axis=1, keepdims=True)
    if not counts.size or not counts.all():
        return Ratio()
    a, b = (np.where(paired, np.clip(loss, -1e150, 1e150), 0) for loss in (a, b))
    for loss in a, b:  # so that two exact fits tie
        loss += 1e-150 * paired
    sum_a, sum_b = a.sum(axis=1, keepdims=True), b.sum(axis=1, keepdims=True)
    if min(sum_a.min(), sum_b.min()) <= 0:
        return Ratio()
    log_ratio = float(np.log(sum_a / sum_b).mean())
    wins = np.where(np.abs(a - b) <= TIE * b, 0.5, a < b)[paired]
    pairs = int(counts.min())
    log_se = low = high = p = nan
    if pairs > 1 and test:
        influence = (a / sum_a - b / sum_b).mean(axis=0)
        log_se = float(np.sqrt(influence @ influence * pairs / (pairs - 1)))
        # The log of a mean is biased by O(1 / replicates), which averaging over scenarios does
        # not shrink as it does the standard error. So the interval also spans the unbiased value.
        excess = ((a / sum_a) ** 2 - (b / sum_b) ** 2).sum(axis=1).mean() * pairs / (pairs - 1)
        least, most = sorted([log_ratio, log_ratio + (excess / 2 if len(a) > 1 else 0)])
        half = stdtrit(pairs - 1, 1 - ALPHA / 2) * log_se
        low, high = np.exp(np.minimum([least - half, most + half], 700)).tolist()
        distance = max(least, -most)
        t = distance / max(log_se, 1e-300) if distance > TIE else 0.0
        if len(a) == 1 and min(a.min(), b.min()) < 0:
            # Gaps to a target. Their mean may be near 0, where only a difference can be tested.
            difference, se = mean_se((a - b)[paired])
            t = abs(difference) / max(se, 1e-300) if distance > TIE else 0.0
        p = float(2 * stdtr(pairs - 1, -t))
    return Ratio(float(np.exp(log_ratio)), log_se, low, high, p, *mean_se(wins), pairs)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's step-down adjustment. NaN stands for a test not made, and is not counted."""
    p = np.array(p_values, dtype=float)
    made = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:made]
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(made, 0, -1)))
    return p


def among_best(losses: Floats) -> NDArray[np.bool_]:
    """Mark the method (first axis) of least loss, and all that are not clearly worse.

    Only complete methods compete. The best is picked from the data, so the adjustment covers every
    pair, not only the pairs that hold the best. With nothing to test, nothing is marked.
    """
    losses = losses.reshape(len(losses), -1, losses.shape[-1])
    marked = np.zeros(len(losses), dtype=bool)
    complete = np.flatnonzero(~np.isnan(losses).any(axis=(1, 2)))
    if complete.size < 2 or losses.shape[-1] < 2 or (losses[complete].sum(axis=2) < 0).any():
        return marked
    best = min(complete, key=lambda i: compare(losses[i], losses[complete[0]]).ratio)
    pairs = list(combinations(complete, 2))
    adjusted = holm([compare(losses[i], losses[j]).p for i, j in pairs])
    marked[complete] = [compare(losses[i], losses[best]).ratio < 1 + NEGLIGIBLE for i in complete]
    for pair, p in zip(pairs, adjusted, strict=True):
        if best in pair and p >= ALPHA:
            marked[list(pair)] = True
    return marked


def log_slope(sizes: Floats, losses: Floats) -> tuple[float, float]:
    """The least-squares slope of log mean loss (a row per size) on log size, and its se."""
    centred = np.log(sizes) - np.log(sizes).mean()
    contrast = centred / (centred @ centred)
    means = losses.mean(axis=1)
    return float(contrast @ np.log(means)), mean_se(contrast @ (losses / means[:, None]))[1]
