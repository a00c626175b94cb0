"""Mean absolute error."""

import numpy as np

from smoothbench.fit import Floats


def measure(truth: Floats, fitted: Floats) -> float:
    return float(np.mean(np.abs(fitted - truth)))
