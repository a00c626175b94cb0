"""l1 trend filtering that picks its degree, from 0 to 3. Ten-fold cross-validation tunes lam for
each degree, and GCV chooses among the four fits.

Tibshirani (2014), Annals of Statistics 42, 285-323. Held-out points cannot tell on which side of a
jump they lie, so cross-validation would hide the merit of degree 0.
"""

from collections.abc import Sequence

import numpy as np

from smoothbench.fit import Fit, Floats, gcv
from smoothbench.smoothers.base import Criterion
from smoothbench.smoothers.trend_filter import TrendFilter


def prepare(
    x: Floats, degrees: Sequence[int] = (0, 1, 2, 3), criterion: Criterion = "cv"
) -> "BestDegree":
    return BestDegree({degree: TrendFilter(x, degree) for degree in degrees}, criterion)


class BestDegree:
    def __init__(self, models: dict[int, TrendFilter], criterion: Criterion) -> None:
        self.models, self.criterion = models, criterion
        self._latest: tuple[Floats, Fit] | None = None

    def fit(self, y: Floats) -> Fit:
        if self._latest is None or not np.array_equal(y, self._latest[0]):
            fits = (model.fit(y, criterion=self.criterion) for model in self.models.values())
            self._latest = y.copy(), min(fits, key=lambda fit: gcv(y, fit))
        return self._latest[1]

    def path(self, y: Floats) -> list[Fit]:
        """The path of the chosen degree."""
        return self.models[self.fit(y).settings["degree"]].path(y, criterion=self.criterion)
