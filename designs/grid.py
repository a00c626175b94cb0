"""evenly spaced points, x = (i - 0.5) / n"""

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, n: int) -> Floats:
    return (np.arange(n, dtype=float) + 0.5) / n
