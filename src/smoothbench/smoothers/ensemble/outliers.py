"""Tells outliers from narrow peaks.

Each point is ordinary, an outlier, or part of a narrow peak. Outliers and peaks lie equally far
from the curve around them. They differ in their neighbours, which lean towards a peak and take no
notice of an outlier. How common each is, on each side of the curve, is estimated by EM.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.ensemble.points import Mask, Points
from smoothbench.smoothers.ensemble.running import running_rank
from smoothbench.smoothers.ensemble.series import Series

_WINDOWS = 7, 21  # of the curve around a point. The wider shows that it tops a broader peak
# A window and a rank in it, for how sharply the curve bends. The first makes way for a short fast
# wave. The second is for data with outliers, where a few close together would pass for one.
_BENDS = (15, 7), (21, 8)
_NEAR, _QUIET = 2.0, 2.5  # in standard deviations: a point within is ordinary, or nearly so
_REACH = 4.0  # the likeliest distance of an outlier or a peak, in standard deviations
_PRIOR_OUTLIERS, _PRIOR_PEAKS = 0.5, 0.05  # how many each side is taken to have, before the data
_SCEPTICISM = 60.0  # where one point in so many is an outlier, neighbours count for half
_ROUNDS = 8
_LEAST_TRUST = 1 / 16


class Outliers(NamedTuple):
    chance: Floats
    trust: Floats  # a factor for each precision, which puts a sure outlier one sd from the curve

    @classmethod
    def none(cls, n: int) -> "Outliers":
        return cls(np.zeros(n), np.ones(n))


def find_outliers(
    points: Points,
    pilot: Floats,
    rough: Floats,
    variance: Floats,
    signal: Mask,
    distance: Callable[[Floats], Floats] | None = None,
) -> Outliers:
    """`pilot` is the best fit so far, and `rough` one that set no point aside.

    `signal` marks points that are known to be none.
    `distance(curve)` says how many sd each y lies above a curve, if the noise is not symmetric.
    """
    y, gaps = points.y, np.diff(points.x)
    around = [_surroundings(pilot, gaps, size) for size in _WINDOWS]
    z = np.array(
        [distance(each) if distance else (y - each) / np.sqrt(variance) for each in around]
    )
    # Rows that share an x and agree vouch for each other.
    alone = (points.counts == 1) | (2 * points.scatter > points.weights * (y - around[0]) ** 2)
    alone &= ~signal
    near = np.pad(np.abs(z[0]) < _QUIET, 2)
    quiet = near[:-4] & near[1:-3] & near[3:-1] & near[4:]  # two ordinary points on each side
    for ranked in _BENDS:
        distances = z[0] / _allowance(rough, gaps, np.where(quiet, np.inf, variance), ranked)
        spread = max(1.0, float(np.median(np.abs(distances))) / 0.6745)
        distances /= spread
        far, chance = np.flatnonzero(alone & (np.abs(distances) > _NEAR)), np.zeros(len(y))
        chance[far] = _outlier_chances(z / spread, far, distances[far])
        if np.count_nonzero(chance > 0.5) < 2:
            break
    # A fit follows a very far point on a small part of its weight, so the odds are squared.
    verdict = chance**2 / (chance**2 + (1 - chance) ** 2)
    return Outliers(chance, np.maximum(distances**2, 1) ** -verdict)


def set_aside(series: Series, pilot: Floats, trust: Floats) -> Series:
    """Move the farthest outliers in and trust them more, which leaves their pull as it was.

    A point without weight would let the curve break away there, most of all at an end.
    """
    if trust.min() >= _LEAST_TRUST:
        return replace(series, trust=trust)
    around = _surroundings(pilot, np.diff(series.x), _WINDOWS[0])
    # Where x are nearly tied, the pilot's slope may be anything.
    around = np.clip(around, *(running_rank(series.y, _WINDOWS[0], rank) for rank in (0, -1)))
    y = series.y - (series.y - around) * np.maximum(1 - trust / _LEAST_TRUST, 0)
    return replace(series, y=y, trust=np.maximum(trust, _LEAST_TRUST))


def _surroundings(pilot: Floats, gaps: Floats, size: int) -> Floats:
    """The pilot without features under half of `size` wide. A plain median fails on a slope."""
    trend = np.append(0.0, np.cumsum(running_rank(np.diff(pilot) / gaps, size) * gaps))
    return np.asarray(trend + running_rank(pilot - trend, size))


def _allowance(rough: Floats, gaps: Floats, variance: Floats, ranked: tuple[int, int]) -> Floats:
    """A factor on the sd. Neighbours say less if both are far off, or amid sharp bends."""
    bends = np.pad(np.abs(np.diff(np.diff(rough) / gaps)), 1, mode="edge")
    bend = running_rank(bends, *ranked)
    # A curve often bends most at an end. These bends are the first that the end points leave alone.
    bend[:2], bend[-2:] = max(bend[0], bends[3:5].min()), max(bend[-1], bends[-5:-3].min())
    movement = 4 * np.maximum((bend * _wider_side(gaps)) ** 2 / variance - 1, 0)
    relative = gaps / running_rank(gaps, 15, 11)
    remoteness = np.minimum(np.append(relative[0], relative), np.append(relative, relative[-1])) / 3
    return np.asarray(np.sqrt(np.maximum(remoteness, 1) ** 2 + movement))


def _wider_side(between: Floats) -> Floats:
    """For each point, the larger of the values for the gaps to its left and right."""
    return np.maximum(np.append(between[0], between), np.append(between, between[-1]))


def _outlier_chances(z: Floats, far: Ints, own: Floats) -> Floats:
    """For the points `far`, at distances `own`. `z` has all distances, a row to a window."""
    n = z.shape[1]
    above, side = own > 0, np.sign(own)
    # Window x neighbour x point, and positive towards the point.
    beside = side * z[:, np.array([np.maximum(far - 1, 0), np.minimum(far + 1, n - 1)])]
    exists = np.array([far > 0, far < n - 1])
    leaning = _leaning_density(beside, np.maximum(side * z[:, None, far], _NEAR))
    ordinary_beside, stray_beside = _normal(beside), _far_density(beside) + 2 * _normal(beside / 2)
    ordinary_own, far_own = _normal(own), _far_density(own)
    before, after = far.searchsorted(far - 4), far.searchsorted(far + 5)

    def rate(chances: Floats, prior: float) -> Floats:
        """A point is made likelier by its like elsewhere, but not by itself or its neighbours."""
        sums = np.append(0.0, np.cumsum(chances))
        return np.asarray((sums[-1] - sums[after] + sums[before] + prior) / n)

    this_side = other_side = peak_rate = np.full(len(far), 1 / n)
    for _ in range(_ROUNDS):
        ordinary = 1 - this_side - other_side
        unmoved = (
            ordinary * ordinary_beside + np.where(beside > 0, this_side, other_side) * stray_beside
        )
        # One neighbour in ten ignores even a peak, as at the side of a step.
        ratios = np.where(exists, 0.1 + 0.9 * leaning / np.maximum(unmoved, 1e-100), 1)
        vouching = ratios.prod(axis=1).mean(axis=0) ** (1 / (1 + _SCEPTICISM * this_side))
        outlier, peak = this_side * far_own, peak_rate * far_own * vouching
        total = ordinary * ordinary_own + outlier + peak
        if not np.any(outlier > total / 20):
            break
        rates = [rate(outlier / total * each, _PRIOR_OUTLIERS) for each in (above, ~above)]
        this_side, other_side = np.where(above, rates, rates[::-1])
        peak_rate = rate(peak / total / 2, _PRIOR_PEAKS)
    return np.asarray(outlier / total)


def _leaning_density(z: Floats, height: Floats) -> Floats:
    """Beside a peak, a point is at any share of its height, at a small share, or itself far out."""
    anywhere, low = ((ndtr(z) - ndtr(z - top)) / top for top in (height, height / 4))
    return np.asarray(0.5 * anywhere + 0.25 * low + 0.25 * _far_density(z) * (z > 0))


def _normal(z: Floats) -> Floats:
    return np.asarray(np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


def _far_density(z: Floats) -> Floats:
    """Of the distance on one side: 0 at 0, highest at the reach, and with a Cauchy's tail."""
    return np.asarray(4 * _REACH / np.pi * (z / (_REACH**2 + z**2)) ** 2)
