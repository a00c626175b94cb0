"""One O(n) factorisation for every penalised spline.

It minimises  sum_i w_i (y_i - a_i . s[j_i])^2 + lam * sum_r v_r (p_r . s[j_r])^2,  where the state
s[j] describes m neighbouring coefficients by the first of them and its differences:

    s[j + 1][i] = s[j][i] + gaps[j, i] * s[j][i + 1],   i < m - 1.

This is a banded QR factorisation in a basis where the penalty does not touch the polynomials
that it leaves free. With plain coefficients it cancels on them only up to rounding, which a large
lam (a long smooth signal, a high order) turns into a wrong fit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.givens import absorb, clear_row, eliminate_last
from smoothbench.smoothers.kernels.lanes import (
    Lanes,
    Scratch,
    load,
    scratch,
    split,
    spread,
    sqrt,
    store,
    zeros,
)

WIDTH = 16
_NUDGE = 1e-3  # half the step in log lam of the central differences in `Chain.measure`
_PAIR = np.exp([-_NUDGE, _NUDGE])
_NOT_WANTED = np.empty(0)
_MAX_WIDE_STEPS = 100_000  # beyond this, the factors of WIDTH problems take too much memory


class Rows(NamedTuple):
    """Linear forms in the states: rows starts[j]:starts[j + 1] of `entries` act on s[j]."""

    entries: Floats
    starts: Ints


class Measures(NamedTuple):
    """For each lam: the trace, the residual sum of squares, the minimum and the log-determinant."""

    df: Floats
    rss: Floats
    objective: Floats
    log_det: Floats


@dataclass(eq=False)
class Chain:
    """The problem above. The first `order` entries of each penalty row are zero."""

    gaps: Floats
    data: Rows
    weights: Floats
    y: Floats
    penalty: Rows
    penalty_weights: Floats
    order: int

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return sum(self.gaps.shape)

    def measure(self, lams: Floats) -> Measures:
        """Forward passes only: df and rss are derivatives in lam of what a factorisation gives."""
        pairs = in_blocks((lams[:, None] * _PAIR).ravel(), WIDTH)
        factor, arrays = _factor_kernel(self.gaps.shape[1] + 1, WIDTH), self._arrays()
        totals = np.empty((len(pairs), 3, WIDTH))
        for place, block in enumerate(pairs):
            factor(*arrays, block, totals[place], _NOT_WANTED)
        return Measures(*_differentiate(totals, self.size)[:, : len(lams)])

    def solve(self, lams: Floats, at: Rows) -> tuple[Floats, Floats]:
        """Values of the forms `at` and their variances per unit of noise, one row for each lam."""

        def solve_block(block: Floats, room: Floats, values: Floats, variances: Floats) -> None:
            if at is self.data:
                self.smooth_lanes(block, room, values, variances)
            else:
                self.solve_lanes(block, at, room, values, variances)

        if len(lams) == 1:
            value, variance = np.empty((len(at.entries), 1)), np.empty((len(at.entries), 1))
            solve_block(lams, self.room(1), value, variance)
            return value.T, variance.T
        width = WIDTH if len(lams) > 2 and len(self.gaps) <= _MAX_WIDE_STEPS else 1
        blocks, pivots = in_blocks(lams, width), self.room(width)
        out = np.empty((2, len(blocks), len(at.entries), width))
        for place, block in enumerate(blocks):
            solve_block(block, pivots, *out[:, place])
        values, variances = out.transpose(0, 1, 3, 2).reshape(2, len(blocks) * width, -1)
        return values[: len(lams)], variances[: len(lams)]

    def solve_one(self, lam: float) -> tuple[Floats, Floats, float]:
        """Values and variances at the data, and the log-determinant of the normal equations."""
        room, values, variances = self.workspace(1)
        totals = self.solve_lanes(np.array([lam]), self.data, room, values, variances)
        log_determinant = math.log(totals[1, 0]) + math.log(2) * totals[2, 0]
        return values[:, 0].copy(), variances[:, 0].copy(), log_determinant

    def states(self, lam: float) -> Floats:
        """The solution: s[j] in row j."""
        return self._posterior(lam, 1)[:, 0]

    def covariance_roots(self, lam: float) -> Floats:
        """For each j, a matrix R such that s[j] has covariance R R' per unit of noise."""
        return self._posterior(lam, self.gaps.shape[1] + 2)[:, 1:].transpose(0, 2, 1)

    def _posterior(self, lam: float, depth: int) -> Floats:
        steps, m = len(self.gaps), self.gaps.shape[1] + 1
        room, out, unused = self.room(1), np.empty((steps, depth, m)), np.empty((0, 1))
        self.factor(np.array([lam]), room)
        no_forms = np.empty((0, m)), np.zeros(steps + 1, np.int64)
        _back_kernel(m, 1)(self.gaps, room, *no_forms, unused, unused, out.reshape(-1))
        return out

    def room(self, width: int) -> Floats:
        """Space for the factors of `width` problems."""
        m = self.gaps.shape[1] + 1
        return np.empty((len(self.gaps) + m) * (m + 1) * width)

    def workspace(self, width: int) -> tuple[Floats, Floats, Floats]:
        """A room, and space for values and variances at the data, for `solve_lanes`.

        They are one allocation. Several would together pass the size at which glibc gives memory
        back when it is freed, and fetching it again for each fit can double the time.
        """
        m, rows = self.gaps.shape[1] + 1, len(self.y)
        space = np.empty(((len(self.gaps) + m) * (m + 1) + 2 * rows, width))
        return space[2 * rows :].ravel(), space[:rows], space[rows : 2 * rows]

    def smooth_lanes(self, lams: Floats, room: Floats, values: Floats, variances: Floats) -> None:
        """`solve_lanes` at the data, for a caller that has no use for the factors."""
        self.solve_lanes(lams, self.data, room, values, variances)

    def solve_lanes(
        self, lams: Floats, at: Rows, room: Floats, values: Floats, variances: Floats
    ) -> Floats:
        """`solve`, with one problem to a column. `lams` may also have a row per penalty row.

        Returns the totals of `factor`.
        """
        totals = self.factor(lams, room)
        back = _back_kernel(self.gaps.shape[1] + 1, lams.shape[-1])
        back(self.gaps, room, *at, values, variances, _NOT_WANTED)
        return totals

    def factor(self, lams: Floats, room: Floats) -> Floats:
        """The first half of `solve_lanes`, which fills the room.

        Returns three rows: the minimum, and the mantissa and exponent of the determinant.
        """
        totals = np.empty((3, lams.shape[-1]))
        factor = _factor_kernel(self.gaps.shape[1] + 1, lams.shape[-1])
        factor(*self._arrays(), lams.ravel(), totals, room)
        return totals

    def _arrays(self) -> tuple[Floats | Ints | int, ...]:
        penalty = *self.penalty, self.penalty_weights, self.order
        return self.gaps, *self.data, self.weights, self.y, *penalty


