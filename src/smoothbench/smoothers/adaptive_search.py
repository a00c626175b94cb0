"""The adaptive P-spline's choice of window and power. Each is scored at its own best lam."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.selection import SETTING_PRICE
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.held_out import Errors, HeldOut, advantage
from smoothbench.smoothers.likelihood import LikelihoodProblem
from smoothbench.smoothers.search import Minimum, Scores, Search
from smoothbench.smoothers.spline import SplineProblem, gcv_scores

Setting = tuple[int, float]  # window, power

_FIRST_POWER = 8.0
# Steps in the lists of windows and powers. A higher power can make up for a shorter window.
_MOVES = (0, 1), (0, -1), (1, 0), (-1, 0), (-1, 1), (1, -1)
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
        price = 0.0 if tuning.criterion == "cv" else SETTING_PRICE / tuning.rows(sample)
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
    price = SETTING_PRICE / rows

    def errors(setting: Setting, lams: Floats) -> Errors:
        return held_out.errors(pose(setting).chain, lams)

    def gcv(setting: Setting, log_lams: Floats) -> Scores:
        return gcv_scores(sample, rows, order, *errors(setting, np.exp(log_lams))[:2])

    def left_out(setting: Setting, log_lams: Floats) -> Scores:
        df, rss, error, _ = errors(setting, np.exp(log_lams))
        score, bound = np.log(sample.total_rss(np.array([error, rss])))
        return df, score + held_out.df_price(df), bound

    nears: dict[Setting, float | None] = {}  # both scores scan the same lam, which are remembered

    def least(score: Callable[[Setting, Floats], Scores]) -> tuple[Setting, Search]:
        done: dict[Setting, Search] = {}

        def search(setting: Setting) -> Search:
            if setting not in done:
                near = min(each.coarse_minimum() for each in done.values())[1] if done else None
                near = nears.setdefault(setting, near)
                done[setting] = pose(setting).search_by(partial(score, setting), near)
            return done[setting]

        best = _climb(search, candidates, price)
        return best, done[best]

    plain_lam = baseline.search.minimum().lam
    theirs = errors(plain, np.array([plain_lam]))
    plain_gcv = gcv_scores(sample, rows, order, theirs.df, theirs.rss)[1][0]
    best, search = least(gcv)
    if may_be_plain and not _beats(search, Minimum(plain_lam, plain_gcv, theirs.df[0]), price):
        return plain
    ours = errors(best, np.array([search.minimum().lam]))
    if ours.df > theirs.df or ours.noise_followed > _MORE_NOISE * theirs.noise_followed:
        best, search = least(left_out)
        by_point = held_out.by_point(pose(best).chain, [search.minimum().lam])[0]
        clear = advantage(by_point, held_out.by_point(baseline.chain, [plain_lam])[0]) > _CLEAR
        if may_be_plain and not clear:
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
    """Every window at one power; then the settings beside the best, until the best stays."""
    windows, powers = candidates
    first = min(powers, key=lambda power: abs(power - _FIRST_POWER))
    fresh, tried = [(window, first) for window in windows], []
    while fresh:
        tried += fresh
        window, power = _least(search, tried, price)
        places = [(windows.index(window) + i, powers.index(power) + j) for i, j in _MOVES]
        beside = [
            (windows[i], powers[j])
            for i, j in places
            if 0 <= i < len(windows) and 0 <= j < len(powers)
        ]
        fresh = [setting for setting in beside if setting not in tried]
    return window, power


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
