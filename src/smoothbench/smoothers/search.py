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
from smoothbench.selection import REACH, walk
from smoothbench.smoothers.base import MAX_LAM, PATH_LENGTH
from smoothbench.smoothers.kernels.chain import WIDTH
from smoothbench.smoothers.kernels.compiling import inline, kernel

_BATCH = WIDTH // 2  # evaluations that cost as much as one
_STEP = 2.4  # of the scan; a component of the fit takes about 4 in t to switch from on to off
DEPTH = 37.0  # this far below the start in t, the penalty is lost in the rounding of the data
NEARLY_NULL = 0.02  # df above the null space's at which the range ends
_FLAT = 1e-3  # a step that adds fewer df than this ends the range on the rough side
_CEILING = math.log(MAX_LAM)

_NODES = (1 - np.cos(np.linspace(0, np.pi, _BATCH + 2))) / 2
_INNER_NODES = _NODES[1:-1]
_STEPS = _STEP * np.arange(_BATCH)
_DENSE = np.linspace(0, 1, 2049)
_INTERPOLATE: Floats = np.linalg.solve(
    chebvander(2 * _NODES - 1, _BATCH + 1).T, chebvander(2 * _DENSE - 1, _BATCH + 1).T
).T.astype(float, order="C")
_STRIDE = 32  # the dense points are searched by this many at a time, and then one by one

Scores = tuple[Floats, Floats, Floats]
_AtNodes = tuple[float, Floats, float]  # values at the first, the inner and the last nodes
Measure = Callable[[Floats], Scores]


class _Scan(NamedTuple):
    """Evaluations in order of t. Lists, as arrays this short are several times slower."""

    t: list[float]
    df: list[float]
    score: list[float]
    bound: list[float]


class Minimum(NamedTuple):
    lam: float
    score: float
    df: float