def in_blocks(values: Floats, width: int) -> Floats:
    """Rows of `width` values, the last filled up with ones."""
    if len(values) % width == 0:
        return values.reshape(-1, width)
    padded = np.empty(-(-len(values) // width) * width)
    padded[: len(values)], padded[len(values) :] = values, 1.0
    return padded.reshape(-1, width)


@kernel
def _differentiate(totals: Floats, size: int) -> Floats:
    """`Measures` from lane pairs: df = size - dlog(det)/dlog(lam), rss = d(min/lam)/d(1/lam)."""
    out = np.empty((4, len(totals) * WIDTH // 2))
    for pair in range(out.shape[1]):
        block, lane = totals[2 * pair // WIDTH], 2 * pair % WIDTH
        below, above = block[0, lane], block[0, lane + 1]
        growth = np.log(block[1, lane + 1] / block[1, lane])
        growth += np.log(2) * (block[2, lane + 1] - block[2, lane])
        out[0, pair] = size - growth / (2 * _NUDGE)
        out[1, pair] = (below * _PAIR[1] - above * _PAIR[0]) / (_PAIR[1] - _PAIR[0])
        out[2, pair] = (below + above) / 2
        out[3, pair] = np.log(block[1, lane]) + np.log(2) * block[2, lane] + growth / 2
    return out


@inline
def _advance(t: Scratch, m: int, gaps: Floats, step: int, pivot: Scratch, zero: Lanes) -> None:
    """Rewrite a triangle in s[step] as one in s[step + 1], eliminating s[step][m - 1]."""
    for i in range(m - 1):
        at = i * (m + 1)
        for j in range(m - 1):
            if j == i:
                t[at + j + 1] = t[at + j + 1] - gaps[step, j]
            elif j > i:
                t[at + j + 1] = t[at + j + 1] - gaps[step, j] * t[at + j]
    eliminate_last(t, m, pivot, zero)


@cache
def _factor_kernel(m: int, width: int) -> Callable[..., None]:
    @kernel
    def factor(
        gaps: Floats,
        data: Floats,
        data_starts: Ints,
        weights: Floats,
        y: Floats,
        penalty: Floats,
        penalty_starts: Ints,
        penalty_weights: Floats,
        order: int,
        lams: Floats,
        totals: Floats,
        pivots: Floats,
    ) -> None:
        """totals = minimum, and mantissa and exponent of the determinant.

        `lams` has one value for each lane, or one for each penalty row and lane.
        Unless empty, `pivots` receives each step's pivot row and then the last triangle.
        """
        zero = zeros(width)
        t, row = scratch(zero), scratch(zero)
        for i in range(m):
            clear_row(t, m, i, zero)
        stride = width if len(lams) > width else 0
        objective, mantissa, exponent = zero, zero + 1.0, zero
        steps = len(gaps)
        for step in range(steps):
            for r in range(penalty_starts[step], penalty_starts[step + 1]):
                for j in range(m):
                    row[j] = spread(penalty[r, j], zero)
                row[m] = zero
                weight = load(lams, r * stride, zero) * penalty_weights[r]
                objective += absorb(t, m, row, weight, order)
            for r in range(data_starts[step], data_starts[step + 1]):
                for j in range(m):
                    row[j] = spread(data[r, j], zero)
                row[m] = spread(y[r], zero)
                objective += absorb(t, m, row, spread(weights[r], zero), 0)
            _advance(t, m, gaps, step, row, zero)
            mantissa, carried = split(mantissa * row[m - 1])
            exponent += carried
            if len(pivots):
                for j in range(m + 1):
                    store(pivots, (step * (m + 1) + j) * width, row[j])
        for i in range(m - 1):
            mantissa, carried = split(mantissa * t[i * (m + 2)])
            exponent += carried
        if len(pivots):
            for j in range(m * (m + 1)):
                store(pivots, (steps * (m + 1) + j) * width, t[j])
        store(totals, 0, objective)
        store(totals, width, mantissa)
        store(totals, 2 * width, exponent)

    return factor


@cache
def _back_kernel(m: int, width: int) -> Callable[..., None]:
    @kernel
    def back(
        gaps: Floats,
        pivots: Floats,
        forms: Floats,
        starts: Ints,
        values: Floats,
        variances: Floats,
        states: Floats,
    ) -> None:
        """Back-substitution. Each state's covariance is F diag(q) F', with F by rows in `f`.

        At width 1, `states` receives each state if it has room for that, and after it the columns
        of F sqrt(q) if it has room for those too.
        """
        zero = zeros(width)
        s, f, q, fresh = scratch(zero), scratch(zero), scratch(zero), scratch(zero)
        steps, last = len(gaps), m - 1
        # The last triangle gives the mean and covariance of the state past the end.
        for down in range(last):
            i = last - 1 - down
            at = (steps + i) * (m + 1)
            s[i] = load(pivots, (at + m) * width, zero)
            q[i] = 1.0 / load(pivots, (at + i) * width, zero)
            for c in range(m):
                f[i * m + c] = zero + (1.0 if c == i else 0.0)
            for j in range(last):
                if j > i:
                    _subtract(s, f, m, i, j, load(pivots, (at + j) * width, zero))
        for step in range(steps - 1, -1, -1):
            at = step * (m + 1)
            s[last] = load(pivots, (at + m) * width, zero)
            q[last] = 1.0 / load(pivots, (at + last) * width, zero)
            for c in range(m):
                f[last * m + c] = zero + (1.0 if c == last else 0.0)
            for j in range(last):
                _subtract(s, f, m, last, j, load(pivots, (at + j) * width, zero))
            for down in range(last):
                i = last - 1 - down
                _subtract(s, f, m, i, i + 1, spread(gaps[step, i], zero))
            for r in range(starts[step], starts[step + 1]):
                value, variance = zero, zero
                for c in range(m):
                    value += forms[r, c] * s[c]
                    loading = zero
                    for i in range(m):
                        loading += forms[r, i] * f[i * m + c]
                    variance += q[c] * loading * loading
                store(values, r * width, value)
                store(variances, r * width, variance)
            if width == 1 and len(states):
                _record(states, len(states) // steps, step, s, f, q, m)
            _drop_last(f, q, m, fresh, zero)

    return back


@inline
def _record(
    states: Floats, stride: int, step: int, s: Scratch, f: Scratch, q: Scratch, m: int
) -> None:
    for i in range(m):
        store(states, step * stride + i, s[i])
        if stride > m:
            for c in range(m):
                store(states, step * stride + (c + 1) * m + i, f[i * m + c] * sqrt(q[c]))


@inline
def _subtract(s: Scratch, f: Scratch, m: int, i: int, j: int, factor: Lanes) -> None:
    s[i] = s[i] - factor * s[j]
    for c in range(m):
        f[i * m + c] = f[i * m + c] - factor * f[j * m + c]


@inline
def _drop_last(f: Scratch, q: Scratch, m: int, fresh: Scratch, zero: Lanes) -> None:
    """Refactor the covariance of s[:m-1] with m - 1 columns, by weighted Gram-Schmidt."""
    last = m - 1
    for down in range(last):
        i = last - 1 - down
        norm = zero
        for c in range(m):
            norm += q[c] * f[i * m + c] * f[i * m + c]
        fresh[i * m + i] = norm
        inverse = 1.0 / norm
        for r in range(last):
            if r < i:
                overlap = zero
                for c in range(m):
                    overlap += q[c] * f[i * m + c] * f[r * m + c]
                overlap *= inverse
                fresh[r * m + i] = overlap
                for c in range(m):
                    f[r * m + c] = f[r * m + c] - overlap * f[i * m + c]
    for i in range(last):
        q[i] = fresh[i * m + i]
        for c in range(m):
            f[i * m + c] = fresh[i * m + c] if i < c < last else zero + (1.0 if c == i else 0.0)
