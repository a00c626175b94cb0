"""The search for lam, for smoothers whose df and score are smooth functions of t = log lam.

A coarse scan covers the whole range, so that a second minimum is not missed. One more batch of
evaluations, at Chebyshev nodes around the best point, then fixes the minimum by interpolation.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from smoothbench.fit import Floats
from smoothbench.smoothers.base import MAX_LAM, PATH_LENGTH
from smoothbench.smoothers.chain import WIDTH

_BATCH = WIDTH // 2  # evaluations that cost as much as one
_STEP = 2.4  # of the scan; a component of the fit takes about 4 in t to switch from on to off
DEPTH = 37.0  # this far below the guess in t, the penalty is lost in the rounding of the data
_NEARLY_NULL = 0.02  # df above the null space's at which the range ends
_CEILING = np.log(MAX_LAM)

_NODES = (1 - np.cos(np.linspace(0, np.pi, _BATCH + 2))) / 2
_DENSE = np.linspace(0, 1, 2049)
_INTERPOLATE = np.linalg.solve(
    chebvander(2 * _NODES - 1, _BATCH + 1).T, chebvander(2 * _DENSE - 1, _BATCH + 1).T
)


class Search:
    """`measure(t)` gives df and the score to minimise. `guess` is widened until it holds the range.

    The range runs from df = `cap` (or the most df there are) down to nearly `null_df`.
    """

    def __init__(
        self,
        measure: Callable[[Floats], tuple[Floats, Floats]],
        guess: tuple[float, float],
        null_df: int,
        cap: float,
    ) -> None:
        self._measure, self._null_df = measure, null_df
        self._floor = guess[0] - DEPTH + _BATCH * _STEP
        self._cap = max(cap * (1 - 1e-6), null_df + 2 * _NEARLY_NULL)
        count = _BATCH * max(1, int(np.ceil((guess[1] - guess[0] + _STEP) / _STEP / _BATCH)))
        self._step = max((guess[1] - guess[0]) / (count - 1), _STEP / 2)
        scan = self._evaluate(guess[0] + self._step * np.arange(count))
        while scan[1, -1] > null_df + _NEARLY_NULL and scan[0, -1] < _CEILING:
            scan = self._widen(scan, upwards=True)
        while (
            scan[1, 0] < self._cap and scan[1, 0] - scan[1, 1] > 0.01 and scan[0, 0] > self._floor
        ):
            scan = self._widen(scan, upwards=False)
        last = max(2, int(np.argmax(scan[1] <= null_df + _NEARLY_NULL)))
        self._scan = scan[:, : last + 1]  # rows: t, df, score
        self._best = int(np.argmin(np.where(self._scan[1] <= self._cap, self._scan[2], np.inf)))

    def lower_bound(self) -> float:
        """What `minimum` could reach: a parabola through the scan's best points, and a margin."""
        around = self._scan[2, max(self._best - 1, 0) : self._best + 2].tolist()
        if len(around) < 3 or around[0] < around[1]:  # at an end of the range
            return float(2 * min(around) - max(around))
        left, best, right = around
        bend = left + right - 2 * best + 1e-12
        return float(best - (left - right) ** 2 / (4 * bend) - 0.1 * bend)

    def minimum(self) -> tuple[float, float]:
        """(lam, score) at the best point of the range."""
        left, right = max(self._best - 1, 0), min(self._best + 1, self._scan.shape[1] - 1)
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
        t, df, _ = self._scan
        if df[0] > self._cap:
            roughest = self.lam_at(self._cap)
        else:  # leave out the stretch where df has stopped growing
            roughest = min(np.exp(t[np.flatnonzero(df >= df[0] - 0.02)[-1]]), self.minimum()[0])
        return np.geomspace(np.exp(t[-1]), roughest, PATH_LENGTH)

    def _evaluate(self, t: Floats) -> Floats:
        return np.array([t, *self._measure(t)])

    def _widen(self, scan: Floats, upwards: bool) -> Floats:
        steps = self._step * np.arange(1, _BATCH + 1)
        if upwards:
            return np.hstack([scan, self._evaluate(scan[0, -1] + steps)])
        return np.hstack([self._evaluate(scan[0, 0] - steps[::-1]), scan])

    def _zoom(self, left: Floats, right: Floats) -> Floats:
        inner = self._evaluate(left[0] + (right[0] - left[0]) * _NODES[1:-1])
        return np.concatenate([left[:, None], inner, right[:, None]], axis=1) @ _INTERPOLATE
