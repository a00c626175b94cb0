"""What `fit_many` returns."""

from collections.abc import Callable, Sequence
from typing import overload

import numpy as np

from smoothbench.fit import Fit, Floats


class Fits(Sequence[Fit]):
    """The fits of many curves at the same x. `fits[i]` is the whole `Fit` of curve i.

    Attributes
    ----------
    fitted : ndarray of shape (curves, points)
        A row of fitted values for each curve.
    df : ndarray of shape (curves,)
        The degrees of freedom of each.
    lam : ndarray of shape (curves,)
        The penalty of each.
    """

    def __init__(self, curves: Floats, complete: Callable[[Floats, float], Fit]) -> None:
        """`complete(y, lam)` makes the Fit of a curve that was smoothed along with others."""
        self.fitted: Floats = np.empty(curves.shape)
        self.df, self.lam = np.full((2, len(curves)), np.nan)
        self._curves, self._complete = curves, complete
        self._fits: dict[int, Fit] = {}

    def _keep(self, i: int, fit: Fit) -> None:
        self.fitted[i], self.df[i], self.lam[i] = fit.fitted, fit.df, fit.lam
        fit.fitted, self._fits[i] = self.fitted[i], fit

    def __len__(self) -> int:
        return len(self.fitted)

    @overload
    def __getitem__(self, index: int) -> Fit: ...

    @overload
    def __getitem__(self, index: slice) -> list[Fit]: ...

    def __getitem__(self, index: int | slice) -> Fit | list[Fit]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[i] for i in chosen]
        if chosen not in self._fits:
            fit = self._complete(self._curves[chosen], float(self.lam[chosen]))
            fit.fitted, fit.lam = self.fitted[chosen], float(self.lam[chosen])
            self._fits[chosen] = fit
        return self._fits[chosen]

    def __repr__(self) -> str:
        return f"Fits({len(self):,} curves of {self.fitted.shape[-1]:,} points)"
