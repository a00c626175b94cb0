"""`Search.minimum` for many scores at once. Those that need the same lam are measured together."""

from collections.abc import Callable, Iterator

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.kernels.compiling import kernel
from smoothbench.smoothers.scan import DONE, SMOOTHER, around, next_move
from smoothbench.smoothers.search import (
    BATCH,
    INNER_NODES,
    INTERPOLATE,
    STEP,
    Minimum,
    floor_under,
    lattice_batches,
    least_of_interpolant,
)

_NOTHING = -1


class Found:
    """A finished search, from its row of `search_many`."""

    def __init__(self, row: Floats) -> None:
        lam, score, df, self._least_lam = row.tolist()
        self._minimum = Minimum(lam, score, df)

    def minimum(self) -> Minimum:
        return self._minimum

    def least_lam(self) -> float:
        return float(self._least_lam)


def search_many(
    measure: Callable[[Floats, Ints], Floats], start: float, null_df: int, rows: Floats
) -> Floats:
    """There is a search for each of `rows`. The arguments are otherwise those of `Search`.

    Each gives a row, for `Found`.
    `measure(t, which)` gives the `Scores` of those searches, in shape (searches, 3, len(t)).
    """
    t = start + STEP * np.arange(-BATCH, (lattice_batches(start) - 1) * BATCH)
    scans = np.empty((len(rows), 3, len(t)))
    extents, brackets = np.full((len(rows), 2), BATCH), np.empty((len(rows), 3), np.int64)
    wanted = np.full(len(rows), BATCH)
    while (wanted != _NOTHING).any():
        for first, which in _groups(wanted):
            scans[which, :, first : first + BATCH] = measure(t[first : first + BATCH], which)
        _advance(t, scans, floor_under(start), null_df, rows, wanted, extents, brackets)

    left, best, right = brackets.T
    df, score, _ = scans[np.arange(len(rows)), :, best].T
    found = np.column_stack([t[best], score, df])
    for bracket, which in _groups(np.where(left < right, left * len(t) + right, _NOTHING)):
        low, high = divmod(bracket, len(t))
        inner = measure(INNER_NODES * (t[high] - t[low]) + t[low], which)
        _refine(INTERPOLATE, t, scans, low, high, which, inner, found)
    found[:, 0] = np.exp(found[:, 0])
    return np.column_stack([found, np.exp(t[left])])


def _groups(labels: Ints) -> Iterator[tuple[int, Ints]]:
    for label in np.unique(labels[labels != _NOTHING]).tolist():
        yield label, np.flatnonzero(labels == label)


@kernel
def _advance(
    t: Floats,
    scans: Floats,
    floor: float,
    null_df: int,
    rows: Floats,
    wanted: Ints,
    extents: Ints,
    brackets: Ints,
) -> None:
    """Take in the batches that were `wanted`. Ask for the next, or bracket the best point."""
    for i in range(len(rows)):
        if wanted[i] == _NOTHING:
            continue
        low, high = min(extents[i, 0], wanted[i]), max(extents[i, 1], wanted[i] + BATCH)
        extents[i, 0], extents[i, 1] = low, high
        df, score, bound = scans[i, 0, low:high], scans[i, 1, low:high], scans[i, 2, low:high]
        move, start, end, best = next_move(
            t[low:high], df, score, bound, floor, null_df, np.inf, rows[i]
        )
        wanted[i] = _NOTHING if move == DONE else high if move == SMOOTHER else low - BATCH
        left, right = around(df, start, end, best)
        brackets[i, 0], brackets[i, 1], brackets[i, 2] = low + left, low + best, low + right


@kernel
def _refine(
    interpolate: Floats,
    t: Floats,
    scans: Floats,
    low: int,
    high: int,
    which: Ints,
    inner: Floats,
    found: Floats,
) -> None:
    for place, i in enumerate(which):
        dfs = scans[i, 0, low], inner[place, 0], scans[i, 0, high]
        scores = scans[i, 1, low], inner[place, 1], scans[i, 1, high]
        share, df, score = least_of_interpolant(interpolate, *(dfs + scores))
        found[i, 0], found[i, 1], found[i, 2] = t[low] + share * (t[high] - t[low]), score, df
