"""evenly spaced points but for a gap of width {width:g} that starts at {start:g}"""

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, n: int, start: float = 0.4, width: float = 0.1) -> Floats:
    if not 0 < start < start + width < 1:
        raise ValueError("gapped needs a gap that lies inside (0, 1)")
    x = (np.arange(n, dtype=float) + 0.5) / n * (1 - width)
    return np.where(x < start, x, x + width)
