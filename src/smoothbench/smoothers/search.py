"""The search for lam, for smoothers whose df and score are smooth functions of t = log lam.

A coarse scan covers the whole range, so that a second minimum is not missed. One more batch of
evaluations, at Chebyshev nodes around the best point, then fixes the minimum by interpolation.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from smoothbench.fit import Floats
from smoothbench.smoothers.base import MAX_LAM, PATH_LENGTH
from smoothbench.smoothers.kernels.chain import WIDTH

_BATCH = WIDTH // 2  # evaluations that cost as much as one
_STEP = 2.4  # of the scan; a component of the fit takes about 4 in t to switch from on to off
DEPTH = 37.0  # this far below the start in t, the penalty is lost in the rounding of the data
_NEARLY_NULL = 0.02  # df above the null space's at which the range ends
_CEILING = np.log(MAX_LAM)

_NODES = (1 - np.cos(np.linspace(0, np.pi, _BATCH + 2))) / 2
_DENSE = np.linspace(0, 1, 2049)
_INTERPOLATE = np.linalg.solve(
    chebvander(2 * _NODES - 1, _BATCH + 1).T, chebvander(2 * _DENSE - 1, _BATCH + 1).T
)


Measure = Callable[[Floats], tuple[Floats, Floats, Floats]]


class Search:
    """Minimises over the range from df = `cap` (or the most df there are) to nearly `null_df`.

    `measure(t)` gives df, the score, and a bound under the score at all larger t. The scan starts
    from `start`, a guess at the rough end, and ends early once that bound rules out the rest.
    """

    def __init__(self, measure: Measure, start: float, null_df: int, cap: float) -> None:
        self._measure, self._null_df = measure, null_df
        self._floor = start - DEPTH + _BATCH * _STEP
        self._cap = max(cap * (1 - 1e-6), null_df + 2 * _NEARLY_NULL)
        scan = self._evaluate(start + _STEP * np.arange(_BATCH))
        while self._short_of_null(scan) and not scan[3, -1] > self._allowed(scan).min():
            scan = self._widen(scan, upwards=True)
        while (
            scan[1, 0] < self._cap and scan[1, 0] - scan[1, 1] > 0.01 and scan[0, 0] > self._floor
        ):
            scan = self._widen(scan, upwards=False)
        self._scan = self._trim(scan)  # rows: t, df, score, bound
        scores = self._allowed(self._scan)
        self._best, edge = int(scores.argmin()), int(np.isfinite(scores).argmax())
        # The score may fall below the scan's best only between its first allowed point and the cap.
        self._rival = edge if 0 < edge < self._best and scan[2, edge - 1] < scores.min() else None

    def lower_bound(self) -> float:
        """What `minimum` could reach: a parabola through the scan's best points, and a margin."""
        if self._rival:
            return -np.inf
        around = self._scan[2, max(self._best - 1, 0) : self._best + 2].tolist()
        if len(around) < 3 or around[0] < around[1]:  # at an end of the range
            return float(2 * min(around) - max(around))
        left, best, right = around
        bend = left + right - 2 * best + 1e-12
        return float(best - (left - right) ** 2 / (4 * bend) - 0.1 * bend)

    def minimum(self) -> tuple[float, float]:
        """(lam, score) at the best point of the range."""
        places = [self._best, self._rival] if self._rival else [self._best]
        return min(map(self._minimum_near, places), key=lambda found: found[1])

    def _minimum_near(self, place: int) -> tuple[float, float]:
        left, right = max(place - 1, 0), min(place + 1, self._scan.shape[1] - 1)
        t, df, score = self._zoom(self._scan[:, left], self._scan[:, right])
        allowed = df <= self._cap
        best = int(np.argmin(np.where(allowed, score, np.inf)))
        at_cap = best > 0 and not allowed[best - 1]
        return self.lam_at(self._cap) if at_cap else float(np.exp(t[best])), float(score[best])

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
        """Equal steps in log lam across the range, from the smoothest fit to the roughest."""
        scan = self._scan
        while self._short_of_null(scan):
            scan = self._widen(scan, upwards=True)
        t, df = self._trim(scan)[:2]
        if df[0] > self._cap:
            roughest = self.lam_at(self._cap)
        else:  # leave out the stretch where df has stopped growing
            roughest = min(np.exp(t[np.flatnonzero(df >= df[0] - 0.02)[-1]]), self.minimum()[0])
        return np.geomspace(np.exp(t[-1]), roughest, PATH_LENGTH)

    def _short_of_null(self, scan: Floats) -> bool:
        return bool(scan[1, -1] > self._null_df + _NEARLY_NULL and scan[0, -1] < _CEILING)

    def _trim(self, scan: Floats) -> Floats:
        return scan[:, : max(3, 1 + np.count_nonzero(scan[1] > self._null_df + _NEARLY_NULL))]

    def _allowed(self, scan: Floats) -> Floats:
        return np.where(scan[1] <= self._cap, scan[2], np.inf)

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
