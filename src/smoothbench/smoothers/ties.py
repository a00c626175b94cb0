"""Which x count as the same: replicates whose x was jittered or rounded, but no real structure."""

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats

_CLOSE = 1e-6  # a gap under this share of the typical gap may be a tie
_ISOLATED = 1e-3  # replicates span less than this share of the gaps on either side of them
_BURST_SIZE = 20  # this many distinct x may hold a curve of their own,
_BURST_WIDTH = 1e-7  # if they span over this share of the gaps beside them, or come steadily:
_STEADY = 0.25  # with no gap under this share of their mean
_ROUNDING = 64 * float(np.finfo(float).eps)  # of the range of x


def real_gaps(x: Floats, gaps: Floats) -> NDArray[np.bool_]:
    """For each gap of the sorted x, whether it parts two distinct x.

    A run of very small gaps is one x, unless it is a burst of readings or is not set apart from
    its neighbours, as at the dense end of a logarithmic grid.
    """
    real = gaps > 0
    # The middle half's mean gap is at most twice the mean of all.
    if len(gaps) and gaps[gaps.argmin()] > (2 * _CLOSE / len(gaps) + _ROUNDING) * (x[-1] - x[0]):
        return real
    steps = gaps if np.count_nonzero(real) == len(real) else gaps[real]
    if not len(steps):
        return real
    quarter, rounding = (len(steps) + 1) // 4, _ROUNDING * (x[-1] - x[0])
    middle = steps[quarter : len(steps) - quarter]
    close = steps <= max(_CLOSE * middle.sum() / len(middle), rounding)
    if np.count_nonzero(close):
        real[real] = steps > np.maximum(_tolerances(steps, close), rounding)
    return real


def _tolerances(steps: Floats, close: NDArray[np.bool_]) -> Floats:
    """The largest tie at each step: any, in a run of replicates; else by that run's own scale."""
    starts, ends = np.flatnonzero(np.diff(close, prepend=False, append=False)).reshape(-1, 2).T
    counts = ends - starts
    firsts = np.cumsum(counts) - counts
    width = np.add.reduceat(steps[close], firsts)
    padded = np.concatenate([[np.inf], steps, [np.inf]])
    beside = np.minimum(padded[starts], padded[ends + 1])
    steady = np.minimum.reduceat(steps[close], firsts) > _STEADY * width / counts
    burst = (counts + 1 >= _BURST_SIZE) & (steady | (width > _BURST_WIDTH * beside))
    replicates = (width <= _ISOLATED * beside) & ~burst
    tolerances = np.zeros(len(steps))
    tolerances[close] = np.repeat(np.where(replicates, np.inf, _CLOSE * width / counts), counts)
    return tolerances
