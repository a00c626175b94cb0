"""The search for lam, for smoothers whose df and score are smooth functions of t = log lam.

A coarse scan covers the whole range, so that a second minimum is not missed. One more batch of
evaluations, at Chebyshev nodes around the best point, then fixes the minimum by interpolation.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from smoothbench.fit import Floats
from smoothbench.selection import REACH, walk
from smoothbench.smoothers.base import MAX_LAM, PATH_LENGTH
from smoothbench.smoothers.kernels.chain import WIDTH

_BATCH = WIDTH // 2  # evaluations that cost as much as one
_STEP = 2.4  # of the scan; a component of the fit takes about 4 in t to switch from on to off
DEPTH = 37.0  # this far below the start in t, the penalty is lost in the rounding of the data
_NEARLY_NULL = 0.02  # df above the null space's at which the range ends
_FLAT = 1e-3  # a step that adds fewer df than this ends the range on the rough side
_CEILING = np.log(MAX_LAM)

_NODES = (1 - np.cos(np.linspace(0, np.pi, _BATCH + 2))) / 2
_DENSE = np.linspace(0, 1, 2049)
_INTERPOLATE = np.linalg.solve(
    chebvander(2 * _NODES - 1, _BATCH + 1).T, chebvander(2 * _DENSE - 1, _BATCH + 1).T
)


Scores = tuple[Floats, Floats, Floats]
Measure = Callable[[Floats], Scores]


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
        scan = self._evaluate(start + _STEP * np.arange(_BATCH))
        while self._short_of_null(scan) and not scan[3, -1] > scan[2, self._best_of(scan)]:
            scan = self._widen(scan, upwards=True)
        scan = self._trim(scan)
        best, looked_at = self._best_of(scan), min(cap, (1 - REACH) * rows)
        while (best == 0 or scan[1, 0] < looked_at) and self._can_roughen(scan):
            scan = self._trim(self._widen(scan, upwards=False))
            best = self._best_of(scan)
        self._scan, self._best = scan, best  # rows of the scan: t, df, score, bound
        self._minimum: Minimum | None = None

    def lower_bound(self) -> float:
        """What `minimum` could reach: a parabola through the scan's best points, and a margin."""
        around = self._scan[2, max(self._best - 1, 0) : self._best + 2].tolist()
        if len(around) < 3:  # at an end of the range
            return float(2 * min(around) - max(around))
        left, best, right = around
        bend = left + right - 2 * best + 1e-12
        return float(best - (left - right) ** 2 / (4 * bend) - 0.1 * bend)

    def minimum(self) -> Minimum:
        if self._minimum is None:
            self._minimum = self._refine()
        return self._minimum

    def _refine(self) -> Minimum:
        scan, best = self._scan, self._best
        if best == 0 and scan[1, 0] - scan[1, 1] < _FLAT:  # the fit no longer moves
            t, df, score = scan[:3, 0]
        else:
            right = min(best + 1, scan.shape[1] - 1)
            dense = self._zoom(scan[:, max(best - 1, 0)], scan[:, right])
            t, df, score = dense[:, dense[2].argmin()]
        if df > self._cap:
            return Minimum(self.lam_at(self._cap), float(score), self._cap)
        return Minimum(math.exp(t), float(score), float(df))

    def lam_at(self, df: float) -> float:
        if df < self._null_df:
            raise ValueError(f"df must be at least {self._null_df}, the df of the polynomial fit")
        scan = self._scan
        while scan[1, -1] > df + 1e-7 and scan[0, -1] < _CEILING:
            scan = self._widen(scan, upwards=True)
        while scan[1, 0] < df - 1e-7 and scan[0, 0] > self._floor:
            scan = self._widen(scan, upwards=False)
        if scan[1, 0] < df * (1 - 1e-6):
            raise ValueError(f"df must be at most {scan[1].max():.6g} for these data; got {df:g}")
        right = int(np.clip(np.count_nonzero(scan[1] > df), 1, scan.shape[1] - 1))
        t, dfs, _ = self._zoom(scan[:, right - 1], scan[:, right])
        return float(np.exp(np.interp(-df, -dfs, t)))

    def grid(self) -> Floats:
        """Equal steps in log lam, from the smoothest fit to the roughest that the search allows."""
        scan, best = self._scan, self.minimum()
        last_df = self._rows - REACH * (self._rows - best.df)
        while self._short_of_null(scan):
            scan = self._widen(scan, upwards=True)
        while scan[1, 0] < last_df and self._can_roughen(scan):
            scan = self._widen(scan, upwards=False)
        t, df = self._trim(scan)[:2]
        if df[0] > last_df:
            roughest = self.lam_at(last_df)
        else:  # leave out the stretch where df has stopped growing
            roughest = np.exp(t[np.flatnonzero(df >= df[0] - 0.02)[-1]])
        return np.geomspace(np.exp(t[-1]), min(roughest, best.lam), PATH_LENGTH)

    def _best_of(self, scan: Floats) -> int:
        dfs, scores = scan[1:3].tolist()
        best = len(dfs) - 1 - walk(self._rows, reversed(dfs), reversed(scores))[0]
        # The scan's steps are long, but the score is smooth: a fall is no leap into another valley.
        while best > 0 and scores[best - 1] < scores[best]:
            best -= 1
        return best

    def _can_roughen(self, scan: Floats) -> bool:
        return bool(scan[1, 0] - scan[1, 1] > _FLAT and scan[0, 0] > self._floor)

    def _short_of_null(self, scan: Floats) -> bool:
        return bool(scan[1, -1] > self._null_df + _NEARLY_NULL and scan[0, -1] < _CEILING)

    def _trim(self, scan: Floats) -> Floats:
        """Without the stretches at either end where df stands still."""
        dfs = scan[1].tolist()
        end = max(3, 1 + sum(df > self._null_df + _NEARLY_NULL for df in dfs))
        start = 0
        while start < end - 3 and dfs[start + 1] - dfs[start + 2] < _FLAT:
            start += 1
        return scan[:, start:end]

    def _evaluate(self, t: Floats) -> Floats:
        return np.array([t, *self._measure(t)])

    def _widen(self, scan: Floats, upwards: bool) -> Floats:
        steps = _STEP * np.arange(1, _BATCH + 1)
        if upwards:
            return np.concatenate([scan, self._evaluate(scan[0, -1] + steps)], axis=1)
        return np.concatenate([self._evaluate(scan[0, 0] - steps[::-1]), scan], axis=1)

    def _zoom(self, left: Floats, right: Floats) -> Floats:
        inner = self._evaluate(left[0] + (right[0] - left[0]) * _NODES[1:-1])
        return np.concatenate([left[:, None], inner, right[:, None]], axis=1)[:3] @ _INTERPOLATE
