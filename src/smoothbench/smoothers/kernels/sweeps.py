"""Many y through one factorisation of a `Chain`, one y to a SIMD lane.

Of a pivot row, only the target depends on y. So a new y needs just a sweep forward, which finds
the targets, and the usual sweep back: a tenth of the work of factorising.

The curves come in *blocks*: an array of shape (blocks, points, LANES).
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.kernels.chain import Chain, Rows
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.lanes import Lanes, load, scratch, spread, store, zeros

LANES = 16


def sweep(chain: Chain, room: Floats, own: bool, blocks: Floats, at: Rows) -> Floats:
    """The forms `at` of the fits to `blocks`, by the factorisations in a `Chain.room`.

    Each block gives a block for each of them. Or, with `own` and a room as wide as a block, it
    gives one, in which each curve has taken the factorisation in its own lane.
    """
    steps, m = len(chain.gaps), chain.gaps.shape[1] + 1
    pivots, targets = room.reshape(steps + m, m + 1, -1), np.empty((steps, LANES))
    out = np.empty((len(blocks) * (1 if own else pivots.shape[2]), len(at.entries), LANES))
    _sweep_kernel(m, own)(chain.gaps, *chain.data, chain.weights, pivots, blocks, targets, *at, out)
    return out


@cache
def _sweep_kernel(m: int, own: bool) -> Callable[..., None]:
    @kernel
    def sweeps(
        gaps: Floats,
        forms: Floats,
        starts: Ints,
        weights: Floats,
        pivots: Floats,
        blocks: Floats,
        targets: Floats,
        out_forms: Floats,
        out_starts: Ints,
        out: Floats,
    ) -> None:
        zero = zeros(LANES)
        s, steps, last = scratch(zero), len(gaps), m - 1
        lanes = len(out) // len(blocks)
        for block in range(len(out)):
            offset, lane = block // lanes * len(weights), block % lanes
            # Forward, s is the pull of the data so far on the state: the transpose of going back.
            for i in range(m):
                s[i] = zero
            for step in range(steps):
                for r in range(starts[step], starts[step + 1]):
                    pull = weights[r] * load(blocks, (offset + r) * LANES, zero)
                    for i in range(m):
                        s[i] += forms[r, i] * pull
                for i in range(last):
                    s[i + 1] -= gaps[step, i] * s[i]
                for j in range(last):
                    s[j] -= _pivot(pivots, step, j, lane, own) * s[last]
                store(targets, step * LANES, s[last] * _inverse(pivots, step, last, lane, own))
                s[last] = zero

            for i in range(last):
                for j in range(last):
                    if j > i:
                        s[j] -= _pivot(pivots, steps + i, j, lane, own) * s[i]
                s[i] *= _inverse(pivots, steps + i, i, lane, own)
            for down in range(last):
                i = last - 1 - down
                for j in range(last):
                    if j > i:
                        s[i] -= _pivot(pivots, steps + i, j, lane, own) * s[j]

            for step in range(steps - 1, -1, -1):
                s[last] = load(targets, step * LANES, zero)
                for down in range(last):
                    j = last - 1 - down
                    s[last] -= _pivot(pivots, step, j, lane, own) * s[j]
                for down in range(last):
                    i = last - 1 - down
                    s[i] -= gaps[step, i] * s[i + 1]
                for r in range(out_starts[step], out_starts[step + 1]):
                    value = zero
                    for i in range(m):
                        value += out_forms[r, i] * s[i]
                    store(out, (block * len(out_forms) + r) * LANES, value)

    return sweeps


@inline
def _pivot(pivots: Floats, row: int, column: int, lane: int, own: bool) -> Lanes:
    at, zero = row * pivots.shape[1] + column, zeros(LANES)
    return load(pivots, at * LANES, zero) if own else spread(pivots[row, column, lane], zero)


@inline
def _inverse(pivots: Floats, row: int, column: int, lane: int, own: bool) -> Lanes:
    if own:
        return 1.0 / _pivot(pivots, row, column, lane, own)
    return spread(1.0 / pivots[row, column, lane], zeros(LANES))


def to_blocks(curves: Floats) -> Floats:
    """From one row for each curve. Zeros fill the last block."""
    blocks = np.empty((-(-len(curves) // LANES), curves.shape[1], LANES))
    blocks[-1] = 0
    for block, first in zip(blocks, range(0, len(curves), LANES), strict=True):
        part = curves[first : first + LANES]
        block[:, : len(part)] = part.T
    return blocks


def from_blocks(blocks: Floats, count: int) -> Floats:
    return blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])[:count]
