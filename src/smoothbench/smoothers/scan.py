"""The coarse scan over t = log lam: how far it must go, and which of its points is best.

`Search` runs these functions on lists, as plain Python. `search_many` compiles them.
A scan has its df, scores and bounds in order of t, so from rough to smooth.
"""

import math
from typing import Any

from smoothbench.selection import REACH, verdict
from smoothbench.smoothers.base import MAX_LAM
from smoothbench.smoothers.kernels.compiling import inline

Values = Any  # a list of floats, or an array in a kernel

NEARLY_NULL = 0.02  # df above the null space's at which the range ends
FLAT = 1e-3  # a step that adds fewer df than this ends the range on the rough side
CEILING = math.log(MAX_LAM)
ROUGHER, DONE, SMOOTHER = -1, 0, 1

inline(verdict)


@inline
def next_move(
    t: Values,
    df: Values,
    score: Values,
    bound: Values,
    floor: float,
    null_df: int,
    cap: float,
    rows: float,
) -> tuple[int, int, int, int]:
    """Which way to extend the scan, if any; the start and end of its useful part; and its best.

    It goes towards the null space first, and then once towards interpolation, to under `floor`.
    """
    end = len(t)
    if t[0] > floor and short_of_null(t, df, null_df):
        best = _best(df, score, 0, end, rows)
        if not bound[end - 1] > score[best]:  # or the bound rules out the rest
            return SMOOTHER, 0, end, best
    start, end = useful_part(df, null_df)
    best = _best(df, score, start, end, rows)
    unexplored = best == start or df[start] < min(cap, (1 - REACH) * rows)
    return ROUGHER if unexplored and can_roughen(t, df, start, floor) else DONE, start, end, best


@inline
def short_of_null(t: Values, df: Values, null_df: int) -> bool:
    return bool(df[len(t) - 1] > null_df + NEARLY_NULL and t[len(t) - 1] < CEILING)


@inline
def can_roughen(t: Values, df: Values, start: int, floor: float) -> bool:
    return bool(df[start] - df[start + 1] > FLAT and t[start] > floor)


@inline
def useful_part(df: Values, null_df: int) -> tuple[int, int]:
    """Without the stretches at either end where df stands still."""
    start, end = 0, 1
    for each in df:
        if each > null_df + NEARLY_NULL:
            end += 1
    end = min(max(3, end), len(df))
    while start < end - 3 and df[start + 1] - df[start + 2] < FLAT:
        start += 1
    return start, end


@inline
def around(df: Values, start: int, end: int, best: int) -> tuple[int, int]:
    """The points on either side of the minimum; the best itself if the fit no longer moves."""
    if best == start and df[start] - df[start + 1] < FLAT:
        return best, best
    return max(best - 1, start), min(best + 1, end - 1)


@inline
def _best(df: Values, score: Values, start: int, end: int, rows: float) -> int:
    """By the rule of `selection`."""
    best = end - 1
    for i in range(end - 2, start - 1, -1):
        wins, ended = verdict(rows, rows - df[i], score[i], rows - df[best], score[best])
        if wins:
            best = i
        if ended:
            break
    # The scan's steps are long, but the score is smooth: a fall is no leap into another valley.
    while best > start and score[best - 1] < score[best]:
        best -= 1
    return best
