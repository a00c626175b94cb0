"""Translation-invariant wavelet shrinkage with a hard threshold, on PyWavelets' stationary
transform. The noise level is the median absolute deviation of the finest coefficients.

Coifman and Donoho (1995), Translation-invariant de-noising, in Wavelets and Statistics, 125-150.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Literal

import numpy as np
import pywt

from smoothbench.fit import Fit, Floats, NotApplicable

_UNTOUCHED_LEVELS = 3
_END_POINTS = 8


def prepare(
    x: Floats,
    wavelet: str = "sym8",
    threshold: Literal["invariant", "universal"] = "invariant",
) -> "Shrinkage":
    """`threshold` is sigma * sqrt(2 log N), where N counts all n log2(n) coefficients of the
    invariant transform, or the n of an ordinary one."""
    n, gaps = len(x), np.diff(x)
    counts = {"invariant": n * np.log2(n), "universal": n}
    if threshold not in counts:
        raise ValueError(f"threshold must be 'invariant' or 'universal'; got {threshold!r}")
    if n < 2 * _END_POINTS:
        raise NotApplicable(f"wavelet shrinkage needs at least {2 * _END_POINTS} points")
    if np.ptp(gaps) > 1e-3 * gaps.mean():
        raise NotApplicable("wavelet shrinkage needs equally spaced x")
    return Shrinkage(pywt.Wavelet(wavelet), float(np.sqrt(2 * np.log(counts[threshold]))))


class Shrinkage:
    """`lam` is the threshold in units of sigma."""

    def __init__(self, wavelet: pywt.Wavelet, lam: float) -> None:
        self.wavelet, self.lam = wavelet, lam

    def fit(self, y: Floats) -> Fit:
        return next(self._fits(y, [self.lam]))

    def path(self, y: Floats) -> Iterator[Fit]:
        return self._fits(y, (self.lam * np.linspace(1.5, 0.4, 12)).tolist())

    def _fits(self, y: Floats, lams: list[float]) -> Iterator[Fit]:
        n = len(y)
        levels = round(np.log2(n)) - _UNTOUCHED_LEVELS
        data = slice(n, 2 * n)
        # The transform is circular, and needs a length that is a multiple of 2^levels.
        padding = (n, n + -3 * n % 2**levels)
        extended = np.pad(y, padding, "wrap" if _ends_meet(y) else "symmetric")
        coarse, *details = pywt.swt(extended, self.wavelet, levels, trim_approx=True)
        sigma = _robust_sd(details[-1][data])
        for lam in lams:
            kept = [np.where(np.abs(d) > lam * sigma, d, 0.0) for d in details]
            yield Fit(pywt.iswt([coarse, *kept], self.wavelet)[data], lam=lam, sigma=sigma)


def _ends_meet(y: Floats) -> bool:
    """Wrapping round is best unless it makes a jump; reflection makes at worst a kink."""
    jump = y[:_END_POINTS].mean() - y[-_END_POINTS:].mean()
    return bool(abs(jump) <= 3 * _robust_sd(np.diff(y)) / np.sqrt(_END_POINTS))


def _robust_sd(values: Floats) -> float:
    return float(np.median(np.abs(values))) / NormalDist().inv_cdf(0.75)
