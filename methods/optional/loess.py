"""LOESS: local quadratic regression with tricube weights, computed exactly at each x by the netlib
code that R also uses. The span is tuned by GCV.

Cleveland and Devlin (1988), JASA 83, 596-610.
"""

from collections.abc import Iterator

import numpy as np
from skmisc.loess import loess

from smoothbench.fit import Fit, Floats, NotApplicable
from smoothbench.selection import Walk, least_gcv, log_gcv

_SPAN_RATIO = 1.2


def prepare(x: Floats, degree: int = 2) -> "Loess":
    if degree not in (0, 1, 2):
        raise ValueError(f"degree must be 0, 1 or 2; got {degree!r}")
    return Loess(x, degree)


class Loess:
    """`lam` is the span: the share of the points in each local fit."""

    def __init__(self, x: Floats, degree: int) -> None:
        self.x, self.degree = (x - x.min()) / np.ptp(x), degree
        self._y = np.empty(0)
        self._path: list[Fit] = []

    def fit(self, y: Floats) -> Fit:
        return least_gcv(self.path(y), y)

    def path(self, y: Floats) -> list[Fit]:
        if not np.array_equal(y, self._y):
            self._path, self._y = list(self._narrowing(y)), y.copy()
        if not self._path:
            raise NotApplicable("LOESS needs more distinct x")
        return self._path

    def _narrowing(self, y: Floats) -> Iterator[Fit]:
        n = neighbours = len(y)
        walk = Walk(n)
        while neighbours > self.degree + 1:
            span = min(1.0, (neighbours + 0.5) / n)
            model = loess(self.x, y, span=span, degree=self.degree, surface="direct")
            try:
                model.fit()
            except ValueError:  # Some neighbourhood has too few distinct x.
                return
            fitted, df = np.array(model.outputs.fitted_values), model.outputs.trace_hat
            if not df < n - 1e-6:  # it interpolates, or the trace is NaN
                return
            yield Fit(fitted, df=df, lam=span)
            walk.offer(df, float(log_gcv(n, np.sum((y - fitted) ** 2), df)))
            if walk.ended:
                return
            neighbours = min(neighbours - 1, round(neighbours / _SPAN_RATIO))
