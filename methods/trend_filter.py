"""l1 trend filtering, cubic by default. The fit reported is cvxpy's.

Kim, Koh, Boyd and Gorinevsky (2009), SIAM Review 51, 339-360; Tibshirani (2014), Annals of
Statistics 42, 285-323.
"""

import warnings
from collections.abc import Sequence

import numpy as np

from methods._best_degree import BestDegree
from methods._prepared import Prepared, uses_outside
from smoothbench.fit import Fit, Floats, SolverDisagreement
from smoothbench.smoothers.base import Criterion
from smoothbench.smoothers.design import Design
from smoothbench.smoothers.trend_filter import TrendFilter, positions
from smoothbench.study import StudyError

_MOST_FOR_CVXPY = 100_000  # it takes about 12 kB a point
_MOST_TO_PRECOMPILE = 1500  # with y as a parameter, cvxpy's memory grows as n^2


def prepare(
    x: Floats,
    degree: int | Sequence[int] = 3,
    solver: str = "cvxpy",
    lam: float | None = None,
    df: float | None = None,
    criterion: Criterion = "auto",
) -> Prepared | BestDegree:
    """With a list of degrees, each is tuned and GCV chooses among them."""
    outside = uses_outside(solver, "cvxpy")
    if outside and len(x) > _MOST_FOR_CVXPY:
        raise StudyError(
            f"cvxpy's trend filter takes too much memory past n = {_MOST_FOR_CVXPY:,}; "
            "give trend_filter the option `solver: native`"
        )

    def of_degree(k: int) -> Prepared:
        model = TrendFilter(x, k)
        return Prepared(model, lam, df, criterion, CvxpyTrendFilter(x, k).at if outside else None)

    if isinstance(degree, Sequence):
        return BestDegree({k: of_degree(k) for k in degree})
    return of_degree(degree)


class CvxpyTrendFilter:
    """The same objective, posed so that Clarabel can solve it at any lam.

    The textbook form, one matrix D^(degree+1), fails from about lam = 1e5. Here each order of
    differences is a variable, scaled by the likely distance between knots.
    """

    def __init__(self, x: Floats, degree: int) -> None:
        import cvxpy as cp

        self._design, self._degree = Design.of(x, None, degree + 2), degree
        u, weights = positions(self._design.u, degree)[0], self._design.weights
        self._y = cp.Parameter(len(u))
        self._reach, self._price = cp.Parameter(nonneg=True), cp.Parameter(nonneg=True)
        z = [cp.Variable(len(u) - k) for k in range(degree + 2)]
        gaps = [(u[k:] - u[:-k]) / k for k in range(1, degree + 1)] + [np.ones(z[-1].size)]
        chain = [
            cp.multiply(gap, z[k + 1]) == self._reach * cp.diff(z[k]) for k, gap in enumerate(gaps)
        ]
        loss = 0.5 * weights @ cp.square(z[0]) - cp.multiply(weights, self._y) @ z[0]
        self._fitted = z[0]
        self._problem = cp.Problem(cp.Minimize(loss + self._price * cp.norm1(z[-1])), chain)
        self._failure = cp.SolverError

    def at(self, y: Floats, ours: Fit) -> Floats:
        assert ours.lam is not None
        return self(y, ours.lam)

    def __call__(self, y: Floats, lam: float) -> Floats:
        sample, order = self._design.sample(y), self._degree + 1
        spread = float(np.std(sample.y)) or 1.0
        lam /= sample.scale * spread * self._design.weight_unit
        reach = min(len(sample.y), max(1.0, lam) ** (1 / order))
        self._y.value, self._reach.value = sample.y / spread, reach
        self._price.value = lam / reach**order
        settings = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-12)
        settings["iterative_refinement_enable"] = False  # a quarter quicker, and no less accurate
        # A problem keeps its last solver, so a large one is posed afresh and then let go.
        afresh, problem = len(y) > _MOST_TO_PRECOMPILE, self._problem
        if afresh:
            problem = type(problem)(problem.objective, problem.constraints)
        try:
            with warnings.catch_warnings(action="ignore"):  # `Prepared` judges the accuracy
                problem.solve("CLARABEL", warm_start=False, ignore_dpp=afresh, **settings)
        except self._failure as error:
            raise SolverDisagreement(f"cvxpy found no solution: {error}") from error
        if self._fitted.value is None:
            raise SolverDisagreement(f"cvxpy found no solution: {problem.status}")
        fitted = sample.centre + sample.scale * spread * self._fitted.value
        return self._design.to_rows(fitted, np.empty(0))
