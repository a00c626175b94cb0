"""The data as `smooth` counts them: one point for each distinct x."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.ensemble.running import running_rank
from smoothbench.smoothers.lazy import cached_property

Mask = NDArray[np.bool_]

FEWEST = 10  # points; with fewer there is nothing to adapt to
_LONGEST_GAP = 300  # times the usual. No fit draws on data across more, and it would cost digits
_ORDER = 6  # of differences: high enough to cancel a wave of five points to a cycle
_LEAST_SD = 1e-7  # of half the range of y


@dataclass(frozen=True, eq=False)
class Points:
    """Means `y` of `counts` rows each, with their summed `weights` and squares about the mean.

    `rows` has the single values, in order of x. All is in the units of a `Sample`, and `x` is its
    `u` with the longest gaps shortened.
    """

    u: Floats
    x: Floats
    y: Floats
    weights: Floats
    counts: Floats
    scatter: Floats
    rows: Floats
    row_weights: Floats
    rounding: float  # the variance that floating point leaves

    @classmethod
    def of(cls, sample: Sample) -> "Points":
        design, u = sample.design, sample.design.u
        rounding = max(_LEAST_SD**2, sample.floor / len(u))
        if design.group is None:
            y, weights, ones = sample.y, sample.weights, np.broadcast_to(1.0, len(u))
            return cls(u, _shorten_gaps(u), y, weights, ones, sample.scatter, y, weights, rounding)
        rows = (sample.observed[design.rows] - sample.centre) / sample.scale
        weights = design.row_weights[design.rows] / design.weight_unit
        order = np.lexsort((weights, rows, design.group))
        kept = order[~_copies(design.group[order], rows[order])]
        return cls._merged(u, design.group[kept], rows[kept], weights[kept], rounding, sample.y)

    @classmethod
    def _merged(
        cls, u: Floats, group: Ints, rows: Floats, weights: Floats, rounding: float, y: Floats
    ) -> "Points":
        """`group` has the place in `u` and `y` of each row."""
        summed, counts, scatter = (
            np.bincount(group, each).astype(float)
            for each in (weights, None, weights * (rows - y[group]) ** 2)
        )
        return cls(u, _shorten_gaps(u), y, summed, counts, scatter, rows, weights, rounding)

    def with_rows(self, rows: Floats, kept: Mask | None = None) -> "Points":
        """Other values for the same rows, or for some of them."""
        if kept is None:
            if len(rows) == len(self.y):  # sharing the other arrays saves memory
                return replace(self, y=rows, rows=rows)
            kept = np.ones(len(rows), bool)
        places = np.arange(len(self.u)).repeat(self.counts.astype(int))[kept]
        places, group = np.unique(places, return_inverse=True)
        rows, weights = rows[kept], self.row_weights[kept]
        y = np.bincount(group, weights * rows) / np.bincount(group, weights)
        return self._merged(self.u[places], group, rows, weights, self.rounding, y)

    @cached_property
    def least_variance(self) -> float:
        """Coarsely rounded y repeat exactly. That is no sign that they are free of noise."""
        steps = np.abs(np.diff(self.rows))
        step = steps[steps > 0].min(initial=2.0)
        rounded = np.count_nonzero((steps > 0) & (steps < 1.001 * step)) > 5 and not steps.all()
        return max(float(rounded * step**2 / 8) * self.usual_weight, self.rounding)

    @property
    def usual_weight(self) -> float:
        return float(np.median(self.weights / self.counts))

    @cached_property
    def differences(self) -> Floats:
        """Sixth divided differences, each scaled to have the variance of a row of weight 1."""
        return self.differences_of(_ORDER)

    def differences_of(self, order: int) -> Floats:
        """The same of any even order."""
        x, count = self.x, len(self.x) - order
        shifts = [slice(shift, count + shift) for shift in range(order + 1)]
        total, variance = np.zeros(count), np.zeros(count)
        for here in shifts:
            factor = 1 / np.prod([x[here] - x[other] for other in shifts if other != here], axis=0)
            total += factor * self.y[here]
            variance += factor**2 / self.weights[here]
        return np.pad(total / np.sqrt(variance), order // 2, mode="edge")

    @cached_property
    def excess(self) -> Floats:
        """Of y over its running median, which follows a jump but not a narrow peak."""
        return self.y - running_rank(self.y, 15)

    @cached_property
    def bulk_sd(self) -> Floats:
        """Of the noise in each y, roughly. It ignores far points, however many."""
        root = np.sqrt(self.weights)
        sd = running_rank(np.abs(self.excess) * root, 61) / 0.6745
        # On a steep slope most y are their own median. So also take the quartile of the bends.
        sd = np.maximum(sd, running_rank(np.abs(self.differences_of(2)), 61, 15) / 0.3186)
        return np.maximum(sd, np.sqrt(self.least_variance)) / root


def _shorten_gaps(u: Floats) -> Floats:
    if len(u) < FEWEST:
        return u
    gaps = np.diff(u)
    gaps = np.minimum(gaps, _LONGEST_GAP * running_rank(gaps, 65, -5))
    return np.append(0.0, np.cumsum(gaps / gaps.mean()))


def _copies(group: Ints, rows: Floats) -> Mask:
    """Rows that repeat the one before, if rows at one x agree far more often than chance allows.

    Resampling and joins make such copies, and they carry no news. Chance is how often rows at
    neighbouring x agree.
    """
    tied, equal = np.diff(group) == 0, np.diff(rows) == 0
    copies = np.append(False, tied & equal)
    values = np.unique(rows, return_inverse=True)[1]
    kinds = values.max() + 1
    cells, sizes = np.unique(group * kinds + values, return_counts=True)
    counts = np.bincount(group)
    agree = np.sum(sizes * (sizes - 1)) / np.sum(counts * (counts - 1))
    _, here, there = np.intersect1d(cells + kinds, cells, True, return_indices=True)
    chance = (sizes[here] @ sizes[there]) / (counts[1:] @ counts[:-1])
    # Odds, so that the rule also holds for 0/1 data, where chance is high.
    beyond_chance = agree * (1 - chance) > 20 * chance * (1 - agree)
    return np.asarray(copies & beyond_chance)
