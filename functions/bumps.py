"""Sharp peaks on a flat base, eleven by default (Donoho and Johnstone 1994)."""

from collections.abc import Sequence

import numpy as np

from functions._donoho_johnstone import PLACES
from smoothbench.fit import Floats

HEIGHTS = (4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2)
WIDTHS = (0.005, 0.005, 0.006, 0.01, 0.01, 0.03, 0.01, 0.01, 0.005, 0.008, 0.005)


def f(
    x: Floats,
    places: Sequence[float] = PLACES,
    heights: Sequence[float] = HEIGHTS,
    widths: Sequence[float] = WIDTHS,
) -> Floats:
    peaks = zip(places, heights, widths, strict=True)
    return np.asarray(sum(h / (1 + np.abs((x - at) / width)) ** 4 for at, h, width in peaks))
