"""`fit_many` for a spline that is linear in y: each lam is factorised once, for all curves."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.base import MAX_LAM, Tuning
from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.default_rule import auto_search
from smoothbench.smoothers.design import RESIDUAL_TOLERANCE, Design, Sample
from smoothbench.smoothers.fits import Fits
from smoothbench.smoothers.held_out import HeldOut, block_errors
from smoothbench.smoothers.kernels.chain import Chain
from smoothbench.smoothers.kernels.sweeps import LANES, from_blocks, sweep, to_blocks
from smoothbench.smoothers.search import DEPTH, Search
from smoothbench.smoothers.spline import INTERPOLATING, SplineProblem, gcv_scores

_BATCH_VALUES = 100_000  # curves are smoothed in batches that fit a processor's cache
_KEPT_BYTES = 400_000_000  # of factorisations, while tuning
_MOST_TO_TUNE, _MOST_TO_SWEEP = 50_000, 500_000  # segments or points; beyond, memory comes first
_FEWEST_TO_TUNE = 4  # curves


def fit_together(
    design: Design,
    basis: Basis,
    curves: Floats,
    lam: float | None,
    df: float | None,
    tuning: Tuning,
    fits: Fits,
) -> None:
    """Fill in `fits` for the curves that have no y missing. The others keep a df of NaN."""
    complete = np.flatnonzero(~np.isnan(design.from_rows(curves)).any(axis=1))
    size = max(len(basis.gaps), len(design.x))
    if not len(complete) or size > _MOST_TO_SWEEP:
        return
    problem = SplineProblem("", basis, design.sample(curves[complete[0]]), tuning)
    if lam is None and df is None:
        worthwhile = len(complete) >= _FEWEST_TO_TUNE and size <= _MOST_TO_TUNE
        if worthwhile and tuning.criterion in ("auto", "gcv"):
            _tune(problem, curves, complete, fits)
        return
    if df is not None:
        lam = problem.search.lam_at(df) * problem.lam_unit
    assert lam is not None
    scaled = min(max(lam / problem.lam_unit, np.exp(basis.rough_log_lam - DEPTH)), MAX_LAM)
    room, leverage = _factorise(problem.chain, np.array([scaled]))
    step = LANES * max(1, _BATCH_VALUES // (LANES * size))
    for first in range(0, len(complete), step):
        places = complete[first : first + step]
        _smooth(problem, room, curves, places, fits, leverage.sum(), lam)


def _factorise(chain: Chain, lams: Floats) -> tuple[Floats, Floats]:
    """The factors, and the leverages with a column for each lam."""
    room, fitted, variances = chain.workspace(len(lams))
    chain.solve_lanes(lams, chain.data, room, fitted, variances)
    return room, variances * chain.weights[:, None]


def _smooth(
    problem: SplineProblem,
    room: Floats,
    curves: Floats,
    places: Ints,
    fits: Fits,
    df: Floats | float,
    lam: Floats | float,
) -> None:
    """Record the fits of curves[places], by the one factorisation in `room`, or by one each."""
    design, chain, own = problem.sample.design, problem.chain, np.ndim(lam) > 0
    y = design.means(design.from_rows(curves[places]))
    low, high = y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True)
    centre = low / 2 + high / 2
    y -= centre
    blocks = to_blocks(y)
    fitted = from_blocks(sweep(chain, room, own, blocks, chain.data), len(y))
    imbalance = np.abs(y @ chain.weights - fitted @ chain.weights) / design.total_weight
    sound = imbalance <= RESIDUAL_TOLERANCE * (high - centre)[:, 0]

    rest = np.empty((len(y), len(design.idle_rows)))
    if rest.size:
        order = np.argsort(design.idle_u)
        at = problem.basis.rows(design.idle_u[order], 0)
        rest[:, order] = from_blocks(sweep(chain, room, own, blocks, at), len(y))
    fitted = design.to_rows(fitted, rest)
    fitted += centre
    fits.fitted[places], fits.df[places], fits.lam[places] = (
        fitted,
        np.where(sound, df, np.nan),
        lam,
    )


def _tune(problem: SplineProblem, curves: Floats, complete: Ints, fits: Fits) -> None:
    """Each curve runs the search of `fit`. They all ask for lam from the same few lists."""
    basis, design, chain = problem.basis, problem.sample.design, problem.chain

    @lru_cache(max(4, _KEPT_BYTES // chain.room(LANES).nbytes))
    def factorised(*lams: float) -> tuple[Floats, Floats]:
        return _factorise(chain, np.array(lams))

    for first in range(0, len(complete), LANES):
        places = complete[first : first + LANES]
        block = _Block(problem, [design.sample(curves[i]) for i in places.tolist()], factorised)
        lams = np.ones(LANES)
        lams[: len(places)] = [block.search(lane).minimum().lam for lane in range(len(places))]
        lams = np.maximum(lams, np.exp(basis.rough_log_lam - DEPTH))
        room, leverage = _factorise(chain, lams)
        dfs, lams = leverage.sum(axis=0)[: len(places)], lams[: len(places)] * problem.lam_unit
        dfs[dfs > len(design.rows) - 2 * INTERPOLATING] = np.nan  # `fit` has a rule for these
        _smooth(problem, room, curves, places, fits, dfs, lams)


class _Block:
    """Up to `LANES` curves. When one asks for its scores at some lam, all are scored there."""

    def __init__(
        self,
        problem: SplineProblem,
        samples: list[Sample],
        factorised: Callable[..., tuple[Floats, Floats]],
    ) -> None:
        self._problem, self._factorised = problem, factorised
        self._y = to_blocks(np.array([sample.y for sample in samples]))
        self._held_out = [HeldOut(sample) for sample in samples]
        self._bounds = to_blocks(np.array([each.bounds for each in self._held_out]))
        self._samples = samples
        self._sums: dict[bytes, Floats] = {}

    def search(self, lane: int) -> Search:
        problem, sample = self._problem, self._samples[lane]
        sums = partial(self._sums_of, lane)
        if problem.tuning.criterion == "auto":
            return auto_search(problem.basis, problem.chain, self._held_out[lane], sums)
        gcv = partial(gcv_scores, sample, sample.observations, problem.basis.order)
        return problem.search_by(lambda log_lams: gcv(*sums(np.exp(log_lams))[:2]))

    def _sums_of(self, lane: int, lams: Floats) -> Floats:
        chain, key = self._problem.chain, lams.tobytes()
        if key not in self._sums:
            room, leverage = self._factorised(*lams.tolist())
            fitted = sweep(chain, room, False, self._y, chain.data)
            self._sums[key] = block_errors(self._y, chain.weights, self._bounds, fitted, leverage)
        return np.asarray(self._sums[key][lane])
