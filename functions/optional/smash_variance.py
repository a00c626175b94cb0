"""The {shape} variance function of Xing, Carbonetto and Stephens (2021), up to a constant."""

import numpy as np

from functions import doppler
from functions.optional import smash_signal
from smoothbench.fit import Floats


def f(x: Floats, shape: str = "triple_exponential") -> Floats:
    if shape == "triple_exponential":
        peaks = np.exp(-np.array([550, 200, 950]) * (x[:, None] - [0.2, 0.5, 0.8]) ** 2)
        return np.asarray(1e-4 + 4 * peaks.sum(axis=1))
    if shape == "doppler":
        return np.asarray(1e-5 + 20 * (doppler.f(x) - doppler.f(x).min()))
    if shape == "bumps":
        return 1e-5 + smash_signal.f(x, "bumps")
    if shape == "clipped_blocks":
        steps = smash_signal.f(x, "clipped_blocks")
        return np.asarray(1e-5 + steps / steps.max())
    raise ValueError(
        f"shape must be triple_exponential, doppler, bumps or clipped_blocks; got {shape!r}"
    )
