"""Simultaneous coverage.

1 if a 95% simultaneous band holds the truth at every design point, and else 0. All methods get the
same band, fitted +- c se, with c from the tube formula (Sun and Loader 1994, Annals of Statistics
22, 1328-1345). Its length is that of a trigonometric fit with the method's df, pi df / sqrt(3).
With `widen: false` the band is the pointwise one.
"""

import numpy as np
from scipy import optimize, special

from smoothbench.fit import Floats

TARGET = 0.95


def measure(
    truth: Floats, fitted: Floats, se: Floats, df: float, residual_df: float, widen: bool = True
) -> float:
    nu = min(residual_df, 1e9)

    def excess_misses(c: float) -> float:
        crossings = df / np.sqrt(3) * np.exp(-nu / 2 * np.log1p(c**2 / nu)) if widen else 0
        return float(crossings + 2 * special.stdtr(nu, -c) - (1 - TARGET))

    c = optimize.brentq(excess_misses, 1, 1e6) if excess_misses(1e6) < 0 else 1e6
    return float(np.all(np.abs(fitted - truth) <= c * se))
