"""evenly spaced points, x = i / n"""

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, n: int) -> Floats:
    return np.arange(1, n + 1, dtype=float) / n
