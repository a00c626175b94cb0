"""Gaussian process regression with a Matern kernel, on celerite2. The smoothness (1/2, 3/2, 5/2 or
7/2), length scale, amplitude and noise level all maximise the marginal likelihood.

Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapters 4 and 5;
Foreman-Mackey, Agol, Ambikasaran and Angus (2017), Astronomical Journal 154, 220.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from celerite2 import GaussianProcess, terms
from scipy.optimize import minimize

from smoothbench.fit import Fit, Floats

_RATE_SPACING = 0.1


def fit(x: Floats, y: Floats, smoothness: Sequence[float] = (0.5, 1.5, 2.5, 3.5)) -> Fit:
    if not set(smoothness) <= {0.5, 1.5, 2.5, 3.5}:
        raise ValueError(f"smoothness must be a list of 0.5, 1.5, 2.5 or 3.5; got {smoothness}")
    n, u, centred = len(y), (x - x.min()) / np.ptp(x), y - y.mean()
    if not np.ptp(y):
        return Fit(y, df=1.0, se=np.zeros(n))
    _, nu, length, noise = min(_most_likely(u, centred, nu) for nu in smoothness)
    process = _process(u, nu, length, noise)
    residuals = noise * process.apply_inverse(centred)
    sigma = float(np.sqrt(centred @ residuals / n))
    leverages = 1 - noise * _inverse_diagonal(process, n)
    mean_df = noise * process.apply_inverse(np.ones(n)).mean()
    return Fit(
        y - residuals,
        df=float(leverages.sum() + mean_df),
        se=sigma * np.sqrt(np.maximum(leverages, 0) + mean_df / n),
        lam=noise,
        sigma=sigma,
        settings={"smoothness": nu, "length": length * np.ptp(x)},
    )


def matern(nu: float, length: float) -> terms.Term:
    """The Matern kernel of variance 1, to within 0.01, as a sum of nu + 1/2 exponentials.

    Its spectrum is 1 / (c^2 + w^2)^(nu + 1/2). With the equal rates c moved slightly apart, partial
    fractions split it into the terms that celerite2 solves in O(n).
    """
    count = round(nu + 0.5)
    rates = 1 + _RATE_SPACING * (np.arange(count) - (count - 1) / 2)
    shares = 1 / (rates * np.prod(rates**2 - rates[:, None] ** 2 + np.eye(count), axis=1))
    pairs = zip(shares / shares.sum(), rates * np.sqrt(2 * nu) / length, strict=True)
    return terms.TermSum(*(terms.RealTerm(a=share, c=rate) for share, rate in pairs))


def _process(u: Floats, nu: float, length: float, noise: float) -> GaussianProcess:
    """`noise` is the ratio of the noise variance to the signal's."""
    return GaussianProcess(matern(nu, length), u, diag=noise)


def _most_likely(u: Floats, y: Floats, nu: float) -> tuple[float, float, float, float]:
    """(deviance, nu, length, noise) at the best length and noise. The amplitude is profiled out."""
    n, unit = len(y), y / y.std()

    def deviance(logs: Floats) -> float:
        process = _process(u, nu, *np.exp(logs))
        at_zero = process.log_likelihood(np.zeros(n))
        return float(n * np.log(at_zero - process.log_likelihood(unit)) - 2 * at_zero)

    # The kernel's terms nearly cancel. With less noise than this, rounding would show in the df.
    least_noise = 3e-16 * (n * np.abs(matern(nu, 1).get_coefficients()[0]).max()) ** 2
    bounds = np.log([(0.1 / n, 100), (min(least_noise, 1), 1e4)])
    # The likelihood can have several peaks, so the climb starts from the best of a grid.
    grid = np.log(list(product(np.geomspace(2 / n, 1, 6), (0.003, 0.05, 1))))
    start = min(grid.clip(*bounds.T), key=deviance)
    best = minimize(
        deviance,
        start,
        method="Nelder-Mead",
        bounds=bounds.tolist(),
        options={"initial_simplex": start + np.eye(3, 2), "xatol": 0.02, "fatol": 0.01},
    )
    length, noise = np.exp(best.x).tolist()
    return float(best.fun), nu, length, noise


def _inverse_diagonal(process: GaussianProcess, n: int, block: int = 64) -> Floats:
    """The one step that is O(n^2) in time."""
    columns = ((k, np.eye(n, min(block, n - k), -k)) for k in range(0, n, block))
    return np.concatenate([np.diagonal(process.apply_inverse(e), -k).copy() for k, e in columns])
