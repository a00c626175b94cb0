"""Weights for several fits that follow their estimated risk along x."""

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble import markov
from smoothbench.smoothers.ensemble.series import Series

_TEMPERATURE = 4.0  # the least at which exponential weights have an oracle bound (Leung, Barron)
_PATIENCE = 35.0  # degrees of freedom between fresh draws, on average


def blend_weights(
    series: Series, fits: Floats, variances: Floats, prior: Floats, price: Floats
) -> Floats:
    """One column for each member, as in `fits` and `variances`.

    A hidden chain picks one member at each point, and now and then draws afresh from `prior`. A
    member's likelihood at a point is exp(-SURE / temperature). Its weight is its posterior there.
    `price` is a factor on SURE's charge for variance at each point.
    """
    precisions = series.precisions / max(series.long_run, 1)
    risk = fits - series.y[:, None]
    risk *= risk
    risk += 2 * price[:, None] * variances
    risk -= risk.min(axis=1, keepdims=True)
    risk *= -precisions[:, None] / _TEMPERATURE
    likelihoods = np.exp(np.maximum(risk, -200.0, out=risk), out=risk)
    used = series.relative_gaps * precisions * variances.mean(axis=1)
    return markov.posterior(likelihoods, prior, np.maximum(-np.expm1(-used / _PATIENCE), 1e-12))
