"""Trend filtering for given knots and signs: a least-squares problem, and its dual.

Between knots the fit is a polynomial of degree k = m - 1. The piece that owns points a <= i < b
is sum_r c_r (x - x_a) ... (x - x_{a+r-1}). Its first k coefficients follow from the piece before,
as the two agree at k points, and the jump of c_k is the penalised difference / k!.

Each piece's data are reduced once to a triangle (see `givens`) and kept, so a solve costs
O(knots). `starts` lists each piece's a and ends with n; `signs[p]` is the sign of the jump into
piece p, and 0 at both ends.
"""

from typing import Any, NamedTuple

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.kernels.compiling import inline
from smoothbench.smoothers.kernels.givens import absorb, clear_row, eliminate_last
from smoothbench.smoothers.kernels.lanes import Scratch, load, scratch, total, zeros

unsigned: Any = np.uint64  # an index that numba need not check for being negative

_DUAL_TOLERANCE = 1e-5  # as a share of lam
_SIMD = 8
_SHORT = 6  # up to this many points, rotations are as quick as a Gram matrix


class Work(NamedTuple):
    """The data, and room for the solver. x is padded past its end."""

    x: Floats
    weights: Floats
    y: Floats
    reduced: Floats  # by a: the piece's triangle, then its residual sum of squares
    reduced_end: Ints  # by a: the b for which that holds
    ahead: Floats  # by piece: the triangle of it and all later pieces; the pivot is the last row
    coefficients: Floats  # by piece


def new_work(x: Floats, weights: Floats, y: Floats, m: int) -> Work:
    n, size = len(x), m * (m + 1)
    padded = np.concatenate([x, x[-1] + np.arange(1, m + 1)])
    room = np.empty((n, size + 1)), np.zeros(n, np.int64), np.empty((n, size)), np.empty((n, m))
    return Work(padded, weights, y, *room)


@inline
def _reduce_by_gram(work: Work, m: int, a: int, b: int, t: Scratch) -> float:
    """Fill the triangle by an LDL' of the Gram matrix. Returns the rss; NaN if digits are lost."""
    x, weights, y = work.x, work.weights, work.y
    zero = zeros(_SIMD)
    sums, basis, row = scratch(zero), scratch(zero), scratch(0.0)
    for j in range((m + 1) ** 2):
        sums[j] = zero
    whole = b - (b - a) % _SIMD
    for i in range(a, whole, _SIMD):
        basis[0], basis[m] = zero + 1.0, load(y, i, zero)
        for r in range(m - 1):
            basis[r + 1] = basis[r] * (load(x, i, zero) - x[a + r])
        _add_outer(sums, m, basis, load(weights, i, zero))
    for r in range(m + 1):
        for s in range(m + 1):
            if s >= r:
                t[r * (m + 1) + s] = total(sums[r * (m + 1) + s])
    for i in range(whole, b):
        _newton_row(work, m, a, i, row)
        _add_outer(t, m, row, weights[i])

    for r in range(m):
        row[r] = t[r * (m + 2)]
    sound = True
    for r in range(m):
        sound &= t[r * (m + 2)] > 1e-5 * row[r]
        inverse = 1.0 / t[r * (m + 2)]
        for s in range(m + 1):
            if s > r:
                factor = t[r * (m + 1) + s] * inverse
                for j in range(m + 1):
                    if j >= s:
                        t[s * (m + 1) + j] -= factor * t[r * (m + 1) + j]
                t[r * (m + 1) + s] = factor
    return float(t[m * (m + 2)]) if sound else np.nan


@inline
def _add_outer(sums: Scratch, m: int, row: Scratch, weight: Scratch) -> None:
    for r in range(m + 1):
        weighted = weight * row[r]
        for s in range(m + 1):
            if s >= r:
                sums[r * (m + 1) + s] += weighted * row[s]


@inline
def _newton_row(work: Work, m: int, a: int, i: int, row: Scratch) -> None:
    row[0], row[m] = 1.0, work.y[i]
    for r in range(m - 1):
        row[r + 1] = row[r] * (work.x[i] - work.x[a + r])


