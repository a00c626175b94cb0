"""A natural cubic spline on [0, 1] with knots {knots} and coefficients {coefficients}.

The basis is that of R's ns(x, knots, intercept = TRUE). A knot given four times is a jump. The
defaults are Example 1 of DiMatteo, Genovese and Kass (2001), who do not name their basis: this one
gives the signal-to-noise ratio that they state.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import BSpline

from smoothbench.fit import Floats


def f(
    x: Floats,
    knots: Sequence[float] = (0.2, 0.6, 0.7),
    coefficients: Sequence[float] = (20, 4, 6, 11, 6),
) -> Floats:
    if len(coefficients) != len(knots) + 2:
        raise ValueError(f"{len(knots)} knots need {len(knots) + 2} coefficients")
    splines = BSpline(np.pad(np.sort(knots), 4, constant_values=(0, 1)), np.eye(len(knots) + 4), 3)
    # The combinations of B-splines whose second derivative is 0 at both ends.
    natural = np.linalg.qr(splines([0, 1], 2).T, mode="complete").Q[:, 2:]
    return np.asarray(splines(x) @ natural @ coefficients)
