"""An exact solver for trend filtering: a primal active-set method, started from a nearby lam.

Given its knots and the signs of their jumps, the fit is a least-squares problem (see `pieces`).
What is left is to find them, in rounds:

1. Propose the present knots, and a new one wherever the dual most exceeds lam.
2. Settle the proposal: solve, drop the knots whose jumps have the wrong sign, and repeat.

The fit is optimal once there is nothing to propose.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import factorial
from typing import NamedTuple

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

_MAX_ROUNDS = 50_000
_WARM_RATIO = 4.0  # a longer jump in lam is quicker in steps
_WIDENING = 4  # of the radius, each time that a proposal has to be settled again
_PRIME = 1_000_000_007  # its multiples run through any shorter list in a scattered order


@dataclass(eq=False)
class Solution:
    """Piece p starts at point starts[p] and has coefficients[p], in the form of `pieces`."""

    lam: float
    fitted: Floats
    starts: Ints
    signs: Ints
    coefficients: Floats
    rss: float | None = None  # from a solver that cannot lose digits, and so needs no check

    @property
    def df(self) -> int:
        """Knots + degree + 1."""
        return sum(self.coefficients.shape) - 1


class Solver:
    """Minimises  0.5 * sum w (y - f)^2 + lam * |D^(degree+1) f|_1  for distinct, sorted x."""

    def __init__(self, x: Floats, weights: Floats, y: Floats, degree: int) -> None:
        self._terms, self._scale = degree + 1, factorial(degree)
        self._work = new_work(x, weights, y, self._terms)

    def polynomial(self) -> Solution:
        """The fit without knots. Its lam is the least at which it is the solution."""
        return self._run(np.inf, np.array([0, len(self._work.y)]), np.zeros(2, np.int64))

    def solve(self, lam: float, near: Solution) -> Solution:
        """From the solution at another lam."""
        while near.lam > _WARM_RATIO * lam and near.df < len(self._work.y):
            near = self._run(near.lam / _WARM_RATIO, near.starts, near.signs)
        return self._run(lam, near.starts, near.signs)

    def _run(self, lam: float, warm_starts: Ints, warm_signs: Ints) -> Solution:
        n, run = len(self._work.y), _kernel(self._terms)
        fitted, knots = np.empty(n), np.empty((2, n + 1), np.int64)
        pieces = len(warm_starts) - 1
        knots[0, : pieces + 1], knots[1, : pieces + 1] = warm_starts, warm_signs
        scaled, pieces = run(*self._work, knots, pieces, lam * self._scale, fitted)
        coefficients = self._work.coefficients[:pieces].copy()
        if scaled != scaled:
            raise ArithmeticError(
                "the trend filter cannot be solved accurately here: use a lower degree, "
                "or bin x if its gaps differ by many powers of ten"
            )
        starts, signs = knots[0, : pieces + 1].copy(), knots[1, : pieces + 1].copy()
        return Solution(scaled / self._scale, fitted, starts, signs, coefficients)


class Knots(NamedTuple):
    """Room for a set of knots, of which as many are in use as there are pieces, and one more.

    `jumps` holds their sizes at a feasible point: one where each has its sign, or is 0.
    """

    starts: Ints
    signs: Ints
    jumps: Floats


@cache
def _kernel(m: int) -> Callable[..., tuple[float, int]]:
    @kernel
    def trend_filter(
        x: Floats,
        weights: Floats,
        y: Floats,
        reduced: Floats,
        reduced_end: Ints,
        ahead: Floats,
        coefficients: Floats,
        starts_and_signs: Ints,
        pieces: int,
        lam: float,
        fitted: Floats,
    ) -> tuple[float, int]:
        """Move the knots to their optimum. Returns lam, or NaN on failure, and the pieces.

        A lam of inf asks for the polynomial, and for the least lam that gives it.
        """
        work, n = Work(x, weights, y, reduced, reduced_end, ahead, coefficients), len(y)
        knots = Knots(starts_and_signs[0], starts_and_signs[1], np.empty(n + 1))
        proposal = Knots(np.empty(n + 1, np.int64), np.empty(n + 1, np.int64), np.empty(n + 1))
        violators, duals, suspects = np.empty(n, np.int64), np.empty(n), np.empty(n, np.int64)
        steps = np.empty(n + 1)
        for p in range(pieces + 1):
            knots.jumps[p] = 1.0
        polynomial_only = lam == np.inf
        lam = 0.0 if polynomial_only else lam
        least_objective, radius, proposed_pieces = np.inf, 1, 0
        suspect_count, probes_left, probes_made = 0, 0, 0

        for _ in range(_MAX_ROUNDS):
            # Dropping every wrong knot at once is quick, but may not lower the objective. Then
            # the proposal is settled again with a wider radius, which in the end cannot fail.
            while True:
                pieces, objective = _settle(work, m, knots, pieces, lam, radius, steps)
                if objective < least_objective or radius >= proposed_pieces:
                    break
                pieces, radius = proposed_pieces, _WIDENING * radius
                _copy(proposal, knots, pieces)

            new_knots = 0
            if not proposed_pieces or _changed(knots, pieces, proposal, proposed_pieces):
                least_objective, radius = min(least_objective, objective), min(radius, _WIDENING)
                new_knots, suspect_count, largest_dual = violations(
                    work, m, knots.starts, knots.signs, pieces, lam, violators, duals, suspects
                )
                probes_left = 2 * suspect_count
                if polynomial_only:
                    lam = largest_dual
                    break
            if not new_knots:
                if not probes_left:
                    break
                # Where the dual is lost in rounding (beside a huge gap or weight), ask the primal:
                # probe each suspect point as a knot of each sign, one at a time.
                probes_left, probes_made = probes_left - 1, probes_made + 1
                probe = probes_made * _PRIME % (2 * suspect_count)
                violators[0], duals[0] = suspects[probe // 2], probe % 2 - 0.5
                new_knots, radius = 1, n + 1
            _insert(coefficients, knots, pieces, violators, duals, new_knots)
            pieces = proposed_pieces = pieces + new_knots
            _copy(knots, proposal, pieces)
        else:
            lam = np.nan

        _evaluate(work, m, knots.starts, pieces, fitted)
        return lam, pieces

    return trend_filter


@inline
def _settle(
    work: Work, m: int, knots: Knots, pieces: int, lam: float, radius: int, steps: Floats
) -> tuple[int, float]:
    """Solve and drop knots until every jump has its sign. Returns the pieces and the objective."""
    while True:
        objective = solve(work, m, knots.starts, knots.signs, pieces, lam)
        remaining = _drop(work.coefficients, knots, pieces, radius, steps)
        if remaining == pieces:
            return pieces, objective
        pieces = remaining


@inline
def _drop(coefficients: Floats, knots: Knots, pieces: int, radius: int, steps: Floats) -> int:
    """Move each jump towards the solution, up to the first sign change within `radius` knots of it.

    Drops the knots that arrive at 0, and returns the number of pieces left. With a radius that
    spans all knots, this is the line search of Lawson and Hanson's non-negative least squares.
    """
    for p in range(pieces + 1):
        steps[p] = 1.0
    for p in range(1, pieces):
        crossing = _crossing(knots.jumps[p], _jump(coefficients, knots.signs, p))
        if crossing < 1:
            for q in range(max(p - radius, 0), min(p + radius, pieces) + 1):
                steps[q] = min(steps[q], crossing)
    kept = 1
    for p in range(1, pieces + 1):
        target = _jump(coefficients, knots.signs, p) if p < pieces else 1.0
        if _crossing(knots.jumps[p], target) > steps[p]:
            knots.starts[kept], knots.signs[kept] = knots.starts[p], knots.signs[p]
            knots.jumps[kept] = knots.jumps[p] + steps[p] * (target - knots.jumps[p])
            kept += 1
    return kept - 1


@inline
def _jump(coefficients: Floats, signs: Ints, p: int) -> float:
    """The jump into piece p: positive if it has the sign it should, and is more than rounding."""
    after, before = coefficients[p, -1], coefficients[p - 1, -1]
    return float(signs[p] * (after - before) - 1e-12 * (abs(after) + abs(before)))


@inline
def _crossing(jump: float, target: float) -> float:
    """How far from `jump` towards `target` the sign changes: in [0, 1], or inf if it does not."""
    return np.inf if target > 0 else jump / (jump - target) if jump > 0 else 0.0


@inline
def _insert(
    coefficients: Floats, knots: Knots, pieces: int, violators: Ints, duals: Floats, count: int
) -> None:
    """Merge in `count` violators, which run from right to left, as knots with a jump of 0."""
    p, j = pieces, 0
    for place in range(pieces + count, 0, -1):
        if j < count and violators[j] > knots.starts[p]:
            knots.starts[place], knots.signs[place] = violators[j], 1 if duals[j] > 0 else -1
            knots.jumps[place] = 0.0
            j += 1
        else:
            knots.jumps[place] = _jump(coefficients, knots.signs, p) if p < pieces else 0.0
            knots.starts[place], knots.signs[place] = knots.starts[p], knots.signs[p]
            p -= 1


@inline
def _changed(knots: Knots, pieces: int, proposal: Knots, proposed_pieces: int) -> bool:
    """Whether the knots differ from those before the proposal, whose new ones have no jump."""
    p = 1
    for q in range(1, proposed_pieces):
        if proposal.jumps[q] > 0:
            if knots.starts[p] != proposal.starts[q]:
                return True
            p += 1
    return p != pieces


@inline
def _copy(source: Knots, target: Knots, pieces: int) -> None:
    for p in range(pieces + 1):
        target.starts[p], target.signs[p] = source.starts[p], source.signs[p]
        target.jumps[p] = source.jumps[p]


@inline
def _evaluate(work: Work, m: int, starts: Ints, pieces: int, fitted: Floats) -> None:
    coefficients, nodes = scratch(0.0), scratch(0.0)
    for p in range(pieces):
        take_piece(work, m, p, starts[p], coefficients, nodes)
        for i in range(starts[p], starts[p + 1]):
            fitted[i] = value(work.x, m, coefficients, nodes, i)
