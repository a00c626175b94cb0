"""The forward-backward recursions for a hidden Markov chain."""

import math

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.kernels.compiling import inline, kernel

_NOTHING = np.empty((0, 0))


def log_likelihood(likelihoods: Floats, prior: Floats, redraw: Floats, drift: float) -> float:
    """`likelihoods` has a row for each point and a column for each state.

    Before point i, the state is drawn afresh from `prior` with probability redraw[i]. Otherwise it
    moves to each neighbouring state with probability `drift`.
    """
    return _recursions(likelihoods, prior, redraw, drift, _NOTHING)


def posterior(likelihoods: Floats, prior: Floats, redraw: Floats, drift: float = 0.0) -> Floats:
    """The probability of each state at each point, under the same chain."""
    chances = np.empty_like(likelihoods)
    _recursions(likelihoods, prior, redraw, drift, chances)
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


@kernel
def _recursions(
    likelihoods: Floats, prior: Floats, redraw: Floats, drift: float, chances: Floats
) -> float:
    n, states = likelihoods.shape
    carried, moved, log_total, norm = np.empty(states + 2), np.empty(states), 0.0, 1.0
    for k in range(states):
        carried[k + 1] = prior[k]
    for i in range(n):
        _drift(carried, drift, (1 - redraw[i]) / norm, moved)
        norm = 0.0
        for k in range(states):
            carried[k + 1] = (moved[k] + redraw[i] * prior[k]) * likelihoods[i, k]
            norm += carried[k + 1]
        log_total += math.log(norm)
        if len(chances):
            for k in range(states):
                chances[i, k] = carried[k + 1] / norm
    for k in range(states):
        moved[k] = 1.0
    for i in range(len(chances) - 1, -1, -1):
        fresh = 0.0
        for k in range(states):
            chances[i, k] *= moved[k]
            carried[k + 1] = moved[k] * likelihoods[i, k]
            fresh += prior[k] * carried[k + 1]
        _drift(carried, drift, (1 - redraw[i]) / fresh, moved)
        for k in range(states):
            moved[k] += redraw[i]
    return log_total


@inline
def _drift(padded: Floats, drift: float, factor: float, out: Floats) -> None:
    """One step of a walk that is reflected at the ends. `padded` has a spare place at each."""
    padded[0], padded[len(out) + 1] = padded[1], padded[len(out)]
    for k in range(len(out)):
        out[k] = factor * ((1 - 2 * drift) * padded[k + 1] + drift * (padded[k] + padded[k + 2]))
