"""smoothbench's own estimator, which has nothing to tune. docs/smooth.md states it."""

from typing import Literal

from smoothbench.fit import Fit, Floats
from smoothbench.smoothers.ensemble.estimator import smooth
from smoothbench.smoothers.families import FamilyName


def fit(
    x: Floats,
    y: Floats,
    family: FamilyName = "gaussian",
    correlation: float | Literal["auto"] = "auto",
    robust: bool = True,
) -> Fit:
    return smooth(x, y, family=family, correlation=correlation, robust=robust)
