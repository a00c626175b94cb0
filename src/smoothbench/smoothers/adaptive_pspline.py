"""The adaptive P-spline of Yang and Hong (2017), as we reconstruct it.

The paper says that the weights come from local ranges of the data. We have not seen its formula:
`range_weights` is ours, and is the one place to change if you have the paper.
"""

from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers import inputs
from smoothbench.smoothers.adaptive_search import (
    Candidates,
    Setting,
    choose_for_family,
    choose_setting,
)
from smoothbench.smoothers.base import Problem, Tuning
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.families import GAUSSIAN, FamilyName, family_named
from smoothbench.smoothers.likelihood import LikelihoodProblem
from smoothbench.smoothers.pspline import PSpline
from smoothbench.smoothers.spline import SplineProblem

POWERS = 2.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0


def range_weights(ranges: Floats, power: float) -> Floats:
    """w_j = (r_j / median r)^(-power), clipped to [1e-6, 1e2]."""
    ordered = np.sort(ranges)  # several times quicker than np.median
    median = (ordered[len(ranges) // 2] + ordered[(len(ranges) - 1) // 2]) / 2
    with np.errstate(over="ignore"):
        return np.asarray(((ranges / median) ** -power).clip(1e-6, 1e2))


def local_ranges(y: Floats, centres: Ints, window: int) -> Floats:
    """r_j = max - min of y over the `window` points around point centres[j], cut at the ends."""
    window = min(window, 2 * len(y))
    ranges = maximum_filter1d(y, window, mode="nearest") - minimum_filter1d(
        y, window, mode="nearest"
    )
    return np.asarray(np.maximum(ranges[centres], 1e-8 * np.ptp(y) or 1.0))


def default_windows(points: int) -> list[int]:
    """9, 17, 33, 65, and on by doubling up to about half of the points.

    In a shorter window the range follows single residuals, which raises the error even at jumps.
    """
    return [2**k + 1 for k in range(3, 24) if k <= 6 or 2**k < 0.55 * points]


class AdaptivePSpline(PSpline):
    """A P-spline whose penalty follows the local range of the data. It minimises::

        sum_i w_i (y_i - sum_j B_j(x_i) b_j)^2 + lam * sum_j v_j (D^order b)_j^2

    v = range_weights(local_ranges(y, window), power): the penalty relaxes where y moves most.
    A window or power that is not given is chosen along with lam, and `fit(lam=)`, `fit(df=)` and
    `path` keep that choice. df is the trace of the hat matrix at the chosen v, so it ignores that
    v came from y. The basis is that of `PSpline`.

    Parameters
    ----------
    x, segments, degree, order, domain, weights, family
        As for `PSpline`.
    window : int, optional
        The number of distinct x in each local range.
    power : float, optional
        How strongly the ranges act. 0 gives the plain P-spline.
    """

    def __init__(
        self,
        x: ArrayLike,
        segments: int | None = None,
        degree: int = 3,
        order: int = 2,
        domain: ArrayLike | None = None,
        window: int | None = None,
        power: float | None = None,
        *,
        weights: ArrayLike | None = None,
        family: FamilyName = "gaussian",
    ) -> None:
        if window is not None:
            window = inputs.whole_number("window", window, 2, inputs.MAX_POINTS)
        self.window = window
        self.power = None if power is None else inputs.non_negative("power", power)
        super().__init__(x, segments, degree, order, domain, weights=weights, family=family)

    @property
    def _is_linear(self) -> bool:
        return False

    def _pose(self, sample: Sample, tuning: Tuning) -> Problem:
        basis = self._basis_for(sample)
        positions, family = basis.difference_positions, family_named(self.family)
        family.check(sample.observed)
        y = sample.y
        if (
            family is not GAUSSIAN
        ):  # a range should show the signal, not that large counts vary more
            design = sample.design
            y = family.stabilised(family.clip(design.means(design.from_rows(sample.observed))))

        @lru_cache(1)
        def observed(part: Sample) -> tuple[Floats, Ints]:
            seen = part.weights > 0
            u = part.design.u[seen]
            # Just left of the midpoints, so that rounding does not decide which point is nearest.
            return y[seen], np.searchsorted(u[:-1] + 0.499 * np.diff(u), positions)

        @lru_cache(1)  # successive candidates often share a window
        def ranges(part: Sample, window: int) -> Floats:
            return local_ranges(*observed(part), window)

        def weigh(window: int, power: float, part: Sample) -> Floats:
            return range_weights(ranges(part, window), power) if power else basis.penalty_weights

        def pose(part: Sample, setting: Setting) -> SplineProblem:
            return SplineProblem("AdaptivePSpline", basis, part, tuning, partial(weigh, *setting))

        def pose_likelihood(setting: Setting) -> LikelihoodProblem:
            weights = partial(weigh, *setting)
            return LikelihoodProblem("AdaptivePSpline", basis, sample, tuning, family, weights)

        windows = [self.window] if self.window else default_windows(len(sample.y))
        candidates = Candidates(windows, list(POWERS) if self.power is None else [self.power])
        best: SplineProblem | LikelihoodProblem
        if family is GAUSSIAN:
            (window, power), best = choose_setting(
                partial(pose, sample), candidates, not self.power
            )
        else:
            (window, power), best = choose_for_family(
                pose_likelihood, pose, candidates, not self.power
            )
        count = basis.differences
        best.settings = {
            "window": window,
            "power": power,
            "weights": best.chain.penalty_weights[:count].copy(),
            "weight_x": sample.design.axis.x(positions[:count]),
        }
        if self.window is None and power > 0:
            best.settings["window_candidates"] = np.array(windows, float)
        if self.power is None:
            best.settings["power_candidates"] = np.array([0.0, *POWERS])
        return best
