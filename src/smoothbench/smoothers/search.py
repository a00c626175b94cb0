"""The search for lam, for smoothers whose df and score are smooth functions of t = log lam.

A coarse scan covers the whole range, so that a second minimum is not missed. One more batch of
evaluations, at Chebyshev nodes around the best point, then fixes the minimum by interpolation.
"""

import math
from collections.abc import Callable
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from smoothbench.fit import Floats
from smoothbench.selection import REACH
from smoothbench.smoothers.base import PATH_LENGTH
from smoothbench.smoothers.kernels.chain import WIDTH
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.scan import (
    CEILING,
    DONE,
    SMOOTHER,
    around,
    can_roughen,
    next_move,
    short_of_null,
    useful_part,
)

BATCH = WIDTH // 2  # evaluations that cost as much as one
STEP = 2.4  # of the scan; a component of the fit takes about 4 in t to switch from on to off
DEPTH = 37.0  # this far below the start in t, the penalty is lost in the rounding of the data

_NODES = (1 - np.cos(np.linspace(0, np.pi, BATCH + 2))) / 2
INNER_NODES = _NODES[1:-1]
STEPS = STEP * np.arange(BATCH)
_DENSE = np.linspace(0, 1, 2049)
INTERPOLATE: Floats = np.linalg.solve(
    chebvander(2 * _NODES - 1, BATCH + 1).T, chebvander(2 * _DENSE - 1, BATCH + 1).T
).T.astype(float, order="C")
_STRIDE = 32  # the dense points are searched by this many at a time, and then one by one

Scores = tuple[Floats, Floats, Floats]
_AtNodes = tuple[float, Floats, float]  # values at the first, the inner and the last nodes
Measure = Callable[[Floats], Scores]


class Scan(NamedTuple):
    """Evaluations in order of t. Lists, as arrays this short are several times slower."""

    t: list[float]
    df: list[float]
    score: list[float]
    bound: list[float]

    def part(self, start: int, end: int) -> "Scan":
        t, df, score, bound = self
        return Scan(t[start:end], df[start:end], score[start:end], bound[start:end])


class Minimum(NamedTuple):
    lam: float
    score: float
    df: float


def floor_under(start: float) -> float:
    """A scan that has passed this t goes no further towards interpolation."""
    return start - DEPTH + BATCH * STEP


def lattice_batches(start: float) -> int:
    """The most that a scan can take: one under `start`, and the others up to the ceiling."""
    return 3 + int(max(CEILING - start, 0) / (BATCH * STEP))


