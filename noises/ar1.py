"""stationary Gaussian AR(1) noise with correlation {rho:g} between neighbouring points"""

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, x: Floats, truth: Floats, sigma: float, rho: float = 0.5) -> Floats:
    if not -1 < rho < 1:
        raise ValueError("ar1 needs rho between -1 and 1")
    noise = rng.standard_normal(len(x))
    noise[1:] *= np.sqrt(1 - rho**2)
    # The recursion e[i] += rho * e[i - 1], in log2(n) vector steps.
    for lag in (2**k for k in range((len(x) - 1).bit_length())):
        noise[lag:] += rho**lag * noise[:-lag]
    return truth + sigma * noise


def variance(x: Floats, truth: Floats, sigma: float) -> Floats:
    return np.full(len(x), sigma**2)


def undefined(rho: float) -> dict[str, str]:
    return {"df_cov": "the covariance df is defined for independent noise only"} if rho else {}
