"""The {shape} signal of Xing, Carbonetto and Stephens (2021), times {gain:g}, plus {base:g}.

Before that, `doppler` and `blocks` run from 0 to 1, and the others from 0 to about 3.
"""

import numpy as np

from functions import blocks, bumps, doppler, heavisine
from smoothbench.fit import Floats

_GRID = np.arange(1, 1025) / 1024  # on which they take ranges and standard deviations


def f(x: Floats, shape: str = "doppler", base: float = 0.0, gain: float = 1.0) -> Floats:
    if shape in ("doppler", "blocks"):
        plain = doppler.f if shape == "doppler" else blocks.f
        signal = (plain(x) - plain(_GRID).min()) / np.ptp(plain(_GRID))
    elif shape == "heavisine":
        on_grid = heavisine.f(_GRID)
        signal = 0.88825 * (heavisine.f(x) - on_grid.min()) / on_grid.std(ddof=1)
    elif shape == "clipped_blocks":
        signal = np.maximum(0.576 * blocks.f(x), 0)
    elif shape == "bumps":
        signal = 0.594 * bumps.f(x)
    else:
        raise ValueError(
            f"shape must be doppler, blocks, heavisine, clipped_blocks or bumps; got {shape!r}"
        )
    return np.asarray(base + gain * signal)
