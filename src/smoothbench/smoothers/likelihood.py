"""The three splines for counts and proportions: tuning and fits, on top of `scoring`.

`criterion="auto"` starts from the lam of least leave-one-out deviance, and smooths further if REML
asks for it. REML is the steadier of the two, but repeated rows and rare events lead it to
undersmooth. It takes the dispersion as known: were that estimated along with lam, both would fall
to 0 on overdispersed data.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from smoothbench.fit import Fit, Floats
from smoothbench.selection import log_gcv
from smoothbench.smoothers.base import MAX_LAM, PATH_LENGTH, Problem, Tuning
from smoothbench.smoothers.basis import Basis, Weigh
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.families import Family
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.linked_curve import LinkedCurve
from smoothbench.smoothers.scan import NEARLY_NULL
from smoothbench.smoothers.scoring import Estimate, Scoring
from smoothbench.smoothers.search import DEPTH
from smoothbench.smoothers.spline_shape import SplineShape, allow_for_tuning

_STEP = 1.6  # of the scan, in t = log lam
_ROUGHLY, _EXACTLY = 3e-4, 1e-12  # tolerances of `Scoring.solve`: for scores, per df; and for fits
_PATIENCE = 3  # steps past the least held-out deviance
_PLAUSIBLE = 1.2  # GCV looks only as far as fits with this multiple of the least held-out deviance


class Point(NamedTuple):
    """The scores at t = log lam."""

    t: float
    held_out: float
    gcv: float
    misfit: float  # deviance + lam * penalty
    complexity: float  # the log-determinant of the information, less that of the prior
    dispersion: float

    def reml(self, dispersion: float) -> float:
        """-2 log of Laplace's approximation to the marginal likelihood, up to a constant."""
        return self.misfit / dispersion + self.complexity


