"""A step function, with eleven jumps by default (Donoho and Johnstone 1994)."""

from collections.abc import Sequence

import numpy as np

from functions._donoho_johnstone import PLACES
from smoothbench.fit import Floats

JUMPS = (4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2)


def f(x: Floats, places: Sequence[float] = PLACES, jumps: Sequence[float] = JUMPS) -> Floats:
    steps = [jump * (1 + np.sign(x - at)) / 2 for at, jump in zip(places, jumps, strict=True)]
    return np.asarray(sum(steps))
