"""Relative squared error, times 10,000.

The score of Xing, Carbonetto and Stephens (2021).
"""

import numpy as np

from smoothbench.fit import Floats


def measure(truth: Floats, fitted: Floats) -> float:
    return float(1e4 * np.sum((fitted - truth) ** 2) / np.sum(truth**2))
