"""Mixes several fits, with weights that follow their estimated risk along x."""

import math

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.kernels.compiling import kernel

_TEMPERATURE = 4.0  # the least at which exponential weights have an oracle bound (Leung, Barron)
_PATIENCE = 35.0  # degrees of freedom between fresh draws, on average


@kernel
def blend(
    y: Floats, precisions: Floats, fits: Floats, variances: Floats, prior: Floats
) -> tuple[Floats, Floats, Floats]:
    """The mean, variance and leverage of the mixture. `fits` has a column for each member.

    A hidden chain picks one member at each point, and now and then draws afresh from `prior`. A
    member's likelihood at a point is exp(-SURE / temperature). Its weight is its posterior there.
    """
    n, members = fits.shape
    likelihoods, forward = np.empty((n, members)), np.empty((n, members))
    redraw, carried = np.empty(n), prior.copy()
    for i in range(n):
        least, used = np.inf, 0.0
        for k in range(members):
            likelihoods[i, k] = precisions[i] * ((y[i] - fits[i, k]) ** 2 + 2 * variances[i, k])
            least = min(least, likelihoods[i, k])
            used += precisions[i] * variances[i, k] / members
        redraw[i], norm = -math.expm1(-used / _PATIENCE), 0.0
        for k in range(members):
            likelihoods[i, k] = math.exp(max((least - likelihoods[i, k]) / _TEMPERATURE, -200.0))
            carried[k] = (carried[k] + redraw[i] * (prior[k] - carried[k])) * likelihoods[i, k]
            norm += carried[k]
        for k in range(members):
            forward[i, k] = carried[k] = carried[k] / norm

    mean, variance, leverage = np.zeros(n), np.zeros(n), np.zeros(n)
    carried[:] = 1.0
    for i in range(n - 1, -1, -1):
        norm, fresh = 0.0, 0.0
        for k in range(members):
            norm += forward[i, k] * carried[k]
            mean[i] += forward[i, k] * carried[k] * fits[i, k]
            fresh += prior[k] * carried[k] * likelihoods[i, k]
        mean[i] /= norm
        for k in range(members):
            weight = forward[i, k] * carried[k] / norm
            variance[i] += weight * (variances[i, k] + (fits[i, k] - mean[i]) ** 2)
            leverage[i] += weight * variances[i, k] * precisions[i]
            carried[k] = (1 - redraw[i]) * carried[k] * likelihoods[i, k] / fresh + redraw[i]
    return mean, variance, leverage