class LikelihoodProblem(Problem):
    """As `SplineProblem`, with the family's deviance in place of the sum of squares."""

    def __init__(
        self,
        method: str,
        basis: Basis,
        sample: Sample,
        tuning: Tuning,
        family: Family,
        weigh: Weigh | None = None,
    ) -> None:
        self.method, self.basis, self.sample, self.tuning = method, basis, sample, tuning
        self.family, self._weigh = family, weigh
        self.settings: dict[str, Any] = {}
        design = sample.design
        family.check(sample.observed)
        self._row_y, self._row_weights = (
            sample.observed[design.rows],
            design.row_weights[design.rows],
        )
        self._means = family.clip(design.means(self._row_y))
        self.scoring = self._scoring_of(sample)
        self.chain = self.scoring.chain
        self._deviance_unit = design.weight_unit * self.scoring.unit
        self.lam_unit = basis.lam_unit * self._deviance_unit
        among_ties = family.deviance(self._row_y, self._at_rows(self._means))
        self._within = float(self._row_weights @ among_ties)
        self._counted = family.are_counts(self._row_y, self._row_weights)
        self._is_binary = family.high == 1 and not family.variance(self._row_y).any()
        self._points: dict[float, Point] = {}

    def tuned(self) -> Fit:
        plain_lam = partial(_plain_lam, self.basis, self.sample, self.tuning, self.family)
        return allow_for_tuning(self._fit(self.chosen), plain_lam if self._weigh else None)

    def with_df(self, df: float) -> Fit:
        from scipy.optimize import brentq  # slow to import

        order, smoothest = self.basis.order, self._smoothest
        if df < order:
            raise ValueError(f"df must be at least {order}, the df of the polynomial fit")

        def excess(t: float) -> float:
            return float(self._solve(t, None, _EXACTLY).leverage.sum() - df)

        most = float(order)
        for t, estimate in self._descend(self._lattice):
            most = float(estimate.leverage.sum())
            if most > df and excess(t) > 0:
                high = t + 2 * _STEP if t < smoothest else t + DEPTH
                t = high if excess(high) > -1e-9 else brentq(excess, t, high, xtol=1e-7)
                return self._fit(self._solve(t, None, _EXACTLY))
        raise ValueError(f"df must be at most {most:.6g} for these data; got {df:g}")

    def path(self) -> list[Fit]:
        roughest = min(self._scan[-1].t, self.basis.rough_log_lam)
        reached = [t for t, _ in self._descend([t for t in self._lattice if t >= roughest])]
        return self.fits(np.exp(np.linspace(reached[0], reached[-1], PATH_LENGTH)))

    def fits(self, lams: Floats) -> list[Fit]:
        fits, near = {}, None
        for lam in np.unique(lams)[::-1].tolist():
            near = self._solve(math.log(max(lam, math.exp(self._least_t))), near, _EXACTLY)
            fits[lam] = self._fit(near)
        return [replace(fits[lam]) for lam in lams.tolist()]

    @cached_property
    def chosen(self) -> Estimate:
        """The fit that the criterion chooses."""
        scan, criterion = self._scan, self.tuning.criterion
        if criterion == "cv":
            t = _least([point.t for point in scan], self._cv_errors)
        elif criterion == "gcv":  # the deviance of a fit that separates the zeros falls to nothing
            limit = _PLAUSIBLE * min(point.held_out for point in scan)
            last = max(place for place, point in enumerate(scan) if point.held_out <= limit)
            t = self._least_of(scan[: last + 1], lambda point: point.gcv)
        else:
            t = self._by_reml(only_smoother=criterion == "auto")
        return self._solve(t, None, _EXACTLY)

    def _by_reml(self, only_smoother: bool) -> float:
        """From the least held-out deviance, find the dispersion and REML's lam for it in turn."""
        scan = self._scan
        start = point = min(scan, key=lambda point: point.held_out)
        visited = []
        while point not in visited and (point.t >= start.t or not only_smoother):
            visited.append(point)
            reml = partial(Point.reml, dispersion=point.dispersion)
            point = min(scan, key=reml)
        t = self._least_of(scan, reml)
        if only_smoother and t < start.t + _STEP:
            return max(t, self._least_of(scan, lambda point: point.held_out))
        return t

    def held_out_errors(self, estimate: Estimate) -> Floats:
        """The deviance at each distinct x if it is left out, by one step of Newton's method."""
        leverage, working = estimate.leverage, estimate.working
        eta = estimate.eta - leverage / np.maximum(1 - leverage, 1e-9) * (working.y - estimate.eta)
        return self.sample.weights * self.scoring.deviances(eta)

    def linearised(self) -> Sample:
        """The least-squares problem of the last step to the chosen fit, as a sample."""
        working, sample = self.chosen.working, self.sample
        variance = self.scoring.unit * working.weights / sample.weights
        scatter = sample.scatter * sample.scale**2 / (variance * self.scoring.unit)
        return replace(sample, y=working.y, weights=working.weights, scatter=scatter)

    def _least_of(self, scan: list[Point], score: Callable[[Point], float]) -> float:
        def scores(ts: list[float]) -> list[float]:
            for t, estimate in self._descend([t for t in ts if t not in self._points]):
                self._points[t] = self._point(t, estimate)
            return [score(self._points[t]) if t in self._points else np.inf for t in ts]

        return _least([point.t for point in scan], scores)

    @cached_property
    def _scan(self) -> list[Point]:
        """From nearly the polynomial to the rough end, and on while held-out deviance falls.

        For "auto" it ends once it is well past a minimum, if the linearised problem has no other.
        """
        scan: list[Point] = []
        for t, estimate in self._descend(self._lattice):
            scan.append(self._points.setdefault(t, self._point(t, estimate)))
            since_best = int(np.argmin([point.held_out for point in reversed(scan)]))
            if since_best == 0:
                best = estimate
            may_stop = since_best == _PATIENCE and self.tuning.criterion == "auto"
            if may_stop and not self._promises_more(best, t):
                break
            past_the_end = len(scan) > 2 and t < self.basis.rough_log_lam
            if past_the_end and scan[-1].held_out > 0.999 * scan[-2].held_out:
                break
        return scan

    def _promises_more(self, best: Estimate, t: float) -> bool:
        """Whether GCV, on the least-squares problem of `best`, prefers any lam below exp(t)."""
        rougher = np.exp(np.arange(t, self.basis.rough_log_lam, -_STEP))
        measures = best.working.measure(np.append(best.lam, rougher))
        scores = log_gcv(len(self._means), measures.rss, measures.df)
        return bool(scores.argmin() > 0)

    @property
    def _lattice(self) -> list[float]:
        return [float(t) for t in np.arange(self._smoothest, self._least_t, -_STEP)]

    @cached_property
    def _smoothest(self) -> float:
        """A t at which the fit is nearly the polynomial."""
        order, ceiling = self.basis.order, math.log(MAX_LAM)
        t = self.basis.rough_log_lam + 2 * order * math.log(len(self._means))
        excess = self._solve(t, None, _ROUGHLY).leverage.sum() - order
        while excess > NEARLY_NULL and t < ceiling:
            t += math.log(2 * excess / NEARLY_NULL)  # near the end, the excess goes as 1 / lam
            excess = self._solve(t, None, _ROUGHLY).leverage.sum() - order
        return t

    @property
    def _least_t(self) -> float:
        return self.basis.rough_log_lam - DEPTH

    def _solve(self, t: float, near: Estimate | None, tolerance: float) -> Estimate:
        return self.scoring.solve(math.exp(t), near, tolerance)

    def _descend(
        self, ts: list[float], scoring: Scoring | None = None
    ) -> Iterator[tuple[float, Estimate]]:
        """Each estimate starts from the last. Ends early where lam is too small to converge."""
        scoring, near = scoring or self.scoring, None
        for t in ts:
            try:
                tolerance = _ROUGHLY * (near.leverage.sum() if near else 1)
                near = scoring.solve(
                    math.exp(t) * self.scoring.unit / scoring.unit, near, tolerance
                )
            except ArithmeticError:
                if near is None:
                    raise
                return
            yield t, near

    def _point(self, t: float, estimate: Estimate) -> Point:
        df = float(estimate.leverage.sum())
        left, rank = self.sample.observations - df, self.chain.size - self.basis.order
        deviance = estimate.deviance * self._deviance_unit
        dispersion = self._dispersion(estimate, left)
        return Point(
            t,
            held_out=max(float(self.held_out_errors(estimate).sum()), 0.0),
            gcv=(deviance + self._within) / max(left, 1e-9) ** 2,
            misfit=deviance + estimate.penalty * self._deviance_unit,
            complexity=estimate.log_determinant - rank * t,
            dispersion=1.0 if dispersion is None else max(dispersion, 1e-100),
        )

    def _cv_errors(self, ts: list[float]) -> list[float]:
        errors = np.zeros(len(ts))
        for training, held in self.sample.folds(self.tuning.folds):
            fold = np.full(len(ts), np.inf)
            for place, (_, estimate) in enumerate(self._descend(ts, self._scoring_of(training))):
                deviance = self.scoring.deviances(estimate.eta)[held]
                fold[place] = self.sample.weights[held] @ deviance
            errors += fold
        return list(errors)

    def _scoring_of(self, part: Sample) -> Scoring:
        # The general chain, whatever the basis: working weights can differ by any factor.
        chain = Basis.chain(self.basis, part, self._weigh)
        return Scoring(replace(chain, y=self._means), self.family)

    def _at_rows(self, values: Floats) -> Floats:
        group = self.sample.design.group
        return values if group is None else values[group]

    def _dispersion(self, estimate: Estimate, left: float) -> float | None:
        """Pearson's estimate. None if the family's own variance fits, as far as one can tell.

        It has the correction for sparse counts of Fletcher (2012), Biometrika 99, 230-237.
        """
        # Whole counts vary at least as their family says, and a 0 or 1 cannot vary more.
        if self._counted and (left < 1 or self._is_binary):
            return None
        mean = self._at_rows(self.family.mean(estimate.eta))
        variance = np.maximum(self.family.variance(mean), 1e-10 * self.scoring.unit)
        scaled = (self._row_y - mean) / variance
        skew = float(np.mean((1 - 2 * self.family.variance_curvature * mean) * scaled))
        pearson = self._row_weights @ (scaled * (self._row_y - mean))
        dispersion = float(pearson / max(left, 1e-9) / (1 + max(skew, -0.9)))
        return None if self._counted and dispersion < 1 + 2 * math.sqrt(2 / left) else dispersion

    def _fit(self, estimate: Estimate) -> Fit:
        df = float(estimate.leverage.sum())
        left = self.sample.observations - df
        dispersion = self._dispersion(estimate, left)
        sigma, residual_df = (1.0, None) if dispersion is None else (math.sqrt(dispersion), left)
        unit = sigma / math.sqrt(self._deviance_unit)
        curve = LinkedCurve(
            SplineShape(self.basis, estimate.working, estimate.lam, unit),
            replace(self.sample, centre=0.0, scale=1.0),
            self.sample.observed,
            estimate.eta,
            unit * np.sqrt(estimate.variance),
            sigma,
            None,
            residual_df,
            self.family,
        )
        return Fit(
            curve.value(None, 0),
            df,
            curve.se(None, 0),
            estimate.lam * self.lam_unit,
            method=self.method,
            sigma=sigma,
            settings=dict(self.settings),
            residual_df=residual_df,
            family=self.family.name,
            curve=curve,
        )


def _plain_lam(basis: Basis, sample: Sample, tuning: Tuning, family: Family) -> float:
    return LikelihoodProblem("", basis, sample, tuning, family).chosen.lam


def _least(ts: list[float], scores_at: Callable[[list[float]], list[float]]) -> float:
    """The best of an even scan, refined by halving the step twice, then by a parabola."""
    best = int(np.argmin(scores_at(ts)))
    if best in (0, len(ts) - 1):
        return ts[best]
    step = ts[best + 1] - ts[best]
    for _ in range(2):
        step /= 2
        ts = [ts[best - 1], ts[best] - step, ts[best], ts[best] + step, ts[best + 1]]
        scores = scores_at(ts)
        best = 1 + int(np.argmin(scores[1:-1]))
    before, middle, after = scores[best - 1 : best + 2]
    bend = before - 2 * middle + after
    shift = (before - after) / (2 * bend) if 0 < bend < np.inf else 0.0
    return float(ts[best] + step * min(max(shift, -1), 1))
