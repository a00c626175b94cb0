"""The interface that all smoothers share: bind x once, then `fit` or `path` for any y."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Fit, Floats
from smoothbench.smoothers import inputs
from smoothbench.smoothers.design import Axis, Design, Sample

Criterion = Literal["auto", "gcv", "reml", "cv"]

PATH_LENGTH = 50
MAX_LAM = 1e100  # in the kernels' units; every fit has long been a polynomial by then


@dataclass(frozen=True)
class Tuning:
    criterion: Criterion
    folds: int

    def __post_init__(self) -> None:
        if self.criterion not in get_args(Criterion):
            raise ValueError(
                f"criterion must be 'auto', 'gcv', 'reml' or 'cv'; got {self.criterion!r}"
            )
        inputs.whole_number("folds", self.folds, 2, inputs.MAX_POINTS)

    def rows(self, sample: Sample) -> int:
        """The n of GCV."""
        return sample.distinct_observations if self.criterion == "auto" else sample.observations


def check_request(lam: float | None, df: float | None) -> None:
    if lam is not None and df is not None:
        raise ValueError("give lam or df, not both")
    for name, value in ("lam", lam), ("df", df):
        if value is not None:
            inputs.non_negative(name, value)


class Problem(ABC):
    """One smoother applied to one y. Its lam are in the kernels' units: the user's / `lam_unit`."""

    lam_unit: float

    @abstractmethod
    def tuned(self) -> Fit: ...

    @abstractmethod
    def with_df(self, df: float) -> Fit: ...

    @abstractmethod
    def fits(self, lams: Floats) -> list[Fit]: ...

    @abstractmethod
    def path(self) -> list[Fit]: ...


class Smoother(ABC):
    def __init__(self, x: ArrayLike, weights: ArrayLike | None, fewest: int) -> None:
        self._design = Design.of(x, weights, fewest)
        self._latest: tuple[Floats, Tuning, Problem] | None = None

    @abstractmethod
    def _pose(self, sample: Sample, tuning: Tuning) -> Problem: ...

    def fit(
        self,
        y: ArrayLike,
        lam: float | None = None,
        df: float | None = None,
        *,
        criterion: Criterion = "auto",
        folds: int = 10,
    ) -> Fit:
        """Smooth y at `lam`, or at `df` degrees of freedom, or else as `criterion` chooses.

        Rows where y is NaN carry no weight, and get a fitted value.
        """
        check_request(lam, df)
        if lam is not None:
            return self.path(y, [lam], criterion=criterion, folds=folds)[0]
        problem = self._problem(y, Tuning(criterion, folds))
        return problem.tuned() if df is None else problem.with_df(df)

    def path(
        self,
        y: ArrayLike,
        lams: ArrayLike | None = None,
        *,
        criterion: Criterion = "auto",
        folds: int = 10,
    ) -> list[Fit]:
        """One fit for each of `lams`; by default about 50 across the range that tuning searches.

        `criterion` matters only to a smoother that has other settings than lam to choose.
        """
        problem = self._problem(y, Tuning(criterion, folds))
        if lams is None:
            return problem.path()
        given = [inputs.non_negative("lam", lam) for lam in np.ravel(lams).tolist()]
        scaled = np.minimum([lam / float(problem.lam_unit) for lam in given], MAX_LAM)
        fits = problem.fits(scaled) if given else []
        for fit, lam in zip(fits, given, strict=True):
            fit.lam = lam
        return fits

    def _problem(self, y: ArrayLike, tuning: Tuning) -> Problem:
        """Keeps the latest problem, so that `fit` and `path` on the same y share their search."""
        values = inputs.column("y", y, len(self._design.x))
        latest = self._latest
        if not (
            latest and latest[1] == tuning and np.array_equal(latest[0], values, equal_nan=True)
        ):
            self._latest = None
            latest = values.copy(), tuning, self._pose(self._design.sample(values), tuning)
            self._latest = latest
        return latest[2]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_latest": None}


def along_tangents(
    inside: Callable[[Floats, int], Floats], knots: Floats, u: Floats, derivative: int
) -> Floats:
    """A curve known from the first knot to the last, continued by its tangents there."""
    nearest = np.clip(u, knots[0], knots[-1])
    out = inside(nearest, derivative)
    if derivative == 0:
        return out + (u - nearest) * inside(nearest, 1)
    return np.where(nearest == u, out, 0.0) if derivative > 1 else out


Evaluate = Callable[[Floats, int], tuple[Floats, Floats | None]]


@dataclass(frozen=True)
class ScaledCurve:
    """A curve in the user's units. `evaluate(u, derivative)` gives (value, se) in the kernels'."""

    evaluate: Evaluate
    axis: Axis
    centre: float
    scale: float

    def value(self, x: ArrayLike, derivative: int) -> Floats:
        return self._part(0, x, derivative) + (self.centre if derivative == 0 else 0.0)

    def se(self, x: ArrayLike, derivative: int) -> Floats:
        return self._part(1, x, derivative)

    def _part(self, which: int, x: ArrayLike, derivative: int) -> Floats:
        inputs.whole_number("derivative", derivative, 0, 5)
        u = self.axis.positions(x)
        known = ~np.isnan(u)
        part = self.evaluate(u[known], derivative)[which]
        if part is None:
            raise ValueError("this smoother has no standard errors for that")
        out = np.full(np.shape(u), np.nan)
        out[known] = part * (self.scale / self.axis.spacing**derivative)
        return out


def restore_units(
    sample: Sample,
    fitted: Floats,
    se: Floats | None,
    evaluate: Evaluate,
    sigma: float,
    **fields: Any,
) -> Fit:
    """The Fit that a user sees, from values at the distinct x in the kernels' units."""
    design = sample.design
    idle = evaluate(design.idle_u, 0) if len(design.idle_rows) else (np.empty(0), np.empty(0))
    return Fit(
        fitted=sample.centre + sample.scale * design.to_rows(fitted, idle[0]),
        se=None if se is None or idle[1] is None else sample.scale * design.to_rows(se, idle[1]),
        sigma=sigma * sample.scale * design.weight_unit**0.5,
        residual_df=sample.observations - fields["df"],
        curve=ScaledCurve(evaluate, design.axis, sample.centre, sample.scale),
        **fields,
    )
