"""The fits that are blended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.local_penalty import MEMORIES, LocalSplines
from smoothbench.smoothers.ensemble.partition import Posterior, partition_posterior
from smoothbench.smoothers.ensemble.series import Series

_PARTITION_PRIOR = 0.2  # its share of the blend before the data are seen


class Members(NamedTuple):
    """One column of `fits` and posterior `variances` for each member, and its prior weight."""

    fits: Floats
    variances: Floats
    prior: Floats

    def joined(self, other: "Members") -> "Members":
        return Members(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))


def fit_members(
    series: Series, cautious: Series, pilot: Posterior, orders: Sequence[int]
) -> Members:
    """The piecewise polynomial, which is fitted to `cautious`, and then the splines by order."""
    n, width = len(series.y), len(MEMORIES)
    fits, variances = np.empty((2, n, 1 + width * len(orders)))
    # The pilot tells which degrees this signal uses, and how long its pieces are.
    degrees = (pilot.pieces + 0.3) / np.sum(pilot.pieces + 0.3)
    rate = np.sqrt(max(2, pilot.pieces.sum()) / (8 * n))
    partition = partition_posterior(cautious, rate * degrees)
    fits[:, 0] = partition.mean
    variances[:, 0] = partition.variance * series.variance / cautious.variance
    for place, order in enumerate(orders):
        splines, columns = LocalSplines(series, order), spline_columns(place)
        fits[:, columns], variances[:, columns] = splines.solve(splines.penalties())
    prior = np.full(fits.shape[1], (1 - _PARTITION_PRIOR) / (fits.shape[1] - 1))
    prior[0] = _PARTITION_PRIOR
    return Members(fits, variances, prior)


def spline_columns(place: int) -> slice:
    """Of the splines whose order has this place in the list."""
    return slice(1 + place * len(MEMORIES), 1 + (place + 1) * len(MEMORIES))
