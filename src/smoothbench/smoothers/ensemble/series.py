"""What the members of the ensemble are given: values in order of x, and their noise."""

from dataclasses import dataclass, replace

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.running import running_mean
from smoothbench.smoothers.lazy import cached_property

CHI2_MEDIAN = 0.455  # of a squared standard normal


@dataclass(frozen=True, eq=False)
class Series:
    """y = f(x) + e, where e / sqrt(variance) is a first-order autoregression of variance 1.

    `trust` is a factor on each precision, near 0 for an outlier. An outlier's error is not
    correlated with its neighbours'. `calm` is a factor on the precision of each innovation alone.
    """

    x: Floats
    y: Floats
    variance: Floats
    trust: Floats
    correlation: float = 0.0
    calm: Floats | float = 1.0

    @cached_property
    def centre(self) -> float:
        return float(self.trust @ self.y / self.trust.sum())

    @cached_property
    def amplitude(self) -> float:
        """How far the curve may be expected to move."""
        spread = np.sqrt(self.trust @ (self.y - self.centre) ** 2 / self.trust.sum())
        return max(1.3 * float(spread), 1e-9)

    @property
    def relative_gaps(self) -> Floats:
        return relative_gaps(self.x)

    @cached_property
    def precisions(self) -> Floats:
        return self.trust / self.variance

    @property
    def links(self) -> Floats:
        """The correlation of each error with the one before."""
        return np.append(0.0, self.correlation * self.trust[1:] * self.trust[:-1])

    @property
    def carry(self) -> Floats:
        """The multiple of the error before that each error is expected to be."""
        if not self.correlation:
            return np.zeros(len(self.y))
        return self.links * np.sqrt(np.roll(self.precisions, 1) / self.precisions)

    @property
    def gain(self) -> Floats:
        """How many times more precisely an error is known, given the one before."""
        return self.calm / (1 - self.links**2)

    @property
    def innovation_precisions(self) -> Floats:
        return self.precisions * self.gain

    @property
    def long_run(self) -> float:
        """The factor by which correlation multiplies the variance of a long average."""
        return (1 + self.correlation) / (1 - self.correlation)

    def rescaled(self, origin: float, unit: float) -> "Series":
        return replace(self, y=origin + unit * self.y, variance=unit**2 * self.variance)

    def innovations(self, values: Floats) -> Floats:
        return values - self.carry * np.roll(values, 1)

    def leverage(self, variance: Floats) -> Floats:
        """Of each innovation, for a fit with this posterior variance.

        Exact without correlation. With it, exact for a long average and for interpolation.
        """
        share = np.minimum(variance * self.precisions, 1)
        return share / (self.long_run + share * (1 - self.long_run))


def relative_gaps(x: Floats) -> Floats:
    """The gap before each point, over the mean around. A change is that much likelier there."""
    gaps = np.diff(x)
    return np.append(1.0, gaps / running_mean(gaps, 15))
