"""Integrated squared error.

The integral over the domain, by the midpoint rule on the fine grid.
"""

import numpy as np

from smoothbench.fit import Floats


def measure(x_grid: Floats, truth_grid: Floats, fitted_grid: Floats) -> float:
    return float(np.sum((fitted_grid - truth_grid) ** 2) * (x_grid[1] - x_grid[0]))
