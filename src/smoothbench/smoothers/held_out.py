"""Leave-one-out error of a spline, from its leverages h: what `criterion="auto"` adds to GCV.

GCV prices every point at the mean leverage and the mean noise. Here each distinct x, with its
residual r, pays its own price:

    min( r^2 / (1 - h)^2,  r^2 + 2 h s^2 ).

The first term is the error with that x left out. It overstates the loss at a jump or between
widely spaced replicates, where no fit could predict the point. The second is Mallows's Cp with
s^2, a generous bound on the point's noise variance, and takes over there.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.kernels.chain import Chain, in_blocks
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.lanes import Lanes, load, maximum, spread, store, zeros
from smoothbench.smoothers.kernels.sweeps import LANES
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.search import Scores

_WIDTH, _NARROW = 8, 4  # values of lam in one pass; fewer, to save memory, past this many steps:
_MAX_WIDE_STEPS = 200_000
_BOUND = 4.0  # s^2 is this many times the mean noise variance,
_SPIKE_BOUND = 2.0  # or this many times the square of the point's spike
_LOG_DF_PRICE = 2.0  # in noise variances
# In standard normal noise: the median square, the mean squared spike, and the spikes' kurtosis.
_NORMAL_MEDIAN, _NORMAL_SPIKE, _NORMAL_KURTOSIS = 0.455, 0.78, 5.0
_KURTOSIS_PRICE, _MOST_KURTOSIS = 0.7, 18.0  # more, for each unit of kurtosis up to this,
_FEW_DF = 8.0  # on df past about this many
_RUNS = 0.1  # the share of points in a straight run, from which y counts as discrete

# The rules: the mean of log GCV and log held-out error; log GCV; and the log of Mallows's Cp.
BLEND, GCV, MALLOWS = range(3)

Workspace = tuple[Floats, Floats, Floats]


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

    def __init__(self, sample: Sample, workspace: Workspace | None = None) -> None:
        n = len(sample.y)
        self._spikes, self.bounds, self._bends = np.empty(n), np.empty(n), np.empty(n - 2)
        outputs = self._spikes, self.bounds, self._bends
        kurtosis, mean_spike = _noise_bounds(sample.design.u, sample.y, sample.weights, *outputs)
        self.spike_variance = mean_spike / _NORMAL_SPIKE
        self._excess_kurtosis = max(min(kurtosis, _MOST_KURTOSIS) - _NORMAL_KURTOSIS, 0.0)
        self._sample, self.rows = sample, sample.distinct_observations
        if sample.within > 0:  # replicates that differ show their noise directly
            seen, spare = sample.scatter > 0, sample.design.counts - 1
            pooled = sample.within / spare[seen].sum()
            self.bounds[seen] = _BOUND * np.maximum(sample.scatter[seen] / spare[seen], pooled)
        self._known: dict[tuple[Chain, bytes], Floats] = {}
        self._workspace = workspace

    def errors(self, chain: Chain, lams: Floats) -> Errors:
        sums = self.sums(chain, lams)
        return Errors(sums[0], sums[1], sums[2], sums[3])

    def sums(self, chain: Chain, lams: Floats) -> Floats:
        """`errors`, as the rows of an array. Remembered, as several searches scan the same lam."""
        key = chain, lams.tobytes()
        if key not in self._known:
            self._known[key] = self.solve(chain, lams)
        return self._known[key]

    def solve(self, chain: Chain, lams: Floats) -> Floats:
        """`sums`, without remembering them."""
        room, fitted, variances = self._space(chain)
        width = fitted.shape[1]
        if len(lams) != width:
            blocks = [self.solve(chain, block) for block in in_blocks(lams, width)]
            return np.ascontiguousarray(np.concatenate(blocks, axis=1)[:, : len(lams)])
        sums, points = np.empty((4, width)), (chain.y, chain.weights, self._spikes, self.bounds)
        chain.smooth_lanes(lams, room, fitted, variances)
        _sum_kernel(width)(*points, fitted, variances, sums)
        return sums

    def scores(self, rule: int, sums: Floats, soft_cap: float = np.inf) -> Scores:
        """By `BLEND`, `GCV` or `MALLOWS`, with n the number of distinct observations.

        Past `soft_cap`, df soon cost more than any fit can gain.
        """
        scores = np.empty((3, sums.shape[1]))
        fill_scores(rule, sums, *self.constants(rule), soft_cap, scores)
        return scores[0], scores[1], scores[2]

    def constants(self, rule: int) -> tuple[float, float, float, float]:
        """The `within`, `floor`, `rows` and `price` that `fill_scores` takes."""
        price = self.noise_variance if rule == MALLOWS else self._excess_kurtosis
        return self._sample.within, self._sample.floor, float(self.rows), price

    def df_price(self, df: Floats) -> Floats:
        """An addition to a log error, so that the smoother of two near equals wins.

        It is higher where a few points hold most of the noise, which makes any score shakier.
        """
        return _df_price(df, self.rows, self._excess_kurtosis)

    @property
    def spike_errors(self) -> Floats:
        """The held-out error of each point, if there were nothing but noise to miss."""
        return self._spikes / _NORMAL_SPIKE

    @cached_property
    def has_runs(self) -> bool:
        """Whether y often repeats itself, as counts and rounded readings do."""
        return bool(np.count_nonzero(self._bends) < (1 - _RUNS) * len(self._bends) - 1e-9)

    @property
    def is_even(self) -> bool:
        """Whether no x is much closer to another than is usual."""
        return self._sample.design.least_gap > 0.5

    @cached_property
    def noise_variance(self) -> float:
        """From the median bend, which jumps do not inflate. Spikes can up to double it, as the
        median falls short under uneven noise."""
        if self.has_runs and np.count_nonzero(self._spikes) > _RUNS / 2 * len(self._spikes):
            return self.spike_variance  # counts, whose runs would mislead the median
        middle = len(self._bends) // 2
        self._bends.partition(middle)
        by_median = float(self._bends[middle]) / _NORMAL_MEDIAN
        return min(max(self.spike_variance, by_median), 2 * by_median)

    def by_point(self, chain: Chain, lams: list[float]) -> Floats:
        """The terms of the held-out error: a row for each lam, up to the narrowest pass's width."""
        errors = self._space(chain)[1]
        self.solve(chain, np.array(lams + [1.0] * (errors.shape[1] - len(lams))))
        return errors.T[: len(lams)].copy()

    def _space(self, chain: Chain) -> Workspace:
        if self._workspace is None:
            self._workspace = workspace_for(chain)
        return self._workspace


