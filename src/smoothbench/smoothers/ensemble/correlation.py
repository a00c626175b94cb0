"""The lag-one correlation of the noise, by marginal likelihood.

A rough signal also makes neighbours alike. So correlated noise must explain the data better than
independent noise does, whichever of several kinds of signal that comes with.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.local_penalty import CommonPenalty, LocalSplines
from smoothbench.smoothers.ensemble.partition import Posterior, pilot_posterior
from smoothbench.smoothers.ensemble.running import running_mean, running_rank
from smoothbench.smoothers.ensemble.series import CHI2_MEDIAN, Series

_LOWEST, _SLOW, _HIGHEST = 0.1, 0.8, 0.95
_TOO_FEW = 30  # points, to tell correlation from signal
_STARTS = np.linspace(0.1, 0.85, 16)
_PARAMETER_PRICE = 2.5  # in log likelihood, as are the next
_WALK_PRICE = 5.0  # a signal that is a random walk looks much like correlated noise, but is rarer
_WAVE_PRICE = 5.0
_DOUBT = 3.0  # a margin within which the two explanations share the answer
_BENEATH = 0.3, 0.6  # the least correlation under a wave that counts, and the most that is used
_RESOLVED = 200  # points, for a spectrum to show what lies beneath a wave
_LEAST_BELIEF = 0.2
_STAKE_PRICE = 1.5  # for each factor e by which correlation would raise the variance of an average


class _Trial(NamedTuple):
    series: Series
    pilot: Posterior
    evidence: float


class _Explanation(NamedTuple):
    series: Series
    residuals: Floats
    evidence: float


class _Spectrum(NamedTuple):
    values: Floats
    gain: float  # in log likelihood, over the autoregression
    correlation: float  # of an autoregression that gives long averages as much variance
    scale: float  # and the factor on its variance


def may_be_correlated(white: Series, pilot: Posterior) -> bool:
    """A quick screen. Correlated noise leaves alike residuals, or a pilot that spends many df."""
    if np.quantile(white.variance, 0.15) < 1e-6 * white.variance.mean():
        return False  # a long stretch with no noise at all would rule every statistic
    z = np.clip((white.y - pilot.mean) * np.sqrt(white.precisions), -3, 3)
    likeness = z[1:] @ z[:-1] / (z @ z + 1e-100) + white.leverage(pilot.variance).mean() / 2
    return bool(likeness > 1 / np.sqrt(len(z)))


def estimate_correlation(
    white: Series, given: float | None, pilot: Posterior | None = None, scepticism: float = 1.0
) -> tuple[Series, Posterior]:
    """The series with its correlation, and its variance scaled to match; and a pilot fit of it.

    `pilot` may save a fit, if there is one that suits independent noise. `scepticism` is a factor
    on what correlation must pay for the signal that it would smooth away.
    """
    near, far = _spread(white, 1), _spread(white, 3)
    if given:
        trial = _step(_step(_autoregression(white, given, far, lag=3), False).series, False)
        return trial.series, trial.pilot
    if given == 0 or len(white.y) < _TOO_FEW or far <= near * (1 + 1.5 / np.sqrt(len(white.y))):
        return white, pilot or pilot_posterior(white)

    independent = _step(white, free=False)
    start = np.interp(far / near, _expected(_STARTS, 3) / _expected(_STARTS, 1), _STARTS)
    trial = _step(_autoregression(white, float(start), far, lag=3), free=True)
    if trial.series.correlation < _LOWEST:
        return white, independent.pilot
    trial = _step(trial.series, free=True)
    pieces = _Explanation(trial.series, white.y - trial.pilot.mean, trial.evidence)
    best = max(
        pieces, _about_spline(white, trial.series.correlation), key=lambda each: each.evidence
    )
    series, residuals = best.series, best.residuals
    z = residuals * np.sqrt(series.precisions)
    power = _periodogram(z)
    spectrum = _best_spectrum(power, len(residuals), series.correlation)
    # Slow swings that are all there is to see are signal, as is a steady wave.
    swings = series.correlation > _SLOW and np.var(residuals) > np.var(white.y) / 2
    if series.correlation < _LOWEST:
        return white, independent.pilot
    margin = _margin(best, spectrum.gain, white, independent.evidence, scepticism)
    # Noise is correlated along the rows, but a wave is steady along x.
    along_x = np.interp(np.linspace(series.x[0], series.x[-1], len(z)), series.x, z)
    if swings or any(_has_wave(each, spectrum.values) for each in (power, _periodogram(along_x))):
        beneath = _beneath_waves(z)
        judged = scepticism == 1 and len(residuals) >= _RESOLVED
        if judged and margin > _DOUBT and beneath > _BENEATH[0]:
            return estimate_correlation(white, min(beneath, _BENEATH[1]))
        return white, independent.pilot
    belief = min(0.5 + margin / (2 * _DOUBT), 1)
    if belief < _LEAST_BELIEF:
        return white, independent.pilot
    growth = np.maximum(series.variance * spectrum.scale / white.variance, 1)
    correlation = float(np.tanh(belief * np.arctanh(spectrum.correlation)))
    series = replace(series, variance=white.variance * growth**belief, correlation=correlation)
    return replace(series, calm=_calm(series, residuals)), trial.pilot


def long_run_correlation(residuals: Floats) -> float:
    """That of an autoregression with as much power in slow swings. A median ignores a wave.

    Where independent noise lies on top of correlated noise, this is well over that at lag one.
    """
    power = np.abs(np.fft.rfft(residuals)[1:]) ** 2
    slow = np.median(power[: max(len(residuals) // 20, 8)]) / np.log(2)
    return float((slow - power.mean()) / (slow + power.mean()))


def _periodogram(values: Floats) -> Floats:
    return np.asarray(np.abs(np.fft.rfft(values)[1:]) ** 2 + 1e-100)


def _beneath_waves(residuals: Floats) -> float:
    """The lag-one correlation of the running median of their spectrum, which ignores a wave."""
    n = len(residuals)
    power = np.abs(np.fft.rfft((residuals - residuals.mean()) * np.hanning(n))[1:]) ** 2
    floor = running_rank(power, n // 16 * 2 + 1) + 1e-100
    return float(floor @ np.cos(2 * np.pi * np.fft.rfftfreq(n)[1:]) / floor.sum())


def _about_spline(white: Series, most: float) -> _Explanation:
    """By REML. Pieces of polynomial pay for each swing of a wave, and may leave it to the noise."""

    def tried(angle: float) -> tuple[Series, CommonPenalty]:
        series = replace(white, correlation=float(np.tanh(angle)))
        return series, LocalSplines(series, 4).common_penalty()

    angles = np.linspace(0, np.arctanh(most) + 0.1, 4)
    evidences = np.array([tried(angle)[1].evidence for angle in angles])
    middle = int(np.clip(evidences.argmax(), 1, len(angles) - 2))
    near = slice(middle - 1, middle + 2)
    fine = np.linspace(angles[middle - 1], angles[middle + 1], 41)
    parabola = np.polyval(np.polyfit(angles[near], evidences[near], 2), fine)
    series, best = tried(fine[parabola.argmax()])
    residuals = white.y - LocalSplines(series, 4).common_fit(best.lam)
    return _Explanation(
        replace(series, variance=best.scale * series.variance), residuals, best.evidence
    )


def _calm(series: Series, residuals: Floats) -> Floats | float:
    """Weights that cut shocks down to two sd, if the innovations have long tails."""

    def squares(errors: Floats) -> Floats:
        values = series.innovations(errors) ** 2 * series.innovation_precisions + 1e-100
        return np.asarray(values * CHI2_MEDIAN / np.median(values))

    if np.sum(squares(residuals) > 9) < 2 + 0.006 * len(residuals):
        return 1.0
    # The pilot follows the largest shocks, and a running median does not.
    around = running_rank(series.y - residuals, 31)
    sizes = squares(series.y - around)
    # A shock is one large innovation. A peak takes several, as it rises and falls.
    lone = np.max([np.roll(sizes, shift) for shift in (1, -1, -2)], axis=0) < np.maximum(
        sizes / 6, 4
    )
    return np.where(lone, np.minimum(1, 4 / sizes), 1.0)


def _spread(series: Series, lag: int) -> float:
    """The mean square of second differences at a lag, over that of independent noise."""
    x, y, n = series.x, series.y, len(series.y)
    left, middle, right = slice(0, n - 2 * lag), slice(lag, n - lag), slice(2 * lag, n)
    share = (x[middle] - x[left]) / (x[right] - x[left])
    variance = 1 / series.precisions
    squares = (y[middle] - (1 - share) * y[left] - share * y[right]) ** 2
    squares /= variance[middle] + (1 - share) ** 2 * variance[left] + share**2 * variance[right]
    return float(np.minimum(squares, 12 * max(np.median(squares), CHI2_MEDIAN)).mean()) + 1e-6


def _expected(correlation: Floats | float, lag: int) -> Floats:
    """Of `_spread`, for an autoregression of the same variance."""
    return np.asarray(1 - 4 / 3 * correlation**lag + correlation ** (2 * lag) / 3)


def _autoregression(white: Series, correlation: float, spread: float, lag: int) -> Series:
    """With the variance that gives this spread."""
    variance = white.variance * spread / _expected(correlation, lag)
    return replace(white, variance=variance, correlation=correlation)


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


def _margin(
    best: _Explanation, gain: float, white: Series, white_evidence: float, scepticism: float
) -> float:
    """The log odds for correlated noise, against the best of the explanations without it."""
    if best.evidence + gain < white_evidence:
        return -np.inf
    series, residuals, evidence = best.series, best.residuals, best.evidence + gain
    splines = [LocalSplines(white, order).common_penalty().evidence for order in (2, 4)]
    stake = np.log(max(series.long_run * series.variance[0] / white.variance[0], 1))
    unevenness = _unevenness(series.innovations(residuals) ** 2 * series.innovation_precisions)
    needed = max(white_evidence + _PARAMETER_PRICE, *splines)
    all_noise = np.var(residuals) > 0.75 * np.var(white.y)  # it would leave no signal at all
    needed += scepticism * _STAKE_PRICE * ((1 + all_noise) * stake + 2 * unevenness * min(stake, 1))
    return float(evidence - max(needed, _walk_evidence(white) - _WALK_PRICE))


def _walk_evidence(white: Series) -> float:
    """For a random walk in independent noise, less what a band of swings speaks against it."""
    walk, n = LocalSplines(white, 1).common_penalty(), len(white.y)
    steps = np.diff(white.y) / np.sqrt(white.variance[1:])
    power = np.abs(np.fft.rfft(steps)[1:]) ** 2
    angles = 2 * np.pi * np.fft.rfftfreq(n - 1)[1:]
    power /= 1 / walk.lam + 2 - 2 * np.cos(angles)
    power /= power.mean()
    ratios = [(width, running_mean(power, width)) for width in _bands(len(power))]
    misfit = max(width * (ratio.max() - 1 - np.log(ratio.max())) for width, ratio in ratios)
    return walk.evidence - max(misfit - np.log(len(power)), 0)


def _bands(frequencies: int) -> list[int]:
    return [width for width in (1, 3, 9, 27, 81, 243, 729) if 4 * width < frequencies]


def _unevenness(squares: Floats) -> float:
    """Bartlett's log likelihood ratio for six stretches, beyond chance. Missed signal raises it."""
    squares = np.minimum(squares, 15 * max(np.median(squares), 0.2 * squares.mean())) + 1e-100
    parts = np.array_split(squares, 6)
    means = np.array([part.mean() for part in parts])
    spread = max(2.0, float(np.mean([part.var() for part in parts] / means**2)))  # 2 if Gaussian
    return max(float(len(squares) / spread * (np.log(means.mean()) - np.log(means).mean())) - 4, 0)


