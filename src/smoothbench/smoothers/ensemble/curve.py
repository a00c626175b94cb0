"""The blend as a curve that can be differentiated, with standard errors everywhere."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.local_penalty import LocalSplines, orders_for
from smoothbench.smoothers.ensemble.members import spline_columns
from smoothbench.smoothers.ensemble.running import running_rank
from smoothbench.smoothers.ensemble.series import Series
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.polynomials import PiecewisePolynomial

_POLISH_ORDER, _POLISH_ROUNDS = 4, 5
_SHARE, _BOUNDED_SHARE = 0.07, 0.01  # of the noise's variance. Counts show their jumps faintly
_VIABLE, _NEEDLESS_FACTOR = (0.01, 0.05), 3.0
# Only the smoother members have a second derivative, so their variance alone covers too little.
_DERIVATIVE_FACTORS = np.array([[1.0], [1.25]])
_LONG_GAP, _RUN_OUT = 10.0, 2.0  # in bandwidths: a gap that no slope outlasts, and how far one does


def polish(
    series: Series, blend: Floats, se: Floats, weights: NDArray[np.float32], bounded: bool
) -> Floats:
    """Smooth the blend as if it had a small share of the noise's variance.

    Corners and shifting weights leave wrinkles in it. They are far under the noise, but would rule
    its derivatives. So would a break in the piecewise polynomial that the data do not demand.
    """
    share, limit = _strength(weights, bounded)
    ones = np.ones(len(blend))
    splines = LocalSplines(Series(series.x, blend, share * series.variance, ones), _POLISH_ORDER)
    del share, ones
    polished = splines.solve(splines.penalties(_POLISH_ROUNDS))[0, :, 0]
    lost = blend - polished
    return np.asarray(polished + lost * np.clip(np.abs(lost) / (limit * se) - 1, 0, 1))


def _strength(weights: NDArray[np.float32], bounded: bool) -> tuple[Floats, Floats]:
    """The share of the noise's variance, and the change in standard errors that is undone."""
    broken = weights[:, 0].astype(float)
    places = range(len(orders_for(len(weights))))
    stiff = sum(weights[:, spline_columns(place)][:, -2:].sum(1) for place in places)
    # From 0 to 1: the polynomial has weight here, though splines of long memory would also do.
    needless = np.interp(stiff, _VIABLE, [0, 1]) * np.minimum(broken / 0.6, 1) * (not bounded)
    share = (_BOUNDED_SHARE if bounded else _SHARE) * _NEEDLESS_FACTOR**needless
    return share, 2 + 2 * needless - 1.5 * broken**2 * (1 - needless)


