"""Cubic P-spline with a second-order difference penalty.

It has about one segment per point, as does the adaptive P-spline, so that neither is held back
by its basis. Eilers and Marx (1996), Statistical Science 11, 89-121.
"""

from methods._prepared import Prepared
from smoothbench.fit import Floats
from smoothbench.smoothers.base import Criterion
from smoothbench.smoothers.families import FamilyName
from smoothbench.smoothers.pspline import PSpline


def prepare(
    x: Floats,
    segments: int | None = None,
    degree: int = 3,
    order: int = 2,
    domain: tuple[float, float] | None = None,
    lam: float | None = None,
    df: float | None = None,
    criterion: Criterion = "auto",
    family: FamilyName = "gaussian",
) -> Prepared:
    return Prepared(PSpline(x, segments, degree, order, domain, family=family), lam, df, criterion)