@inline
def _reduce(work: Work, m: int, a: int, b: int) -> None:
    t, row = scratch(0.0), scratch(0.0)
    rss = _reduce_by_gram(work, m, a, b, t) if b - a > _SHORT else np.nan
    if np.isnan(rss):
        rss = 0.0
        for r in range(m):
            clear_row(t, m, r, 0.0)
        for i in range(a, b):
            _newton_row(work, m, a, i, row)
            rss += absorb(t, m, row, work.weights[i], 0)
    for r in range(m):
        for s in range(m + 1):
            if s >= r:
                work.reduced[a, r * (m + 1) + s] = t[r * (m + 1) + s]
    work.reduced[a, m * (m + 1)] = rss
    work.reduced_end[a] = b


@inline
def _handover(x: Floats, m: int, a: int, b: int, shift: Scratch) -> None:
    """shift[r * m + s]: how c_s of the piece at a enters c_r of the piece at b, for r < k."""
    for r in range(m - 1):
        shift[r * m + r] = 1.0
        for s in range(m):
            if s > r:
                above = shift[(r - 1) * m + s - 1] if r else 0.0
                shift[r * m + s] = (x[b + r] - x[a + s - 1]) * shift[r * m + s - 1] + above


@inline
def solve(work: Work, m: int, starts: Ints, signs: Ints, count: int, lam: float) -> float:
    """Minimise rss + 2 lam sum_p signs[p] * jump_p into `work.coefficients`; return the minimum."""
    for p in range(count):
        if work.reduced_end[starts[p]] != starts[p + 1]:
            _reduce(work, m, starts[p], starts[p + 1])

    k, objective = m - 1, 0.0
    t, row, shift = scratch(0.0), scratch(0.0), scratch(0.0)
    for r in range(m):
        clear_row(t, m, r, 0.0)
    for p in range(count - 1, -1, -1):
        a, b = starts[p], starts[p + 1]
        _handover(work.x, m, a, b, shift)
        for r in range(k):
            for down in range(m):
                s = k - down
                if s > r:
                    entry = shift[r * m + s]
                    for j in range(k):
                        if r < j <= s:
                            entry += t[r * (m + 1) + j] * shift[j * m + s]
                    t[r * (m + 1) + s] = entry
        for r in range(m):
            if r < b - a:
                for s in range(m + 1):
                    row[s] = work.reduced[a, r * (m + 1) + s] if s > r else 1.0
                objective += absorb(t, m, row, work.reduced[a, r * (m + 2)], r)
        # The penalty is linear in c_k, so it only moves the target of the last row.
        slope = lam * (signs[p] - signs[p + 1])
        target = t[k * (m + 1) + m]
        t[k * (m + 1) + m] = target - slope / t[k * (m + 2)]
        objective += work.reduced[a, m * (m + 1)] + slope * (target + t[k * (m + 1) + m])
        eliminate_last(t, m, row, 0.0)
        for r in range(m):
            for s in range(m + 1):
                if s >= r or r == k:
                    work.ahead[p, r * (m + 1) + s] = t[r * (m + 1) + s] if r < k else row[s]

    c = scratch(0.0)
    for down in range(k):
        r = k - 1 - down
        c[r] = t[r * (m + 1) + m]
        for s in range(k):
            if s > r:
                c[r] -= t[r * (m + 1) + s] * c[s]
    for p in range(count):
        c[k] = work.ahead[p, k * (m + 1) + m]
        for r in range(k):
            c[k] -= work.ahead[p, k * (m + 1) + r] * c[r]
        _handover(work.x, m, starts[p], starts[p + 1], shift)
        for r in range(m):
            work.coefficients[p, r] = c[r]
            for s in range(m):
                if s > r:
                    c[r] += shift[r * m + s] * c[s]
    return objective


