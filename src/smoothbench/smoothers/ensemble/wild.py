"""Values that belong to no kind of noise, such as 999 for a missing reading.

A long tail thins out by degrees. These few stand apart from it, so no model needs to see them.
"""

import numpy as np

from smoothbench.fit import Ints
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.ensemble.peaks import narrow_peaks
from smoothbench.smoothers.ensemble.points import FEWEST, Points
from smoothbench.smoothers.ensemble.running import running_rank

_GAP = 6.0  # the least ratio of a wild value's size to that of the largest ordinary one
_MOST = 0.04  # as a share of the rows. More are part of the noise
_FEWEST_ORDINARY = 8  # of the rows that stand out from their neighbours at all


def wild_rows(sample: Sample) -> Ints:
    """Where in the input a row lies far beyond both neighbours, and leaves them unmoved."""
    design, rows, u = sample.design, sample.design.rows, sample.design.u
    gaps = np.diff(u)
    remoteness = np.pad(np.maximum(gaps / running_rank(gaps, 15, 11), 1), 1, mode="edge")
    remoteness = np.maximum(remoteness[:-1], remoteness[1:])
    if design.group is not None:
        rows = rows[np.lexsort((design.row_weights[rows], sample.observed[rows], design.group))]
        remoteness = remoteness[design.group]
    y, root = sample.observed[rows] / sample.scale, np.sqrt(design.row_weights[rows])
    sizes = np.abs(y - running_rank(y, 3)) * root / remoteness

    ranked = np.sort(sizes[sizes > 0])[::-1]
    most = min(max(int(_MOST * len(y)), 2), len(ranked) - _FEWEST_ORDINARY)
    breaks = np.flatnonzero(ranked[:-1] > _GAP * ranked[1:])
    if not np.any(breaks < most):
        return rows[:0]
    ordinary = ranked[breaks[breaks < most][-1] + 1]
    distances = np.abs(y - running_rank(y, 9)) * root
    moved = np.pad(distances > 1.5 * ordinary, 1)
    wild = (sizes > ordinary) & ~moved[:-2] & ~moved[2:]
    if wild.any() and len(u) >= FEWEST:
        on_peaks = narrow_peaks(Points.of(sample))
        wild &= ~(on_peaks if design.group is None else on_peaks[design.group])
    # A code repeats exactly, so two in a row do not vouch for each other.
    wild |= np.isin(y, y[wild]) & (distances > _GAP * ordinary)
    return np.asarray(rows[wild])
