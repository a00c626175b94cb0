"""What a smoother returns, whether it is ours or a plugin's."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from statistics import NormalDist
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

DF_CAP = 0.75  # of the observations: GCV has a false minimum near interpolation


class NotApplicable(Exception):
    """Raised by a method that is not defined for these data. A study does not count a failure."""


class SolverDisagreement(Exception):
    """Raised by a method whose two independent solvers gave different fits."""


class Curve(Protocol):
    """A fitted function, defined between and beyond the data."""

    def value(self, x: ArrayLike, derivative: int) -> Floats: ...

    def se(self, x: ArrayLike, derivative: int) -> Floats: ...


@dataclass(eq=False, repr=False)
class Fit:
    """A smooth of y on x. Only `fitted` is required; arrays follow the order of the input.

    `df` is the method's own degrees of freedom, `se` the standard error of each fitted value and
    `lam` the tuning value. `sigma` estimates the noise sd of an observation of weight 1, and
    `settings` holds any other choices made from the data.
    """

    fitted: Floats
    df: float | None = None
    se: Floats | None = None
    lam: float | None = None
    _: KW_ONLY
    method: str | None = None
    sigma: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    curve: Curve | None = None

    def predict(self, x_new: ArrayLike, derivative: int = 0) -> Floats:
        """The fit, or a derivative of it, at `x_new`. Dates give derivatives per day."""
        return self._curve().value(x_new, derivative)

    def predict_se(self, x_new: ArrayLike, derivative: int = 0) -> Floats:
        """The standard error of `predict`."""
        return self._curve().se(x_new, derivative)

    def band(self, level: float = 0.95, x_new: ArrayLike | None = None) -> tuple[Floats, Floats]:
        """Lower and upper pointwise limits for the true curve, at the data or at `x_new`."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, as in 0.95; got {level}")
        if self.se is None:
            raise ValueError("this fit has no standard errors, so it has no band")
        z = NormalDist().inv_cdf(0.5 + level / 2)
        centre = self.fitted if x_new is None else self.predict(x_new)
        se = self.se if x_new is None else self.predict_se(x_new)
        return centre - z * se, centre + z * se

    def _curve(self) -> Curve:
        if self.curve is None:
            raise ValueError("this fit holds values at the data only, so it cannot predict")
        return self.curve

    def __repr__(self) -> str:
        shown = {"df": self.df, "lam": self.lam, "sigma": self.sigma, **self.settings}
        parts = [self.method] if self.method else []
        parts.append(f"n={np.size(self.fitted)}")
        for name, value in shown.items():
            if value is not None and np.ndim(value) == 0:
                parts.append(
                    f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
                )
        return f"Fit({', '.join(parts)})"


def gcv(y: Floats, fit: Fit) -> float:
    """The GCV score of a finished, unweighted fit that reports its df."""
    assert fit.df is not None
    return float(len(y) * np.sum((y - fit.fitted) ** 2) / max(len(y) - fit.df, 1e-9) ** 2)