@dataclass(frozen=True, eq=False)
class BlendCurve:
    """A cubic spline through the fit at `u`. `weights` are the members' in the blend."""

    u: Floats
    fitted: Floats
    variance: Floats
    series: Series
    weights: NDArray[np.float32]

    @cached_property
    def polynomial(self) -> PiecewisePolynomial:
        return PiecewisePolynomial.hermite(*self._bridged(self._slopes()))

    def se(self, u: Floats, derivative: int) -> Floats | None:
        if derivative > 2:
            return None
        knots, nearest = self.u, np.clip(u, self.u[0], self.u[-1])
        right = np.clip(knots.searchsorted(u), 1, len(knots) - 1)
        gap = knots[right] - knots[right - 1]
        share = (nearest - knots[right - 1]) / gap

        def between(values: Floats) -> Floats:
            return np.asarray((1 - share) * values[right - 1] + share * values[right])

        variance = between(
            self._derivative_variances[derivative - 1] if derivative else self.variance
        )
        # Away from the data, the slope wanders and the curve strays with it.
        away = (np.abs(u - nearest) + share * (1 - share) * gap) / between(self._bandwidth)
        if derivative:
            return np.sqrt(variance * (1 + away * (derivative == 1)))
        bridge = 4 * variance * away**2 * (1 + away)
        bridge /= 1 + bridge / self.series.amplitude**2
        forecast = variance * (away + away**2 / 2 + away**3 / 12)  # as for a cubic smoothing spline
        return np.sqrt(variance + np.where(u == nearest, bridge, forecast))

    @cached_property
    def _bandwidth(self) -> Floats:
        """The distance over which the fit uses one df."""
        gaps = np.diff(self.u)
        spacing = running_rank(np.append(gaps, gaps[-1]), 9, 5)
        return spacing / np.maximum(self.series.leverage(self.variance), 1 / len(self.u))

    def _slopes(self) -> Floats:
        """Those that minimise the integral of f''^2, which counts for little across a jump."""
        from scipy.linalg import solve_banded  # slow to import, and often not needed

        gaps, rises = np.diff(self.u), np.diff(self.fitted)
        secants = rises / gaps
        padded = np.pad(np.abs(secants), 1, mode="reflect")
        expected = 3 * np.maximum(padded[:-2], padded[2:]) * gaps
        jump = np.abs(rises) / (expected + np.sqrt(self.variance[:-1] + self.variance[1:]))
        stiffness = 1 / (gaps * np.maximum(jump, 1) ** 4)
        left = stiffness[:-1] / (stiffness[:-1] + stiffness[1:])
        # The first and last pieces are parabolas.
        bands = [np.r_[0, 1, 1 - left], np.r_[1, np.full(len(left), 2), 1], np.r_[left, 1, 0]]
        inner = 3 * (left * secants[:-1] + (1 - left) * secants[1:])
        return np.asarray(
            solve_banded((1, 1), bands, np.r_[2 * secants[0], inner, 2 * secants[-1]])
        )

    def _bridged(self, slopes: Floats) -> Floats:
        """Knots, values and slopes, with each long gap made straight: a cubic would bulge."""
        u, values, bandwidth = self.u, self.fitted, self._bandwidth
        least = np.minimum(bandwidth[:-1], bandwidth[1:])
        left = np.flatnonzero(np.diff(u) > _LONG_GAP * least)
        right, run = left + 1, _RUN_OUT * least[left]
        # A parabola at each end turns the slope to that of the straight stretch.
        rise = values[right] - values[left] - run * (slopes[left] + slopes[right]) / 2
        straight = rise / (u[right] - u[left] - run)
        start = u[left] + run, values[left] + run * (slopes[left] + straight) / 2, straight
        end = u[right] - run, values[right] - run * (slopes[right] + straight) / 2, straight
        added = np.stack([start, end], axis=2).reshape(3, -1)
        return np.insert(np.array([u, values, slopes]), right.repeat(2), added, axis=1)

    @cached_property
    def _derivative_variances(self) -> Floats:
        """Of the first two derivatives at `u`: the spline members' variances, and their spread.

        The members are fitted again, which is cheaper than keeping them for every fit.
        """
        x = self.series.x
        stretch = running_rank(np.gradient(x) / np.gradient(self.u), 5)  # x has shorter long gaps
        sums, totals = np.zeros((2, 2, len(x)))
        for place, order in enumerate(orders_for(len(x))):
            weights = self.weights[:, spline_columns(place)] + 1e-30
            splines = LocalSplines(self.series, order)
            lams = splines.penalties()
            for derivative in range(1, min(order, 3)):
                places = np.convolve(x, np.ones(derivative + 1) / (derivative + 1), "valid")
                values, variances = splines.solve(lams, derivative)[:, :-derivative]
                ours, unit = self.polynomial(self.u, derivative), stretch**derivative
                for value, variance, weight in zip(values.T, variances.T, weights.T, strict=True):
                    offset = unit * np.interp(x, places, value) - ours
                    sums[derivative - 1] += weight * (
                        unit**2 * np.interp(x, places, variance) + offset**2
                    )
                    totals[derivative - 1] += weight
        return np.asarray(_DERIVATIVE_FACTORS * sums / totals)
