"""A spline by penalised least squares: given a basis and a penalty, tune and fit."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from smoothbench.fit import Fit, Floats
from smoothbench.selection import log_gcv
from smoothbench.smoothers.base import Problem, Tuning
from smoothbench.smoothers.basis import Basis, Weigh
from smoothbench.smoothers.curves import restore_units
from smoothbench.smoothers.default_rule import auto_search
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.held_out import HeldOut
from smoothbench.smoothers.kernels.chain import Chain, Rows
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.search import DEPTH, Measure, Scores, Search
from smoothbench.smoothers.spline_shape import SplineShape, allow_for_tuning

_LEAST_LEFT = 0.1  # the share of the df on which a tuned fit's sigma rests, at the least
INTERPOLATING = 0.01  # a tuned fit that leaves fewer df than this is taken to its limit


class SplineProblem(Problem):
    """`weigh` gives the penalty's weights for a sample, where they depend on the data."""

    def __init__(
        self,
        method: str,
        basis: Basis,
        sample: Sample,
        tuning: Tuning,
        weigh: Weigh | None = None,
    ) -> None:
        self.method, self.basis, self.sample, self.tuning = method, basis, sample, tuning
        self.lam_unit = basis.lam_unit * sample.design.weight_unit
        self.settings: dict[str, Any] = {}
        self._weigh = weigh
        self.chain = basis.chain(sample, weigh)

    def tuned(self) -> Fit:
        return self.tuned_at(self.search.minimum().lam)

    def tuned_at(self, lam: float) -> Fit:
        """The fit at a lam that tuning chose."""
        fit = self.fits(np.array([lam]))[0]
        assert fit.df is not None
        left, least_left = self.sample.observations - fit.df, _LEAST_LEFT * self.sample.observations
        if left < least_left:
            fit = self._nearly_interpolating(lam, left, least_left)
        plain_lam = partial(_plain_lam, self.basis, self.sample, self.tuning)
        return allow_for_tuning(fit, plain_lam if self._weigh else None)

    def _nearly_interpolating(self, lam: float, left: float, least_left: float) -> Fit:
        """Here RSS / (n - df) falls to 0 whatever the noise, and the se between points explodes.

        GCV does neither, so both come from a fit with the same GCV and `least_left` df left.
        """
        sample, chain = self.sample, self.chain
        rss = sample.total_rss(chain.measure(np.array([lam])).rss)[0]
        sigma = float(np.sqrt(rss * least_left) / max(left, 1e-9))
        se_df = max(sample.observations - least_left, self.basis.order)
        se_lam = self.search.lam_at(se_df)
        lam = lam if left > INTERPOLATING else self.least_lam
        (fitted, _), (variance, se_variance) = chain.solve(np.array([lam, se_lam]), self.basis.data)
        sample.checked_rss(fitted)
        df = float(sample.weights.dot(variance))
        # Scaled up to this fit's own mean leverage.
        shape = SplineShape(self.basis, chain, lam, sigma * math.sqrt(df / se_df), se_lam)
        noise = np.full(len(fitted), sigma)
        return self._fit(shape, fitted, se_variance, df, sigma, least_left, noise)

    def with_df(self, df: float) -> Fit:
        return self.fits(np.array([self.search.lam_at(df)]))[0]

    def path(self) -> list[Fit]:
        return self.fits(self.search.grid())

    def fits(self, lams: Floats) -> list[Fit]:
        sample, fits = self.sample, []
        lams = np.maximum(lams, self.least_lam)
        values, variances = self.chain.solve(lams, self.basis.data)
        for place, lam in enumerate(lams.tolist()):
            fitted, variance = values[place], variances[place]
            df = float(sample.weights.dot(variance))
            sigma = sample.sigma_from(sample.checked_rss(fitted), df)
            shape = SplineShape(self.basis, self.chain, lam, sigma)
            fits.append(self._fit(shape, fitted, variance, df, sigma, sample.observations - df))
        return fits

    def _fit(
        self,
        shape: SplineShape,
        fitted: Floats,
        variance: Floats,
        df: float,
        sigma: float,
        residual_df: float,
        noise: Floats | None = None,
    ) -> Fit:
        return restore_units(
            self.sample,
            self.sample.observed,
            fitted,
            shape.sigma * np.sqrt(variance),
            shape,
            sigma=sigma,
            noise=noise,
            residual_df=residual_df,
            df=df,
            lam=shape.lam * self.lam_unit,
            method=self.method,
            settings=dict(self.settings),
        )

    @property
    def least_lam(self) -> float:
        return math.exp(self.basis.rough_log_lam - DEPTH)

    @cached_property
    def search(self) -> Search:
        sample = self.sample
        if self.tuning.criterion == "auto":
            return auto_search(self.basis, self.chain, HeldOut(sample))
        if self.tuning.criterion == "cv":
            # Each fold weighs its own penalty: weights from held-out y would flatter the fit.
            chain_of = partial(self.basis.chain, weigh=self._weigh)
            return self.search_by(partial(_cv, self.chain, sample, self.tuning.folds, chain_of))
        score = _gcv if self.tuning.criterion == "gcv" else _reml
        return self.search_by(partial(score, self.chain, sample))

    def search_by(self, measure: Measure, near: float | None = None) -> Search:
        basis, rows = self.basis, self.tuning.rows(self.sample)
        return Search(measure, basis.rough_log_lam, basis.order, rows=rows, near=near)


def _plain_lam(basis: Basis, sample: Sample, tuning: Tuning) -> float:
    return SplineProblem("", basis, sample, tuning).search.minimum().lam


def gcv_scores(sample: Sample, rows: int, order: int, df: Floats, rss: Floats) -> Scores:
    rss = sample.total_rss(rss)
    # The rss only grows with lam, and df never falls below the order.
    return df, log_gcv(rows, rss, df), log_gcv(rows, rss, order)


def _gcv(chain: Chain, sample: Sample, log_lams: Floats) -> Scores:
    measures = chain.measure(np.exp(log_lams))
    return gcv_scores(sample, sample.observations, chain.order, measures.df, measures.rss)


def _reml(chain: Chain, sample: Sample, log_lams: Floats) -> Scores:
    """-2 log restricted likelihood per row, with sigma profiled out, up to a constant."""
    measures = chain.measure(np.exp(log_lams))
    misfit = (sample.observations - chain.order) * np.log(sample.total_rss(measures.objective))
    prior = (chain.size - chain.order) * log_lams + np.log(chain.penalty_weights).sum()
    score = (misfit + measures.log_det - prior) / sample.observations
    return measures.df, score, np.full(len(log_lams), -np.inf)


def _cv(
    chain: Chain, sample: Sample, folds: int, chain_of: Callable[[Sample], Chain], log_lams: Floats
) -> Scores:
    lams, errors = np.exp(log_lams), np.zeros(len(log_lams))
    for training, held in sample.folds(folds):
        rows = Rows(chain.data.entries[held], np.searchsorted(held, chain.data.starts))
        predicted = chain_of(training).solve(lams, rows)[0]
        errors += (sample.y[held] - predicted) ** 2 @ sample.weights[held]
    return chain.measure(lams).df, np.log(sample.total_rss(errors)), np.full(len(lams), -np.inf)
