"""`Search` for the scores of a `HeldOut`, with the scan and the refinement in kernels.

The default rule may search by four scores. On a short signal, Python would take most of the time.
"""

import math

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.held_out import HeldOut, fill_scores
from smoothbench.smoothers.kernels.chain import Chain
from smoothbench.smoothers.kernels.compiling import kernel
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.scan import DONE, SMOOTHER, around, next_move
from smoothbench.smoothers.search import (
    BATCH,
    INNER_NODES,
    INTERPOLATE,
    STEP,
    STEPS,
    Minimum,
    Scan,
    Scores,
    Search,
    floor_under,
    lattice_batches,
    least_of_interpolant,
)

_NOTHING = -1
_LAMS = np.exp(STEPS)


class Lattice:
    """The `HeldOut.sums` of one chain, in batches of a scan. Batch 1 is where a scan starts."""

    def __init__(self, basis: Basis, chain: Chain, held_out: HeldOut) -> None:
        self.basis, self.chain, self.held_out = basis, chain, held_out
        self.origin = basis.rough_log_lam - BATCH * STEP
        self.sums = np.full((lattice_batches(basis.rough_log_lam), 4, BATCH), float(_NOTHING))
        self._zooms: dict[tuple[int, int], Floats] = {}
        self.add(1)

    def add(self, batch: int) -> None:
        lams = _LAMS * math.exp(self.origin + batch * BATCH * STEP)
        self.sums[batch] = self.held_out.solve(self.chain, lams)

    def between(self, left: int, right: int) -> Floats:
        """At the Chebyshev nodes between two points."""
        if (left, right) not in self._zooms:
            lams = np.exp(INNER_NODES * (STEP * (right - left)) + (self.origin + STEP * left))
            self._zooms[left, right] = self.held_out.solve(self.chain, lams)
        return self._zooms[left, right]


class RuleSearch(Search):
    """By one of `HeldOut.scores`. `rows` is as for `Search`."""

    def __init__(self, lattice: Lattice, rule: int, soft_cap: float, rows: float) -> None:
        basis, held_out = lattice.basis, lattice.held_out
        self._lattice, self._rule = lattice, (rule, *held_out.constants(rule), soft_cap)
        self._null_df, self._cap, self._minimum = basis.order, np.inf, None
        self._floor = floor_under(basis.rough_log_lam)
        self._rows = float(rows)
        self._table = np.empty((4, len(lattice.sums) * BATCH))
        limits = lattice.origin, self._floor, self._null_df, self._rows
        while True:
            wanted, *self._places = _walk(self._rule, lattice.sums, *limits, self._table)
            if wanted == _NOTHING:
                break
            lattice.add(wanted)
        self._best = self._places[2] - self._places[0]

    @cached_property
    def _scan(self) -> Scan:  # type: ignore[override]
        return Scan(*self._table[:, self._places[0] : self._places[1]].tolist())

    def _measure(self, log_lams: Floats) -> Scores:
        held_out, (rule, *_, soft_cap) = self._lattice.held_out, self._rule
        return held_out.scores(rule, held_out.sums(self._lattice.chain, np.exp(log_lams)), soft_cap)

    def least_lam(self) -> float:
        return math.exp(self._table[0, self._places[3]])

    def _refine(self) -> Minimum:
        _, _, best, left, right = self._places
        if left == right:
            t, df, score, _ = self._table[:, best].tolist()
        else:
            sums = self._lattice.between(left, right)
            t, df, score = _least(self._rule, sums, self._table, left, right, INTERPOLATE)
        return Minimum(math.exp(t), score, df)


_Rule = tuple[int, float, float, float, float, float]


@kernel
def _walk(
    rule: _Rule, sums: Floats, origin: float, floor: float, null_df: int, rows: float, table: Floats
) -> tuple[int, int, int, int, int, int]:
    """Fills `table` with the fields of a `Scan`, until it wants a batch that has no sums yet.

    Returns that batch; the start, end and best point of the useful part; and the points around it.
    """
    scores, batch, low, high = np.empty((3, BATCH)), 1, BATCH, BATCH
    while sums[batch, 0, 0] != _NOTHING:
        fill_scores(rule[0], sums[batch], rule[1], rule[2], rule[3], rule[4], rule[5], scores)
        for i in range(BATCH):
            point = batch * BATCH + i
            table[0, point], table[1, point] = origin + STEP * point, scores[0, i]
            table[2, point], table[3, point] = scores[1, i], scores[2, i]
        low, high = min(low, batch * BATCH), max(high, (batch + 1) * BATCH)
        t, df, score, bound = (
            table[0, low:high],
            table[1, low:high],
            table[2, low:high],
            table[3, low:high],
        )
        move, start, end, best = next_move(t, df, score, bound, floor, null_df, np.inf, rows)
        if move == DONE:
            left, right = around(df, start, end, best)
            return _NOTHING, low + start, low + end, low + best, low + left, low + right
        batch = high // BATCH if move == SMOOTHER else 0
    return batch, 0, 0, 0, 0, 0


@kernel
def _least(
    rule: _Rule, sums: Floats, table: Floats, left: int, right: int, interpolate: Floats
) -> tuple[float, float, float]:
    inner = np.empty((3, BATCH))
    fill_scores(rule[0], sums, rule[1], rule[2], rule[3], rule[4], rule[5], inner)
    dfs = table[1, left], inner[0], table[1, right]
    scores = table[2, left], inner[1], table[2, right]
    share, df, score = least_of_interpolant(interpolate, *(dfs + scores))
    return table[0, left] + share * (table[0, right] - table[0, left]), df, score
