"""The adaptive P-spline of Yang and Hong (2017), as we reconstruct it.

The paper says that the weights come from local ranges of the data. We have not seen its formula:
`range_weights` is ours, and is the one place to change if you have the paper.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice, starmap

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers import inputs
from smoothbench.smoothers.base import Problem, Tuning
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.pspline import PSpline
from smoothbench.smoothers.spline import SplineProblem

POWERS = 0.0, 2.0, 4.0, 6.0, 8.0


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
    """9, 17, 33, 65, and on by doubling up to an eighth of the points or 8193."""
    return [2**k + 1 for k in range(3, 14) if k <= 6 or 2**k < points / 8]


class AdaptivePSpline(PSpline):
    """Minimises  sum_i w_i (y_i - sum_j B_j(x_i) b_j)^2 + lam * sum_j v_j (D^order b)_j^2.

    v = range_weights(local_ranges(y, window), power): the penalty relaxes where y moves most.
    A window or power that is not given is chosen along with lam, and `fit(lam=)`, `fit(df=)` and
    `path` keep that choice. df is the trace of the hat matrix at the chosen v, so it ignores that
    v came from y. The basis is that of `PSpline`.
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
    ) -> None:
        if window is not None:
            window = inputs.whole_number("window", window, 2, inputs.MAX_POINTS)
        self.window = window
        self.power = None if power is None else inputs.non_negative("power", power)
        super().__init__(x, segments, degree, order, domain, weights=weights)

    def _pose(self, sample: Sample, tuning: Tuning) -> Problem:
        basis = self._basis_for(sample)
        positions = basis.difference_positions

        @lru_cache(1)
        def observed(part: Sample) -> tuple[Floats, Ints]:
            seen = part.weights > 0
            u = part.design.u[seen]
            # Just left of the midpoints, so that rounding does not decide which point is nearest.
            return part.y[seen], np.searchsorted(u[:-1] + 0.499 * np.diff(u), positions)

        @lru_cache(1)  # successive candidates share a window
        def ranges(part: Sample, window: int) -> Floats:
            return local_ranges(*observed(part), window)

        def weigh(window: int, power: float, part: Sample) -> Floats:
            return range_weights(ranges(part, window), power)

        def pose(window: int, power: float) -> SplineProblem:
            weights = partial(weigh, window, power)
            problem = SplineProblem("AdaptivePSpline", basis, sample, tuning, weights)
            problem.settings = {"window": window, "power": power}
            return problem

        windows = [self.window] if self.window else default_windows(len(sample.y))
        powers = POWERS if self.power is None else [self.power]
        candidates = [(w, p) for w in windows for p in powers if p > 0 or w == windows[0]]
        problems = starmap(pose, candidates)
        best = next(problems) if len(candidates) == 1 else _least_score(problems)
        count = len(basis.gaps) + self.degree - self.order
        best.settings["weights"] = best.chain.penalty_weights[:count].copy()
        best.settings["weight_x"] = sample.design.axis.x(positions[:count])
        return best


def _least_score(problems: Iterator[SplineProblem]) -> SplineProblem:
    """Refines the most promising first, so that few need it; in lots, to bound the memory."""
    best, least = None, np.inf
    while lot := list(islice(problems, 9)):
        lot.sort(key=lambda problem: round(problem.search.lower_bound(), 9))
        while lot:
            problem = lot.pop(0)
            if problem.search.lower_bound() < least:
                score = problem.search.minimum()[1]
                if score < least - 1e-9:  # a tie goes to the earlier, simpler candidate
                    best, least = problem, score
    if best is None:
        raise ArithmeticError("no window and power gave a finite score")
    return best
