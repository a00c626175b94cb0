"""What the three spline classes share: a family, and one factorisation for many curves."""

from abc import abstractmethod

from numpy.typing import ArrayLike

from smoothbench.fit import Fit, Floats
from smoothbench.smoothers import together
from smoothbench.smoothers.base import Problem, Smoother, Tuning
from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.families import GAUSSIAN, FamilyName, family_named
from smoothbench.smoothers.fits import Fits
from smoothbench.smoothers.likelihood import LikelihoodProblem
from smoothbench.smoothers.spline import SplineProblem


class SplineSmoother(Smoother):
    _basis: Basis  # for a y with nothing missing

    def __init__(
        self, x: ArrayLike, weights: ArrayLike | None, family: FamilyName, fewest: int
    ) -> None:
        self.family = family_named(family).name
        super().__init__(x, weights, fewest)

    @abstractmethod
    def _basis_for(self, sample: Sample) -> Basis: ...

    def _pose(self, sample: Sample, tuning: Tuning) -> Problem:
        if self.family == GAUSSIAN.name:
            return self._least_squares(sample, tuning)
        basis, family = self._basis_for(sample), family_named(self.family)
        return LikelihoodProblem(type(self).__name__, basis, sample, tuning, family)

    def _least_squares(self, sample: Sample, tuning: Tuning) -> SplineProblem:
        return SplineProblem(type(self).__name__, self._basis_for(sample), sample, tuning)

    @property
    def _is_linear(self) -> bool:
        """Whether one matrix takes any y to its fit, at a given lam."""
        return self.family == GAUSSIAN.name

    def _fit_together(
        self, curves: Floats, lam: float | None, df: float | None, tuning: Tuning, fits: Fits
    ) -> None:
        if self._is_linear:
            together.fit_together(self._design, self._basis, curves, lam, df, tuning, fits)

    def _complete(self, tuning: Tuning, tuned: bool, y: Floats, lam: float) -> Fit:
        problem = self._least_squares(self._design.sample(y), tuning)
        return problem.tuned_at(lam / problem.lam_unit) if tuned else self.fit(y, lam)
