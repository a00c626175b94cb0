"""l1 trend filtering that picks its degree, from 0 to 3, together with lam by GCV.

Tibshirani (2014), Annals of Statistics 42, 285-323. Its df, knots + degree + 1, is unbiased for
every degree, so their scores can be compared.
"""

from collections.abc import Sequence

from methods.optional._gcv import gcv
from smoothbench.fit import Fit, Floats
from smoothbench.smoothers.trend_filter import TrendFilter


def prepare(x: Floats, degrees: Sequence[int] = (0, 1, 2, 3)) -> "BestDegree":
    return BestDegree([TrendFilter(x, degree) for degree in degrees])


class BestDegree:
    def __init__(self, models: list[TrendFilter]) -> None:
        self.models = models

    def fit(self, y: Floats) -> Fit:
        return self._best(y).fit(y)

    def path(self, y: Floats) -> list[Fit]:
        """The path of the chosen degree."""
        return self._best(y).path(y)

    def _best(self, y: Floats) -> TrendFilter:
        return min(self.models, key=lambda model: gcv(y, model.fit(y)))