def workspace_for(chain: Chain) -> Workspace:
    return chain.workspace(_WIDTH if len(chain.gaps) <= _MAX_WIDE_STEPS else _NARROW)


def block_errors(
    y: Floats, weights: Floats, bounds: Floats, fitted: Floats, leverage: Floats
) -> Floats:
    """The df, rss and held-out error of one block of `sweeps`, of shape (curves, 3, lams)."""
    sums = np.empty((3, len(fitted), LANES))
    sums[0] = (np.ones(len(weights)) @ leverage)[:, None]
    _block_sums(y, weights, bounds, fitted, leverage, sums[1:])
    return sums.transpose(2, 0, 1).copy()


def advantage(errors: Floats, rival_errors: Floats) -> float:
    """By how many standard errors the first held-out errors are the smaller, point for point.

    A gain that rests on k points cannot pass sqrt(k), however large it is.
    """
    gains = rival_errors - errors
    return float(gains.sum() / (math.sqrt(gains.dot(gains)) or 1.0))


@kernel
def _noise_bounds(
    u: Floats, y: Floats, weights: Floats, spikes: Floats, bounds: Floats, bends: Floats
) -> tuple[float, float]:
    """Fill in the squared spikes, s^2 and the bends, all at weight 1.

    Returns the kurtosis of the spikes, and their mean square without the two ends.
    """
    n, variance, mean_spike = len(y), 0.0, 0.0
    for i in range(n):
        before, after = y[i - 1 if i > 0 else 1], y[i + 1 if i < n - 1 else n - 2]
        spike = max(y[i] - max(before, after), min(before, after) - y[i], 0.0)
        spikes[i] = weights[i] * spike * spike
        if 0 < i < n - 1:
            share = (u[i] - u[i - 1]) / (u[i + 1] - u[i - 1])
            bends[i - 1] = _bend(y, weights, i, share)
            variance, mean_spike = variance + _bend(y, weights, i, 0.5), mean_spike + spikes[i]
    variance, mean_spike = variance / max(n - 2, 1), mean_spike / max(n - 2, 1)
    second, fourth = 0.0, 0.0
    for i in range(n):
        bounds[i] = max(_BOUND * variance, _SPIKE_BOUND * spikes[i])
        second, fourth = second + spikes[i], fourth + spikes[i] * spikes[i]
    return n * fourth / (second * second) if second * second > 0 else 0.0, mean_spike


