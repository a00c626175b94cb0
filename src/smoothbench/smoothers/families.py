"""The distributions that y can have. A row of weight w has variance `variance(mean) / w`.

So a Poisson y is a count, or a rate with its exposure as the weight, and a binomial y is a
proportion with its trials as the weight.
"""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from smoothbench.fit import Floats

FamilyName = Literal["gaussian", "poisson", "binomial"]

_TINY = 1e-300
_MAX_LOG = 300.0  # a mean, and its square, must not overflow


class Family(ABC):
    """An exponential family with its canonical link, so that d mean / d link = variance."""

    name: FamilyName
    low, high = -np.inf, np.inf  # the range of y
    variance_curvature = 0.0  # c in variance = mean - c * mean^2, for counts and proportions
    expects = ""

    def check(self, y: Floats) -> None:
        """Refuse a y outside the range. NaN passes."""
        outside = (y < self.low) | (y > self.high)
        if outside.any():
            row = int(outside.argmax())
            raise ValueError(
                f"family={self.name!r} needs {self.expects}; got y = {y[row]:g} at position {row}"
            )

    def are_counts(self, y: Floats, weights: Floats) -> bool:
        """Whether each weight * y is whole. If not, only the shape of the variance is assumed."""
        counts = weights * y
        return not (np.abs(counts - np.round(counts)) > 1e-6 * counts).any()

    def clip(self, mean: Floats) -> Floats:
        return np.clip(mean, self.low, self.high)

    @abstractmethod
    def link(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def mean(self, link: Floats) -> Floats: ...

    @abstractmethod
    def variance(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def stabilised(self, y: Floats) -> Floats:
        """y on a scale where its variance hardly depends on its mean."""

    @abstractmethod
    def deviance(self, y: Floats, mean: Floats) -> Floats:
        """Of each row, at weight 1."""

    def at_link(self, y: Floats, link: Floats) -> tuple[Floats, Floats, Floats]:
        """y - mean, the variance, and the deviance up to a term in y alone."""
        mean = self.mean(link)
        return y - mean, self.variance(mean), self.deviance(y, mean)


class Gaussian(Family):
    name = "gaussian"

    def clip(self, mean: Floats) -> Floats:
        return mean

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, link: Floats) -> Floats:
        return link

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def stabilised(self, y: Floats) -> Floats:
        return y

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return (y - mean) ** 2


class Poisson(Family):
    name = "poisson"
    low = 0.0
    expects = "counts or rates of 0 or more"

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, link: Floats) -> Floats:
        return np.exp(np.minimum(link, _MAX_LOG))

    def variance(self, mean: Floats) -> Floats:
        return mean

    def stabilised(self, y: Floats) -> Floats:
        return np.sqrt(y)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * (_log_ratio(y, mean) - (y - mean))

    def at_link(self, y: Floats, link: Floats) -> tuple[Floats, Floats, Floats]:
        mean = self.mean(link)
        return y - mean, mean, 2 * (mean - y * link)


class Binomial(Family):
    name = "binomial"
    low, high = 0.0, 1.0
    variance_curvature = 1.0
    expects = "proportions from 0 to 1, with the numbers of trials as weights"

    def link(self, mean: Floats) -> Floats:
        return np.log(mean / (1 - mean))

    def mean(self, link: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(np.minimum(-link, _MAX_LOG))))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def stabilised(self, y: Floats) -> Floats:
        return np.arcsin(np.sqrt(y))

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * (_log_ratio(y, mean) + _log_ratio(1 - y, 1 - mean))

    def at_link(self, y: Floats, link: Floats) -> tuple[Floats, Floats, Floats]:
        # In terms of the less likely outcome, as 1 - mean has few digits near 1.
        size, high = np.abs(link), link > 0
        odds, share = np.exp(-size), np.where(high, 1 - y, y)
        chance = odds / (1 + odds)
        residual = np.where(high, chance - share, share - chance)
        return residual, chance / (1 + odds), 2 * (np.log1p(odds) + share * size)


def _log_ratio(y: Floats, mean: Floats) -> Floats:
    """y log(y / mean), which is 0 at y = 0."""
    return np.asarray(y * (np.log(np.maximum(y, _TINY)) - np.log(np.maximum(mean, _TINY))))


GAUSSIAN = Gaussian()
_FAMILIES: dict[str, Family] = {each.name: each for each in (GAUSSIAN, Poisson(), Binomial())}


def family_named(name: str) -> Family:
    if not isinstance(name, str) or name not in _FAMILIES:
        raise ValueError(f"family must be 'gaussian', 'poisson' or 'binomial'; got {name!r}")
    return _FAMILIES[name]
