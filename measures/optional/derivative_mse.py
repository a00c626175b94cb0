"""Mean squared error of the derivative.

The mean is over the fine grid. A jump of the true function adds nothing to its derivative there.
"""

import numpy as np

from smoothbench.fit import Floats


def measure(truth_derivative: Floats, fitted_derivative: Floats) -> float:
    return float(np.mean((fitted_derivative - truth_derivative) ** 2))
