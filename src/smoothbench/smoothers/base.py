"""The interface that all smoothers share: bind x once, then `fit` or `path` for any y."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from threading import get_ident
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Fit, Floats
from smoothbench.smoothers import inputs
from smoothbench.smoothers.design import Design, Sample
from smoothbench.smoothers.fits import Fits

Criterion = Literal["auto", "gcv", "reml", "cv"]

_CRITERIA = get_args(Criterion)
PATH_LENGTH = 50
MAX_LAM = 1e100  # in the kernels' units; every fit has long been a polynomial by then


@dataclass
class Tuning:
    criterion: Criterion
    folds: int

    def __post_init__(self) -> None:
        if self.criterion not in _CRITERIA:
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
    """A smoother bound to its x, which fits any number of y."""

    def __init__(self, x: ArrayLike, weights: ArrayLike | None, fewest: int) -> None:
        self._design = Design.of(x, weights, fewest)
        self._latest: tuple[tuple[int, Tuning], Floats, Problem] | None = None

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

        Parameters
        ----------
        y : array_like of shape (n,)
            Rows where it is NaN carry no weight, and get a fitted value.
        lam : float, optional
            The penalty. 0 is the limit of no penalty, and inf gives the polynomial.
        df : float, optional
            The degrees of freedom, in place of `lam`.
        criterion : {"auto", "gcv", "reml", "cv"}, default "auto"
            What chooses `lam`, and any other setting that was left open.
        folds : int, default 10
            For "cv".

        Returns
        -------
        Fit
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
        """One fit for each of several penalties.

        Parameters
        ----------
        y : array_like of shape (n,)
            As for `fit`.
        lams : array_like, optional
            By default about 50, from smooth to rough, across the range that tuning searches.
        criterion, folds
            As for `fit`. They set that range, and any other setting than lam.

        Returns
        -------
        list of Fit
            In the order of `lams`.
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

    def fit_many(
        self,
        Y: ArrayLike,
        lam: float | None = None,
        df: float | None = None,
        *,
        criterion: Criterion = "auto",
        folds: int = 10,
    ) -> Fits:
        """`fit` for each row of Y. The plain splines share their factorisations among the rows.

        Parameters
        ----------
        Y : array_like of shape (curves, n)
            A row for each curve, with NaN where a value is missing.
        lam, df, criterion, folds
            As for `fit`. Without `lam` or `df`, each curve is tuned by itself.

        Returns
        -------
        Fits
        """
        check_request(lam, df)
        curves, tuning = inputs.table("Y", Y, len(self._design.x)), Tuning(criterion, folds)
        fits = Fits(curves, partial(self._complete, tuning, lam is None and df is None))
        self._fit_together(curves, lam, df, tuning, fits)
        for i in np.flatnonzero(np.isnan(fits.df)).tolist():
            try:
                fits._keep(i, self.fit(curves[i], lam, df, criterion=criterion, folds=folds))
            except (ArithmeticError, ValueError) as error:
                raise type(error)(f"curve {i}: {error}") from None
        return fits

    def _fit_together(  # noqa: B027
        self, curves: Floats, lam: float | None, df: float | None, tuning: Tuning, fits: Fits
    ) -> None:
        """Fill in those rows of `fits` that can be found more quickly than one by one."""

    def _complete(self, tuning: Tuning, tuned: bool, y: Floats, lam: float) -> Fit:
        """The Fit of a row that `_fit_together` filled in."""
        raise NotImplementedError

    def _problem(self, y: ArrayLike, tuning: Tuning) -> Problem:
        """Keeps the latest problem, so that `fit` and `path` on the same y share their search.

        A problem has workspaces, so it serves only the thread that posed it.
        """
        values, key = inputs.column("y", y, len(self._design.x)), (get_ident(), tuning)
        latest = self._latest
        if not (latest and latest[0] == key and _same(latest[1], values)):
            self._latest = latest = None
            values = values.copy()
            self._latest = latest = key, values, self._pose(self._design.sample(values), tuning)
        return latest[2]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_latest": None}


def _same(first: Floats, second: Floats) -> bool:
    """Bit for bit, so that NaN equals NaN."""
    return not np.count_nonzero(first.view(np.int64) != second.view(np.int64))
