"""independent Gaussian noise whose sd grows exponentially by a factor {ratio:g} from one end to
the other, with mean variance sigma squared"""

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, x: Floats, truth: Floats, sigma: float, ratio: float = 5) -> Floats:
    return truth + _sd(x, sigma, ratio) * rng.standard_normal(len(x))


def variance(x: Floats, truth: Floats, sigma: float, ratio: float) -> Floats:
    return _sd(x, sigma, ratio) ** 2


def _sd(x: Floats, sigma: float, ratio: float) -> Floats:
    if not 1e-6 <= ratio <= 1e6:
        raise ValueError("heteroscedastic needs ratio from 1e-6 to 1e6")
    shape = float(ratio) ** x
    return np.asarray(sigma * shape / np.sqrt(np.mean(shape**2)))
