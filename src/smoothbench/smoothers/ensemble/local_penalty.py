"""Splines with a coefficient at every point and a separate penalty on every difference.

Each minimises  sum_i w_i (y_i - f_i)^2 + sum_j lam_j d_j^2,  with d the divided differences of
one order and w the noise precisions; if the noise is correlated, the first sum is over its
innovations. Difference j uses e_j = 1 - lam_j var(d_j) degrees of
freedom. Under the prior that the penalty implies, lam_j d_j^2 has mean e_j, so lam_j is multiplied
by the ratio of their local sums: the Fellner-Schall update (Wood and Fasiolo 2017), made local.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.series import Series
from smoothbench.smoothers.kernels.chain import Chain, Measures, Rows
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.lanes import Lanes, load, maximum, sqrt, store, zeros
from smoothbench.smoothers.search import Search

ORDERS = 2, 4, 6
_LONG = 500_000  # points, over which the highest order would take too much memory
# How far the local sums reach, in degrees of freedom. Each takes a SIMD lane.
MEMORIES = np.array([1.0, 2.5, 8.0, 1e6])  # the last stands for one lam throughout
_WIDTH = len(MEMORIES)
# A trace ignores that the penalties were chosen from y. Measured by perturbing y, the true
# divergence is larger by about this factor, which SURE and the band both need.
_INFLATION = 1 + 0.42 / MEMORIES**0.85
_ROUNDS, _CAREFUL = 7, 2  # the last few take shorter steps, which damps the swings of the others
_GAIN = 1.1  # a little over 1, so that penalties grow where there is only noise
_DF_PRICE = 2.4  # in the risk that picks the common lam to start from


def orders_for(n: int) -> tuple[int, ...]:
    return ORDERS if n <= _LONG else ORDERS[:-1]


class CommonPenalty(NamedTuple):
    """The lam, and the factor on the noise's variance, that have the most marginal likelihood."""

    lam: float
    scale: float
    evidence: float  # the log of that likelihood


