"""independent Poisson counts whose mean is the function"""

from numpy.random import Generator

from smoothbench.fit import Floats

SETS_LEVEL = True


def draw(rng: Generator, x: Floats, truth: Floats, sigma: float) -> Floats:
    return rng.poisson(variance(x, truth, sigma)).astype(float)


def variance(x: Floats, truth: Floats, sigma: float) -> Floats:
    if truth.min() < 0:
        raise ValueError(f"a Poisson mean cannot be negative; the function reaches {truth.min():g}")
    return truth
