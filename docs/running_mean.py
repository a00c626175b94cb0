"""A running mean over the nearest points, with its window chosen by GCV."""

import numpy as np

from smoothbench import Fit


def path(x, y, widest=0.5):
    """One Fit for each window. With no `fit` function, the study picks among them by GCV."""
    position, sums = np.arange(len(y)), np.cumsum([0, *y])
    for reach in np.unique(np.geomspace(1, widest * len(y), 30).astype(int)):
        first, end = np.maximum(position - reach, 0), np.minimum(position + reach + 1, len(y))
        count = end - first
        yield Fit((sums[end] - sums[first]) / count, df=np.sum(1 / count), lam=reach)