class Search:
    """Minimises over the range from interpolation, or df = `cap`, to nearly `null_df`.

    `measure(t)` gives df, the score, and a bound under the score at all larger t. The scan starts
    from `start`, a guess at the rough end, and ends early once that bound rules out the rest.
    Given `rows`, the score is on the scale of log GCV, and `selection` rules out false minima.
    Given `near`, a guess at the best t, it starts there and goes rougher only while scores fall.
    """

    def __init__(
        self,
        measure: Measure,
        start: float,
        null_df: int,
        cap: float = np.inf,
        *,
        rows: float = np.inf,
        near: float | None = None,
    ) -> None:
        self._measure, self._null_df, self._cap, self._rows = measure, null_df, cap, rows
        self._floor = floor_under(start)
        first_t, explored_df = (start, cap) if near is None else (near - STEPS[-1] / 2, 0.0)
        scan = self._evaluate(max(first_t, start) + STEPS)
        while True:
            move, first, end, best = next_move(*scan, self._floor, null_df, explored_df, rows)
            if move == DONE:
                break
            scan = self._widen(scan, upwards=move == SMOOTHER)
        self._scan, self._best = scan.part(first, end), best - first
        self._minimum: Minimum | None = None

    def lower_bound(self) -> float:
        """What `minimum` could reach: a parabola through the scan's best points, and a margin."""
        near = self._scan.score[max(self._best - 1, 0) : self._best + 2]
        if len(near) < 3:  # at an end of the range
            return float(2 * min(near) - max(near))
        left, best, right = near
        bend = left + right - 2 * best + 1e-12
        return float(best - (left - right) ** 2 / (4 * bend) - 0.1 * bend)

    def rough_lam(self) -> float:
        """Where that parabola is least. It costs nothing, and will do for a start."""
        if not 0 < self._best < len(self._scan.t) - 1 or self._scan.df[self._best - 1] > self._cap:
            return self.minimum().lam
        left, best, right = self._scan.score[self._best - 1 : self._best + 2]
        shift = (left - right) / (2 * (left + right - 2 * best) + 1e-12)
        return math.exp(self._scan.t[self._best] + STEP * min(max(shift, -0.5), 0.5))

    def least_lam(self) -> float:
        """A bound under the lam of `minimum`, which costs nothing."""
        return math.exp(self._scan.t[max(self._best - 1, 0)])

    def coarse_minimum(self) -> tuple[float, float]:
        """The score and t of the scan's best point."""
        return self._scan.score[self._best], self._scan.t[self._best]

    def least_df(self) -> float:
        """About the least df that `minimum` could have: half a step of the scan smoother."""
        near = self._scan.df[self._best : self._best + 2]
        return sum(near) / len(near)

    def minimum(self) -> Minimum:
        if self._minimum is None:
            self._minimum = self._refine()
        return self._minimum

    def _refine(self) -> Minimum:
        scan, best = self._scan, self._best
        left, right = around(scan.df, 0, len(scan.t), best)
        if left == right:
            t, df, score = scan.t[0], scan.df[0], scan.score[0]
        else:
            dfs, scores = self._zoom(scan, left, right)
            share, df, score = least_of_interpolant(INTERPOLATE, *dfs, *scores)
            t = scan.t[left] + share * (scan.t[right] - scan.t[left])
        if df > self._cap:
            return Minimum(self.lam_at(self._cap), score, self._cap)
        return Minimum(math.exp(t), score, df)

    def lam_at(self, df: float) -> float:
        if df < self._null_df:
            raise ValueError(f"df must be at least {self._null_df}, the df of the polynomial fit")
        scan = self._scan
        while scan.df[-1] > df + 1e-7 and scan.t[-1] < CEILING:
            scan = self._widen(scan, upwards=True)
        while scan.df[0] < df - 1e-7 and scan.t[0] > self._floor:
            scan = self._widen(scan, upwards=False)
        if scan.df[0] < df * (1 - 1e-6):
            raise ValueError(f"df must be at most {max(scan.df):.6g} for these data; got {df:g}")
        right = min(max(sum(each > df for each in scan.df), 1), len(scan.t) - 1)
        dfs = INTERPOLATE @ np.hstack(self._zoom(scan, right - 1, right)[0])
        share = np.interp(-df, -dfs, _DENSE)
        return math.exp(scan.t[right - 1] + share * (scan.t[right] - scan.t[right - 1]))

    def grid(self) -> Floats:
        """Equal steps in log lam, from the smoothest fit to the roughest that the search allows."""
        scan, best = self._scan, self.minimum()
        last_df = self._rows - REACH * (self._rows - best.df)
        while short_of_null(scan.t, scan.df, self._null_df):
            scan = self._widen(scan, upwards=True)
        while scan.df[0] < last_df and can_roughen(scan.t, scan.df, 0, self._floor):
            scan = self._widen(scan, upwards=False)
        t, df = np.array(scan.part(*useful_part(scan.df, self._null_df))[:2])
        if df[0] > last_df:
            roughest = self.lam_at(last_df)
        else:  # leave out the stretch where df has stopped growing
            roughest = np.exp(t[np.flatnonzero(df >= df[0] - 0.02)[-1]])
        return np.geomspace(np.exp(t[-1]), min(roughest, best.lam), PATH_LENGTH)

    def _evaluate(self, t: Floats) -> Scan:
        df, score, bound = self._measure(t)
        return Scan(t.tolist(), df.tolist(), score.tolist(), bound.tolist())

    def _widen(self, scan: Scan, upwards: bool) -> Scan:
        if upwards:
            left, right = scan, self._evaluate(scan.t[-1] + STEP + STEPS)
        else:
            left, right = self._evaluate(scan.t[0] - BATCH * STEP + STEPS), scan
        return Scan(*map(add, left, right))

    def _zoom(self, scan: Scan, left: int, right: int) -> tuple[_AtNodes, _AtNodes]:
        """df and the score at the Chebyshev nodes between two points of the scan."""
        t = INNER_NODES * (scan.t[right] - scan.t[left])
        t += scan.t[left]
        df, score, _ = self._measure(t)
        return (scan.df[left], df, scan.df[right]), (scan.score[left], score, scan.score[right])


@kernel
def least_of_interpolant(
    interpolate: Floats,
    first_df: float,
    dfs: Floats,
    last_df: float,
    first_score: float,
    scores: Floats,
    last_score: float,
) -> tuple[float, float, float]:
    """Where the score is least, as a share of the interval; and df and the score there."""
    best, least = 0, np.inf
    first, end = 0, len(interpolate)
    for stride in _STRIDE, 1:
        for point in range(first, end, stride):
            score = _interpolated(interpolate, point, first_score, scores, last_score)
            if score < least:
                best, least = point, score
        first, end = max(best - stride, 0), min(best + stride + 1, end)
    df = _interpolated(interpolate, best, first_df, dfs, last_df)
    return best / (len(interpolate) - 1), df, least


@inline
def _interpolated(
    interpolate: Floats, point: int, first: float, inner: Floats, last: float
) -> float:
    total = interpolate[point, 0] * first + interpolate[point, BATCH + 1] * last
    for j in range(BATCH):
        total += interpolate[point, j + 1] * inner[j]
    return float(total)
