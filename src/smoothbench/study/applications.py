"""Cross-validation on real data, by one rule for every method."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats, Ints
from smoothbench.study.contract import Tuned
from smoothbench.study.measures import Outcome


@dataclass(frozen=True)
class Observed:
    """Data sorted by x. Methods see `x` scaled to [0, 1], as in the simulation.

    Call 1 fits all the data, and call k + 1 all but fold k. Fold 0 is never held out.
    """

    original_x: NDArray[Any]
    x: Floats
    y: Floats
    fold: Ints
    entropy: int

    @classmethod
    def of(cls, x: NDArray[Any], y: Floats, folds: int, entropy: int) -> "Observed":
        """Deal the distinct x into folds in turn, so that no fold leaves a wide hole."""
        order = np.lexsort((y, x))
        x, y = x[order], y[order]
        distinct, rank = np.unique(x, return_inverse=True)
        if len(distinct) < folds + 2:
            raise ValueError(
                f"{folds} folds need {folds + 2} distinct x; there are {len(distinct)}"
            )
        inner = (rank > 0) & (rank < len(distinct) - 1)  # so that nothing is extrapolated
        fold = np.where(inner, (rank - 1) % folds + 1, 0)
        return cls(x, ((x - x[0]) / (x[-1] - x[0])).astype(float), y, fold, entropy)

    def data(self, call: int) -> tuple[Floats, Floats]:
        kept = (self.fold != call - 1) | (call == 1)
        return self.x[kept], self.y[kept]

    def measure(self, call: int, tuned: Tuned) -> Outcome:
        fit = tuned.fit
        arrays = {"fitted": fit.fitted}
        if call == 1:
            values = {"df": fit.df, "lam": fit.lam, "cpu_seconds": tuned.cpu_seconds}
            return Outcome(
                values=values, arrays=arrays | ({} if fit.se is None else {"se": fit.se})
            )
        if fit.curve is not None:
            held_out = self.x[self.fold == call - 1]
            with contextlib.suppress(ValueError, NotImplementedError):
                arrays["own"] = np.reshape(fit.predict(held_out), len(held_out))
        return Outcome(arrays=arrays)
