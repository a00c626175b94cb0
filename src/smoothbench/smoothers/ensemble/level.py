"""A level that wanders along x and now and then jumps: the noise's variance, or a mean of counts.

It is a hidden Markov chain on a grid of values, so the likelihood need not be Gaussian. How fast it
wanders and how often it jumps is chosen by marginal likelihood.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble import markov
from smoothbench.smoothers.ensemble.running import running_mean
from smoothbench.smoothers.families import Family

_VARIANCE_LEVELS, _MEAN_LEVELS = 32, 48
_QUICK_FROM = 400
_MOST_BINS = 20_000  # a longer series is pooled, to bound time and memory


class Pace(NamedTuple):
    wandering: float  # the variance of the change from the first x to the last, on the grid's scale
    jumps: float  # their expected number
    log_prior: float


SLOW = Pace(0, 0.001, 0), Pace(0, 1, -2), Pace(1, 0.01, -2), Pace(6, 0.1, -2), Pace(40, 0.5, -2)
STEADY = *SLOW, Pace(300, 1, -3)
ANY_PACE = *SLOW, Pace(10, 8, -3), Pace(300, 4, -3)
_MEAN_PACES = (
    *SLOW,
    Pace(2, 12, -2),
    Pace(30, 12, -2),
    Pace(300, 5, -2),
    Pace(10, 40, -3),
    Pace(300, 40, -3),
)


class MeanLevel(NamedTuple):
    mean: Floats
    variance: Floats
    held_out: Floats  # the mean at each point, given only the other points


def variance_curve(squares: Floats, df: Floats, least: float, paces: Sequence[Pace]) -> Floats:
    """The posterior mean, if each of `squares` is its variance times a chi-square on `df`."""
    if len(df) > _QUICK_FROM:  # pooled points show well enough that the noise is even
        curve, pace = _binned_variance(squares, df, least, paces, min(len(df) // 4, _MOST_BINS))
        if pace == paces[0] or len(df) >= 4 * _MOST_BINS:
            return curve
    return _binned_variance(squares, df, least, paces, _MOST_BINS)[0]


def _binned_variance(
    squares: Floats, df: Floats, least: float, paces: Sequence[Pace], most_bins: int
) -> tuple[Floats, Pace]:
    bins = _Bins(len(df), most_bins)
    squares, df = bins.sums(squares), bins.sums(df)
    squares = np.maximum(squares, 1e-3 * least * df)
    nearby = running_mean(df, 9)
    told = nearby >= nearby.mean() / 10
    local = running_mean(squares, 9)[told] / nearby[told]
    low = max(local.min(), least)
    logs = np.linspace(np.log(low), np.log(max(2 * local.max(), 4 * low)), _VARIANCE_LEVELS)
    likelihoods = _likelihoods(np.outer(df, logs) + np.outer(squares, np.exp(-logs)))
    chances, pace = _posterior(likelihoods, logs, np.ones(len(logs)), paces, np.ones(len(df)))
    return bins.spread(chances @ np.exp(logs)), pace


def mean_level(y: Floats, weights: Floats, family: Family, gaps: Floats) -> MeanLevel:
    """For y of this family, with a grid on the scale of its link. Jumps are as likely as `gaps`."""
    bins = _Bins(len(y), _MOST_BINS)
    y, weights = bins.sums(weights * y) / bins.sums(weights), bins.sums(weights)
    margin = min(1 / weights.sum(), 0.01)  # one event in all the data
    low = min(max(y.min(), margin), family.high - 2 * margin)
    high = max(min(y.max(), family.high - margin), low + margin / 2)
    first, last = family.link(np.array([low, high]))
    links = np.linspace(first, last, _MEAN_LEVELS)
    levels = family.mean(links)
    likelihoods = _likelihoods(family.deviance(y[:, None], levels) * weights[:, None])
    jeffreys = np.sqrt(family.variance(levels))
    chances, _ = _posterior(likelihoods, links, jeffreys, _MEAN_PACES, bins.sums(gaps) / bins.size)
    mean, others = chances @ levels, chances / likelihoods
    moments = mean, np.maximum(chances @ levels**2 - mean**2, 0), others @ levels / others.sum(1)
    return MeanLevel(*map(bins.spread, moments))


class _Bins:
    def __init__(self, n: int, most: int) -> None:
        self._n, self.size = n, -(-n // most)
        self._starts = np.arange(0, n, self.size)

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts)

    def spread(self, values: Floats) -> Floats:
        return np.interp(np.arange(self._n), self._starts + (self.size - 1) / 2, values)


def _likelihoods(deviances: Floats) -> Floats:
    deviances -= deviances.min(axis=1, keepdims=True)
    return np.asarray(np.exp(np.minimum(deviances, 400) / -2))


def _posterior(
    likelihoods: Floats, grid: Floats, prior: Floats, paces: Sequence[Pace], gaps: Floats
) -> tuple[Floats, Pace]:
    n, step, prior = len(likelihoods), grid[1] - grid[0], prior / prior.sum()

    def moves(pace: Pace) -> tuple[Floats, float]:
        redraw = np.clip(gaps * pace.jumps / n, 1e-15, 0.5)
        return redraw, min(float(pace.wandering / (2 * n * step**2)), 1 / 3)

    def score(pace: Pace) -> float:
        return pace.log_prior + markov.log_likelihood(likelihoods, prior, *moves(pace))

    best = max(paces, key=score)
    return markov.posterior(likelihoods, prior, *moves(best)), best
