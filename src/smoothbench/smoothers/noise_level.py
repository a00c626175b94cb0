"""The noise level along x, from the residuals of a fit that took it to be constant."""

from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats

_LEAST_DF = 5  # in the narrowest window
_EVIDENCE = 2.0  # the gain in held-out log-likelihood that it takes to give up a constant level


class NoiseLevel(NamedTuple):
    sd: Floats
    df: Floats  # on which each sd is based


def noise_level(squares: Floats, df: Floats) -> NoiseLevel:
    """Pool squared residuals, each worth `df` degrees of freedom, over a triangular window.

    The width is the one that best predicts each square from the others, by a normal likelihood.
    """
    n, total_df = len(df), df.sum()
    mean = squares.sum() / total_df if total_df > 1e-6 else np.nan
    best = NoiseLevel(np.full(n, np.sqrt(mean)), np.full(n, total_df))
    if not mean > 0 or total_df < 2 * _LEAST_DF:
        return best
    squares = squares / mean

    def loss(pooled_squares: Floats, pooled_df: Floats) -> float:
        # Half a df of faint noise keeps a run of exact fits from predicting none at all.
        others = (pooled_squares - squares + 0.5e-3) / (pooled_df - df + 0.5)
        return float(np.sum(df * np.log(others) + squares / others) / 2)

    least = loss(np.full(n, total_df), best.df) - _EVIDENCE
    reach = n / 2
    while reach >= max(2, _LEAST_DF * n / total_df):
        pooled_squares, pooled_df = (_triangular_sums(each, int(reach)) for each in (squares, df))
        if (score := loss(pooled_squares, pooled_df)) < least:
            variance = mean * pooled_squares / np.maximum(pooled_df, 1e-9)
            # A triangle's weights are worth 1.5 times their sum.
            best, least = NoiseLevel(np.sqrt(variance), 1.5 * pooled_df), score
        reach /= 1.6
    return best


def _triangular_sums(values: Floats, reach: int) -> Floats:
    """Sums with a weight that falls from 1 at each point to 0 at `reach` points from it."""
    sums = np.pad(values, reach - 1)
    for _ in range(2):
        running = np.append(0.0, np.cumsum(sums))
        sums = running[reach:] - running[:-reach]
    return np.maximum(sums / reach, values)
