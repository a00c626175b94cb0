"""The lag-one correlation of the noise, by marginal likelihood.

A rough signal also makes neighbours alike. So correlated noise must explain the data better than
independent noise does, whichever of several kinds of signal that comes with.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.local_penalty import LocalSplines
from smoothbench.smoothers.ensemble.partition import Posterior, pilot_posterior
from smoothbench.smoothers.ensemble.running import running_mean
from smoothbench.smoothers.ensemble.series import Series

_HIGHEST = 0.95
_STARTS = np.linspace(0.1, 0.85, 16)
_PARAMETER_PRICE = 2.5  # in log likelihood, as are the next
_WALK_PRICE = 5.0  # a signal that is a random walk looks much like correlated noise, but is rarer
_STAKE_PRICE = 2.0  # for each factor e by which correlation would raise the variance of an average


class _Trial(NamedTuple):
    series: Series
    pilot: Posterior
    evidence: float


def estimate_correlation(white: Series, given: float | None) -> tuple[Series, Posterior]:
    """The series with its correlation, and its variance scaled to match; and a pilot fit of it."""
    if given == 0:
        return white, pilot_posterior(white)
    near, far = _spread(white, 1), _spread(white, 3)
    if given is not None:
        trial = _fitted(white, given, far, free=False)
        return trial.series, trial.pilot
    independent = _step(white, free=False)
    if far > near * (1 + 1.5 / np.sqrt(len(white.y))):
        start = np.interp(far / near, _expected(_STARTS, 3) / _expected(_STARTS, 1), _STARTS)
        trial = _fitted(white, float(start), far, free=True)
        evidence = _convincing_evidence(trial, white, independent.evidence)
        if evidence is not None:
            # A signal that swings as fast as the noise is correlated inflates the correlation.
            milder = _autoregression(white, 0.5, near, lag=1)
            if (
                trial.series.correlation > 0.7
                and LocalSplines(milder, 4).evidence(white.amplitude) > evidence
            ):
                return milder, pilot_posterior(milder)
            variance = np.maximum(trial.series.variance, white.variance)
            return replace(trial.series, variance=variance), trial.pilot
    return white, independent.pilot


def _spread(series: Series, lag: int) -> float:
    """The mean square of second differences at a lag, over that of independent noise."""
    x, y, n = series.x, series.y, len(series.y)
    left, middle, right = slice(0, n - 2 * lag), slice(lag, n - lag), slice(2 * lag, n)
    share = (x[middle] - x[left]) / (x[right] - x[left])
    variance = 1 / series.precisions
    squares = (y[middle] - (1 - share) * y[left] - share * y[right]) ** 2
    squares /= variance[middle] + (1 - share) ** 2 * variance[left] + share**2 * variance[right]
    return float(np.minimum(squares, 12 * max(np.median(squares), 0.455)).mean()) + 1e-6


def _expected(correlation: Floats | float, lag: int) -> Floats:
    """Of `_spread`, for an autoregression of the same variance."""
    return np.asarray(1 - 4 / 3 * correlation**lag + correlation ** (2 * lag) / 3)


def _autoregression(white: Series, correlation: float, spread: float, lag: int) -> Series:
    """With the variance that gives this spread."""
    variance = white.variance * spread / _expected(correlation, lag)
    return replace(white, variance=variance, correlation=correlation)


def _fitted(white: Series, correlation: float, far_spread: float, free: bool) -> _Trial:
    first = _step(_autoregression(white, correlation, far_spread, lag=3), free)
    return _step(first.series, free)


def _step(series: Series, free: bool) -> _Trial:
    """One step of EM for the scale and, if `free`, the correlation, and the evidence it reaches."""
    pilot, old = pilot_posterior(series), series.correlation
    z = (series.y - pilot.mean) * np.sqrt(series.precisions)
    # Stretches where the pilot missed signal would pass for correlation.
    local = running_mean(z**2, 21)[1:] + 1e-100
    pairs = (
        series.trust[1:] * series.trust[:-1] / np.maximum(local / (2 * np.median(local)), 1) ** 2
    )
    new = old
    if free:
        unsure = np.minimum(pilot.variance * series.precisions, 1)
        products = z[1:] * z[:-1] + (unsure * (1 - (1 - old) * unsure))[1:]
        new = float(np.clip(pairs @ products / (pairs @ (z**2 + unsure)[:-1]), 0, _HIGHEST))
    left = max(float(series.trust @ (1 - series.leverage(pilot.variance))), 1.0)
    innovations = np.average((z[1:] - old * z[:-1]) ** 2, weights=pairs) / (1 - old**2)
    scale = max(innovations * series.trust.sum() / left, 1e-3)
    gain = left / 2 * (scale - 1 - np.log(scale) + (new - old) ** 2 / (1 - new**2))
    variance = series.variance * scale * (1 - old**2) / (1 - new**2)
    return _Trial(replace(series, variance=variance, correlation=new), pilot, pilot.evidence + gain)


def _convincing_evidence(trial: _Trial, white: Series, white_evidence: float) -> float | None:
    """The evidence for correlated noise, if it beats all that for independent noise."""
    if trial.evidence < white_evidence + _PARAMETER_PRICE:
        return None
    series, residuals = trial.series, trial.series.y - trial.pilot.mean
    power = np.abs(np.fft.rfft(residuals * np.sqrt(series.precisions))[1:]) ** 2 + 1e-100
    spectrum, gain = _best_spectrum(power, len(residuals), series.correlation)
    if _has_wave(power, spectrum):
        return None
    evidence = gain + max(trial.evidence, LocalSplines(series, 4).evidence(series.amplitude))
    walk, *splines = (LocalSplines(white, order).evidence(white.amplitude) for order in (1, 2, 4))
    stake = np.log(max(series.long_run * series.variance[0] / white.variance[0], 1))
    unevenness = _unevenness(series.innovations(residuals) ** 2 * series.innovation_precisions)
    needed = max(white_evidence + _PARAMETER_PRICE, *splines) + _STAKE_PRICE * stake
    return evidence if evidence > max(needed + 2 * unevenness, walk - _WALK_PRICE) else None


def _unevenness(squares: Floats) -> float:
    """Bartlett's log likelihood ratio for six stretches, beyond chance. Missed signal raises it."""
    squares = np.minimum(squares, 15 * np.median(squares)) + 1e-100
    parts = np.array([part.mean() for part in np.array_split(squares, 6)])
    return max(float(len(squares) / 2 * (np.log(parts.mean()) - np.log(parts).mean())) - 4, 0.0)


