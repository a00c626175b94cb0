"""The adaptive P-spline's choice of window and power. Each is scored at its own best lam."""

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.held_out import Errors, HeldOut, advantage
from smoothbench.smoothers.likelihood import LikelihoodProblem
from smoothbench.smoothers.search import Minimum, Scores, Search
from smoothbench.smoothers.spline import SplineProblem, gcv_scores

Setting = tuple[int, float]  # window, power

_FIRST_POWER = 8.0
# A trace ignores that the weights came from y, so GCV rewards weights that follow single residuals.
# Between settings each df therefore counts 1.4 times: the log score gains this, times df / n.
_DF_PRICE = 2 * 0.4
_MORE_NOISE = 2.5  # GCV's fit may follow this many times the noise that the plain P-spline does
_TIE = 1e-9  # of a log score. It goes to the earlier, simpler setting
_CLEAR = 1.5  # standard errors by which any other fit must beat the plain P-spline


class Candidates(NamedTuple):
    windows: list[int]
    powers: list[float]

    @property
    def plain(self) -> Setting:
        return self.windows[0], 0.0


def choose_setting(
    pose: Callable[[Setting], SplineProblem], candidates: Candidates, may_be_plain: bool
) -> tuple[Setting, SplineProblem]:
    """The best setting by the problems' criterion, and its problem."""
    pose, plain = cache(pose), candidates.plain
    if not any(candidates.powers):
        return plain, pose(plain)
    first = candidates.windows[0], candidates.powers[0]
    tuning, sample = pose(first).tuning, pose(first).sample
    if tuning.criterion == "auto":
        best = _guarded(pose, candidates, may_be_plain)
    elif len(candidates.windows) == 1 and not may_be_plain:
        best = first
    else:
        # Cross-validation weighs each fold afresh, and so is not flattered.
        price = 0.0 if tuning.criterion == "cv" else _DF_PRICE / tuning.rows(sample)
        best = _climb(lambda setting: pose(setting).search, candidates, price)
        if may_be_plain and not _beats(pose(best).search, pose(plain).search.minimum(), price):
            best = plain
    return best, pose(best)


def _guarded(
    pose: Callable[[Setting], SplineProblem], candidates: Candidates, may_be_plain: bool
) -> Setting:
    """`criterion="auto"`. The chosen problem is left with the search that chose it.

    Weights that find real features save df. Weights that chase noise add df, and GCV rewards
    them. So GCV's choice stands if it is leaner than the tuned plain P-spline. Otherwise held-out
    error chooses, and must clearly prefer its choice to the plain P-spline.
    """
    plain = candidates.plain
    baseline = pose(plain)
    sample, order = baseline.sample, baseline.basis.order
    held_out, rows = HeldOut(sample), baseline.tuning.rows(sample)

    def errors(setting: Setting, lams: Floats) -> Errors:
        return held_out.errors(pose(setting).chain, lams)

    def gcv(setting: Setting, log_lams: Floats) -> Scores:
        return gcv_scores(sample, rows, order, *errors(setting, np.exp(log_lams))[:2])

    def left_out(setting: Setting, log_lams: Floats) -> Scores:
        df, rss, error, _ = errors(setting, np.exp(log_lams))
        score, bound = np.log(sample.total_rss(np.array([error, rss])))
        return df, score + held_out.df_price(df), bound

    def least(score: Callable[[Setting, Floats], Scores]) -> tuple[Setting, Search]:
        search = cache(lambda setting: pose(setting).search_by(partial(score, setting)))
        best = _climb(search, candidates, _DF_PRICE / rows)
        return best, search(best)

    plain_lam = baseline.search.minimum().lam
    best, search = least(gcv)
    ours = errors(best, np.array([search.minimum().lam]))
    theirs = errors(plain, np.array([plain_lam]))
    if ours.df > theirs.df or ours.noise_followed > _MORE_NOISE * theirs.noise_followed:
        best, search = least(left_out)
        by_point = held_out.by_point(pose(best).chain, [search.minimum().lam])[0]
        clear = advantage(by_point, held_out.by_point(baseline.chain, [plain_lam])[0]) > _CLEAR
        if may_be_plain and not clear:
            return plain
    elif may_be_plain:
        plain_gcv = gcv_scores(sample, rows, order, theirs.df, theirs.rss)[1]
        if not search.minimum().score < plain_gcv - _TIE:
            return plain
    pose(best).search = search
    return best


def choose_for_family(
    pose: Callable[[Setting], LikelihoodProblem],
    pose_linear: Callable[[Sample, Setting], SplineProblem],
    candidates: Candidates,
    may_be_plain: bool,
) -> tuple[Setting, LikelihoodProblem]:
    """For counts and proportions, where each trial would take a hundred least-squares fits.

    The setting is chosen on the linearised plain fit. It stands if its own tuned fit has clearly
    less held-out deviance.
    """
    plain = candidates.plain
    baseline = pose(plain)
    setting, _ = choose_setting(
        partial(pose_linear, baseline.linearised()), candidates, may_be_plain
    )
    if setting == plain:
        return plain, baseline
    rival = pose(setting)
    errors = [each.held_out_errors(each.chosen) for each in (rival, baseline)]
    if may_be_plain and not advantage(*errors) > _CLEAR:
        return plain, baseline
    return setting, rival


def _beats(search: Search, plain: Minimum, price: float) -> bool:
    """Both with the price of its df, and without."""
    _, score, df = search.minimum()
    return score + price * max(df - plain.df, 0) < plain.score - _TIE


def _climb(search: Callable[[Setting], Search], candidates: Candidates, price: float) -> Setting:
    """Every window at one power; then all powers at the best window, and the settings beside it.

    That is repeated until the best stays, and tries about a third of the settings.
    """
    windows, powers = candidates
    fresh = [(window, _nearest(powers, _FIRST_POWER)[0]) for window in windows]
    tried: list[Setting] = []
    while fresh:
        tried += fresh
        window, power = _least(search, tried, price)
        place = windows.index(window)
        beside = product(windows[max(place - 1, 0) : place + 2], _nearest(powers, power)[:2])
        near = dict.fromkeys([*product([window], powers), *beside])
        fresh = [setting for setting in near if setting not in tried]
    return window, power


def _nearest(powers: list[float], power: float) -> list[float]:
    return sorted(powers, key=lambda each: abs(math.log(each / power)))


def _least(search: Callable[[Setting], Search], settings: list[Setting], price: float) -> Setting:
    """By the score plus `price` for each df. Refines the most promising first, so few need it."""
    bounds = {s: search(s).lower_bound() + price * search(s).least_df() for s in settings}
    best, least = None, np.inf
    for setting in sorted(bounds, key=lambda setting: round(bounds[setting], 9)):
        if bounds[setting] < least:
            _, score, df = search(setting).minimum()
            if score + price * df < least - _TIE:
                best, least = setting, score + price * df
    if best is None:
        raise ArithmeticError("no window and power gave a finite score")
    return best
