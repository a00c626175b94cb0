"""l1 trend filtering."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import DF_CAP, Fit, Floats
from smoothbench.smoothers import inputs
from smoothbench.smoothers.base import (
    PATH_LENGTH,
    Problem,
    Smoother,
    Tuning,
    along_tangents,
    log_gcv,
    restore_units,
)
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.kernels.active_set import Solution, Solver

_LEAST_RATIO = 0.35  # of successive lam on the default path, which grows longer to keep to it
_EXACT = 1e-8  # residuals this small, beside half the range of y, end the default path
_WARM_RATIO = 4.0  # a longer jump in lam is quicker in steps


class TrendFilter(Smoother):
    """Minimises  0.5 * sum_i w_i (y_i - f_i)^2 + lam * |D^(degree+1) f|_1,  for degree 0 to 3.

    D^(1) takes first differences and D^(k+1) = D^(1) diag(k / (x[i+k] - x[i])) D^(k), with the
    distinct x rescaled to mean spacing 1. df = knots + degree + 1. There are no standard errors.
    Tibshirani (2014), Adaptive piecewise polynomial estimation via trend filtering, Ann. Stat. 42.
    """

    def __init__(self, x: ArrayLike, degree: int = 3, *, weights: ArrayLike | None = None) -> None:
        self.degree = inputs.whole_number("degree", degree, 0, 3)
        super().__init__(x, weights, fewest=degree + 2)

    def _pose(self, sample: Sample, tuning: Tuning) -> Problem:
        if tuning.criterion == "reml":
            raise ValueError(
                "REML needs a quadratic penalty; use 'gcv' or 'cv' for trend filtering"
            )
        return TrendProblem(sample, self.degree, tuning)


def differences(u: Floats, f: Floats, degree: int) -> Floats:
    """D^(degree+1) f."""
    for k in range(1, degree + 1):
        f = np.diff(f) * k / (u[k:] - u[:-k])
    return np.diff(f)


@dataclass(frozen=True)
class TrendCurve:
    """The polynomial pieces, each used up to the points that it shares with the next.

    Degree 0 changes level midway between points. Outside the data the curve follows its tangent.
    """

    u: Floats
    solution: Solution

    def __call__(self, u: Floats, derivative: int) -> tuple[Floats, None]:
        return along_tangents(self._inside, self.u, u, derivative), None

    def _inside(self, u: Floats, derivative: int) -> Floats:
        starts, coefficients = self.solution.starts[:-1], self.solution.coefficients
        degree = coefficients.shape[1] - 1
        changes = self.u[starts[1:] + max(degree - 1, 0) // 2]
        if degree == 0:
            changes = changes - 0.499 * (changes - self.u[starts[1:] - 1])
        piece = np.searchsorted(changes, u)
        derivatives = np.zeros((derivative + 1, len(u)))
        for r in range(degree, -1, -1):  # Horner's rule in the Newton form, with the product rule
            factor = u - self.u[starts[piece] + r]
            for order in range(derivative, 0, -1):
                derivatives[order] = derivatives[order] * factor + order * derivatives[order - 1]
            derivatives[0] = derivatives[0] * factor + coefficients[piece, r]
        return np.asarray(derivatives[derivative])


class _Descent:
    """Solutions for one sample, each started from the one before."""

    def __init__(self, sample: Sample, degree: int) -> None:
        seen = sample.weights > 0
        self.u, weights, y = sample.design.u[seen], sample.weights[seen], sample.y[seen]
        self._solver = Solver(self.u, weights, y, degree)
        self.polynomial = self._solver.polynomial()
        self.is_polynomial = weights @ (y - self.polynomial.fitted) ** 2 <= sample.floor

    def at(self, lam: float, near: Solution) -> Solution:
        if self.is_polynomial or lam >= self.polynomial.lam:
            return self.polynomial
        while near.lam > _WARM_RATIO * lam and near.df < len(self.u):
            near = self._solver.solve(near.lam / _WARM_RATIO, near)
        return self._solver.solve(lam, near)

    def along(self, lams: Floats) -> Iterator[Solution]:
        """`lams` must fall."""
        solution = self.polynomial
        for lam in lams.tolist():
            solution = self.at(lam, solution)
            yield solution


class TrendProblem(Problem):
    def __init__(self, sample: Sample, degree: int, tuning: Tuning) -> None:
        self.sample, self.degree, self.tuning = sample, degree, tuning
        self.lam_unit = sample.scale * sample.design.weight_unit
        self._descent = _Descent(sample, degree)

    def tuned(self) -> Fit:
        solutions = self._path
        if self.tuning.criterion == "cv":
            scores = self._cv_errors(np.array([each.lam for each in solutions]))
        else:
            scores = self._gcv(solutions)
        return self._fit(solutions[int(np.argmin(scores))])

    def with_df(self, df: float) -> Fit:
        """df moves in whole steps and not always one way, so this finds the nearest it can."""
        if not self.degree + 1 <= df <= len(self.sample.y):
            raise ValueError(
                f"df must be from {self.degree + 1} to {len(self.sample.y)}; got {df:g}"
            )
        smooth = rough = self._descent.polynomial
        while rough.df < df and rough.lam > self._least_lam and not self._descent.is_polynomial:
            smooth, rough = rough, self._descent.at(rough.lam / 1.5, rough)
        nearest = min(smooth, rough, key=lambda each: abs(each.df - df))
        while abs(nearest.df - df) > 0.5 and rough.df >= df and smooth.lam > rough.lam * (1 + 1e-9):
            middle = self._descent.at(np.sqrt(smooth.lam * rough.lam), smooth)
            smooth, rough = (middle, rough) if middle.df < df else (smooth, middle)
            nearest = min(nearest, middle, key=lambda each: abs(each.df - df))
        return self._fit(nearest)

    def path(self) -> list[Fit]:
        return [self._fit(solution) for solution in self._path]

    def fits(self, lams: Floats) -> list[Fit]:
        order = np.argsort(-lams)
        solutions = list(self._descent.along(np.maximum(lams[order], self._least_lam)))
        return [self._fit(solutions[place]) for place in np.argsort(order)]

    @cached_property
    def _vanishing_lams(self) -> Floats:
        """About where each difference of y is shrunk to 0, sorted; without those that are 0."""
        u, y = self.sample.design.u, self.sample.y
        # With alternating signs all terms of a difference add up, giving the norms of D's rows.
        alternating = np.resize([1.0, -1.0], len(y))
        gain = np.abs(differences(u, alternating, self.degree))
        sizes = np.abs(differences(u, y, self.degree)) / gain
        real = sizes > np.sqrt(self.sample.floor / self.sample.total_weight)
        return np.sort((sizes / gain * self.sample.weights[: len(gain)])[real])

    @cached_property
    def _least_lam(self) -> float:
        """Below this the fit is y itself, up to rounding."""
        lams = self._vanishing_lams
        return 1e-10 * float(lams[len(lams) // 100]) if len(lams) else self._descent.polynomial.lam

    @cached_property
    def _path(self) -> list[Solution]:
        """Equal steps in log lam, from the polynomial until df reaches its cap or stops growing."""
        descent, lams = self._descent, self._vanishing_lams
        solutions = [descent.polynomial]
        if descent.is_polynomial or not len(lams):
            return solutions
        cap = DF_CAP * self.sample.observations
        most = len(lams) + self.degree + 1
        end = lams[int((len(lams) - 1) * max(0.0, 1 - cap / most))] * (1 if cap < most else 1e-3)
        ratio = min(end / descent.polynomial.lam, 1e-2) ** (1 / (PATH_LENGTH - 1))
        lam = descent.polynomial.lam
        for step in range(1, 4 * PATH_LENGTH):
            lam *= max(ratio, _LEAST_RATIO)
            try:
                solution = descent.at(lam, solutions[-1])
                self.sample.check(solution.fitted)
            except ArithmeticError:
                # Knots inside a cluster of near ties can be out of reach. That is no loss once
                # the path has gone well past the fits that are worth having.
                if 2 * solutions[int(np.argmin(self._gcv(solutions)))].df > solutions[-1].df:
                    raise
                break
            if solution.df > cap:
                return solutions + self._up_to(cap, solutions[-1], solution)
            solutions.append(solution)
            exact = np.abs(self.sample.y - solution.fitted).max() < _EXACT
            if exact or (solution.df >= most and step >= PATH_LENGTH - 1):
                break
        return solutions

    def _up_to(self, cap: float, below: Solution, above: Solution) -> list[Solution]:
        """A last solution close under the cap, which the splines' searches reach exactly."""
        last = below
        for _ in range(3):
            middle = self._descent.at(np.sqrt(last.lam * above.lam), last)
            last, above = (middle, above) if middle.df <= cap else (last, middle)
        return [last] if last.df > below.df else []

    def _gcv(self, solutions: list[Solution]) -> Floats:
        sample = self.sample
        rss = np.array([sample.weights @ (sample.y - each.fitted) ** 2 for each in solutions])
        return log_gcv(sample, rss, np.array([each.df for each in solutions], float))

    def _cv_errors(self, lams: Floats) -> Floats:
        errors, sample = np.zeros(len(lams)), self.sample
        for training, held in sample.folds(self.tuning.folds):
            descent = _Descent(training, self.degree)
            for step, solution in enumerate(descent.along(lams)):
                predicted, _ = TrendCurve(descent.u, solution)(sample.design.u[held], 0)
                errors[step] += sample.weights[held] @ (sample.y[held] - predicted) ** 2
        return errors

    def _fit(self, solution: Solution) -> Fit:
        sample, df = self.sample, float(solution.df)
        sample.check(solution.fitted)
        curve = TrendCurve(sample.design.u, solution)
        fields = {"df": df, "lam": solution.lam * self.lam_unit, "method": "TrendFilter"}
        sigma = sample.sigma(solution.fitted, df)
        fit = restore_units(sample, solution.fitted, None, curve, sigma, **fields)
        fit.settings = {"degree": self.degree}
        return fit
