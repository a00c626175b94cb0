"""Cubic P-spline whose penalty is weighted by local ranges of the data. The window and power of
the weights are tuned along with the penalty, unless they are given.

After Yang and Hong (2017), Computational Statistics and Data Analysis 108, 70-83. The weight
formula and that search are our reconstruction.
"""

from methods._prepared import Prepared
from smoothbench.fit import Floats
from smoothbench.smoothers.adaptive_pspline import AdaptivePSpline
from smoothbench.smoothers.base import Criterion
from smoothbench.smoothers.families import FamilyName


def prepare(
    x: Floats,
    window: int | None = None,
    power: float | None = None,
    segments: int | None = None,
    degree: int = 3,
    order: int = 2,
    domain: tuple[float, float] | None = None,
    lam: float | None = None,
    df: float | None = None,
    criterion: Criterion = "auto",
    family: FamilyName = "gaussian",
) -> Prepared:
    model = AdaptivePSpline(x, segments, degree, order, domain, window, power, family=family)
    return Prepared(model, lam, df, criterion)
