"""The variance of the noise along x, for a row of weight 1."""

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import digamma, polygamma

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.ensemble.partition import TERMS, partition_posterior

_CHI2_MEDIAN = 0.455
_ORDER = 6  # of differences: high enough to cancel a wave of five points to a cycle
_DIFFERENCE_DF = 0.32  # neighbouring differences overlap, so each is worth less than one df
_LEAST_SD = 1e-7  # of half the range of y


def first_variance(x: Floats, sample: Sample) -> Floats:
    """From the scatter among ties, or else high differences, clipped where signal inflates them."""
    squares = _differences(x, sample.y, sample.weights) ** 2
    squares = np.minimum(squares, 7 * median_filter(squares, 31, mode="mirror") / _CHI2_MEDIAN)
    alone = sample.design.counts == 1
    return _variance_curve(sample, alone * _DIFFERENCE_DF * squares, alone * _DIFFERENCE_DF)


def residual_variance(sample: Sample, fitted: Floats, leverage: Floats, trust: Floats) -> Floats:
    squares = trust * sample.weights * (sample.y - fitted) ** 2
    return _variance_curve(sample, squares, np.maximum(1 - leverage, 0.01))


def _differences(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Divided differences, each scaled to have the noise's variance; padded to the length of x."""
    count = len(x) - _ORDER
    points = [slice(shift, count + shift) for shift in range(_ORDER + 1)]
    total, variance = np.zeros(count), np.zeros(count)
    for here in points:
        factor = 1 / np.prod([x[here] - x[other] for other in points if other != here], axis=0)
        total += factor * y[here]
        variance += factor**2 / weights[here]
    return np.pad(total / np.sqrt(variance), (_ORDER // 2, _ORDER - _ORDER // 2), mode="edge")


def _variance_curve(sample: Sample, squares: Floats, df: Floats) -> Floats:
    """Pool squares into bins of at least 8 df, and smooth their logs by the partition model."""
    squares, df = squares + sample.scatter, df + sample.design.counts - 1
    n, reached = len(df), np.cumsum(df)
    bins = max(1, int(reached[-1] / max(8, n ** (1 / 3))))
    labels = ((reached - df / 2) * (bins / reached[-1]) + 1e-6).astype(np.int64)
    labels = np.cumsum(np.diff(labels, prepend=labels[0]) > 0)
    least = _least_variance(sample)
    half_df = np.maximum(np.bincount(labels, df) / 2, 0.5)
    pooled = np.maximum(np.bincount(labels, squares) / (2 * half_df), least)
    logs = np.log(pooled * half_df) - digamma(half_df)  # unbiased for the log of the variance
    centres = np.bincount(labels, np.arange(n)) / np.bincount(labels)
    weights = 0.05 / np.sqrt(len(logs)) * 0.3 ** np.arange(TERMS)
    smooth = partition_posterior(centres, logs, 1 / polygamma(1, half_df), 1.5, weights).mean
    # Too low a variance makes the fit chase noise, while too high a one costs little. So beside a
    # change of level, take the higher side.
    padded = np.pad(smooth, 1, mode="edge")
    highest = np.max([padded[:-2], smooth, padded[2:]], axis=0)
    return np.asarray(np.exp(np.interp(np.arange(n), centres, highest)))


def _least_variance(sample: Sample) -> float:
    """Counts and coarsely rounded y repeat exactly. That is no sign that they are free of noise."""
    y = sample.y
    blips = (y[:-2] == y[2:]) & (y[1:-1] != y[2:])
    step = np.abs(y[1:-1] - y[2:])[blips].min() if np.count_nonzero(blips) > 2 else 0.0
    return float(max(step**2 / 4, _LEAST_SD**2, sample.floor / len(y)))
