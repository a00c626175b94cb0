"""evenly spaced points that include both ends, x = (i - 1) / (n - 1)"""

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, n: int) -> Floats:
    return np.linspace(0, 1, n)
