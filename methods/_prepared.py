"""Puts a library smoother behind the plugin contract, optionally checked by a second solver."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from smoothbench.fit import Fit, Floats, SolverDisagreement
from smoothbench.smoothers.base import Criterion, Smoother, Tuning, check_request

# The root mean square gap between two solvers, as a share of the residual sd. At this size it
# moves an MSE of 0.01 sigma^2 by 2% at the very most. Even designs agree a thousand times closer.
AGREEMENT = 1e-3

Solve = Callable[[Floats, Fit], Floats]


@dataclass
class Prepared:
    """Fits at `lam` or `df` if one is given, and otherwise tunes by `criterion`.

    With `outside`, the library only makes the choices: the fit reported is `outside(y, our fit)`.
    """

    model: Smoother
    lam: float | None = None
    df: float | None = None
    criterion: Criterion = "auto"
    outside: Solve | None = None

    def __post_init__(self) -> None:
        """A bad option is refused here, before the study starts, and not once for every fit."""
        check_request(self.lam, self.df)
        Tuning(self.criterion, folds=10)

    def fit(self, y: Floats) -> Fit:
        return self.model.fit(y, self.lam, self.df, criterion=self.criterion)

    def path(self, y: Floats) -> list[Fit]:
        return self.model.path(y, criterion=self.criterion)

    def confirm(self, y: Floats, ours: Fit) -> Fit:
        """The fit to report. A study times this apart from the method."""
        if self.outside is None:
            return ours
        theirs = self.outside(y, ours)
        gap = np.sqrt(np.mean((theirs - ours.fitted) ** 2))
        if (
            not gap
            <= AGREEMENT * np.std(y - ours.fitted) + 1e-6 * np.std(y) + 1e-12 * np.abs(y).max()
        ):
            raise SolverDisagreement(
                f"the outside solver's fit is {gap:.2g} (rms) from ours at lam = {ours.lam:.6g}"
            )
        return replace(ours, fitted=theirs)


def uses_outside(solver: Any, outside: str) -> bool:
    if solver not in (outside, "native"):
        raise ValueError(f"solver must be {outside!r} or 'native'; got {solver!r}")
    return bool(solver == outside)
