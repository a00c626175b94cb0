"""An oscillation that quickens towards x = 0 (Donoho and Johnstone 1994)."""

import numpy as np

from smoothbench.fit import Floats


def f(x: Floats, epsilon: float = 0.05) -> Floats:
    """A smaller `epsilon` gives faster oscillations."""
    if epsilon <= 0:
        raise ValueError(f"epsilon must be positive; got {epsilon}")
    return np.asarray(np.sqrt(x * (1 - x)) * np.sin(2 * np.pi * (1 + epsilon) / (x + epsilon)))
