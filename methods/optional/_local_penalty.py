"""What the adaptive competitors share: splines with any local penalty, and the noise along x."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from smoothbench.fit import Fit, Floats
from smoothbench.smoothers.base import Criterion, Tuning
from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.design import Design, Sample
from smoothbench.smoothers.kernels.chain import WIDTH, Rows
from smoothbench.smoothers.noise_level import noise_level
from smoothbench.smoothers.pspline import PSpline
from smoothbench.smoothers.smoothing_spline import KnotBasis
from smoothbench.smoothers.spline import SplineProblem

_MORE_NOISE = 1.5
_LONE_POINT_LIMIT = 1.5  # in noise sd, past the range of its neighbours


class LocalPenalty:
    """Minimises  sum_i w_i (y_i - f(x_i))^2 + sum_j lam_j d_j^2  over the splines of a basis.

    The d_j are the rows of the basis's penalty. All values are in the units of `sample`.
    """

    def __init__(self, basis: Basis, sample: Sample) -> None:
        self.basis, self.sample = basis, sample
        self._chain = basis.chain(sample, None)
        self._room = self._chain.room(WIDTH)
        # Past these, the fit is an interpolant or a polynomial to within rounding.
        self.log_lam_range = basis.rough_log_lam - 6, 2 * basis.order * np.log(len(basis.gaps)) + 12

    @classmethod
    def pspline(cls, x: Floats, y: Floats, segments: int | None, degree: int, order: int) -> Self:
        model = PSpline(x, segments, degree, order)
        sample = model._design.sample(y)
        return cls(model._basis_for(sample), sample)

    @classmethod
    def smoothing_spline(cls, x: Floats, y: Floats) -> Self:
        design = Design.of(x, None, 4)
        sample = design.sample(y)
        return cls(KnotBasis(sample.design), sample)

    def global_lam(self, criterion: Criterion) -> float:
        """The best single lam."""
        return self._problem("", criterion, self.basis.penalty_weights).search.minimum().lam

    @cached_property
    def pilot_lam(self) -> float:
        return self.global_lam("auto")

    def solve(self, lams: Floats, at: Rows) -> tuple[Floats, Floats]:
        """Values of the forms `at`, and their variances per unit of noise, for each column of lams.

        `lams` has one row, or one for each d_j. Its `WIDTH` columns cost little more than one.
        """
        values, variances = np.empty((2, len(at.entries), lams.shape[1]))
        self._chain.solve_lanes(lams, at, self._room, values, variances)
        return values, variances

    def fitted_and_leverages(self, lams: Floats) -> tuple[Floats, Floats]:
        fitted, variances = self.solve(lams[:, None], self.basis.data)
        return fitted[:, 0], self.sample.weights * variances[:, 0]

    @cached_property
    def pilot(self) -> tuple[Floats, Floats]:
        """The fitted values and leverages of the default fit with one lam."""
        return self.fitted_and_leverages(np.array([self.pilot_lam]))

    def chases_noise(self, leverages: Floats) -> bool:
        """Whether a fit follows lone points clearly more than the pilot does."""
        squares = self.sample.weights * spikes(self.sample.y) ** 2
        return bool(leverages @ squares > _MORE_NOISE * self.pilot[1] @ squares)

    def fit(self, method: str, lams: Floats, **settings: Any) -> Fit:
        """In the user's units. Its `lam` is the geometric mean of the local ones."""
        typical = np.exp(np.log(lams).mean())
        problem = self._problem(method, "auto", lams / typical * self.basis.penalty_weights)
        problem.settings = settings
        return problem.fits(np.array([typical]))[0]

    def _problem(self, method: str, criterion: Criterion, weights: Floats) -> SplineProblem:
        tuning = Tuning(criterion, folds=10)
        return SplineProblem(method, self.basis, self.sample, tuning, lambda _: weights)


def hat_functions(rows: int, knots: int) -> Floats:
    """The basis of linear splines on evenly spaced knots, at evenly spaced rows."""
    distances: Floats = np.abs(np.linspace(0, knots - 1, rows)[:, None] - np.arange(knots))
    return np.maximum(0, 1 - distances)


def spikes(y: Floats) -> Floats:
    """How far each y lies outside the range of its neighbours: far for an outlier, 0 at a jump."""
    padded = np.pad(y, 1, "reflect")
    return np.asarray(y - np.median([padded[:-2], y, padded[2:]], axis=0))


def pulled_in(sample: Sample, noise: Floats) -> Sample:
    """The sample with each lone point moved towards its neighbours, for choosing the smoothness."""
    lone, limit = spikes(sample.y), _LONE_POINT_LIMIT * np.sqrt(noise / sample.weights)
    return replace(sample, y=sample.y - lone + np.clip(lone, -limit, limit))


def noise_variance(sample: Sample, fitted: Floats, leverages: Floats) -> Floats:
    """At each distinct x, for a weight of 1. Constant, unless the residuals clearly say not."""
    squares = sample.weights * (sample.y - fitted) ** 2 + sample.scatter
    sd = noise_level(squares, np.maximum(sample.design.counts - leverages, 0)).sd
    return np.asarray(np.fmax(sd**2, 1e-14))  # y has a range of 2
