"""`criterion="auto"` for a plain spline: the mean of log GCV and log held-out error.

No held-out point of a barely resolved signal can be predicted, so that score can smooth it away,
though following the data would cost little. But outliers and uneven noise also lead GCV towards
interpolation. `settle_doubt` tells the two apart, by three signs of which any one will do.
"""

import math
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.held_out import BLEND, GCV, MALLOWS, HeldOut, advantage
from smoothbench.smoothers.kernels.chain import Chain
from smoothbench.smoothers.rule_search import Lattice, RuleSearch
from smoothbench.smoothers.search import Minimum, Search

_ROUGH_SHARE, _ROUGH_DF = 0.3, 12  # a rough fit has this share of the df, and this many
# The error of the score's choice, as a multiple of the noise variance:
_SUSPECT = 2.0  # more than Gaussian noise leaves
_PEAKS = 5.0  # so much that a few points must make it
_OVER_SPIKES = 3.0  # and of the spikes' variance: so much that it must be signal
_CLEAR_IN_RUNS = 1.5  # times the error, or standard errors: counts need more proof
_DEEP = 20.0  # times lower: a fall of GCV that a few close x seldom give by chance


class Searched(Protocol):
    def minimum(self) -> Minimum: ...

    def least_lam(self) -> float: ...


S = TypeVar("S", bound=Searched)


def auto_search(basis: Basis, chain: Chain, held_out: HeldOut) -> Search:
    """The search whose minimum is the default's lam."""
    lattice = Lattice(basis, chain, held_out)

    def search_by(rule: int, soft_cap: float = np.inf) -> Search:
        return RuleSearch(lattice, rule, soft_cap, walk_rows(held_out, rule))

    blend, rough_gcv = search_by(BLEND), held_out.scores(GCV, lattice.sums[1])[1][0]
    if not is_in_doubt(held_out, blend.minimum(), rough_gcv):
        return blend
    return settle_doubt(chain, held_out, blend, rough_gcv, search_by)


def walk_rows(held_out: HeldOut, rule: int) -> float:
    """The `rows` of a search. GCV and Cp have no limit, unless equal neighbours would lure GCV."""
    return held_out.rows if rule == BLEND or (rule == GCV and held_out.has_runs) else np.inf


def is_in_doubt(held_out: HeldOut, blend: Minimum, rough_gcv: float) -> bool:
    """`rough_gcv` is log GCV where a scan starts, at about three quarters of the df."""
    if blend.df > _rough_df(held_out) or rough_gcv < blend.score:
        return True
    return math.exp(blend.score) / held_out.rows > _SUSPECT * held_out.noise_variance


def settle_doubt(
    chain: Chain, held_out: HeldOut, blend: S, rough_gcv: float, search_by: Callable[..., S]
) -> S:
    """`search_by(rule, soft_cap)` searches by one of `HeldOut.scores`."""
    lam, score, df = blend.minimum()
    error, noise = math.exp(score) / held_out.rows, held_out.noise_variance
    rough_df, rough_gcv_wins = _rough_df(held_out), rough_gcv < score

    gcv = search_by(GCV)
    # Peaks one point wide look just like outliers. On an even grid, GCV is safe with both.
    peaks = error > _PEAKS * noise and held_out.is_even and not held_out.has_runs
    if df <= rough_df and gcv.minimum().df <= rough_df:
        return gcv if peaks else blend

    # First sign: the error is far more than the noise, outliers included. Jumps do this.
    if error > _OVER_SPIKES * held_out.spike_variance:
        return _roughest(blend, gcv, search_by(MALLOWS))

    # Second: the score asks for a rough fit, and a smooth one predicts worse, or misses widely.
    smooth = search_by(BLEND, soft_cap=rough_df / 2) if df > rough_df else blend
    lams = [smooth.minimum().lam, lam, gcv.minimum().lam]
    at_smooth, at_blend, at_gcv = held_out.by_point(chain, lams)
    clear = _CLEAR_IN_RUNS if held_out.has_runs else 1.0
    if df > rough_df and (
        clear * at_blend.sum() < at_smooth.sum()
        or advantage(held_out.spike_errors, at_smooth) > clear
    ):
        # Runs hide the noise from Cp. And between uneven x, so close a fit can swing far out.
        with_cp = held_out.is_even and not held_out.has_runs
        return _roughest(blend, gcv, search_by(MALLOWS) if with_cp else gcv)

    # Third: GCV is lower at the rough end, and its fit predicts a typical point clearly better.
    # Fast waves do this. Among runs of equal y it would prove nothing.
    if (rough_gcv_wins or gcv.minimum().score < score - math.log(_DEEP)) and not held_out.has_runs:
        both = at_gcv + at_smooth + np.finfo(float).tiny
        if advantage(at_gcv / both, at_smooth / both) > 2:
            return _roughest(blend, gcv)
    return gcv if peaks else smooth


def _rough_df(held_out: HeldOut) -> float:
    return max(_ROUGH_SHARE * held_out.rows, _ROUGH_DF)


def _roughest(best: S, *rivals: S) -> S:
    for rival in rivals:
        lam = best.minimum().lam
        if rival.least_lam() < lam and rival.minimum().lam < lam:
            best = rival
    return best
