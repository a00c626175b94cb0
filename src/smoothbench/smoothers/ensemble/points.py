"""The data as `smooth` counts them: one point for each distinct x."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats, Ints
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.ensemble.running import running_rank
from smoothbench.smoothers.lazy import cached_property

_LONGEST_GAP = 300  # times the usual. No fit draws on data across more, and it would cost digits
_ORDER = 6  # of differences: high enough to cancel a wave of five points to a cycle
_LEAST_SD = 1e-7  # of half the range of y


@dataclass(frozen=True, eq=False)
class Points:
    """Means `y` of `counts` rows each, with their summed `weights` and squares about the mean.

    `rows` has the single values, in order of x. All is in the units of a `Sample`.
    """

    x: Floats
    y: Floats
    weights: Floats
    counts: Floats
    scatter: Floats
    rows: Floats
    rounding: float  # the variance that floating point leaves

    @classmethod
    def of(cls, sample: Sample, y: Floats) -> "Points":
        design, x = sample.design, _shorten_gaps(sample.design.u)
        rows = (y[design.rows] - sample.centre) / sample.scale
        rounding = max(_LEAST_SD**2, sample.floor / len(x))
        if design.group is None:
            return cls(
                x,
                sample.y,
                sample.weights,
                np.broadcast_to(1.0, len(x)),
                sample.scatter,
                rows,
                rounding,
            )
        weights = design.row_weights[design.rows] / design.weight_unit
        order = np.lexsort((weights, rows, design.group))
        group, rows, weights = design.group[order], rows[order], weights[order]
        kept = ~_copies(group, rows)
        group, rows, weights = group[kept], rows[kept], weights[kept]
        summed = np.bincount(group, weights).astype(float)
        scatter = np.bincount(group, weights * (rows - sample.y[group]) ** 2).astype(float)
        return cls(x, sample.y, summed, np.bincount(group).astype(float), scatter, rows, rounding)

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
        x, count = self.x, len(self.x) - _ORDER
        shifts = [slice(shift, count + shift) for shift in range(_ORDER + 1)]
        total, variance = np.zeros(count), np.zeros(count)
        for here in shifts:
            factor = 1 / np.prod([x[here] - x[other] for other in shifts if other != here], axis=0)
            total += factor * self.y[here]
            variance += factor**2 / self.weights[here]
        return np.pad(total / np.sqrt(variance), _ORDER // 2, mode="edge")


def _shorten_gaps(u: Floats) -> Floats:
    gaps = np.diff(u)
    gaps = np.minimum(gaps, _LONGEST_GAP * running_rank(gaps, 65, -5))
    return np.append(0.0, np.cumsum(gaps / gaps.mean()))


def _copies(group: Ints, rows: Floats) -> NDArray[np.bool_]:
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
