"""A kernel smoother with a band, a little chance, and an option that is called sigma."""

import numpy as np

from smoothbench import Fit


def fit(x, y, rng, sigma=0.1):
    weights = np.exp(-0.5 * ((x[:, None] - x) / sigma) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    fitted = weights @ y + rng.normal(size=len(y)) / 100
    se = np.std(y - fitted) * np.sqrt((weights**2).sum(axis=1))
    return Fit(fitted, df=np.trace(weights), se=se, lam=sigma, settings={"sums": weights.sum(0)})


def path(x, y, rng, sigma=0.1):
    return [fit(x, y, rng, width) for width in (3 * sigma, 2 * sigma, sigma)]
