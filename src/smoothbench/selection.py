"""How far towards interpolation GCV may go, for our smoothers and for plugins alike.

Near interpolation GCV is a ratio of two small, noisy numbers, and often dips below its true
minimum by chance. But a barely resolved signal does need those df. So the search walks from smooth
to rough, and judges each fit by the residual df that it keeps, as a share of the best fit's so far:

    half or more        it competes on its GCV
    less                it must win by two standard errors of log RSS, 2 sqrt(2 / residual df)
    under a quarter     and if it loses, the search ends

While GCV keeps falling, the best fit moves along and takes the limit with it.
This file needs only numpy, as it also runs in plugins' own environments.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Fit, Floats

REACH = 0.25
# A df ignores that weights or knots came from y, and a search over settings exploits that. So
# between settings each df counts 1.4 times: log GCV gains this, times df / n.
SETTING_PRICE = 2 * 0.4
_TRUSTED = 0.5
_NO_DF = 1e-7  # residual df under which a fit interpolates, and its GCV is 0 / 0


def verdict(
    rows: float, left: float, score: float, best_left: float, best_score: float
) -> tuple[bool, bool]:
    """Whether a fit that leaves these df beats the best so far, and whether it ends the search."""
    if left < _NO_DF:  # only the end of a descent that has all but arrived there
        wins = best_left <= min(4.0, REACH * rows)
    else:
        margin = 0.0 if left >= _TRUSTED * best_left else 2 * math.sqrt(2 / left)
        wins = score + margin < best_score
    return wins, not wins and left < REACH * best_left


class Walk:
    """The rule above, for a path that is computed one fit at a time, from smooth to rough.

    `best` is the place of the chosen fit among those offered, and `ended` says to offer no more.
    """

    def __init__(self, rows: float) -> None:
        self._rows, self._offered = rows, 0
        self._best_left, self._best_score = 0.0, math.inf
        self.best, self.ended = 0, False

    def offer(self, df: float, log_gcv: float) -> None:
        left = self._rows - df
        wins, self.ended = True, False
        if self._offered:
            wins, self.ended = verdict(self._rows, left, log_gcv, self._best_left, self._best_score)
        if wins:
            self.best, self._best_left, self._best_score = self._offered, left, log_gcv
        self._offered += 1


def walk(rows: float, dfs: Iterable[float], log_gcvs: Iterable[float]) -> tuple[int, int]:
    """(place of the chosen fit, number of fits looked at), for fits from smooth to rough."""
    search, looked_at = Walk(rows), 0
    for df, score in zip(dfs, log_gcvs, strict=True):
        search.offer(df, score)
        looked_at += 1
        if search.ended:
            break
    return search.best, looked_at


def log_gcv(rows: float, rss: Floats, df: Floats | float) -> Floats:
    """log GCV, up to a constant."""
    left = np.maximum(rows - df, 1e-9)
    return np.asarray(np.log(np.maximum(rss, 1e-300)) - 2 * np.log(left))


def choose(
    rows: float, rss: Floats, df: Floats, price: float = 0.0
) -> tuple[int, NDArray[np.bool_]]:
    """(place of GCV's choice, which fits its search looks at), for a path in any order."""
    order = np.lexsort((-rss, df))
    scores = log_gcv(rows, rss, df) + price * df / rows
    best, looked_at = walk(rows, df[order].tolist(), scores[order].tolist())
    searched = np.zeros(len(df), bool)
    searched[order[:looked_at]] = True
    return int(order[best]), searched


def least_gcv(path: Sequence[Fit], y: Floats, price: float = 0.0) -> Fit:
    """GCV's choice among unweighted fits that report their df. `price` is as `SETTING_PRICE`."""
    rss = np.array([np.sum((y - fit.fitted) ** 2) for fit in path])
    return path[choose(len(y), rss, np.array([fit.df for fit in path], float), price)[0]]
