"""Trend filtering of degree 0, the fused lasso, for every lam at once.

As lam grows, neighbouring levels fuse and never part again, and a jump keeps the sign that it has
in y. So the lam at which each jump closes, found in O(n log n), describes the whole path. A run
with jumps of sign s into it and t out of it lies at  (sum w y + lam * (t - s)) / sum w.
Hoefling (2010), A path algorithm for the fused lasso signal approximator, JCGS 19, 984-1006.
"""

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.kernels.active_set import Solution
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.pieces import unsigned
from smoothbench.smoothers.lazy import cached_property

_ROUNDING = 1e-12  # a jump this small, beside its levels or its closing lam, has closed


class FusionSolver:
    """As `active_set.Solver` at degree 0. Jump i lies before point i; 0 and n are the ends."""

    def __init__(self, weights: Floats, y: Floats) -> None:
        self._weights, self._y = weights, y
        self._signs = np.zeros(len(y) + 1, np.int64)
        self._signs[1:-1] = np.where(y[1:] > y[:-1], 1, -1)
        self._closing = np.full(len(y) + 1, np.inf)
        _close_jumps(weights.copy(), y.copy(), self._signs, self._closing)

    def polynomial(self) -> Solution:
        return self.solve(float(self._closing[1:-1].max()))

    def solve(self, lam: float, near: Solution | None = None) -> Solution:
        fitted = np.empty(len(self._y))
        runs, rss = _levels(self._weights, self._y, self._signs, self._closing, lam, fitted)
        return _Levels(lam, fitted, runs, rss, self._closing)


class _Levels(Solution):
    """Finds its pieces when they are asked for, which for most fits of a path is never."""

    def __init__(self, lam: float, fitted: Floats, runs: int, rss: float, closing: Floats) -> None:
        self.lam, self.fitted, self.rss = lam, fitted, rss
        self._runs, self._closing = runs, closing

    @property
    def df(self) -> int:
        return self._runs

    @cached_property
    def starts(self) -> Ints:  # type: ignore[override]
        return np.flatnonzero(_is_open(self._closing, self.lam))

    @cached_property
    def coefficients(self) -> Floats:  # type: ignore[override]
        return self.fitted[self.starts[:-1], None]


@inline
def _is_open(closing: Floats, lam: float) -> NDArray[np.bool_]:
    return closing > lam * (1 + _ROUNDING)


@kernel
def _levels(
    weights: Floats, y: Floats, signs: Ints, closing: Floats, lam: float, fitted: Floats
) -> tuple[int, float]:
    """Fill in `fitted`. Returns the number of runs and the residual sum of squares."""
    runs, first, weight, total, rss = 0, 0, 0.0, 0.0, 0.0
    for last in range(len(y)):
        weight, total = weight + weights[last], total + weights[last] * y[last]
        if _is_open(closing[last + 1], lam):
            level = (total + lam * (signs[last + 1] - signs[first])) / weight
            for i in range(unsigned(first), unsigned(last + 1)):
                fitted[i] = level
                rss += weights[i] * (y[i] - level) ** 2
            runs, first, weight, total = runs + 1, last + 1, 0.0, 0.0
    return runs, rss


@kernel
def _close_jumps(weights: Floats, means: Floats, signs: Ints, closing: Floats) -> None:
    """Fill in `closing`. A run keeps its total weight and its mean at its first point.

    The open jumps form a linked list, and the leaves of a tournament that the earliest to close
    wins: node k holds the winner of nodes 2k and 2k + 1, and jump i is node n + i.
    """
    n = len(means)
    before, after = np.empty(n + 1, np.int64), np.empty(n + 1, np.int64)
    lams, winners = np.empty(2 * n), np.empty(2 * n, np.int64)
    for i in range(n + 1):
        before[i], after[i] = i - 1, i + 1
    for i in range(n):
        lams[n + i] = _closes_at(weights, means, signs, i - 1, i, i + 1) if i else np.inf
        winners[n + i] = i
    for node in range(n - 1, 0, -1):
        child = 2 * node + (lams[2 * node + 1] < lams[2 * node])
        lams[node], winners[node] = lams[child], winners[child]

    lam = 0.0
    for _ in range(n - 1):
        jump, lam = winners[1], max(lam, lams[1])
        closing[jump] = lam
        left, right = before[jump], after[jump]
        after[left], before[right] = right, left
        weights[left] += weights[jump]
        means[left] += (means[jump] - means[left]) * (weights[jump] / weights[left])
        lams[n + jump] = np.inf
        if left > 0:
            lams[n + left] = _closes_at(weights, means, signs, before[left], left, right)
        if right < n:
            lams[n + right] = _closes_at(weights, means, signs, left, right, after[right])
        _replay(lams, winners, n + left, n + jump, n + min(right, n - 1))


@inline
def _closes_at(
    weights: Floats, means: Floats, signs: Ints, left: int, jump: int, right: int
) -> float:
    """The lam at which the run from `left` meets the run from `jump` to `right`."""
    sign = signs[jump]
    height = sign * (means[jump] - means[left])
    if height <= _ROUNDING * (abs(means[jump]) + abs(means[left]) + 1e-3):  # y spans -1 to 1
        return 0.0
    speed = (1 - sign * signs[left]) / weights[left] + (1 - sign * signs[right]) / weights[jump]
    return float(height / speed)


@inline
def _replay(lams: Floats, winners: Ints, first: int, second: int, third: int) -> None:
    """Play again the matches above three leaves. They are close, so their paths soon join."""
    while max(first, second, third) > 1:
        node = max(first, second, third) >> 1
        child = unsigned(2 * node + (lams[unsigned(2 * node + 1)] < lams[unsigned(2 * node)]))
        lams[unsigned(node)], winners[unsigned(node)] = lams[child], winners[child]
        first = node if first >> 1 == node else first
        second = node if second >> 1 == node else second
        third = node if third >> 1 == node else third
