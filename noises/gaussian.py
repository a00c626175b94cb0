"""independent Gaussian noise"""

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, x: Floats, truth: Floats, sigma: float) -> Floats:
    return truth + sigma * rng.standard_normal(len(x))


def variance(x: Floats, truth: Floats, sigma: float) -> Floats:
    return np.full(len(x), sigma**2)
