"""The adaptive P-spline's choice of window and power. Each is scored at its own best lam."""

from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.held_out import Errors, HeldOut, advantage
from smoothbench.smoothers.likelihood import LikelihoodProblem
from smoothbench.smoothers.search import Scores, Search
from smoothbench.smoothers.spline import SplineProblem, gcv_scores

Setting = tuple[int, float]  # window, power
Powers = dict[int, list[float]]  # the candidates, by window

_FIRST_POWER = 8.0
_MORE_NOISE = 2.5  # GCV's fit may follow this many times the noise that the plain P-spline does
_CLEAR = 1.5  # standard errors by which any other fit must beat the plain P-spline


def choose_setting(
    pose: Callable[[Setting], SplineProblem], powers: Powers, may_be_plain: bool
) -> tuple[Setting, SplineProblem]:
    """The best setting by the problems' criterion, and its problem."""
    pose, plain = cache(pose), (min(powers), 0.0)
    settings = [(window, power) for window in powers for power in powers[window]]
    if not any(power for _, power in settings):
        return plain, pose(plain)
    if pose(settings[0]).tuning.criterion == "auto":
        best = _guarded(pose, powers, plain, may_be_plain)
    elif len(settings) == 1 and not may_be_plain:
        best = settings[0]
    else:
        best = _climb(lambda setting: pose(setting).search, powers, [plain] * may_be_plain)
    return best, pose(best)


def _guarded(
    pose: Callable[[Setting], SplineProblem], powers: Powers, plain: Setting, may_be_plain: bool
) -> Setting:
    """`criterion="auto"`. The chosen problem is left with the search that chose it.

    Weights that find real features save df. Weights that chase noise add df, and GCV rewards
    them. So GCV's choice stands if it is leaner than the tuned plain P-spline. Otherwise held-out
    error chooses, and must clearly prefer its choice to the plain P-spline.
    """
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
        best = _climb(search, powers, [])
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
        if not search.minimum().score < plain_gcv - 1e-9:
            return plain
    pose(best).search = search
    return best


def choose_for_family(
    pose: Callable[[Setting], LikelihoodProblem],
    pose_linear: Callable[[Sample, Setting], SplineProblem],
    powers: Powers,
    may_be_plain: bool,
) -> tuple[Setting, LikelihoodProblem]:
    """For counts and proportions, where each trial would take a hundred least-squares fits.

    The setting is chosen on the linearised plain fit. It stands if its own tuned fit has clearly
    less held-out deviance.
    """
    plain = (min(powers), 0.0)
    baseline = pose(plain)
    setting, _ = choose_setting(partial(pose_linear, baseline.linearised()), powers, may_be_plain)
    if setting == plain:
        return plain, baseline
    rival = pose(setting)
    errors = [each.held_out_errors(each.chosen) for each in (rival, baseline)]
    if may_be_plain and not advantage(*errors) > _CLEAR:
        return plain, baseline
    return setting, rival


def _climb(search: Callable[[Setting], Search], powers: Powers, tried: list[Setting]) -> Setting:
    """Every window at one power; then all powers at the best window, and the settings beside it.

    That is repeated until the best stays, and tries about a third of the settings.
    """
    windows = list(powers)
    fresh = [(window, _nearest(powers[window], _FIRST_POWER)[0]) for window in windows]
    weighted: list[Setting] = []
    while fresh:
        weighted += fresh
        window, power = _least(search, weighted)
        near = [(window, each) for each in powers[window]]
        place = windows.index(window)
        for other in windows[max(place - 1, 0) : place + 2]:
            near += [(other, each) for each in _nearest(powers[other], power)[:2]]
        fresh = [setting for setting in dict.fromkeys(near) if setting not in weighted]
    return _least(search, tried + weighted)


def _nearest(powers: list[float], power: float) -> list[float]:
    return sorted(powers, key=lambda each: abs(np.log(each / power)))


def _least(search: Callable[[Setting], Search], settings: Iterable[Setting]) -> Setting:
    """Refines the most promising first, so that few need it."""
    bounds = {setting: search(setting).lower_bound() for setting in settings}
    best, least = None, np.inf
    for setting in sorted(bounds, key=lambda setting: round(bounds[setting], 9)):
        # A tie goes to the earlier, simpler setting.
        if bounds[setting] < least and (score := search(setting).minimum().score) < least - 1e-9:
            best, least = setting, score
    if best is None:
        raise ArithmeticError("no window and power gave a finite score")
    return best
