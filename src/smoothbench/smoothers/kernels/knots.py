"""Exact moves of the knots of a least-squares cubic spline, all in one O(n) sweep.

Knots sit in the gaps of x: gap g is between points g - 1 and g, at `places[g]`. A knot of
multiplicity r lets the r highest derivatives jump, so 1 is an ordinary knot and 4 a break. Gaps 0
and n are the ends, and count as breaks.

A *summary* says what the points on one side of a gap know of the cubic next to it. It is a triangle
(see `givens`) in that cubic's coefficients about the gap, highest power first, followed by the
points' least sum of squares. Crossing a knot forgets the first r rows. The two summaries at a gap
give the sum of squares of the whole spline with any knot there, in O(1).
"""

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.givens import absorb, clear_row

BREAK = 4
_ROW = BREAK + 1
_VALUE = _ROW * (BREAK - 1) + BREAK - 1  # holds the precision of the value at the gap
_RSS = BREAK * _ROW  # holds the sum of squares
# A knot may go only where the curve is known to within sqrt(2) noise sd. Elsewhere a piece would
# reach out from a few points into a gap, and could take any value there.
_LEAST_PRECISION = 0.5


@kernel
def sweep(
    u: Floats, y: Floats, weights: Floats, places: Floats, knots: Ints, prices: Floats, drop: int
) -> float:
    """Changes `knots` to lower RSS + the sum of prices[gap, knots[gap]], and returns that total.

    From left to right, each run of `drop` knots makes way for the best single knot between its
    neighbours, or for none, if that is better. So 0 adds knots, 1 moves or deletes them, and more
    merge them. Each piece keeps as many points as the multiplicity at either of its ends.
    """
    n, data = len(u), (u, y, weights, places)
    # Summaries from the right, with the knots as they are and with those of the run left out.
    right, cleared = np.empty((n + 1, _RSS + 1)), np.empty((n + 1, _RSS + 1))
    left, trial = np.empty(_RSS + 1), np.empty(_RSS + 1)
    work, row = np.empty(_RSS + 1), np.empty(_ROW)
    _forget(right[n], BREAK)
    right[n, _RSS] = 0.0
    _copy(right[n], left)
    for gap in range(n - 1, -1, -1):
        _cross(right[gap + 1], right[gap], data, gap + 1, gap, work, row)
        _forget(right[gap], knots[gap])
    rss, start = right[0, _RSS], 0

    while start < n:
        end, dropped, saved = start + 1, 0, 0.0
        while end < n and (knots[end] == 0 or dropped < drop):
            dropped += knots[end] > 0
            saved += prices[end, knots[end]]
            end += 1
        if dropped < drop:
            break
        _copy(right[end], cleared[end])
        for gap in range(end - 1, start, -1):
            _cross(cleared[gap + 1], cleared[gap], data, gap + 1, gap, work, row)

        least, best_gap, best_knot = rss + saved - 1e-6 * prices[start, 1], -1, 0
        _copy(left, trial)
        for gap in range(start + 1, end):
            _cross(trial, trial, data, gap - 1, gap, work, row)
            apart = trial[_RSS] + cleared[gap, _RSS]
            fits = gap - start >= knots[start] and end - gap >= knots[end]
            highest = min(BREAK, gap - start, end - gap) if fits else 0
            for knot in range(0 if gap == start + 1 else 1, highest + 1):
                if apart + prices[gap, knot] < least:
                    cost = (
                        apart + prices[gap, knot] + _mismatch(trial, cleared[gap], knot, work, row)
                    )
                    known = work[_VALUE]
                    if knot == BREAK:
                        known = min(known, cleared[gap, _VALUE])
                    if cost < least and (knot == 0 or known >= _LEAST_PRECISION):
                        least, best_gap, best_knot = cost, gap, knot
        if best_gap > 0:
            for gap in range(start + 1, end):
                knots[gap] = best_knot if gap == best_gap else 0
            rss = least - prices[best_gap, best_knot]

        while True:
            _cross(left, left, data, start, start + 1, work, row)
            start += 1
            _forget(left, knots[start])
            if start == end or (drop > 0 and knots[start] > 0):
                break
    for gap in range(1, n):
        rss += prices[gap, knots[gap]]
    return float(rss)


@kernel
def _cross(
    before: Floats,
    after: Floats,
    data: tuple[Floats, Floats, Floats, Floats],
    gap: int,
    next_gap: int,
    work: Floats,
    row: Floats,
) -> None:
    """Carry a summary to a neighbouring gap, taking in the point between them."""
    u, y, weights, places = data
    point, h = min(gap, next_gap), places[gap] - places[next_gap]
    _forget(work, BREAK)
    for i in range(BREAK):
        _read(before, i, row)
        row[0] += h * (3 * row[1] + h * (3 * row[2] + h * row[3]))
        row[1] += h * (2 * row[2] + h * row[3])
        row[2] += h * row[3]
        absorb(work, BREAK, row, before[i * _ROW + i], 0)
    t = u[point] - places[next_gap]
    row[0], row[1], row[2], row[3], row[4] = t * t * t, t * t, t, 1.0, y[point]
    work[_RSS] = before[_RSS] + absorb(work, BREAK, row, weights[point], 0)
    _copy(work, after)


@kernel
def _mismatch(left: Floats, right: Floats, knot: int, work: Floats, row: Floats) -> float:
    """What it adds to the sum of squares that both sides share all but `knot` coefficients.

    `work` is left with all that is known of the shared ones.
    """
    _copy(left, work)
    rise = 0.0
    for i in range(knot, BREAK):
        _read(right, i, row)
        rise += absorb(work, BREAK, row, right[i * _ROW + i], i)
    return rise


@inline
def _read(summary: Floats, i: int, row: Floats) -> None:
    for j in range(_ROW):
        row[j] = summary[i * _ROW + j] if j > i else 1.0 if j == i else 0.0


@inline
def _forget(summary: Floats, rows: int) -> None:
    for i in range(rows):
        clear_row(summary, BREAK, i, 0.0)


@inline
def _copy(source: Floats, target: Floats) -> None:
    for j in range(_RSS + 1):
        target[j] = source[j]
