"""An exact solver for trend filtering: a primal active-set method, warm-started from the last lam.

Each round adds a knot at the worst violator of each run of the dual, and drops the knots whose
jumps come out with the wrong sign. If that fails to lower the objective, the round is redone as
in Lawson and Hanson's NNLS, moving only as far as the first sign change. That always lowers it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import factorial

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.compiling import inline, kernel
from smoothbench.smoothers.lanes import scratch
from smoothbench.smoothers.pieces import Work, new_work, solve, take_piece, value, violations

_MAX_SOLVES = 100_000


@dataclass(frozen=True)
class Solution:
    """Piece p starts at point starts[p] and has coefficients[p], in the form of `pieces`."""

    lam: float
    fitted: Floats
    starts: Ints
    signs: Ints
    coefficients: Floats

    @property
    def df(self) -> int:
        """Knots + degree + 1."""
        return sum(self.coefficients.shape) - 1


class Solver:
    """Minimises  0.5 * sum w (y - f)^2 + lam * |D^(degree+1) f|_1  for distinct, sorted x."""

    def __init__(self, x: Floats, weights: Floats, y: Floats, degree: int) -> None:
        self._data = x, weights, y, degree + 1
        self._work = new_work(*self._data)
        self._scale = factorial(degree)

    def polynomial(self) -> Solution:
        """The fit without knots. Its lam is the least at which it is the solution."""
        return self._run(np.inf, np.array([0, len(self._work.y)]), np.zeros(2, np.int64))

    def solve(self, lam: float, near: Solution) -> Solution:
        return self._run(lam, near.starts, near.signs)

    def _run(self, lam: float, starts: Ints, signs: Ints) -> Solution:
        run = _kernel(self._data[-1])
        scaled, *parts = run(*self._work, starts, signs, lam * self._scale)
        if np.isnan(scaled):
            raise ArithmeticError(
                "the trend filter cannot be solved accurately here: use a lower degree, "
                "or bin x if its gaps differ by many powers of ten"
            )
        return Solution(scaled / self._scale, *parts)


@cache
def _kernel(m: int) -> Callable[..., tuple[float, Floats, Ints, Ints, Floats]]:
    @kernel
    def trend_filter(
        x: Floats,
        weights: Floats,
        y: Floats,
        reduced: Floats,
        reduced_end: Ints,
        ahead: Floats,
        coefficients: Floats,
        warm_starts: Ints,
        warm_signs: Ints,
        lam: float,
    ) -> tuple[float, Floats, Ints, Ints, Floats]:
        """The fields of a Solution. Its lam is NaN on failure, and the largest dual if given inf."""
        work = Work(x, weights, y, reduced, reduced_end, ahead, coefficients)
        n, count = len(y), len(warm_starts) - 1
        # Row 0 is the set on trial; row 1 the last optimum, with the violators added to it.
        sets = np.empty((2, 2, n + 1), np.int64)
        sizes = np.empty((2, n + 1))  # of the jumps, at a point where all signs are right
        starts, signs = sets[0, 0], sets[0, 1]
        found, dual = np.empty(n, np.int64), np.empty(n)
        for p in range(count + 1):
            starts[p], signs[p], sizes[0, p] = warm_starts[p], warm_signs[p], 1.0
        polynomial_only = np.isinf(lam)
        lam = 0.0 if polynomial_only else lam
        best, saved, listed, careful, moved = np.inf, 0, 0, False, True

        for _ in range(_MAX_SOLVES):
            objective = solve(work, m, starts, signs, count, lam)
            step = _first_sign_change(coefficients, signs, sizes[0], count)
            if step <= 1:
                moved |= step > 0
                count = _drop(coefficients, sets[0], sizes[0], count, step if careful else np.inf)
                continue
            if not careful and not objective < best and saved:
                count, careful, moved = saved, True, False
                _copy(sets, sizes, 1, 0, count)
                continue
            if not moved and count == saved - listed:
                # In exact arithmetic a violator survives, so these are as large as the rounding.
                if not _negligible(dual, listed, lam):
                    lam = np.nan
                break
            best, careful, moved = min(best, objective), False, True
            listed = violations(work, m, starts, signs, count, lam, found, dual)
            if polynomial_only:
                for j in range(listed):
                    lam = max(lam, abs(dual[j]))
            if polynomial_only or not listed:
                break
            count = saved = _add(coefficients, sets[0], sizes[0], count, found, dual, listed)
            _copy(sets, sizes, 0, 1, count)
        else:
            lam = np.nan

        fitted, c, nodes = np.empty(n), scratch(0.0), scratch(0.0)
        for p in range(count):
            take_piece(work, m, p, starts[p], c, nodes)
            for i in range(starts[p], starts[p + 1]):
                fitted[i] = value(x, m, c, nodes, i)
        ends = count + 1
        return lam, fitted, starts[:ends].copy(), signs[:ends].copy(), coefficients[:count].copy()

    return trend_filter


@inline
def _jump(coefficients: Floats, signs: Ints, p: int) -> float:
    """The jump into piece p: positive if it has the sign it should."""
    return float(signs[p] * (coefficients[p, -1] - coefficients[p - 1, -1]))


@inline
def _crossing(size: float, jump: float) -> float:
    """How far from `size` towards `jump` the sign changes: in [0, 1], or inf if it does not."""
    return np.inf if jump > 0 else size / (size - jump) if size > 0 else 0.0


@inline
def _first_sign_change(coefficients: Floats, signs: Ints, sizes: Floats, count: int) -> float:
    step = np.inf
    for p in range(1, count):
        step = min(step, _crossing(sizes[p], _jump(coefficients, signs, p)))
    return step


@inline
def _drop(coefficients: Floats, knots: Ints, sizes: Floats, count: int, step: float) -> int:
    """Move `step` of the way to the solution, dropping the knots whose sign changes by then."""
    kept, step = 1, min(step, 1.0)
    for p in range(1, count + 1):
        jump = _jump(coefficients, knots[1], p) if p < count else 1.0
        if _crossing(sizes[p], jump) > step:
            knots[0, kept], knots[1, kept] = knots[0, p], knots[1, p]
            sizes[kept] = sizes[p] + step * (jump - sizes[p])
            kept += 1
    return kept - 1


@inline
def _add(
    coefficients: Floats,
    knots: Ints,
    sizes: Floats,
    count: int,
    found: Ints,
    dual: Floats,
    listed: int,
) -> int:
    """Merge in the violators, which run from right to left, as knots with a jump of 0."""
    p, j = count, 0
    for place in range(count + listed, 0, -1):
        if j < listed and found[j] > knots[0, p]:
            knots[0, place], knots[1, place] = found[j], 1 if dual[j] > 0 else -1
            sizes[place] = 0.0
            j += 1
        else:
            sizes[place] = _jump(coefficients, knots[1], p) if p < count else 0.0
            knots[0, place], knots[1, place] = knots[0, p], knots[1, p]
            p -= 1
    return count + listed


@inline
def _copy(sets: Ints, sizes: Floats, source: int, target: int, count: int) -> None:
    for p in range(count + 1):
        sets[target, 0, p], sets[target, 1, p] = sets[source, 0, p], sets[source, 1, p]
        sizes[target, p] = sizes[source, p]


@inline
def _negligible(dual: Floats, listed: int, lam: float) -> bool:
    worst = 0.0
    for j in range(listed):
        worst = max(worst, abs(dual[j]))
    return worst <= lam * (1 + 1e-5)
