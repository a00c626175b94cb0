"""Whether the curve has peaks so narrow that some of them catch a single point.

One far point cannot be told from an outlier. But the neighbours of outliers take no notice of
them. If those of most far points on one side lean towards them, all are peaks of one family.
"""

import numpy as np

from smoothbench.smoothers.ensemble.points import Mask, Points
from smoothbench.smoothers.ensemble.running import running_mean

_RAISED, _TOP = 2.0, 5.0  # over the running median, in standard deviations
_NARROW = 0.3  # the most that the lower neighbour has of the top's height
_MOST_LEANING = 3.0  # in standard deviations, so that two outliers side by side prove little
_LEANING = 1.0  # the least usual sum for the two neighbours
# The least mean of those sums in standard errors, and the same if two tops have a far neighbour.
_SURE = 2.7, 2.0
_TALLER = 3.0  # a top so many times the tallest with a leaning neighbour is no part of the family


def narrow_peaks(points: Points) -> Mask:
    """The points that lie on such peaks."""
    found = np.zeros(len(points.y), bool)
    for heights in points.excess, -points.excess:
        z = heights / points.bulk_sd
        steps = np.diff(heights, prepend=0, append=0)
        beside = np.array([np.append(0, z[:-1]), np.append(z[1:], 0)])
        tops = (z > _TOP) & (steps[:-1] > 0) & (steps[1:] <= 0)
        narrow = tops & (beside.min(axis=0) < _NARROW * z)
        if np.count_nonzero(narrow) < 2:
            continue
        elsewhere = running_mean(tops.astype(float), 5) == 0
        if np.count_nonzero(elsewhere) < np.count_nonzero(narrow):
            continue
        usual = np.clip(z[elsewhere], -_MOST_LEANING, _MOST_LEANING)
        leaning = (np.clip(beside[:, narrow], -_MOST_LEANING, _MOST_LEANING) - usual.mean()).sum(0)
        tallest = heights[narrow][leaning > 2 * _LEANING].max(initial=0)
        leaning = np.sort(leaning)[:-1]  # one pair of outliers must not vouch for all the others
        error = usual.std() * np.sqrt(2 / len(leaning))
        vouched = np.count_nonzero(tops & (beside.max(axis=0) > _MOST_LEANING)) >= 2
        if np.median(leaning) > _LEANING and leaning.mean() > _SURE[int(vouched)] * error:
            found |= (z > _RAISED) & (heights < _TALLER * tallest)
    return found