class Search:
    """Minimises over the range from interpolation, or df = `cap`, to nearly `null_df`.

    `measure(t)` gives df, the score, and a bound under the score at all larger t. The scan starts
    from `start`, a guess at the rough end, and ends early once that bound rules out the rest.
    Given `rows`, the score is on the scale of log GCV, and `selection` rules out false minima.
    """

    def __init__(
        self,
        measure: Measure,
        start: float,
        null_df: int,
        cap: float = np.inf,
        *,
        rows: float = np.inf,
    ) -> None:
        self._measure, self._null_df, self._cap, self._rows = measure, null_df, cap, rows
        self._floor = start - DEPTH + _BATCH * _STEP
        self._judged: tuple[_Scan, int] | None = None
        scan = self._evaluate(start + _STEPS)
        while self._short_of_null(scan) and not self._rules_out_the_rest(scan):
            scan = self._widen(scan, upwards=True)
        scan = self._trim(scan)
        best, looked_at = self._best_of(scan), min(cap, (1 - REACH) * rows)
        while (best == 0 or scan.df[0] < looked_at) and self._can_roughen(scan):
            scan = self._trim(self._widen(scan, upwards=False))
            best = self._best_of(scan)
        self._scan, self._best = scan, best
        self._minimum: Minimum | None = None

    def lower_bound(self) -> float:
        """What `minimum` could reach: a parabola through the scan's best points, and a margin."""
        around = self._scan.score[max(self._best - 1, 0) : self._best + 2]
        if len(around) < 3:  # at an end of the range
            return float(2 * min(around) - max(around))
        left, best, right = around
        bend = left + right - 2 * best + 1e-12
        return float(best - (left - right) ** 2 / (4 * bend) - 0.1 * bend)

    def least_lam(self) -> float:
        """A bound under the lam of `minimum`, which costs nothing."""
        return math.exp(self._scan.t[max(self._best - 1, 0)])

    def minimum(self) -> Minimum:
        if self._minimum is None:
            self._minimum = self._refine()
        return self._minimum

    def _refine(self) -> Minimum:
        scan, best = self._scan, self._best
        if best == 0 and scan.df[0] - scan.df[1] < _FLAT:  # the fit no longer moves
            t, df, score = scan.t[0], scan.df[0], scan.score[0]
        else:
            left, right = max(best - 1, 0), min(best + 1, len(scan.t) - 1)
            dfs, scores = self._zoom(scan, left, right)
            share, df, score = _least_of_interpolant(_INTERPOLATE, *dfs, *scores)
            t = scan.t[left] + share * (scan.t[right] - scan.t[left])
        if df > self._cap:
            return Minimum(self.lam_at(self._cap), score, self._cap)
        return Minimum(math.exp(t), score, df)

    def lam_at(self, df: float) -> float:
        if df < self._null_df:
            raise ValueError(f"df must be at least {self._null_df}, the df of the polynomial fit")
        scan = self._scan
        while scan.df[-1] > df + 1e-7 and scan.t[-1] < _CEILING:
            scan = self._widen(scan, upwards=True)
        while scan.df[0] < df - 1e-7 and scan.t[0] > self._floor:
            scan = self._widen(scan, upwards=False)
        if scan.df[0] < df * (1 - 1e-6):
            raise ValueError(f"df must be at most {max(scan.df):.6g} for these data; got {df:g}")
        right = min(max(sum(each > df for each in scan.df), 1), len(scan.t) - 1)
        dfs = _INTERPOLATE @ np.hstack(self._zoom(scan, right - 1, right)[0])
        share = np.interp(-df, -dfs, _DENSE)
        return math.exp(scan.t[right - 1] + share * (scan.t[right] - scan.t[right - 1]))

    def grid(self) -> Floats:
        """Equal steps in log lam, from the smoothest fit to the roughest that the search allows."""
        scan, best = self._scan, self.minimum()
        last_df = self._rows - REACH * (self._rows - best.df)
        while self._short_of_null(scan):
            scan = self._widen(scan, upwards=True)
        while scan.df[0] < last_df and self._can_roughen(scan):
            scan = self._widen(scan, upwards=False)
        t, df = np.array(self._trim(scan)[:2])
        if df[0] > last_df:
            roughest = self.lam_at(last_df)
        else:  # leave out the stretch where df has stopped growing
            roughest = np.exp(t[np.flatnonzero(df >= df[0] - 0.02)[-1]])
        return np.geomspace(np.exp(t[-1]), min(roughest, best.lam), PATH_LENGTH)

    def _best_of(self, scan: _Scan) -> int:
        if self._judged and self._judged[0] is scan:
            return self._judged[1]
        scores = scan.score
        best = len(scores) - 1 - walk(self._rows, reversed(scan.df), reversed(scores))[0]
        # The scan's steps are long, but the score is smooth: a fall is no leap into another valley.
        while best > 0 and scores[best - 1] < scores[best]:
            best -= 1
        self._judged = scan, best
        return best

    def _rules_out_the_rest(self, scan: _Scan) -> bool:
        bound = scan.bound[-1]
        return bound > min(scan.score) and bound > scan.score[self._best_of(scan)]

    def _can_roughen(self, scan: _Scan) -> bool:
        return scan.df[0] - scan.df[1] > _FLAT and scan.t[0] > self._floor

    def _short_of_null(self, scan: _Scan) -> bool:
        return scan.df[-1] > self._null_df + NEARLY_NULL and scan.t[-1] < _CEILING

    def _trim(self, scan: _Scan) -> _Scan:
        """Without the stretches at either end where df stands still."""
        dfs, least = scan.df, self._null_df + NEARLY_NULL
        start, end = 0, len(dfs)
        if min(dfs) <= least:
            end = max(3, 1 + sum(df > least for df in dfs))
        while start < end - 3 and dfs[start + 1] - dfs[start + 2] < _FLAT:
            start += 1
        if start == 0 and end >= len(dfs):
            return scan
        return _Scan(*[each[start:end] for each in scan])

    def _evaluate(self, t: Floats) -> _Scan:
        df, score, bound = self._measure(t)
        return _Scan(t.tolist(), df.tolist(), score.tolist(), bound.tolist())

    def _widen(self, scan: _Scan, upwards: bool) -> _Scan:
        if upwards:
            left, right = scan, self._evaluate(scan.t[-1] + _STEP + _STEPS)
        else:
            left, right = self._evaluate(scan.t[0] - _BATCH * _STEP + _STEPS), scan
        return _Scan(*map(add, left, right))

    def _zoom(self, scan: _Scan, left: int, right: int) -> tuple[_AtNodes, _AtNodes]:
        """df and the score at the Chebyshev nodes between two points of the scan."""
        t = _INNER_NODES * (scan.t[right] - scan.t[left])
        t += scan.t[left]
        df, score, _ = self._measure(t)
        return (scan.df[left], df, scan.df[right]), (scan.score[left], score, scan.score[right])


@kernel
def _least_of_interpolant(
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
    total = interpolate[point, 0] * first + interpolate[point, _BATCH + 1] * last
    for j in range(_BATCH):
        total += interpolate[point, j + 1] * inner[j]
    return float(total)
