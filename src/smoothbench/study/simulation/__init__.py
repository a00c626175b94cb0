"""The statistics of a study: its draws, its fits, and what is measured on them."""

import numpy as np

from smoothbench.fit import Floats

GRID = (np.arange(1000) + 0.5) / 1000  # where curves are compared, when not at the design points
DF_GRID = 2 ** (np.arange(145) / 6)  # where paths are


def on_domain(x: Floats, domain: tuple[float, float]) -> Floats:
    """Designs and methods work on [0, 1], and functions and measures on the scenario's domain."""
    return domain[0] + (domain[1] - domain[0]) * x
