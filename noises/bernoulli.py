"""independent values of 0 or 1, where the function is the probability of 1"""

from numpy.random import Generator

from smoothbench.fit import Floats

SETS_LEVEL = True


def draw(rng: Generator, x: Floats, truth: Floats, sigma: float) -> Floats:
    return (rng.random(len(x)) < truth).astype(float)


def variance(x: Floats, truth: Floats, sigma: float) -> Floats:
    if truth.min() < 0 or truth.max() > 1:
        reach = f"{truth.min():g} to {truth.max():g}"
        raise ValueError(f"a probability lies in [0, 1]; the function runs from {reach}")
    return truth * (1 - truth)
