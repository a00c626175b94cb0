"""A plain sine wave. It is equally smooth everywhere, so adaptivity should not help."""

import numpy as np

from smoothbench.fit import Floats


def f(x: Floats, cycles: float = 2.0) -> Floats:
    return np.sin(2 * np.pi * cycles * x)
