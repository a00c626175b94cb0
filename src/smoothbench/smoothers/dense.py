"""The weighted P-spline in plain numpy, for checking the algebra. No smoother uses it.

`PSpline(x, segments, penalty_weights=v).fit(y, lam=lam)` gives the same numbers in O(n).
"""

import numpy as np

from smoothbench.fit import Fit, Floats


def bsplines(x: Floats, segments: int, degree: int) -> Floats:
    """B[i, j] = B_j(x_i), on equal segments of the range of x, by the Cox-de Boor recursion."""
    t = (x - x.min()) / np.ptp(x) * segments
    past_knot = t[:, None] - np.arange(-degree, segments + degree)
    basis = np.eye(segments + 2 * degree)[np.minimum(t.astype(int), segments - 1) + degree]
    for k in range(1, degree + 1):
        rise = past_knot[:, :-k]
        basis = (rise * basis[:, :-1] + (k + 1 - rise) * basis[:, 1:]) / k
    return np.asarray(basis)


def dense_pspline(
    x: Floats,
    y: Floats,
    lam: float,
    segments: int,
    degree: int = 3,
    order: int = 2,
    *,
    weights: Floats | float = 1.0,
    penalty_weights: Floats | float = 1.0,
) -> Fit:
    """Solves (B'WB + lam D'VD) b = B'Wy. It takes O(n^3), and loses digits at a large lam."""
    basis = bsplines(x, segments, degree)
    differences = np.diff(np.eye(segments + degree), order, axis=0)
    penalty = differences.T * penalty_weights @ differences
    covariance = basis @ np.linalg.solve(basis.T * weights @ basis + lam * penalty, basis.T)
    hat = covariance * weights
    fitted, df = hat @ y, float(np.trace(hat))
    sigma = float(np.sqrt(np.sum(weights * (y - fitted) ** 2) / (len(y) - df)))
    return Fit(fitted, df, sigma * np.sqrt(np.diag(covariance)), lam, sigma=sigma)
