"""Statistics of a window that moves along an array, which is mirrored at its ends."""

import numpy as np
from scipy.ndimage import rank_filter

from smoothbench.fit import Floats


def running_mean(values: Floats, size: int) -> Floats:
    return np.convolve(_mirrored(values, size // 2), np.full(size, 1 / size), "valid")


def running_rank(values: Floats, size: int, rank: int | None = None) -> Floats:
    """The value of this rank, by default the median, among the `size` around each."""
    half = size // 2
    ranked = rank_filter(_mirrored(values, half), half if rank is None else rank, size)
    return np.asarray(ranked[half:-half])


def _mirrored(values: Floats, reach: int) -> Floats:
    """scipy's own padding reads outside an array that is shorter than its window."""
    if reach >= len(values):
        return np.pad(values, reach, mode="reflect")
    return np.concatenate([values[reach:0:-1], values, values[: -reach - 2 : -1][1:]])