def _best_spectrum(power: Floats, n: int, correlation: float) -> _Spectrum:
    """By Whittle's likelihood: the autoregression's, a short average's, or one with white noise."""
    angles = 2 * np.pi * np.fft.rfftfreq(n)[1:]

    def autoregression(rho: float) -> Floats:
        return np.asarray((1 - rho**2) / (1 + rho**2 - 2 * rho * np.cos(angles)))

    averages = [(np.sin(q * angles / 2) / np.sin(angles / 2)) ** 2 / q for q in range(2, 7)]
    shapes = [autoregression(correlation)]
    shapes += [(average + white) / (1 + white) for average in averages for white in (0.01, 0.1)]
    shapes += [share * autoregression(0.7) + 1 - share for share in (0.3, 0.5, 0.7)]
    spectra = [shape * np.mean(power / shape) for shape in shapes]
    scores = np.array([-np.log(spectrum).sum() for spectrum in spectra])
    scores[1:] -= _PARAMETER_PRICE
    best = int(scores.argmax())
    if not best:
        return _Spectrum(spectra[0], 0.0, correlation, 1.0)
    matched = float((shapes[best][0] - 1) / (shapes[best][0] + 1))
    gain = float(scores[best] - scores[0])
    if best > 2 * len(averages):
        return _Spectrum(spectra[best], gain, max(matched, correlation), 1.0)
    return _Spectrum(spectra[best], gain, matched, float(np.mean(power / shapes[best])) / n)


def _has_wave(power: Floats, spectrum: Floats) -> bool:
    """Whether a narrow band holds half of all the power, or a fifth and more than chance gives."""
    for width in _bands(len(power)):
        ratio = np.maximum(running_mean(power / spectrum, width), 1)[2 * width :]
        excess = width * running_mean(power - spectrum, width)[2 * width :]
        unlikely = width * (ratio - 1 - np.log(ratio)) > np.log(len(power)) + _WAVE_PRICE
        if np.any(excess > power.sum() * np.where(unlikely, 0.2, 0.5)):
            return True
    return False
