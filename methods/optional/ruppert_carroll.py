"""P-spline whose log penalty is linear between a few subknots, with its values there chosen by GCV.

Ruppert and Carroll (2000), Australian and New Zealand Journal of Statistics 42, 205-223. We could
read only the abstract, so the search is ours. Where we depart from it:

- They penalise the jumps of the highest derivative, which is `order = degree + 1`. The default here
  is the basis and penalty of our other P-splines, which has less error on the test functions.
- GCV overfits with this many parameters, so each df counts `inflation` times; 1 is plain GCV.
- GCV takes uneven or heavy-tailed noise for signal. If its fit follows lone points clearly more
  than the plain P-spline does, the search runs again with each point's share of the df priced at
  the local noise level, or at its own if it is an outlier. `guard: false` leaves that out.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from methods.optional._local_penalty import (
    LocalPenalty,
    hat_functions,
    noise_variance,
    spikes,
)
from smoothbench.fit import Fit, Floats
from smoothbench.selection import log_gcv

# The changes in log lam that are tried at a subknot, in a coarse pass and then in a fine one.
_PASSES = np.array([[-6, -4, -2, 0, 2, 4, 6, 8], [-3, -2, -1, -0.5, 0, 1, 2, 4]])
_POINTS_PER_SUBKNOT = 8


def fit(
    x: Floats,
    y: Floats,
    subknots: Sequence[int] = (3, 5, 9, 17, 33),
    segments: int | None = None,
    degree: int = 3,
    order: int = 2,
    inflation: float = 1.4,
    guard: bool = True,
) -> Fit:
    """GCV also chooses among the numbers of `subknots`, and counts each as a df."""
    counts = sorted(np.atleast_1d(subknots).tolist())
    if not counts or counts[0] < 2 or not inflation >= 1:
        raise ValueError("subknots must be 2 or more, and inflation 1 or more")
    spline = LocalPenalty.pspline(x, y, segments, degree, order)
    points = len(spline.sample.y)
    counts = counts[:1] + [count for count in counts[1:] if count * _POINTS_PER_SUBKNOT <= points]
    for lams, count in least_gcv(spline, counts, np.full(points, inflation)):
        if guard and spline.chases_noise(spline.fitted_and_leverages(lams)[1]):
            sample, noise = spline.sample, noise_variance(spline.sample, *spline.pilot)
            own = np.maximum(noise, sample.weights * spikes(sample.y) ** 2)
            *_, (lams, count) = least_gcv(spline, counts, inflation * own / noise.mean())
            break
    return spline.fit("Ruppert-Carroll", lams, subknots=count)


def least_gcv(
    spline: LocalPenalty, counts: list[int], df_prices: Floats
) -> Iterator[tuple[Floats, int]]:
    """A grid search at one subknot after another. Each count starts where the last one ended.

    Yields the local lam and the count whenever they are the best so far.
    """
    sample, (lowest, highest) = spline.sample, spline.log_lam_range
    rows, weighted_prices = sample.distinct_observations, df_prices * sample.weights
    lams = np.full((len(spline.basis.penalty_weights), _PASSES.shape[1]), spline.pilot_lam)
    least = np.inf
    for count in counts:
        hats = hat_functions(len(lams), count).T
        for steps, hat in product(_PASSES, hats):
            near = np.flatnonzero(hat)
            trials = np.log(lams[near, :1]) + hat[near, None] * steps
            lams[near] = np.exp(trials)
            fitted, variances = spline.solve(lams, spline.basis.data)
            rss = sample.total_rss(sample.weights @ (sample.y[:, None] - fitted) ** 2)
            scores = log_gcv(rows, rss, weighted_prices @ variances)
            scores[(trials.min(axis=0, initial=np.inf) < lowest) & (steps < 0)] = np.inf
            scores[(trials.max(axis=0, initial=-np.inf) > highest) & (steps > 0)] = np.inf
            best = np.argmin(scores + 1e-9 * np.abs(steps))  # a tie changes nothing
            lams[near] = lams[near, best, None]
        if (score := scores[best] + 2 * count / rows) < least:
            least = score
            yield lams[:, 0].copy(), count
