"""l1 trend filtering."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import Fit, Floats
from smoothbench.selection import REACH, Walk
from smoothbench.smoothers import inputs
from smoothbench.smoothers.base import PATH_LENGTH, Problem, Smoother, Tuning
from smoothbench.smoothers.curves import restore_units
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.held_out import BLEND, GCV, HeldOut, advantage
from smoothbench.smoothers.kernels.active_set import Solution, Solver
from smoothbench.smoothers.kernels.fusion import FusionSolver
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.polynomials import PiecewisePolynomial
from smoothbench.smoothers.smoothing_spline import KnotBasis
from smoothbench.smoothers.spline import SplineProblem
from smoothbench.smoothers.voids import Voids

_LEAST_RATIO = 0.35  # of successive lam on the default path, which grows longer to keep to it
_EXACT = 1e-8  # residuals this small, beside half the range of y, end the default path
_NEARLY_AS_GOOD = 8.0  # in noise variances
_WELL_RESOLVED = 0.35  # of the rows, as df. Past this REML oversmooths
_FAR_BEHIND = 2.0  # times the spline's GCV
_MOST_GROWTH = 1e15  # of u^degree across a void, in typical gaps
_AUTO_FOLDS = 5
_FEWEST_TO_FOLD = 10  # distinct x
_CLEAR = 1.0  # standard errors by which cross-validation must beat the safe choice


class TrendFilter(Smoother):
    """l1 trend filtering: a piecewise polynomial that chooses its own knots. It minimises::

        0.5 * sum_i w_i (y_i - f_i)^2 + lam * |D^(degree+1) f|_1

    D^(1) takes first differences and D^(k+1) = D^(1) diag(k / (x[i+k] - x[i])) D^(k), with the
    distinct x rescaled to mean spacing 1. df = knots + degree + 1. There are no standard errors.
    Tibshirani (2014), Adaptive piecewise polynomial estimation via trend filtering, Ann. Stat. 42.

    Parameters
    ----------
    x : array_like
        Numbers, dates or durations, in any order and with any ties.
    degree : int, default 3
        Of the polynomial pieces, from 0 to 3.
    weights : array_like, optional
        w, the relative precision of each row.
    """

    def __init__(self, x: ArrayLike, degree: int = 3, *, weights: ArrayLike | None = None) -> None:
        self.degree = inputs.whole_number("degree", degree, 0, 3)
        super().__init__(x, weights, fewest=degree + 2)

    def _pose(self, sample: Sample, tuning: Tuning) -> Problem:
        if tuning.criterion == "reml":
            raise ValueError(
                "REML needs a quadratic penalty; use 'auto', 'gcv' or 'cv' for trend filtering"
            )
        return TrendProblem(sample, self.degree, tuning)


def positions(u: Floats, degree: int) -> tuple[Floats, Voids | None]:
    """Where the differences are taken: at u, with any void shortened to what the degree bears."""
    voids = Voids.of(u, _MOST_GROWTH ** (1 / degree)) if degree > 1 else None
    return voids.shorten(u) if voids else u, voids


def differences(u: Floats, f: Floats, degree: int) -> Floats:
    """D^(degree+1) f."""
    for k in range(1, degree + 1):
        f = np.diff(f) * k / (u[k:] - u[:-k])
    return np.diff(f)


@dataclass(eq=False)
class TrendShape:
    """The polynomial pieces, each used up to the points that it shares with the next.

    Degree 0 changes level midway between points. Outside the data the curve follows its tangent.
    """

    u: Floats
    solution: Solution
    voids: Voids | None = None  # by which u was shortened

    @cached_property
    def polynomial(self) -> PiecewisePolynomial:
        starts, coefficients = self.solution.starts[:-1], self.solution.coefficients
        degree = coefficients.shape[1] - 1
        changes = self.u[starts[1:] + max(degree - 1, 0) // 2]
        if degree == 0:
            changes = changes - 0.499 * (changes - self.u[starts[1:] - 1])
        breaks = np.concatenate([self.u[:1], changes, self.u[-1:]])
        powers = np.zeros((degree + 1, len(starts)))
        for r in range(degree, -1, -1):  # Horner's rule in the Newton form, on polynomials
            shift = breaks[:-1] - self.u[starts + r]
            powers[1:] = powers[1:] * shift + powers[:-1]
            powers[0] = powers[0] * shift + coefficients[:, r]
        curve = PiecewisePolynomial(breaks, powers)
        return self.voids.stretch(curve) if self.voids else curve

    def se(self, u: Floats, derivative: int) -> None:
        return None


class _Descent:
    """Solutions for one sample, each started from the one before."""

    def __init__(self, u: Floats, sample: Sample, degree: int) -> None:
        seen = sample.weights > 0
        self.u, weights, y = u[seen], sample.weights[seen], sample.y[seen]
        self._solver = Solver(self.u, weights, y, degree) if degree else FusionSolver(weights, y)
        self.polynomial = self._solver.polynomial()
        self.is_polynomial = weights @ (y - self.polynomial.fitted) ** 2 <= sample.floor

    def at(self, lam: float, near: Solution) -> Solution:
        if self.is_polynomial or lam >= self.polynomial.lam:
            return self.polynomial
        return self._solver.solve(lam, near)

    def along(self, lams: Floats) -> Iterator[Solution]:
        """`lams` must fall."""
        solution = self.polynomial
        for lam in lams.tolist():
            solution = self.at(lam, solution)
            yield solution


class _Path(NamedTuple):
    solutions: list[Solution]
    rss: list[float]
    scores: list[float]  # log GCV
    least_gcv: int
    failure: ArithmeticError | None  # what ended the path early


class _Spline(NamedTuple):
    """The smoothing spline beside which `criterion="auto"` judges the path."""

    df: float
    rss: float
    score: float  # log GCV, as in `_Path`


class TrendProblem(Problem):
    def __init__(self, sample: Sample, degree: int, tuning: Tuning) -> None:
        self.sample, self.degree, self.tuning = sample, degree, tuning
        self.lam_unit = sample.scale * sample.design.weight_unit
        self._u, self._voids = positions(sample.design.u, degree)
        self._descent = _Descent(self._u, sample, degree)

    def tuned(self) -> Fit:
        path = self._path
        best = path.least_gcv
        if self.tuning.criterion == "cv":
            errors = self._held_out_errors(path.solutions, self.tuning.folds)
            best = int(np.argmin([each.sum() for each in errors]))
        elif self._misses_signal(path.scores[best]):
            close = [place for place, rss in enumerate(path.rss) if rss <= self._spline.rss]
            best = max(best, min(close, default=len(path.rss) - 1))
        elif self._is_guarded:
            best = self._guarded(path.solutions[: best + 1], np.array(path.scores[: best + 1]))
        # Knots inside a cluster of near ties can be out of reach. That is no loss once the path
        # has gone well past the fits that are worth having.
        if path.failure and 2 * path.solutions[best].df > path.solutions[-1].df:
            raise path.failure
        return self._fit(path.solutions[best])

    @property
    def _is_guarded(self) -> bool:
        return self.tuning.criterion == "auto" and len(self.sample.y) >= 4

    def _misses_signal(self, score: float) -> bool:
        """Whether a fit with this log GCV is far behind the spline of a barely resolved signal.

        There every x is a knot long before the fit is close, so GCV can prefer the polynomial.
        """
        if not self._is_guarded:
            return False
        df = self._tuned_spline.search.minimum().df
        barely_resolved = df > _WELL_RESOLVED * self.tuning.rows(self.sample)
        return barely_resolved and score > self._spline.score + math.log(_FAR_BEHIND)

    def _guarded(self, solutions: list[Solution], scores: Floats) -> int:
        """Which to take of the solutions up to GCV's choice, the last.

        A count of knots does not show that they were put where the noise is largest. So GCV may
        choose freely only among fits that have no more df than the tuned smoothing spline, or keep
        no closer to the data. A rougher one must be clearly better in cross-validation.
        """
        sample = self.sample
        spline_df, spline_rss, _ = self._spline
        rough = np.array(
            [each.df > spline_df and self._rss(each.fitted) < spline_rss for each in solutions]
        )
        if not rough[-1] or spline_rss <= sample.floor:  # or the data are a line, with no noise
            return len(solutions) - 1
        safe = int(np.argmin(np.where(rough, np.inf, scores)))
        if len(sample.y) < _FEWEST_TO_FOLD:
            return safe
        # Knots fit runs of equal y exactly, which flatters GCV where noise has been rounded. There
        # the safe choice may itself be too rough.
        rounded = self._held_out.has_runs and self._held_out.noise_variance > 0
        least_df = solutions[safe].df / 2
        first = next(i for i, s in enumerate(solutions) if s.df >= least_df) if rounded else safe
        trials = enumerate(self._held_out_errors(solutions[first:], _AUTO_FOLDS), first)
        best, least = _, safe_errors = next(trials)
        for place, errors in trials:
            if place == safe:
                safe_errors = errors
            if errors.sum() < least.sum():
                best, least = place, errors
            elif place >= safe and solutions[place].df > 1.5 * solutions[best].df + 5:
                break  # well past the minimum
        return best if best < safe or advantage(least, safe_errors) > _CLEAR else safe

    @cached_property
    def _held_out(self) -> HeldOut:
        return HeldOut(self.sample)

    @cached_property
    def _tuned_spline(self) -> SplineProblem:
        return SplineProblem("", KnotBasis(self.sample.design), self.sample, self.tuning)

    @cached_property
    def _spline(self) -> _Spline:
        """The tuned smoothing spline, or REML's if that is smoother and all but as good.

        REML's choice is the steadier, and knots make more of each spare df than a spline does.
        """
        sample, spline, held_out = self.sample, self._tuned_spline, self._held_out
        steady = SplineProblem("", spline.basis, sample, replace(self.tuning, criterion="reml"))
        lams = np.array([spline.search.minimum().lam, steady.search.minimum().lam])
        sums = held_out.sums(spline.chain, lams)
        dfs, scores, _ = held_out.scores(BLEND, sums)
        rows = self.tuning.rows(sample)
        near = (scores[1] - scores[0]) * rows < _NEARLY_AS_GOOD
        which = int(near and dfs[1] < dfs[0] < _WELL_RESOLVED * rows)
        score = held_out.scores(GCV, sums)[1][which] - 2 * math.log(rows)
        return _Spline(float(dfs[which]), float(sample.total_rss(sums[1, which])), float(score))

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
        if self._path.failure:
            self.tuned()  # raises if the path ends too early to be of use
        return list(map(self._fit, self._path.solutions, self._path.rss))

    def fits(self, lams: Floats) -> list[Fit]:
        order = np.argsort(-lams)
        solutions = list(self._descent.along(np.maximum(lams[order], self._least_lam)))
        return [self._fit(solutions[place]) for place in np.argsort(order)]

    @cached_property
    def _vanishing_lams(self) -> Floats:
        """About where each difference of y is shrunk to 0, sorted; without those that are 0."""
        u, y = self._u, self.sample.y
        # With alternating signs all terms of a difference add up, giving the norms of D's rows.
        alternating = np.ones(len(y))
        alternating[1::2] = -1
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
    def _path(self) -> _Path:
        """From the polynomial until `selection` ends the search, or df stop growing."""
        rows = self.tuning.rows(self.sample)
        walk, solutions, squares, scores, failure = Walk(rows), [], [], [], None
        try:
            for solution in self._descend():
                rss = self._checked_rss(solution)
                solutions.append(solution)
                squares.append(rss)
                # `selection.log_gcv`, which for one number would take as long as a fit of degree 0.
                df, rss = solution.df, max(rss, self.sample.floor)
                scores.append(math.log(rss) - 2 * math.log(max(rows - df, 1e-9)))
                walk.offer(df, scores[-1])
                if walk.ended and not (
                    self._misses_signal(scores[walk.best]) and rss > self._spline.rss
                ):
                    break
        except ArithmeticError as error:
            if not solutions:
                raise
            failure = error if solutions[-1].df < (1 - REACH) * rows else None
        return _Path(solutions, squares, scores, walk.best, failure)

    def _descend(self) -> Iterator[Solution]:
        """Equal steps in log lam, of which about `PATH_LENGTH` reach three quarters of the df."""
        descent, lams, y = self._descent, self._vanishing_lams, self.sample.y
        solution = descent.polynomial
        yield solution
        if descent.is_polynomial or not len(lams):
            return
        most = len(lams) + self.degree + 1
        share = (1 - REACH) * self.sample.observations / most
        end = lams[int((len(lams) - 1) * (1 - share))] if share < 1 else 1e-3 * lams[0]
        ratio = min(end / solution.lam, 1e-2) ** (1 / (PATH_LENGTH - 1))
        lam = solution.lam
        for step in range(1, 4 * PATH_LENGTH):
            lam *= max(ratio, _LEAST_RATIO)
            solution = descent.at(lam, solution)
            yield solution
            near = abs(y[0] - solution.fitted[0]) < _EXACT  # seldom so, and far quicker to check
            if near and np.abs(y - solution.fitted).max() < _EXACT:
                return
            if solution.df >= most and step >= PATH_LENGTH - 1:
                if solution.df == self.tuning.rows(self.sample):
                    yield descent.at(min(lam, self._least_lam), solution)  # y itself
                return

    def _checked_rss(self, solution: Solution) -> float:
        if solution.rss is None:
            return self.sample.checked_rss(solution.fitted)
        return solution.rss + self.sample.within

    def _rss(self, fitted: Floats) -> Floats:
        return self.sample.total_rss(self.sample.weights @ (self.sample.y - fitted) ** 2)

    def _held_out_errors(self, solutions: list[Solution], folds: int) -> Iterator[Floats]:
        """At the lam of each solution, the weighted squared error at each x when it is held out."""
        sample, lams = self.sample, np.array([each.lam for each in solutions])
        parts = [(_Descent(self._u, part, self.degree), held) for part, held in sample.folds(folds)]
        for fits in zip(*(descent.along(lams) for descent, _ in parts), strict=True):
            predicted = sample.y.copy()
            for (descent, held), solution in zip(parts, fits, strict=True):
                predicted[held] = TrendShape(descent.u, solution).polynomial(self._u[held])
            yield sample.weights * (sample.y - predicted) ** 2

    def _fit(self, solution: Solution, rss: float | None = None) -> Fit:
        sample, df = self.sample, float(solution.df)
        return restore_units(
            sample,
            sample.observed,
            solution.fitted,
            None,
            TrendShape(self._u, solution, self._voids),
            sigma=sample.sigma_from(rss or self._checked_rss(solution), df),
            residual_df=sample.observations - df,
            df=df,
            lam=solution.lam * self.lam_unit,
            method="TrendFilter",
            settings={"degree": self.degree},
        )
