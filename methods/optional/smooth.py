"""smoothbench's own estimator, which has nothing to tune. docs/smooth.md states it."""

from smoothbench.fit import Fit, Floats
from smoothbench.smoothers.ensemble.estimator import smooth


def fit(x: Floats, y: Floats) -> Fit:
    return smooth(x, y)