@inline
def _bend(y: Floats, weights: Floats, i: int, share: float) -> float:
    """The squared distance of y[i] from the line through its neighbours, per unit of noise."""
    bend = (1 - share) * (y[i - 1] - y[i]) + share * (y[i + 1] - y[i])
    gain = (1 - share) ** 2 / weights[i - 1] + 1 / weights[i] + share**2 / weights[i + 1]
    return float(bend * bend / gain)


@inline
def _df_price(df: Floats, rows: float, excess_kurtosis: float) -> Floats:
    shaky = _KURTOSIS_PRICE * excess_kurtosis * np.log(np.hypot(1.0, df / _FEW_DF))
    price: Floats = (_LOG_DF_PRICE * np.log(df) + shaky) / (rows + 10)
    return price


@kernel
def fill_scores(
    rule: int,
    sums: Floats,
    within: float,
    floor: float,
    rows: float,
    price: float,
    soft_cap: float,
    scores: Floats,
) -> None:
    """The rows of `Scores`, from those of `Errors`.

    `price` is the excess kurtosis for `BLEND`, and the noise variance for `MALLOWS`.
    """
    for lam in range(sums.shape[1]):
        df, rss, held_out = sums[0, lam], sums[1, lam] + within, sums[2, lam] + within
        log_rss = math.log(max(rss, floor))
        if rule == MALLOWS:
            score = math.log(max(rss + 2 * price * df, floor))
        else:
            score = log_rss - 2 * math.log(max(1 - df / rows, 1e-12))
        if rule == BLEND:
            score = (score + math.log(max(held_out, floor))) / 2 + float(_df_price(df, rows, price))
        score += max(df / soft_cap - 1, 0.0) ** 2
        scores[0, lam], scores[1, lam], scores[2, lam] = df, score, log_rss


@kernel
def scores_of_many(
    rule: int, sums: Floats, constants: Floats, soft_cap: float, scores: Floats
) -> None:
    """`HeldOut.scores`, with a first axis for the samples."""
    for i in range(len(sums)):
        within, floor, rows, price = (
            constants[i, 0],
            constants[i, 1],
            constants[i, 2],
            constants[i, 3],
        )
        fill_scores(rule, sums[i], within, floor, rows, price, soft_cap, scores[i])


@inline
def _point_error(square: Lanes, leverage: Lanes, bound: Lanes) -> Lanes:
    left = maximum(1.0 - leverage, 1e-12)
    # Where r and 1 - h are both lost in rounding, their ratio must not pass for small.
    left_out = (square + 1e-21 * bound) * (1.0 / (left * left))
    mallows = square + (2.0 * leverage) * bound
    return 0.0 - maximum(0.0 - left_out, 0.0 - mallows)  # the lesser


@kernel
def _block_sums(
    y: Floats, weights: Floats, bounds: Floats, fitted: Floats, leverage: Floats, sums: Floats
) -> None:
    zero, points, lams = zeros(LANES), len(weights), len(fitted)
    for lam in range(lams):
        rss, held_out = zero, zero
        for i in range(points):
            residual = load(fitted, (lam * points + i) * LANES, zero) - load(y, i * LANES, zero)
            square = residual * residual * weights[i]
            bound = load(bounds, i * LANES, zero)
            rss += square
            held_out += _point_error(square, spread(leverage[i, lam], zero), bound)
        store(sums, lam * LANES, rss)
        store(sums, (lams + lam) * LANES, held_out)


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
            error = _point_error(square, leverage, bounds[i])
            store(fitted, i * width, error)
            df, rss, held_out = df + leverage, rss + square, held_out + error
            followed += leverage * spikes[i]
        store(sums, 0, df)
        store(sums, width, rss)
        store(sums, 2 * width, held_out)
        store(sums, 3 * width, followed)

    return held_out_sums
