"""points from the uniform distribution"""

from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, n: int) -> Floats:
    return rng.random(n)