class LocalSplines:
    """The splines of one order on one series, one for each of the memories."""

    def __init__(self, series: Series, order: int) -> None:
        x, n = series.x, len(series.x)
        self._amplitude = series.amplitude
        self._unit = float(np.exp(-np.log(series.precisions).mean() / 2))
        padded = np.concatenate([x, x[-1] + (x[-1] - x[-2]) * np.arange(1, order + 1)])
        gaps = np.column_stack([(padded[r : n + r] - x) / r for r in range(1, order + 1)])
        # Row i is f[i] - carry[i] * f[i - 1], written in the state of point i - 1.
        innovations = np.zeros((n, order + 1))
        innovations[:, 0], innovations[1:, 1] = 1 - series.carry, gaps[:-1, 0]
        data = Rows(innovations, np.r_[0, 2 : n + 1, n])
        self._units, self._starts = np.zeros((n + 1, order + 1)), np.arange(n + 1)
        self._units[:, order] = 1
        weights = series.innovation_precisions * self._unit**2
        y, lengths = series.innovations(series.y) / self._unit, gaps[:, -1].copy()
        self._chain = Chain(gaps, data, weights, y, self._picks(order), lengths, order)
        self._roughest = np.log(0.1 / 4**order) + (2 * order - 1) * np.log(np.median(lengths))

    def penalties(self, rounds: int = _ROUNDS) -> Floats:
        """lam for each difference and memory. The last keeps the common lam of least risk.

        The updates seek the most likely lam, and that would lose a faint, fast wave.
        """
        chain, n = self._chain, len(self._chain.y)
        common = self._search(lambda m, _: m.rss + _DF_PRICE * m.df, above_rss=True).rough_lam()
        lams = np.full((n, _WIDTH), common)
        room, out = chain.room(_WIDTH), np.empty((2, n, _WIDTH))
        for left in range(rounds, 0, -1):
            chain.solve_lanes(lams, chain.penalty, room, *out)
            _update(lams, chain.penalty_weights, out[0], out[1], MEMORIES, room, left > _CAREFUL)
            lams[:, -1] = common
        return lams

    def solve(self, lams: Floats, difference: int = 0) -> Floats:
        """The fits, or a divided difference of them, and the variances: (2, points, memories)."""
        chain, n = self._chain, len(self._chain.y)
        out, forms = np.empty((2, n, _WIDTH)), self._picks(difference)
        chain.solve_lanes(lams, forms, chain.room(_WIDTH), *out)
        out[0] *= self._unit
        out[1] *= self._unit**2 * _INFLATION
        return out

    def common_penalty(self) -> CommonPenalty:
        chain, n = self._chain, len(self._chain.y)
        free, order = n - chain.order, chain.order

        def deviance(measures: Measures, log_lams: Floats) -> Floats:
            misfit = free * (1 + np.log(np.maximum(measures.objective, 1e-300) / free))
            return np.asarray(misfit + measures.log_det - n * log_lams)

        best = self._search(deviance, above_rss=False).minimum()
        scales = np.log(chain.penalty_weights).sum() + np.log(chain.weights).sum()
        # The free polynomial may move by the amplitude over the stretch that one df covers.
        start = order * ((order - 1) / 2 * np.log(n / best.df) - np.log(self._amplitude))
        evidence = float((scales - best.score) / 2 - free * np.log(self._unit) + start)
        scale = float(chain.measure(np.array([best.lam])).objective[0]) / free
        return CommonPenalty(best.lam, scale, evidence)

    def common_fit(self, lam: float) -> Floats:
        return np.asarray(self.solve(np.full((len(self._chain.y), _WIDTH), lam))[0, :, 0])

    def _picks(self, entry: int) -> Rows:
        """Forms that pick one entry of each state. All are shifted views of one array."""
        rows, m = self._units.shape
        flat = self._units.ravel()[m - 1 - entry :]
        return Rows(flat[: (rows - 1) * m].reshape(-1, m), self._starts)

    def _search(self, score: Callable[[Measures, Floats], Floats], above_rss: bool) -> Search:
        """If the score is `above_rss`, which grows with lam, the search can stop early."""

        def measure(log_lams: Floats) -> tuple[Floats, Floats, Floats]:
            measures = self._chain.measure(np.exp(log_lams))
            bound = measures.rss if above_rss else np.full(len(log_lams), -np.inf)
            return measures.df, score(measures, log_lams), bound

        most_df = 0.9 * len(self._chain.y)
        return Search(measure, self._roughest, self._chain.order, most_df)


@kernel
def _update(
    lams: Floats,
    lengths: Floats,
    d: Floats,
    variances: Floats,
    memories: Floats,
    room: Floats,
    bold: bool,
) -> None:
    """lam_j *= (gain * sum of e / sum of lam d^2)^1.5, with weights that fade as df go by.

    The power is 2 if `bold`.
    """
    zero = zeros(_WIDTH)
    rate = 0.5 / load(memories, 0, zero)
    used, spent = zero, zero
    for j in range(len(lengths)):
        e, energy, fade = _terms(lams, lengths, d, variances, j, rate)
        used, spent = used * fade, spent * fade
        store(room, 2 * j * _WIDTH, used)
        store(room, (2 * j + 1) * _WIDTH, spent)
        used, spent = (used + e) * fade, (spent + energy) * fade
    used, spent = zero, zero
    for j in range(len(lengths) - 1, -1, -1):
        e, energy, fade = _terms(lams, lengths, d, variances, j, rate)
        used, spent = used * fade + e, spent * fade + energy
        expected = _GAIN * (used + load(room, 2 * j * _WIDTH, zero))
        observed = spent + load(room, (2 * j + 1) * _WIDTH, zero)
        ratio = maximum(expected, observed / 30.0) / maximum(observed, expected / 30.0)
        store(
            lams,
            j * _WIDTH,
            load(lams, j * _WIDTH, zero) * ratio * (ratio if bold else sqrt(ratio)),
        )
        used, spent = used * fade, spent * fade


@inline
def _terms(
    lams: Floats, lengths: Floats, d: Floats, variances: Floats, j: int, rate: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    lam, difference = load(lams, j * _WIDTH, rate) * lengths[j], load(d, j * _WIDTH, rate)
    e = maximum(1.0 - lam * load(variances, j * _WIDTH, rate), 1e-14)
    return e, lam * difference * difference + 1e-14, 1.0 / (1.0 + rate * e)
