"""What the three splines share: given a basis and a penalty, tune, fit and predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from smoothbench.fit import Fit, Floats, Ints
from smoothbench.selection import log_gcv
from smoothbench.smoothers.base import Problem, Tuning, restore_units
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.held_out import HeldOut
from smoothbench.smoothers.kernels.chain import Chain, Rows
from smoothbench.smoothers.search import DEPTH, Measure, Scores, Search

Weigh = Callable[[Sample], Floats]

_LEAST_LEFT = 0.1  # the share of the df on which a tuned fit's sigma rests, at the least
_INTERPOLATING = 0.01  # a tuned fit that leaves fewer df than this is taken to its limit
_BARELY_RESOLVED, _MANY_DF = 0.3, 12  # such a signal takes this share of the df, and this many


class Basis(ABC):
    """Splines on `domain` and their roughness penalty, as the rows of a `Chain`."""

    domain: tuple[float, float]
    gaps: Floats
    data: Rows
    penalty: Rows
    penalty_weights: Floats
    order: int  # the dimension of the polynomials that the penalty leaves free
    lam_unit: float
    rough_log_lam: float  # about where a fit has three quarters of the df that it can have

    @abstractmethod
    def inside(self, u: Floats, derivative: int) -> tuple[Ints, Floats]:
        """The segment of each u in the domain, and the form that gives the derivative there."""

    def rows(self, u: Floats, derivative: int) -> Rows:
        """The forms for sorted u. Outside the domain, the curve follows its tangent at the end."""
        nearest = np.clip(u, *self.domain)
        segments, entries = self.inside(nearest, derivative)
        outside = np.flatnonzero(nearest != u)
        if derivative == 0 and len(outside):
            slopes = self.inside(nearest[outside], 1)[1]
            entries[outside] += (u - nearest)[outside, None] * slopes
        elif derivative > 1:
            entries[outside] = 0
        counts = np.bincount(segments + 1, minlength=len(self.gaps) + 1)
        return Rows(entries, np.cumsum(counts))

    def chain(self, sample: Sample, weigh: Weigh | None) -> Chain:
        penalty = self.penalty, weigh(sample) if weigh else self.penalty_weights, self.order
        return Chain(self.gaps, self.data, sample.weights, sample.y, *penalty)


@dataclass(frozen=True)
class SplineCurve:
    """Predicts by solving again, which is cheaper than storing covariances for every fit."""

    basis: Basis
    chain: Chain
    lam: float
    sigma: float

    def __call__(self, u: Floats, derivative: int) -> tuple[Floats, Floats]:
        order = np.argsort(u)
        solved = self.chain.solve(np.array([self.lam]), self.basis.rows(u[order], derivative))
        value, variance = np.empty((2, len(u)))
        value[order], variance[order] = solved[0][0], solved[1][0]
        return value, self.sigma * np.sqrt(variance)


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
        fit = self.fits(np.array([self.search.minimum().lam]))[0]
        assert fit.df is not None
        left, least_left = self.sample.observations - fit.df, _LEAST_LEFT * self.sample.observations
        if left >= least_left:
            return fit
        # Near interpolation RSS / (n - df) falls to 0 whatever the noise, and so would the band.
        # GCV does not, so sigma is that of a fit with the same GCV and a tenth of the df left.
        lam = self.search.minimum().lam
        rss = self.sample.total_rss(self.chain.measure(np.array([lam])).rss)[0]
        sigma = float(np.sqrt(rss * least_left) / max(left, 1e-9))
        fit = self.fits(np.array([lam if left > _INTERPOLATING else 0.0]), sigma)[0]
        fit.residual_df = least_left
        return fit

    def with_df(self, df: float) -> Fit:
        return self.fits(np.array([self.search.lam_at(df)]))[0]

    def path(self) -> list[Fit]:
        return self.fits(self.search.grid())

    def fits(self, lams: Floats, given_sigma: float | None = None) -> list[Fit]:
        fits = []
        lams = np.maximum(lams, np.exp(self.basis.rough_log_lam - DEPTH))
        solved = self.chain.solve(lams, self.basis.data)
        for lam, fitted, variance in zip(lams.tolist(), *solved, strict=True):
            self.sample.check(fitted)
            df = float(self.sample.weights @ variance)
            sigma = self.sample.sigma(fitted, df) if given_sigma is None else given_sigma
            curve = SplineCurve(self.basis, self.chain, lam, sigma)
            fields = {"df": df, "lam": lam * self.lam_unit, "method": self.method}
            se = sigma * np.sqrt(variance)
            fit = restore_units(self.sample, fitted, se, curve, sigma, **fields)
            fit.settings = dict(self.settings)
            fits.append(fit)
        return fits

    @cached_property
    def search(self) -> Search:
        sample = self.sample
        if self.tuning.criterion == "auto":
            return self._auto_search()
        if self.tuning.criterion == "cv":
            # Each fold weighs its own penalty: weights from held-out y would flatter the fit.
            chain_of = partial(self.basis.chain, weigh=self._weigh)
            return self.search_by(partial(_cv, self.chain, sample, self.tuning.folds, chain_of))
        score = _gcv if self.tuning.criterion == "gcv" else _reml
        return self.search_by(partial(score, self.chain, sample))

    def _auto_search(self) -> Search:
        """By the mean of log GCV and log held-out error, which seldom go wrong at the same lam.

        But no held-out point of a barely resolved signal can be predicted, and following the data
        there costs little. So then the roughest choice of that, GCV and Mallows's Cp is taken.
        """
        sample, order, rows = self.sample, self.basis.order, self.tuning.rows(self.sample)
        held_out = HeldOut(sample)
        errors = partial(held_out.errors, self.chain)

        def blend(log_lams: Floats) -> Scores:
            df, rss, error, _ = errors(np.exp(log_lams))
            log_rss, log_error = np.log(sample.total_rss(np.array([rss, error])))
            inflation = -np.log(np.maximum(1 - df / rows, 1e-12))
            return df, (log_rss + log_error) / 2 + inflation + held_out.df_price(df), log_rss

        search = self.search_by(blend)
        if not search.minimum().df > max(_BARELY_RESOLVED * rows, _MANY_DF):
            return search
        noise = held_out.noise_variance()

        def gcv(log_lams: Floats) -> Scores:
            return gcv_scores(sample, rows, order, *errors(np.exp(log_lams))[:2])

        def mallows(log_lams: Floats) -> Scores:
            df, rss = errors(np.exp(log_lams))[:2]
            return df, np.log(sample.total_rss(rss + 2 * noise * df)), np.log(sample.total_rss(rss))

        searches = search, self.search_by(gcv), self.search_by(mallows)
        return min(searches, key=lambda each: each.minimum().lam)

    def search_by(self, measure: Measure) -> Search:
        basis = self.basis
        return Search(measure, basis.rough_log_lam, basis.order, rows=self.tuning.rows(self.sample))


def gcv_scores(sample: Sample, rows: int, order: int, df: Floats, rss: Floats) -> Scores:
    # The rss only grows with lam, and df never falls below the order.
    score, bound = log_gcv(rows, sample.total_rss(rss), np.array([df, np.full(len(df), order)]))
    return df, score, bound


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
