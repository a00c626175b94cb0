"""Amounts whose variance is a power of their mean (Taylor's law), such as flows and costs."""

from dataclasses import replace

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.partition import pilot_posterior
from smoothbench.smoothers.ensemble.points import Points
from smoothbench.smoothers.ensemble.running import running_mean
from smoothbench.smoothers.ensemble.variance import first_look
from smoothbench.smoothers.families import Family, Poisson, family_named

_POWERS = np.array([1.0, 1.3, 1.6, 1.9])  # short of the gamma's 2, under which no y can be 0
_LEAST_SPREAD = 0.17  # sd over mean. With less, the noise is as good as Gaussian
_FEW_ZEROS = 0.05  # a share of the rows
_LEANING = 4.0  # to a high power, in deviance: too low a one takes the largest values for peaks
_PRICE = 2.0  # in log likelihood


class Tweedie(Poisson):
    """Variance mean^power for a power between 1 and 2, with the log link."""

    def __init__(self, power: float) -> None:
        self.power = power

    def variance(self, mean: Floats) -> Floats:
        return np.asarray(mean**self.power)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        a, b = 1 - self.power, 2 - self.power
        return np.asarray(2 * (y**b / (a * b) - y * mean**a / a + mean**b / b))


def likeliest_family(points: Points, squares: Floats, df: Floats, mean: Floats) -> Family:
    """If each of `squares` is a chi-square on `df`, times a multiple of the family's variance.

    Among zeros they are nothing like it, and would pick a power that follows every event.
    """
    if np.mean(points.rows <= 1e-12) > _FEW_ZEROS:
        return family_named("poisson")
    misfits = [_misfit(squares, df, mean**power) - _LEANING * power for power in _POWERS]
    power = _POWERS[np.argmin(misfits)]
    return family_named("poisson") if power == 1 else Tweedie(float(power))


def grows_with_mean(points: Points) -> bool:
    """For y of 0 or more: whether its scatter rises with its level, and a cube root evens it out.

    Sharp peaks also swell the scatter where y is high. The pilot fits tell the two apart.
    """
    busy = points.y > 1e-12
    if busy.mean() < 0.2:
        return False
    local = np.maximum(running_mean(points.y, 7), 1e-3 * np.median(points.y[busy]))
    sizes = np.sqrt((points.differences**2 + points.scatter) / points.counts)
    if np.median((sizes / local)[busy]) < 0.6745 * _LEAST_SPREAD * np.sqrt(points.usual_weight):
        return False
    ones = np.ones(len(sizes))
    if _misfit(sizes, ones, np.sqrt(local)) > _misfit(sizes, ones, ones):
        return False
    shifted = points.y + local.mean() / 50  # a root is too steep at 0
    slope = shifted ** (-2 / 3) / 3
    roots = replace(points, y=np.cbrt(shifted), scatter=points.scatter * slope**2)
    plain, rooted = (pilot_posterior(first_look(each).series).evidence for each in (points, roots))
    return bool(rooted + np.log(slope).sum() > plain + _PRICE)


def _misfit(values: Floats, df: Floats, shape: Floats) -> float:
    """Of gamma variables with means in proportion to df * shape, up to a factor and a constant."""
    return float(df.sum() * np.log(np.sum(values / shape)) + df @ np.log(shape))
