"""A sine wave with two jumps (Donoho and Johnstone 1994)."""

import numpy as np

from smoothbench.fit import Floats


def f(x: Floats, jump: float = 2.0) -> Floats:
    steps = np.sign(x - 0.3) + np.sign(0.72 - x)
    return np.asarray(4 * np.sin(4 * np.pi * x) - jump / 2 * steps)
