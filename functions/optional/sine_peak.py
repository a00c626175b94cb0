"""A slow wave with a sharp peak, sin(x) + 2 exp(-30 x^2), for the domain [-2, 2].

Example 2 of DiMatteo, Genovese and Kass (2001).
"""

import numpy as np

from smoothbench.fit import Floats


def f(x: Floats) -> Floats:
    return np.asarray(np.sin(x) + 2 * np.exp(-30 * x**2))
