"""Leave-one-out error of a spline, from its leverages h: what `criterion="auto"` adds to GCV.

GCV prices every point at the mean leverage and the mean noise. Here each distinct x, with its
residual r, pays its own price:

    min( r^2 / (1 - h)^2,  r^2 + 2 h s^2 ).

The first term is the error with that x left out. It overstates the loss at a jump or between
widely spaced replicates, where no fit could predict the point. The second is Mallows's Cp with
s^2, a generous bound on the point's noise variance, and takes over there.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.kernels.chain import Chain, in_blocks
from smoothbench.smoothers.kernels.compiling import kernel
from smoothbench.smoothers.kernels.lanes import load, maximum, store, zeros

_WIDTH, _NARROW = 8, 2  # values of lam in one pass; fewer, to save memory, past this many steps:
_MAX_WIDE_STEPS = 2_000_000
_BOUND = 4.0  # s^2 is this many times the mean noise variance,
_SPIKE_BOUND = 2.0  # or this many times the square of the point's spike
_LOG_DF_PRICE = 2.0  # in noise variances
# In standard normal noise: the median square, the mean squared spike, and the spikes' kurtosis.
_NORMAL_MEDIAN, _NORMAL_SPIKE, _NORMAL_KURTOSIS = 0.455, 0.78, 5.0
_KURTOSIS_PRICE, _MOST_KURTOSIS = 0.7, 18.0  # more, for each unit of kurtosis up to this,
_FEW_DF = 8.0  # on df past about this many


class Errors(NamedTuple):
    """For each lam. The sums of squares are those of the means at the distinct x."""

    df: Floats
    rss: Floats
    held_out: Floats
    noise_followed: Floats  # sum of h * spike^2: df, with each point priced at its own noise


class HeldOut:
    """Scores any penalty on one sample, and keeps the workspace from one to the next.

    A point's *spike* is how far it lies outside the range of its two neighbours. An outlier has a
    large one, and a point beside a jump does not.
    """

    def __init__(self, sample: Sample) -> None:
        self._spikes, self._bounds = np.empty((2, len(sample.y)))
        _noise_bounds(sample.y, sample.weights, self._spikes, self._bounds)
        if sample.within > 0:  # replicates that differ show their noise directly
            seen, spare = sample.scatter > 0, sample.design.counts - 1
            pooled = sample.within / spare[seen].sum()
            self._bounds[seen] = _BOUND * np.maximum(sample.scatter[seen] / spare[seen], pooled)
        kurtosis = len(sample.y) * (self._spikes @ self._spikes) / (self._spikes.sum() ** 2 or 1.0)
        self._excess_kurtosis = max(min(float(kurtosis), _MOST_KURTOSIS) - _NORMAL_KURTOSIS, 0.0)
        self._sample, self._rows = sample, sample.distinct_observations
        self._known: dict[tuple[int, bytes], tuple[Chain, Errors]] = {}
        self._room = self._solved = np.empty(0)

    def errors(self, chain: Chain, lams: Floats) -> Errors:
        """Remembered, as searches by different scores scan the same lam."""
        key = id(chain), lams.tobytes()
        if key not in self._known:
            self._known[key] = chain, self._solve(chain, lams)  # holding the chain keeps its id
        return self._known[key][1]

    def _solve(self, chain: Chain, lams: Floats) -> Errors:
        width = _WIDTH if len(chain.gaps) <= _MAX_WIDE_STEPS else _NARROW
        if not len(self._room):
            self._room, self._solved = chain.room(width), np.empty((2, len(chain.y), width))
        blocks = in_blocks(lams, width)
        sums = np.empty((len(blocks), 4, width))
        for block, out in zip(blocks, sums, strict=True):
            chain.solve_lanes(block, chain.data, self._room, *self._solved)
            points = chain.y, chain.weights, self._spikes, self._bounds
            _sum_kernel(width)(*points, *self._solved, out)
        return Errors(*sums.transpose(1, 0, 2).reshape(4, -1)[:, : len(lams)])

    def df_price(self, df: Floats) -> Floats:
        """An addition to a log error, so that the smoother of two near equals wins.

        It is higher where a few points hold most of the noise, which makes any score shakier.
        """
        shaky = _KURTOSIS_PRICE * self._excess_kurtosis * np.log(np.hypot(1, df / _FEW_DF))
        return np.asarray((_LOG_DF_PRICE * np.log(df) + shaky) / (self._rows + 10))

    def noise_variance(self) -> float:
        """An estimate that jumps do not inflate: from the median bend, or else from the spikes."""
        y, variances = self._sample.y, 1 / self._sample.weights
        bends = np.diff(y, 2) ** 2 / np.convolve(variances, [1, 4, 1], "valid")
        middle = np.partition(bends, len(bends) // 2)[len(bends) // 2]
        return float(max(middle / _NORMAL_MEDIAN, self._spikes[1:-1].mean() / _NORMAL_SPIKE))

    def by_point(self, chain: Chain, lam: float) -> Floats:
        """The terms of the held-out error at one lam."""
        self._solve(chain, np.array([lam]))
        return self._solved[0, :, 0].copy()


def advantage(errors: Floats, rival_errors: Floats) -> float:
    """By how many standard errors the first held-out errors are the smaller, point for point.

    A gain that rests on k points cannot pass sqrt(k), however large it is.
    """
    gains = rival_errors - errors
    return float(gains.sum() / (np.linalg.norm(gains) or 1.0))


@kernel
def _noise_bounds(y: Floats, weights: Floats, spikes: Floats, bounds: Floats) -> None:
    """Squared spikes and s^2, at weight 1. The mean noise variance is from second differences."""
    n, variance = len(y), 0.0
    for i in range(n):
        before, after = y[i - 1 if i > 0 else 1], y[i + 1 if i < n - 1 else n - 2]
        spike = max(y[i] - max(before, after), min(before, after) - y[i], 0.0)
        spikes[i] = weights[i] * spike * spike
        if 0 < i < n - 1:
            gain = 1 / weights[i - 1] + 4 / weights[i] + 1 / weights[i + 1]
            bend = before - 2 * y[i] + after
            variance += bend * bend / (gain * (n - 2))
    for i in range(n):
        bounds[i] = max(_BOUND * variance, _SPIKE_BOUND * spikes[i])


@cache
def _sum_kernel(width: int) -> Callable[..., None]:
    @kernel
    def held_out_sums(
        y: Floats,
        weights: Floats,
        spikes: Floats,
        bounds: Floats,
        fitted: Floats,
        variances: Floats,
        sums: Floats,
    ) -> None:
        """sums = the fields of `Errors`. Each fitted value is replaced by its point's error."""
        zero = zeros(width)
        df, rss, held_out, followed = zero, zero, zero, zero
        for i in range(len(y)):
            leverage = load(variances, i * width, zero) * weights[i]
            residual = load(fitted, i * width, zero) - y[i]
            square = residual * residual * weights[i]
            left = maximum(1.0 - leverage, 1e-12)
            # Where r and 1 - h are both lost in rounding, their ratio must not pass for small.
            left_out = (square + 1e-21 * bounds[i]) / (left * left)
            mallows = square + leverage * (2 * bounds[i])
            error = zero - maximum(zero - left_out, zero - mallows)  # the lesser
            store(fitted, i * width, error)
            df, rss, held_out = df + leverage, rss + square, held_out + error
            followed += leverage * spikes[i]
        store(sums, 0, df)
        store(sums, width, rss)
        store(sums, 2 * width, held_out)
        store(sums, 3 * width, followed)

    return held_out_sums
