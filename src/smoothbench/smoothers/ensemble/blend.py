"""Mixes several fits, with weights that follow their estimated risk along x."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble import markov
from smoothbench.smoothers.ensemble.members import Member
from smoothbench.smoothers.ensemble.series import Series

_TEMPERATURE = 4.0  # the least at which exponential weights have an oracle bound (Leung, Barron)
_PATIENCE = 35.0  # degrees of freedom between fresh draws, on average


class Blend(NamedTuple):
    mean: Floats
    variance: Floats  # the members' own, and their spread about the mean
    df: float
    weights: NDArray[np.float32]  # one column for each member


def blend(series: Series, members: Sequence[Member], price: Floats | float) -> Blend:
    """A hidden chain picks one member at each point, and now and then draws afresh from the prior.

    A member's likelihood at a point is exp(-SURE / temperature), and its weight is its posterior
    there. `price` is a factor on SURE's charge for variance at each point.
    """
    weights = _weights(series, members, price)
    weighted = list(zip(weights.T, members, strict=True))
    mean, within, between = np.zeros((3, len(series.y)))
    for weight, member in weighted:
        mean += weight * member.fit
        within += weight * member.variance
    for weight, member in weighted:
        between += weight * (member.fit - mean) ** 2
    return Blend(
        mean, within + between, float(series.leverage(within).sum()), weights.astype(np.float32)
    )


def _weights(series: Series, members: Sequence[Member], price: Floats | float) -> Floats:
    precisions = series.precisions / max(series.long_run, 1)
    risk, variance = np.empty((len(series.y), len(members))), np.zeros(len(series.y))
    for column, member in zip(risk.T, members, strict=True):
        column[:] = (member.fit - series.y) ** 2 + 2 * price * member.variance
        variance += member.variance / len(members)
    risk -= risk.min(axis=1, keepdims=True)
    risk *= -precisions[:, None] / _TEMPERATURE
    likelihoods = np.exp(np.maximum(risk, -200.0, out=risk), out=risk)
    redraw = -np.expm1(-series.relative_gaps * precisions * variance / _PATIENCE)
    prior = np.array([member.prior for member in members])
    return markov.posterior(likelihoods, prior / prior.sum(), np.maximum(redraw, 1e-12))
