"""Short stretches where y zigzags: a burst of noise, or a wave too fast for the points.

With under four points to a cycle, the two look alike. They differ in how they begin. Noise adds to
the swings of y, while a wave that quickens only turns smooth swings into rough ones.
"""

import numpy as np

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.ensemble.points import Mask, Points
from smoothbench.smoothers.ensemble.running import running_mean, running_rank

_FAR = 1.8  # from the running median, in standard deviations
_TURNS, _SPAN = 3, 12  # a zigzag changes sides so often within so many points
# The least share of the swings' variance that high differences show: in a zigzag, and in a wave.
_JAGGED, _ROUGH = 0.2, 1 / 3
_BALANCE = 0.1  # the least ratio of the squares on its two sides
_WINDOW = 21  # over which swings are measured, and the length of the flank beside a stretch
_LEAD = 12  # points before a fast stretch, within which the wave must swing both ways
_CLEAR = 6.0  # the variance of smooth swings, over that of the noise
_RAISED, _SURELY_RAISED = 3.0, 6.0  # the apparent noise over the quiet: at a point, and on average
_GROWTH = 1.5  # the most by which the swings of one wave may exceed those in its flank
_CREST = 4.0  # the most that a point of a wave can be, over the sd of the swings
_LONGEST = 0.6  # as a share of the points: the rest must tell the level of the noise


def zigzags(points: Points) -> Mask:
    """Where y crosses its running median by far, again and again, and not in smooth swings."""
    root = np.sqrt(points.weights)
    sd = points.bulk_sd * root
    quiet = np.minimum(sd, running_rank(sd, 201))  # a long burst raises the sd around it
    far = np.flatnonzero(np.abs(points.excess) * root > _FAR * quiet)
    turns = np.flatnonzero(np.diff(points.excess[far] > 0))
    first, last = far[turns[: 1 - _TURNS]], far[turns[_TURNS - 1 :] + 1]
    found, close = np.zeros(len(points.y), bool), last - first < _SPAN
    if not close.any():
        return found
    for start, stop in zip(first[close], last[close], strict=True):
        found[max(start - 1, 0) : stop + 2] = True
    above, below = _sides(points.excess * root, 13)
    # Peaks and outliers leave one side as quiet as usual.
    least = np.maximum(_BALANCE * np.maximum(above, below), 1.2 * quiet**2)
    balanced = np.minimum(above, below) > least
    rough = running_mean(points.differences_of(4) ** 2, 9) > _JAGGED * (above + below)
    return np.asarray(found & balanced & rough)


def _sides(excess: Floats, size: int) -> tuple[Floats, Floats]:
    """The running mean squares of its positive and of its negative part."""
    above, below = (running_mean(np.maximum(side * excess, 0) ** 2, size) for side in (1, -1))
    return above, below


def _is_a_run(places: Ints) -> bool:
    """A few points, or scattered ones, are raised by chance."""
    return bool(len(places) >= 5 and np.ptp(places) <= 2 * len(places))


def unresolved_waves(points: Points) -> Mask:
    """Where high differences are swollen by a wave, and not by noise."""
    n, found = len(points.y), np.zeros(len(points.y), bool)
    y, root = points.y, np.sqrt(points.weights)
    excess = (y - running_rank(y, _WINDOW)) * root
    # A jump or a peak lies on one side of the median at most.
    swings = 2 * np.minimum(*_sides(excess, _WINDOW))
    clear = swings > _CLEAR * running_mean(points.differences_of(4) ** 2, _WINDOW)
    if not clear.any():
        return found
    lasting = running_mean(((running_mean(y, 5) - running_mean(y, 41)) * root) ** 2, 11)
    everything = running_mean(((y - running_mean(y, _WINDOW)) * root) ** 2, _WINDOW)
    apparent = running_mean(points.differences**2, 9)
    # A flank may be quiet by chance, so the noise is taken to be no less than it is elsewhere.
    elsewhere = np.quantile(running_mean(points.differences**2, _WINDOW), 0.3) / 0.7
    roughness = apparent / (everything + 1e-100)

    for start, stop in np.flatnonzero(np.diff(~clear, prepend=False, append=False)).reshape(-1, 2):
        for edge, outwards in (start, -1), (stop - 1, 1):
            flank = edge + outwards * np.arange(1, _WINDOW)
            if not 0 <= flank[-1] < n or stop - start > _LONGEST * n:
                continue
            quiet = max(apparent[flank].mean(), elsewhere)
            raised = start + np.flatnonzero(apparent[start:stop] > _RAISED * quiet)
            if not _is_a_run(raised) or np.abs(raised - edge).min() > _WINDOW:
                continue
            if apparent[raised].mean() < _SURELY_RAISED * quiet:
                continue
            size = swings[flank][clear[flank]].max()
            lead = excess[raised[0 if outwards < 0 else -1] + outwards * np.arange(1, _LEAD + 1)]
            leads_in = min(lead.max(), -lead.min()) > np.sqrt(0.3 * size)  # by a whole swing
            turned_rough = roughness[raised].mean() > _ROUGH and lasting[raised].mean() < size / 3
            no_larger = swings[raised].max() < _GROWTH * size
            no_outlier = np.abs(excess[raised]).max() < _CREST * np.sqrt(size)
            if leads_in and turned_rough and no_larger and no_outlier:
                found[max(raised[0] - 3, 0) : raised[-1] + 4] = True
    return found
