"""As `sweeps`, for a `KnotChain` at its knots: many y through the same two filters.

The precisions do not depend on y, and the rest of a belief is linear in it. So each step of a
filter is a 2 x 2 matrix, found once by sending unit vectors through that step.
"""

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.filters import Belief, KnotChain, combine, move, observe
from smoothbench.smoothers.kernels.lanes import Lanes, load, store, zeros
from smoothbench.smoothers.kernels.sweeps import LANES

_WIDTH = 8  # values of lam
# Where a knot's gains are: the matrices of the two steps from it, then the two for its value.
_RIGHTWARDS, _LEFTWARDS, _VALUE, _GAINS = 0, 4, 8, 10


class SharedFilters:
    """The filters at eight `lams`. `leverage` has a column for each."""

    def __init__(self, chain: KnotChain, lams: Floats) -> None:
        points, self._weights = len(chain.knots), chain.weights
        gains, variances = np.empty((points, _GAINS, _WIDTH)), np.empty((points, _WIDTH))
        _fill_gains(chain.knots, chain.weights, lams.reshape(_WIDTH), gains, variances)
        self._gains = gains.transpose(2, 0, 1).copy()
        self.leverage: Floats = variances * chain.weights[:, None]

    def __call__(self, block: Floats) -> Floats:
        """For each lam, the fits to one block of curves."""
        fitted = np.empty((_WIDTH, len(self._weights), LANES))
        _sweep(self._gains, self._weights, block, fitted)
        return fitted


@kernel
def _fill_gains(
    knots: Floats, weights: Floats, lams: Floats, gains: Floats, variances: Floats
) -> None:
    """The precisions from the left wait in the places of the leftward matrices."""
    zero, n = zeros(_WIDTH), len(knots)
    wander, one = 1.0 / load(lams, 0, zero), zero + 1.0
    belief = zero, zero, zero, zero, zero, zero
    for i in range(n):
        belief = observe(belief, weights[i], zero)
        for part in range(4):
            store(gains, _place(i, _LEFTWARDS + part), belief[part])
        gap = knots[min(i + 1, n - 1)] - knots[i]
        belief = _record_move(belief, gap, wander, gains, _place(i, _RIGHTWARDS))

    belief = zero, zero, zero, zero, zero, zero
    for i in range(n - 1, -1, -1):
        at = _place(i, _LEFTWARDS)
        ll, ls = load(gains, at, zero), load(gains, at + _WIDTH, zero)
        ss, det = load(gains, at + 2 * _WIDTH, zero), load(gains, at + 3 * _WIDTH, zero)
        of_level, variance = combine((ll, ls, ss, det, one, zero), belief)
        store(gains, _place(i, _VALUE), of_level)
        store(gains, _place(i, _VALUE + 1), combine((ll, ls, ss, det, zero, one), belief)[0])
        store(variances, i * _WIDTH, variance)
        gap = knots[i] - knots[max(i - 1, 0)]
        belief = _record_move(observe(belief, weights[i], zero), gap, wander, gains, at)


@inline
def _place(knot: int, gain: int) -> int:
    return (knot * _GAINS + gain) * _WIDTH


@inline
def _record_move(belief: Belief, gap: float, wander: Lanes, gains: Floats, at: int) -> Belief:
    """`move`, for a belief about a y of 0. Its matrix is stored by columns."""
    ll, ls, ss, det, zero, _ = belief
    of_level = move((ll, ls, ss, det, zero + 1.0, zero), gap, wander)
    of_slope = move((ll, ls, ss, det, zero, zero + 1.0), gap, wander)
    for part in range(2):
        store(gains, at + part * _WIDTH, of_level[4 + part])
        store(gains, at + (2 + part) * _WIDTH, of_slope[4 + part])
    return of_level[0], of_level[1], of_level[2], of_level[3], zero, zero


@kernel
def _sweep(gains: Floats, weights: Floats, y: Floats, fitted: Floats) -> None:
    zero, n = zeros(LANES), len(weights)
    for lam in range(_WIDTH):
        level, slope = zero, zero
        for i in range(n):
            level += weights[i] * load(y, i * LANES, zero)
            value = gains[lam, i, _VALUE] * level + gains[lam, i, _VALUE + 1] * slope
            store(fitted, (lam * n + i) * LANES, value)
            level, slope = _step(gains, i, _RIGHTWARDS, lam, level, slope)
        level, slope = zero, zero
        for i in range(n - 1, -1, -1):
            at = (lam * n + i) * LANES
            value = gains[lam, i, _VALUE] * level - gains[lam, i, _VALUE + 1] * slope
            store(fitted, at, load(fitted, at, zero) + value)
            level += weights[i] * load(y, i * LANES, zero)
            level, slope = _step(gains, i, _LEFTWARDS, lam, level, slope)


@inline
def _step(
    gains: Floats, i: int, way: int, lam: int, level: Lanes, slope: Lanes
) -> tuple[Lanes, Lanes]:
    return (
        gains[lam, i, way + 2] * slope + gains[lam, i, way] * level,
        gains[lam, i, way + 3] * slope + gains[lam, i, way + 1] * level,
    )
