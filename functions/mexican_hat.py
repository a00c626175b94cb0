"""A straight line with a narrow spike: -1 + 1.5 x + 0.2 phi(x - 0.6) by default, where phi is the
normal density with sd 0.02.

This is not the Ricker wavelet. We have not seen the constants of Yang and Hong (2017), so these
are our choice. Later code from the first author's group has `area=0.8, sd=0.04`.
"""

import numpy as np

from smoothbench.fit import Floats


def f(
    x: Floats,
    intercept: float = -1.0,
    slope: float = 1.5,
    area: float = 0.2,
    centre: float = 0.6,
    sd: float = 0.02,
) -> Floats:
    if sd <= 0:
        raise ValueError(f"sd must be positive; got {sd}")
    density: Floats = np.exp(-0.5 * ((x - centre) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
    return intercept + slope * x + area * density
