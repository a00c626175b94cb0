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
_PATIENCE = 45.0  # degrees of freedom between fresh draws, on average
_STEADYING, _END = 10.0, 1.5  # a power of the variance at an end, and the df over which it fades


class Blend(NamedTuple):
    mean: Floats
    variance: Floats  # the members' own, and their spread about the mean
    df: float
    weights: NDArray[np.float32]  # one column for each member


def blend(
    series: Series, members: Sequence[Member], price: Floats | float, steady: bool = False
) -> Blend:
    """A hidden chain picks one member at each point, and now and then draws afresh from the prior.

    A member's likelihood at a point is exp(-SURE / temperature), and its weight is its posterior
    there. `price` is a factor on SURE's charge for variance at each point.

    If `steady`, the mean leans towards the members of least variance near an end.
    """
    typical = sum(member.variance for member in members) / len(members)
    assert isinstance(typical, np.ndarray)
    weights = _weights(series, members, price, typical)
    mean, steady_variance, total = np.zeros((3, len(series.y)))
    # Only one side holds an end in place, and a member that wags there would rule the derivatives.
    used = np.cumsum(series.leverage(typical))
    from_end = np.minimum(used, used[-1] - used) / _END
    near = np.flatnonzero(from_end < 8)
    steadying = steady * _STEADYING * np.exp(-from_end[near])
    for weight, member in zip(weights.T, members, strict=True):
        tilted = weight.copy()
        tilted[near] *= np.clip(member.variance[near] / typical[near], 0.5, 2) ** -steadying
        total += tilted
        mean += tilted * member.fit
        steady_variance += tilted * member.variance
    mean /= total
    variance = np.zeros(len(mean))
    for weight, member in zip(weights.T, members, strict=True):
        variance += weight * (member.variance + (member.fit - mean) ** 2)
    df = float(series.leverage(steady_variance / total).sum())
    return Blend(mean, variance, df, weights.astype(np.float32))


def _weights(
    series: Series, members: Sequence[Member], price: Floats | float, typical: Floats
) -> Floats:
    precisions = series.precisions / max(series.long_run, 1)
    risk = np.empty((len(series.y), len(members)))
    for column, member in zip(risk.T, members, strict=True):
        column[:] = (member.fit - series.y) ** 2 + 2 * price * member.variance
    risk -= risk.min(axis=1, keepdims=True)
    risk *= -precisions[:, None] / _TEMPERATURE
    likelihoods = np.exp(np.maximum(risk, -200.0, out=risk), out=risk)
    redraw = -np.expm1(-series.relative_gaps * precisions * typical / _PATIENCE)
    prior = np.array([member.prior for member in members])
    return markov.posterior(likelihoods, prior / prior.sum(), np.maximum(redraw, 1e-12))
