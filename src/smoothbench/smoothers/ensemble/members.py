"""The fits that are blended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.local_penalty import MEMORIES, LocalSplines
from smoothbench.smoothers.ensemble.partition import partition_posterior
from smoothbench.smoothers.ensemble.series import Series

_PARTITION_PRIOR = 0.25  # its share of the blend before the data are seen
_SHORT = 0.1  # of the mean length of a piece. Shorter ones are more often chance than signal
_ORDER_PRIORS = {2: 0.6, 4: 0.22, 6: 0.18}  # within the rest. High orders wag at the ends


class Member(NamedTuple):
    fit: Floats
    variance: Floats  # of its posterior
    prior: float


def fit_members(
    series: Series, cautious: Series, pieces: Floats, orders: Sequence[int]
) -> list[Member]:
    """The piecewise polynomial, which is fitted to `cautious`, and then the splines by order."""
    members: list[Member] = []
    unit = (1 - _PARTITION_PRIOR) / len(MEMORIES) / sum(_ORDER_PRIORS[each] for each in orders)
    for order in reversed(orders):  # the highest needs the most memory while it is fitted
        prior = unit * _ORDER_PRIORS[order]
        fits, variances = _local_splines(series, order)
        members[:0] = [Member(*pair, prior) for pair in zip(fits.T, variances.T, strict=True)]
    # The pilot tells which degrees this signal uses, and how long its pieces are.
    degrees = (pieces + 0.3) / np.sum(pieces + 0.3)
    rate = np.sqrt(max(2, pieces.sum()) / (8 * len(series.y)))
    short = _SHORT * len(series.y) / max(2, pieces.sum())
    partition = partition_posterior(cautious, rate * degrees, short)
    variance = partition.variance * series.variance / cautious.variance
    return [Member(partition.mean, variance, _PARTITION_PRIOR), *members]


def _local_splines(series: Series, order: int) -> Floats:
    splines = LocalSplines(series, order)
    return splines.solve(splines.penalties())


def spline_columns(place: int) -> slice:
    """The places among the members of the splines whose order has this place among the orders."""
    return slice(1 + place * len(MEMORIES), 1 + (place + 1) * len(MEMORIES))
