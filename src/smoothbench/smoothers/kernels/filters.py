"""The cubic smoothing spline at its own knots, for a fifth of the work of a `Chain`.

The spline is the posterior mean of a curve whose slope is a Brownian motion of variance 1 / lam.
So the data on one side of a knot matter only through what they say about the level and slope
there. One filter gathers that from the left and another from the right, and the two are added.

A *belief* is (ll, ls, ss, det, l, s): the precision matrix of the level and the slope, its
determinant, and the precision times the mean. The slope points towards the data behind the
belief. With that sign, and the determinant carried along, no precision is a small difference.
A mean can be one, where a single weight dwarfs the rest, so the weights must be of like size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.kernels.chain import Chain
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.lanes import Lanes, load, spread, store, zeros

Belief = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]

MOST_WEIGHT_RATIO = 1e8
_TOLERANCE = 1e-4


@dataclass(eq=False)
class KnotChain(Chain):
    """The chain of a smoothing spline with these `knots`, whose penalty has no weights."""

    knots: Floats

    def smooth_lanes(self, lams: Floats, room: Floats, values: Floats, variances: Floats) -> None:
        points = self.knots, self.weights, self.y
        _filter_kernel(len(lams), False)(*points, lams, room, values, variances)

    def smooth_each(self, lams: Floats, weights: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Values and df, where each column of y has its own lam and its own column of weights."""
        room, values, variances = self.workspace(len(lams))
        points = self.knots, weights.ravel(), y.ravel()
        _filter_kernel(len(lams), True)(*points, lams, room, values, variances)
        return values, np.einsum("ij,ij->j", weights, variances)

    def states(self, lam: float) -> Floats:
        """Checked against the filters, which keep more digits across a huge gap."""
        states, wanted = super().states(lam), self.solve(np.array([lam]), self.data)[0][0, :-1]
        error = np.abs(np.einsum("ij,ij->i", self.data.entries[:-1], states) - wanted)
        if not error.max() <= _TOLERANCE * (1 + np.abs(wanted).max()):
            raise ArithmeticError(
                "the curve between the data cannot be computed accurately: the gaps in x differ "
                "by too many powers of ten. Remove outlying x, or transform x"
            )
        return states


@cache
def _filter_kernel(width: int, own: bool) -> Callable[..., None]:
    """With `own`, the weights and y have a column for each lane."""

    @kernel
    def filters(
        knots: Floats,
        weights: Floats,
        y: Floats,
        lams: Floats,
        room: Floats,
        values: Floats,
        variances: Floats,
    ) -> None:
        """The beliefs from the left wait in `room`, `values` and `variances`."""
        zero, n = zeros(width), len(knots)
        wander = 1.0 / load(lams, 0, zero)
        belief = zero, zero, zero, zero, zero, zero
        for i in range(n):
            belief = observe(belief, _at(weights, i, width, own, zero), _at(y, i, width, own, zero))
            for part in range(4):
                store(room, (4 * i + part) * width, belief[part])
            store(values, i * width, belief[4])
            store(variances, i * width, belief[5])
            belief = move(belief, knots[min(i + 1, n - 1)] - knots[i], wander)

        belief = zero, zero, zero, zero, zero, zero
        for i in range(n - 1, -1, -1):
            at = 4 * i * width
            ll, ls = load(room, at, zero), load(room, at + width, zero)
            ss, det = load(room, at + 2 * width, zero), load(room, at + 3 * width, zero)
            level, slope = load(values, i * width, zero), load(variances, i * width, zero)
            value, variance = combine((ll, ls, ss, det, level, slope), belief)
            store(values, i * width, value)
            store(variances, i * width, variance)
            belief = observe(belief, _at(weights, i, width, own, zero), _at(y, i, width, own, zero))
            belief = move(belief, knots[i] - knots[max(i - 1, 0)], wander)

    return filters


@inline
def _at(array: Floats, knot: int, width: int, own: bool, zero: Lanes) -> Lanes:
    return load(array, knot * width, zero) if own else spread(array[knot], zero)


@inline
def combine(left: Belief, right: Belief) -> tuple[Lanes, Lanes]:
    """The mean and variance of the level, given the data on both sides."""
    det = left[3] + right[3] + left[0] * right[2] + left[2] * right[0] + 2.0 * left[1] * right[1]
    ls, ss, inverse = left[1] - right[1], left[2] + right[2], 1.0 / det
    return (ss * (left[4] + right[4]) - ls * (left[5] - right[5])) * inverse, ss * inverse


@inline
def observe(belief: Belief, weight: Lanes, y: Lanes) -> Belief:
    ll, ls, ss, det, level, slope = belief
    return ll + weight, ls, ss, det + weight * ss, level + weight * y, slope


@inline
def move(belief: Belief, gap: float, wander: Lanes) -> Belief:
    """The belief at a knot `gap` further from its data."""
    ll, ls, ss, det, level, slope = belief
    # Over the gap the curve strays from its tangent, by this covariance Q of level and slope.
    q_ss = wander * gap
    q_ls, q_ll = q_ss * (gap / 2), q_ss * (gap * gap * (1 / 3))
    # With P the precision, the whole belief is multiplied by the inverse of I + P Q.
    a, b = 1.0 + ll * q_ll + ls * q_ls, ll * q_ls + ls * q_ss
    c, d = ls * q_ll + ss * q_ls, ls * q_ls + ss * q_ss
    shrink = 1.0 / (a + d + det * (q_ll * q_ss * 0.25))
    level, slope = (level + d * level - b * slope), (a * slope - c * level)
    return (
        (ll + det * q_ss) * shrink,
        (ls + gap * ll + det * q_ls) * shrink,
        (ss + gap * (2.0 * ls + gap * ll) + det * q_ll) * shrink,
        det * shrink,
        level * shrink,
        (slope + gap * level) * shrink,
    )
