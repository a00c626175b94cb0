"""Tells outliers from narrow peaks.

One point far from level neighbours may be either. Such points count as outliers only if the noise
itself shows that it has them: they lie on both sides of the curve, or its bulk is skewed.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, rank_filter

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Sample

_QUANTILE = NormalDist().inv_cdf


class Outliers(NamedTuple):
    trust: Floats  # a factor for each precision
    skewed: bool


def find_outliers(x: Floats, sample: Sample, pilot: Floats, precisions: Floats) -> Outliers:
    y, n = sample.y, len(x)
    low, level, high = (rank_filter(pilot, rank, 7, mode="mirror") for rank in (1, 3, 5))
    distance, z = np.abs(y - level), (y - level) * np.sqrt(precisions)

    # How far the curve itself could move here: as its neighbours do, or at their slope.
    gaps = np.diff(x)
    climb = median_filter(np.abs(np.diff(pilot)) / gaps, 9, mode="mirror") * gaps
    movement = np.maximum(np.minimum(high - level, level - low), _wider_side(climb))
    # Neighbours are no witnesses across a long gap, nor against the mean of several rows.
    remoteness = _wider_side(gaps / median_filter(gaps, 15, mode="mirror"))
    judged = (remoteness < 8) & (sample.design.counts < 3)

    lone = np.sort((z * judged * (distance > 4 * movement + (high - low) / 2))[1:-1])
    farthest, few = min(lone[-1], -lone[0]), 3 + n // 200
    bulk = max(np.median(np.abs(y - pilot) * np.sqrt(precisions)) / _QUANTILE(0.75), 0.6)
    tails = min(lone[-few:].mean(), -lone[:few].mean()) / bulk
    # Each limit is 0.8 beyond what Gaussian noise would reach.
    heavy = farthest > math.sqrt(2 * math.log(n)) + 0.8 or tails > 0.8 - _QUANTILE(0.4 * few / n)
    skewed = _is_skewed(z[judged & (movement**2 * precisions < 0.25)])
    if not (heavy or skewed):
        return Outliers(np.ones(n), False)
    suspect = judged & (distance > 3 * movement) & (skewed | (np.abs(z) < 2 * farthest**2))
    squares = (suspect * z) ** 2
    return Outliers(np.maximum(1 / (1 + (squares / 9) ** 2), 1 / (1 + squares)), skewed)


def _wider_side(between: Floats) -> Floats:
    """For each point, the larger of the values for the gaps to its left and right."""
    return np.maximum(np.append(between[0], between), np.append(between, between[-1]))


def _is_skewed(residuals: Floats) -> bool:
    """Judged by the middle 70%, which a few peaks do not reach."""
    if len(residuals) < 30:
        return False
    shorter, longer = np.sort(np.diff(np.quantile(residuals, [0.15, 0.5, 0.85])))
    return bool(longer > shorter * (1.2 + 10 / math.sqrt(len(residuals))) + 0.05)
