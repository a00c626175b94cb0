"""An exact solver for trend filtering: a primal active-set method, warm-started from the last lam.

Each round adds a knot at the worst violator of each run of the dual, and drops the knots whose
jumps come out with the wrong sign. If that fails to lower the objective, the round is redone
with more care: each jump moves only as far as the first sign change among its neighbours. The
neighbourhood grows until it is the line search of Lawson and Hanson's NNLS, which cannot fail.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import factorial
from threading import Lock

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.lanes import scratch
from smoothbench.smoothers.kernels.pieces import (
    Work,
    new_work,
    solve,
    take_piece,
    value,
    violations,
)

_MAX_SOLVES = 100_000
_PRIME = 1_000_000_007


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
        self._in_use = Lock()  # threads may share a model, and so this workspace

    def polynomial(self) -> Solution:
        """The fit without knots. Its lam is the least at which it is the solution."""
        return self._run(np.inf, np.array([0, len(self._work.y)]), np.zeros(2, np.int64))

    def solve(self, lam: float, near: Solution) -> Solution:
        return self._run(lam, near.starts, near.signs)

    def _run(self, lam: float, starts: Ints, signs: Ints) -> Solution:
        run = _kernel(self._data[-1])
        with self._in_use:
            scaled, fitted, starts, signs, coefficients = run(
                *self._work, starts, signs, lam * self._scale
            )
        if np.isnan(scaled):
            raise ArithmeticError(
                "the trend filter cannot be solved accurately here: use a lower degree, "
                "or bin x if its gaps differ by many powers of ten"
            )
        return Solution(scaled / self._scale, fitted, starts, signs, coefficients)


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
        """A Solution's fields. Its lam is NaN on failure, and the largest dual if given inf."""
        work = Work(x, weights, y, reduced, reduced_end, ahead, coefficients)
        n, count = len(y), len(warm_starts) - 1
        # Row 0 is the set on trial; row 1 the last optimum, with the violators added to it.
        sets = np.empty((2, 2, n + 1), np.int64)
        sizes = np.empty((2, n + 1))  # of the jumps, at a point where all signs are right
        starts, signs = sets[0, 0], sets[0, 1]
        found, dual, steps = np.empty(n, np.int64), np.empty(n), np.empty(n + 1)
        doubtful = np.empty(n, np.int64)
        for p in range(count + 1):
            starts[p], signs[p], sizes[0, p] = warm_starts[p], warm_signs[p], 1.0
        polynomial_only = np.isinf(lam)
        lam = 0.0 if polynomial_only else lam
        best, reach, saved, doubted, untried, turn = np.inf, 1, 0, 0, 0, 0

        for _ in range(_MAX_SOLVES):
            objective = solve(work, m, starts, signs, count, lam)
            before, count = count, _drop(coefficients, sets[0], sizes[0], count, reach, steps)
            if count < before:
                continue
            if reach < saved and not objective < best:
                count, reach = saved, 4 * reach
                _copy(sets, sizes, 1, 0, count)
                continue
            listed = 0
            if not (saved and _none_added(sets, sizes[1], count, saved)):
                best, reach = min(best, objective), min(reach, 4)
                listed, doubted, bound = violations(
                    work, m, starts, signs, count, lam, found, dual, doubtful
                )
                untried = 2 * doubted
                if polynomial_only:
                    lam = bound
                    break
            if not listed:
                if not untried:
                    break
                # Where the dual is lost in rounding (beside a huge gap or weight), ask the primal:
                # try each point as a knot of each sign, in a scattered order.
                untried, turn = untried - 1, turn + 1
                trial = turn * _PRIME % (2 * doubted)
                found[0], dual[0], listed, reach = doubtful[trial // 2], trial % 2 - 0.5, 1, n + 1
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
    """The jump into piece p: positive if it has the sign it should, and is more than rounding."""
    after, before = coefficients[p, -1], coefficients[p - 1, -1]
    return float(signs[p] * (after - before) - 1e-12 * (abs(after) + abs(before)))


@inline
def _crossing(size: float, jump: float) -> float:
    """How far from `size` towards `jump` the sign changes: in [0, 1], or inf if it does not."""
    return np.inf if jump > 0 else size / (size - jump) if size > 0 else 0.0


@inline
def _drop(
    coefficients: Floats, knots: Ints, sizes: Floats, count: int, reach: int, steps: Floats
) -> int:
    """Move each jump towards the solution, up to the first sign change within `reach` knots of it.

    Drops the knots that arrive at 0, and returns the number of pieces left.
    """
    steps[: count + 1] = 1.0
    for p in range(1, count):
        crossing = _crossing(sizes[p], _jump(coefficients, knots[1], p))
        if crossing < 1:
            for q in range(max(p - reach, 0), min(p + reach, count) + 1):
                steps[q] = min(steps[q], crossing)
    kept = 1
    for p in range(1, count + 1):
        jump = _jump(coefficients, knots[1], p) if p < count else 1.0
        if _crossing(sizes[p], jump) > steps[p]:
            knots[0, kept], knots[1, kept] = knots[0, p], knots[1, p]
            sizes[kept] = sizes[p] + steps[p] * (jump - sizes[p])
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
def _none_added(sets: Ints, saved_sizes: Floats, count: int, saved: int) -> bool:
    """Whether the set on trial is just the last optimum again."""
    p = 1
    for q in range(1, saved):
        if saved_sizes[q] > 0:
            if sets[0, 0, p] != sets[1, 0, q]:
                return False
            p += 1
    return p == count