@inline
def value(x: Floats, m: int, c: Scratch, nodes: Scratch, i: int) -> float:
    f = c[m - 1]
    for down in range(m - 1):
        f = f * (x[i] - nodes[m - 2 - down]) + c[m - 2 - down]
    return float(f)


@inline
def take_piece(work: Work, m: int, p: int, a: int, c: Scratch, nodes: Scratch) -> None:
    for r in range(m):
        c[r], nodes[r] = work.coefficients[p, r], work.x[a + r]


@inline
def _gradient_ahead(work: Work, m: int, p: int, gradient: Scratch) -> None:
    """The gradient of half the rss from piece p on, in that piece's first k coefficients."""
    k = m - 1
    for r in range(k):
        misfit = work.coefficients[p, r] - work.ahead[p, r * (m + 1) + m]
        for s in range(k):
            if s > r:
                misfit += work.ahead[p, r * (m + 1) + s] * work.coefficients[p, s]
        misfit *= work.ahead[p, r * (m + 2)]
        for s in range(k):
            if s >= r:
                gradient[s] += misfit * work.ahead[p, r * (m + 1) + s] if s > r else misfit


@inline
def violations(
    work: Work,
    m: int,
    starts: Ints,
    signs: Ints,
    count: int,
    lam: float,
    found: Ints,
    dual: Floats,
    doubtful: Ints,
) -> tuple[int, int, float]:
    """List the worst point of each run where |dual| > lam, from right to left.

    The dual is m cumulative sums of the residual. They restart at each knot, from the gradient
    there, so that rounding does not build up along the signal. What they miss the next knot's
    known value by measures that rounding, and a violation must exceed it.

    `doubtful` receives the points that must be ruled out before the fit can be called optimal:
    clear violators, and all points of a piece whose dual is too rough to judge by. Returns the
    lengths of both lists, and an upper bound on |dual|.
    """
    x, weights, y = work.x, work.weights, work.y
    k, n, listed, doubted, bound = m - 1, len(y), 0, 0, lam
    sums, c, nodes = scratch(0.0), scratch(0.0), scratch(0.0)
    for p in range(count - 1, -1, -1):
        a, b = starts[p], starts[p + 1]
        if b - a == 1:
            continue
        for r in range(m):
            sums[r] = 0.0
        if p + 1 < count:
            _gradient_ahead(work, m, p + 1, sums)
        sums[k] = lam * -signs[p + 1]
        take_piece(work, m, p, a, c, nodes)
        first, previous, misfit = listed, -1, 0.0
        for step in range(b - a):
            i = b - 1 - step
            for down in range(k):
                r = k - down
                sums[r] += (x[unsigned(i + r)] - x[unsigned(i)]) * sums[r - 1]
            residual = value(x, m, c, nodes, unsigned(i)) - y[unsigned(i)]
            sums[0] += weights[unsigned(i)] * residual
            misfit += residual * residual
            if abs(sums[k]) > lam and a < i < n - k:
                if previous != i + 1 or sums[k] * dual[listed - 1] > 0:
                    dual[listed] = 0.0
                    listed += 1
                if abs(sums[k]) > abs(dual[listed - 1]):
                    found[listed - 1], dual[listed - 1] = i, -sums[k]
                previous = i
        rounding = abs(sums[k] + lam * signs[p])
        unsure = not (rounding <= _DUAL_TOLERANCE * lam or misfit < 1e-14 * (b - a))
        if unsure:
            for i in range(a + 1, min(b, n - k)):
                doubtful[doubted] = i
                doubted += 1
        last, listed = listed, first
        for j in range(first, last):
            bound = max(bound, abs(dual[j]) + 4 * rounding)
            if abs(dual[j]) > lam * (1 + 1e-11) + 4 * rounding:
                found[listed], dual[listed] = found[j], dual[j]
                listed += 1
                if not unsure and abs(dual[j]) > lam * (1 + _DUAL_TOLERANCE) + 4 * rounding:
                    doubtful[doubted] = found[j]
                    doubted += 1
    return listed, doubted, bound
