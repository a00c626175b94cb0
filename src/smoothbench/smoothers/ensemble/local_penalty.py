"""Splines with a coefficient at every point and a separate penalty on every difference.

Each minimises  sum_i w_i (y_i - f_i)^2 + sum_j lam_j d_j^2,  with d the divided differences of
one order and w the noise precisions. Difference j uses e_j = 1 - lam_j var(d_j) degrees of
freedom. Under the prior that the penalty implies, lam_j d_j^2 has mean e_j, so lam_j is multiplied
by the ratio of their local sums: the Fellner-Schall update (Wood and Fasiolo 2017), made local.
"""

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.kernels.chain import Chain, Rows
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.lanes import Lanes, load, maximum, sqrt, store, zeros
from smoothbench.smoothers.search import Search

# How far the local sums reach, in degrees of freedom. Each takes a SIMD lane.
MEMORIES = np.array([1.0, 2.5, 8.0, 1e6])
_WIDTH = len(MEMORIES)
# A trace ignores that the penalties were chosen from y. Measured by perturbing y, the true
# divergence is larger by about this factor, which SURE and the band both need.
_INFLATION = 1 + 0.42 / MEMORIES**0.85
_ROUNDS = 14
_GAIN = 1.1  # a little over 1, so that penalties grow where there is only noise
_DF_PRICE = 2.4  # in the risk that picks the common lam to start from


def local_penalty_fits(x: Floats, y: Floats, precisions: Floats, order: int) -> Floats:
    """The fits and their variances, of shape (2, points, memories)."""
    n, unit = len(x), np.exp(-np.log(precisions).mean() / 2)
    y, precisions = y / unit, precisions * unit**2
    padded = np.concatenate([x, x[-1] + (x[-1] - x[-2]) * np.arange(1, order + 1)])
    gaps = np.column_stack([(padded[r : n + r] - x) / r for r in range(1, order + 1)])
    values, differences = (_picks(n, order + 1, entry) for entry in (0, order))
    lengths = gaps[:, -1].copy()
    chain = Chain(gaps, values, precisions, y, differences, lengths, order)

    def risk(log_lams: Floats) -> tuple[Floats, Floats, Floats]:
        measures = chain.measure(np.exp(log_lams))
        return measures.df, measures.rss + _DF_PRICE * measures.df, measures.rss

    low = np.log(0.1 / 4**order) + (2 * order - 1) * np.log(np.median(lengths))
    lams = np.full((n, _WIDTH), Search(risk, low, order, 0.9 * n).minimum()[0])
    room, out = chain.room(_WIDTH), np.empty((2, n, _WIDTH))
    for _ in range(_ROUNDS):
        chain.solve_lanes(lams, differences, room, *out)
        _update(lams, lengths, out[0], out[1], MEMORIES, room)
    chain.solve_lanes(lams, values, room, *out)
    out[0] *= unit
    out[1] *= unit**2 * _INFLATION
    return out


def _picks(n: int, m: int, entry: int) -> Rows:
    entries = np.zeros((n, m))
    entries[:, entry] = 1
    return Rows(entries, np.arange(n + 1))


@kernel
def _update(
    lams: Floats, lengths: Floats, d: Floats, variances: Floats, memories: Floats, room: Floats
) -> None:
    """lam_j *= (gain * sum of e / sum of lam d^2)^1.5, with weights that fade as df go by."""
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
        store(lams, j * _WIDTH, load(lams, j * _WIDTH, zero) * ratio * sqrt(ratio))
        used, spent = used * fade, spent * fade


@inline
def _terms(
    lams: Floats, lengths: Floats, d: Floats, variances: Floats, j: int, rate: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    lam, difference = load(lams, j * _WIDTH, rate) * lengths[j], load(d, j * _WIDTH, rate)
    e = maximum(1.0 - lam * load(variances, j * _WIDTH, rate), 1e-14)
    return e, lam * difference * difference + 1e-14, 1.0 / (1.0 + rate * e)
