"""independent Gaussian noise whose sd is {scale:g} times larger with probability {share:g}, scaled
to overall sd sigma"""

import math

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(
    rng: Generator, x: Floats, truth: Floats, sigma: float, share: float = 0.05, scale: float = 5
) -> Floats:
    if not (0 < share < 1 and 0 < scale <= 1e6):
        raise ValueError("outliers needs share between 0 and 1 and scale between 0 and 1e6")
    sd = np.where(rng.random(len(x)) < share, scale, 1) / math.sqrt(1 - share + share * scale**2)
    return truth + sigma * (rng.standard_normal(len(x)) * sd)


def variance(x: Floats, truth: Floats, sigma: float) -> Floats:
    return np.full(len(x), sigma**2)
