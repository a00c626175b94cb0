"""random points, a share {share:g} of them from {clusters:g} evenly placed Beta(20, 20) clusters
and the rest uniform"""

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, n: int, clusters: int = 5, share: float = 0.8) -> Floats:
    if clusters not in range(1, 1001) or not 0 <= share <= 1:
        raise ValueError("clustered needs clusters from 1 to 1000 and share from 0 to 1")
    in_clusters = (rng.integers(int(clusters), size=n) + rng.beta(20, 20, n)) / clusters
    return np.where(rng.random(n) < share, in_clusters, rng.random(n))