def _best_spectrum(power: Floats, n: int, correlation: float) -> tuple[Floats, float]:
    """The autoregression's or, if it gains in Whittle's likelihood, that of a short average."""
    angles = 2 * np.pi * np.fft.rfftfreq(n)[1:]
    averages = [(np.sin(q * angles / 2) / np.sin(angles / 2)) ** 2 / q for q in range(2, 7)]
    shapes = [1 / (1 + correlation**2 - 2 * correlation * np.cos(angles))]
    shapes += [average + white for average in averages for white in (0.01, 0.1)]
    spectra = [shape * np.mean(power / shape) for shape in shapes]
    scores = np.array([-np.log(spectrum).sum() for spectrum in spectra])
    scores[1:] -= _PARAMETER_PRICE
    return spectra[scores.argmax()], float(scores.max() - scores[0])


def _has_wave(power: Floats, spectrum: Floats) -> bool:
    """Whether a narrow band holds half of all the power, or a fifth and more than chance gives."""
    for width in 1, 3, 9, 27, 81, 243, 729:
        if 4 * width < len(power):
            ratio = np.maximum(running_mean(power / spectrum, width), 1)[3 * width :]
            excess = width * running_mean(power - spectrum, width)[3 * width :]
            unlikely = width * (ratio - 1 - np.log(ratio)) > np.log(len(power)) + _PARAMETER_PRICE
            if np.any(excess > power.sum() * np.where(unlikely, 0.2, 0.5)):
                return True
    return False
