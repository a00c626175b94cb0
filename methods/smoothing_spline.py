"""Cubic smoothing spline with a knot at every x. The fit reported is csaps's.

Reinsch (1967), Numerische Mathematik 10, 177-183; Craven and Wahba (1979), ibid. 31, 377-403.
"""

from functools import partial

import numpy as np

from methods._prepared import Prepared, uses_outside
from smoothbench.fit import Fit, Floats
from smoothbench.smoothers.base import Criterion
from smoothbench.smoothers.families import FamilyName
from smoothbench.smoothers.smoothing_spline import SmoothingSpline


def prepare(
    x: Floats,
    solver: str = "csaps",
    lam: float | None = None,
    df: float | None = None,
    criterion: Criterion = "auto",
    family: FamilyName = "gaussian",
) -> Prepared:
    outside = partial(solve_with_csaps, x) if uses_outside(solver, "csaps") else None
    if outside and family != "gaussian":
        raise ValueError(f"csaps cannot fit the family {family!r}; add `solver: native`")
    return Prepared(SmoothingSpline(x, family=family), lam, df, criterion, outside)


def solve_with_csaps(x: Floats, y: Floats, ours: Fit) -> Floats:
    from csaps import CubicSmoothingSpline

    assert ours.lam is not None
    distinct = np.unique(x)
    spacing = np.ptp(x) / (len(distinct) - 1)
    u, lam = (x - distinct[0]) / spacing, ours.lam / spacing**3
    # csaps rejects ties, and loses about lam / gap^2 in precision. Points that are far closer than
    # the bandwidth, lam^(1/4), go in as their mean, moving the fit by about (gap / bandwidth)^2.
    close = min(1e-7 * lam**0.5 + 1e-4 * lam**0.25, 0.5)
    group = np.cumsum(np.diff(distinct, prepend=distinct[0]) > close * spacing)
    group = group[np.searchsorted(distinct, x)]
    counts = np.bincount(group)
    means = np.bincount(group, u) / counts, np.bincount(group, y) / counts
    return np.asarray(CubicSmoothingSpline(*means, weights=counts, smooth=1 / (1 + lam))(u))
