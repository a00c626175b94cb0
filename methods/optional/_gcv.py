"""The GCV score of a finished fit."""

import numpy as np

from smoothbench.fit import Fit, Floats


def gcv(y: Floats, fit: Fit) -> float:
    assert fit.df is not None
    return float(len(y) * np.sum((y - fit.fitted) ** 2) / max(len(y) - fit.df, 1e-9) ** 2)
