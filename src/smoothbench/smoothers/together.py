"""`fit_many` for a spline that is linear in y: each lam is factorised once, for all curves."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.base import MAX_LAM, Tuning
from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.default_rule import is_in_doubt, settle_doubt, walk_rows
from smoothbench.smoothers.design import RESIDUAL_TOLERANCE, Design, Sample
from smoothbench.smoothers.fits import Fits
from smoothbench.smoothers.held_out import (
    BLEND,
    GCV,
    HeldOut,
    block_errors,
    scores_of_many,
    workspace_for,
)
from smoothbench.smoothers.kernels.chain import Chain, in_blocks
from smoothbench.smoothers.kernels.filter_sweeps import SharedFilters
from smoothbench.smoothers.kernels.filters import KnotChain
from smoothbench.smoothers.kernels.sweeps import LANES, from_blocks, sweep, to_blocks
from smoothbench.smoothers.search import BATCH, STEPS
from smoothbench.smoothers.search_many import Found, search_many
from smoothbench.smoothers.spline import INTERPOLATING, SplineProblem

_BATCH_VALUES = 100_000  # curves are smoothed in batches that fit a processor's cache
_KEPT_BYTES = 400_000_000  # of factorisations, while tuning
_MOST_TO_TUNE, _MOST_TO_SWEEP = 50_000, 500_000  # segments or points; beyond, memory comes first
_FEWEST_TO_TUNE = 6  # curves; and for the smoothing spline, one more for so many points:
_POINTS_PER_CURVE = 400

_Factorised = tuple[Callable[[Floats], Floats], Floats]  # what smooths a block, and the leverages


def fit_together(
    design: Design,
    basis: Basis,
    curves: Floats,
    lam: float | None,
    df: float | None,
    tuning: Tuning,
    fits: Fits,
) -> None:
    """Fill in `fits` for the curves that can share their work. The others keep a df of NaN."""
    holed = np.isnan(design.from_rows(curves)).any(axis=1)
    complete, size = np.flatnonzero(~holed), max(len(basis.gaps), len(design.x))
    if size > _MOST_TO_SWEEP:
        return
    if lam is not None and holed.any():
        _smooth_with_holes(design, basis, curves, np.flatnonzero(holed), lam, fits)
    if not len(complete):
        return
    problem = SplineProblem("", basis, design.sample(curves[complete[0]]), tuning)
    if lam is None and df is None:
        extra = size // _POINTS_PER_CURVE if isinstance(problem.chain, KnotChain) else 0
        worthwhile = len(complete) >= _FEWEST_TO_TUNE + extra and size <= _MOST_TO_TUNE
        if worthwhile and tuning.criterion in ("auto", "gcv"):
            _tune(problem, curves, complete, fits)
        return
    if df is not None:
        lam = problem.search.lam_at(df) * problem.lam_unit
    assert lam is not None
    lams = np.clip([lam / float(problem.lam_unit)], problem.least_lam, MAX_LAM)
    factors = _factorise(problem.chain, lams)
    for places in _parts(complete, _batch_size(size)):
        _smooth(problem, curves, places, fits, lams, factors)
    fits.lam[complete] = lam


def _batch_size(points: int) -> int:
    return LANES * max(1, _BATCH_VALUES // (LANES * points))


def _factorise(chain: Chain, lams: Floats) -> tuple[Floats, Floats]:
    """The factors, and the leverages with a column for each lam."""
    room, fitted, variances = chain.workspace(len(lams))
    chain.solve_lanes(lams, chain.data, room, fitted, variances)
    return room, variances * chain.weights[:, None]


def _smooth(
    problem: SplineProblem,
    curves: Floats,
    places: Ints,
    fits: Fits,
    lams: Floats,
    factors: tuple[Floats, Floats] | None = None,
) -> None:
    """Record the fits of curves[places]: by the `factors` of one lam, or each at its own."""
    design, chain, own = problem.sample.design, problem.chain, factors is None
    y = design.means(design.from_rows(curves[places]))
    low, high = y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True)
    centre = low / 2 + high / 2
    y -= centre
    blocks, rest = to_blocks(y), np.empty((len(y), len(design.idle_rows)))
    if own and isinstance(chain, KnotChain) and not rest.size:
        values, df = chain.smooth_each(lams, chain.weights[:, None].repeat(LANES, 1), blocks[0])
        fitted = values.T[: len(y)]
    else:
        room, leverage = factors or _factorise(chain, lams)
        fitted = from_blocks(sweep(chain, room, own, blocks, chain.data), len(y))
        df = leverage.sum(axis=0)
        if rest.size:
            order = np.argsort(design.idle_u)
            at = problem.basis.rows(design.idle_u[order], 0)
            rest[:, order] = from_blocks(sweep(chain, room, own, blocks, at), len(y))

    imbalance = np.abs(y @ chain.weights - fitted @ chain.weights) / design.total_weight
    sound = imbalance <= RESIDUAL_TOLERANCE * (high - centre)[:, 0]
    fitted = design.to_rows(fitted, rest)
    fitted += centre
    fits.fitted[places], fits.df[places] = fitted, np.where(sound, df[: len(y)], np.nan)


def _smooth_with_holes(
    design: Design, basis: Basis, curves: Floats, holed: Ints, lam: float, fits: Fits
) -> None:
    """A smoothing spline is the same whether a knot with no y is left out or has no weight."""
    chain = basis.chain(design.sample(np.zeros(len(design.x))), None)
    scaled = min(lam / (basis.lam_unit * design.weight_unit), MAX_LAM)
    plain = design.group is None and not len(design.idle_rows)
    # Near interpolation, a knot with no weight would cost digits.
    if not (plain and isinstance(chain, KnotChain) and scaled > np.exp(basis.rough_log_lam - 10)):
        return
    seen = ~np.isnan(design.from_rows(curves[holed]))
    span = design.u[::-1][seen[:, ::-1].argmax(axis=1)] - design.u[seen.argmax(axis=1)]
    # So would a long extrapolation from one tight cluster.
    enough = (seen.sum(axis=1) >= design.fewest) & (span > 0.01 * design.u[-1])
    for places in _parts(holed[enough], LANES):
        y = design.from_rows(curves[places])
        seen, centre = ~np.isnan(y), np.nanmean(y, axis=1, keepdims=True)
        weights, y = to_blocks(seen * chain.weights)[0], to_blocks(np.where(seen, y - centre, 0))[0]
        values, df = chain.smooth_each(np.full(LANES, scaled), weights, y)
        fitted = design.to_rows(values.T[: len(places)], np.empty((len(places), 0))) + centre
        fits.fitted[places], fits.df[places], fits.lam[places] = fitted, df[: len(places)], lam


def _tune(problem: SplineProblem, curves: Floats, complete: Ints, fits: Fits) -> None:
    """Each curve gets the search of `fit`. They all ask for lam from the same few lists."""
    design, chain = problem.sample.design, problem.chain

    @lru_cache(max(4, _KEPT_BYTES // chain.room(3 * BATCH).nbytes))
    def factorised(*log_lams: float) -> _Factorised:
        if isinstance(chain, KnotChain):
            filters = SharedFilters(chain, np.exp(log_lams))
            return filters, filters.leverage
        room, leverage = _factorise(chain, np.exp(log_lams))
        return partial(sweep, chain, room, False, at=chain.data), leverage

    for batch in _parts(complete, _batch_size(len(design.x))):
        samples = [design.sample(curves[i]) for i in batch.tolist()]
        chosen = np.maximum(_Batch(problem, samples, factorised).lams(), problem.least_lam)
        fits.lam[batch] = chosen * problem.lam_unit
        for places, lams in zip(_parts(batch, LANES), in_blocks(chosen, LANES), strict=True):
            _smooth(problem, curves, places, fits, lams)
    fits.df[fits.df > len(design.rows) - 2 * INTERPOLATING] = np.nan  # `fit` has a rule for these


def _parts(values: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return [values[first : first + size] for first in range(0, len(values), size)]


class _Batch:
    """Curves that are tuned together. A `which` holds the places of some of them."""

    def __init__(
        self,
        problem: SplineProblem,
        samples: list[Sample],
        factorised: Callable[..., _Factorised],
    ) -> None:
        self._problem, self._factorised = problem, factorised
        workspace = workspace_for(problem.chain)
        self._held_out = [HeldOut(sample, workspace) for sample in samples]
        self._y = np.array([sample.y for sample in samples])
        self._bounds = np.array([each.bounds for each in self._held_out])
        self._known: dict[bytes, Floats] = {}

    def lams(self) -> list[float]:
        everyone = np.arange(len(self._y))
        if self._problem.tuning.criterion == "gcv":
            return list(self._search(everyone, GCV)[:, 0])
        blends = list(map(Found, self._search(everyone, BLEND)))
        start = self._problem.basis.rough_log_lam
        rough_gcvs = self._scores(everyone, GCV, np.inf)(start + STEPS, everyone)[:, 1, 0].tolist()
        minima = [each.minimum() for each in blends]
        doubtful = np.flatnonzero(list(map(is_in_doubt, self._held_out, minima, rough_gcvs)))
        searches = cache(partial(self._search, doubtful))

        def search_by(place: int, rule: int, soft_cap: float = np.inf) -> Found:
            return Found(searches(rule, soft_cap)[place])

        lams, chain = [each.lam for each in minima], replace(self._problem.chain)
        for place, i in enumerate(doubtful.tolist()):
            chain.y = self._y[i]
            known = self._held_out[i], blends[i], rough_gcvs[i]
            lams[i] = settle_doubt(chain, *known, partial(search_by, place)).minimum().lam
        return lams

    def _search(self, which: Ints, rule: int, soft_cap: float = np.inf) -> Floats:
        basis = self._problem.basis
        if self._problem.tuning.criterion == "gcv":
            rows = self._rows(which)
        else:
            rows = np.array([walk_rows(self._held_out[i], rule) for i in which.tolist()], float)
        return search_many(
            self._scores(which, rule, soft_cap), basis.rough_log_lam, basis.order, rows
        )

    def _rows(self, which: Ints) -> Floats:
        """The n of GCV."""
        if self._problem.tuning.criterion == "gcv":
            return np.full(len(which), float(self._problem.sample.observations))
        return np.array([self._held_out[i].rows for i in which.tolist()], float)

    def _scores(self, which: Ints, rule: int, soft_cap: float) -> Callable[[Floats, Ints], Floats]:
        constants = np.array([self._held_out[i].constants(rule) for i in which.tolist()])
        constants[:, 2] = self._rows(which)

        def measure(log_lams: Floats, places: Ints) -> Floats:
            scores = np.empty((len(places), 3, len(log_lams)))
            sums = self._sums(log_lams, which[places])
            scores_of_many(rule, sums, constants[places], soft_cap, scores)
            return scores

        return measure

    def _sums(self, log_lams: Floats, which: Ints) -> Floats:
        """Remembered, as several searches scan the same lam."""
        shape, chain = (len(self._y), 3, len(log_lams)), self._problem.chain
        known = self._known.setdefault(log_lams.tobytes(), np.full(shape, np.nan))
        for part in _parts(which[np.isnan(known[which, 0, 0])], LANES):
            smooth, leverage = self._factorised(*log_lams.tolist())
            y, bounds = to_blocks(self._y[part]), to_blocks(self._bounds[part])
            known[part] = block_errors(y, chain.weights, bounds, smooth(y), leverage)[: len(part)]
        return known[which]
