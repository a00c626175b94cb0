"""Signals and kinds of noise for smooth_accuracy.py."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from scipy.stats import norm

from smoothbench.study import plugins

ROOT = Path(__file__).parents[1]


def study_function(name):
    return plugins.load(ROOT, plugins.find(ROOT / "functions")[name]).f


def random_mix(rng, x):
    """A slow wave, plus three to eight peaks, jumps, kinks and chirps of random place and size."""
    f = 0.5 * np.sin(rng.uniform(2, 9) * x + rng.uniform(0, 2 * np.pi))
    for kind in rng.choice(["peak", "jump", "kink", "chirp"], rng.integers(3, 9)):
        t, size = x - rng.uniform(0.05, 0.95), rng.choice([-1, 1]) * rng.uniform(0.5, 2)
        if kind == "peak":
            f += size / (1 + (t / 10 ** rng.uniform(-2.5, -1.3)) ** 2) ** rng.uniform(1, 3)
        elif kind == "jump":
            f += size * (t > 0)
        elif kind == "kink":
            f += 3 * size * np.abs(t)
        else:
            reach = rng.uniform(0.04, 0.12)
            phase = rng.uniform(60, 200) * t * (1 + rng.uniform(-0.2, 0.2) * t / reach)
            f += size * np.exp(-((t / reach) ** 2)) * np.sin(phase)
    return f


SMOOTH_CURVES = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "logistic": lambda x: 1 / (1 + np.exp(-12 * (x - 0.5))),
    "parabola": lambda x: (x - 0.4) ** 2,
    "damped wave": lambda x: np.exp(-2 * x) * np.sin(14 * x),
    "mexican_hat": study_function("mexican_hat"),
}
SIGNALS = {name: SMOOTH_CURVES[name] for name in ("sine", "logistic", "mexican_hat")} | {
    name: study_function(name) for name in ("heavisine", "blocks", "bumps", "doppler")
}
# Nothing in `smooth` was set by looking at these.
UNSEEN = {
    "saturation": lambda x: x / (0.15 + x),
    "seasons": lambda x: x + 0.4 * np.cos(19 * x) + 0.15 * np.sin(38 * x),
    "two lines": lambda x: 1 / (1 + ((x - 0.35) / 0.03) ** 2) + 0.5 / (1 + (20 * x - 15) ** 2),
    "shock": lambda x: 0.5 * x + (x > 0.4) * np.exp(-9 * np.abs(x - 0.4)),
    "cusp": lambda x: np.sqrt(np.abs(x - 0.63)),
}
UNSEEN_CURVES = {
    "Gompertz": lambda x: np.exp(-6 * np.exp(-7 * x)),
    "pulse": lambda x: x**2 * np.exp(-9 * x),
    "seasons": UNSEEN["seasons"],
}


def additive(errors):
    """At a signal-to-noise ratio of 4, for errors of sd 1."""
    return lambda rng, x, f: (f, f + f.std() / 4 * errors(rng, x))


def around_mean(low, high, draw):
    """With the signal scaled to run from `low` to `high`."""

    def kind(rng, x, f):
        mean = low + (high - low) * (f - f.min()) / np.ptp(f)
        return mean, draw(rng, mean).astype(float)

    return kind


def with_outliers(rng, x):
    high = (rng.random(len(x)) < 0.02) * (4 + rng.exponential(4, len(x)))
    return rng.normal(size=len(x)) + high


def with_burst(rng, x):
    return rng.normal(size=len(x)) * np.where(np.abs(x - 0.71) < 0.03, 3.0, 0.6)


def with_detection_limit(rng, x, f):
    """Readings of sd 1 around a curve of sd 2, with those under its mean recorded as 0."""
    level = 2 * (f - f.mean()) / f.std()
    return level * norm.cdf(level) + norm.pdf(level), np.maximum(rng.normal(level), 0)


def filtered(numerator, denominator):
    """Gaussian errors through a filter, at sd 1."""
    sd = np.linalg.norm(lfilter(numerator, denominator, np.eye(200)[0]))
    return additive(
        lambda rng, x: lfilter(numerator, denominator, rng.normal(size=len(x) + 200))[200:] / sd
    )


# Each takes (rng, x, f) and gives the truth and y.
INDEPENDENT = {
    "Gaussian": additive(lambda rng, x: rng.normal(size=len(x))),
    "Student t, 3 df": additive(lambda rng, x: rng.standard_t(3, len(x)) / np.sqrt(3)),
    "sd growing tenfold": additive(lambda rng, x: 10**x / 4.6 * rng.normal(size=len(x))),
    "2% high outliers": additive(with_outliers),
    "rounded": around_mean(0, 6, lambda rng, mean: np.round(rng.normal(mean, 0.4))),
    "counts": around_mean(0.5, 10, lambda rng, mean: rng.poisson(mean)),
    "0 or 1": around_mean(0.1, 0.9, lambda rng, mean: rng.random(len(mean)) < mean),
    "mostly zero": around_mean(
        1, 6, lambda rng, mean: (rng.random(len(mean)) < 0.25) * rng.gamma(2, 2 * mean)
    ),
}
FURTHER = {
    "a burst of fivefold sd": additive(with_burst),
    "a detection limit": with_detection_limit,
    "rain on one day in ten": around_mean(
        1, 4, lambda rng, mean: (rng.random(len(mean)) < 0.1) * rng.exponential(10 * mean)
    ),
    "chi-square, 3 df": additive(lambda rng, x: (rng.chisquare(3, len(x)) - 3) / np.sqrt(6)),
    "gamma, sd 0.7 of the mean": around_mean(1, 6, lambda rng, mean: rng.gamma(2, mean / 2)),
    "lognormal, sd 0.4 of the mean": around_mean(
        1, 12, lambda rng, mean: mean * rng.lognormal(-0.08, 0.4, len(mean))
    ),
    "negative binomial": around_mean(
        1, 15, lambda rng, mean: rng.negative_binomial(4, 4 / (4 + mean))
    ),
}
CORRELATED = {f"AR(1), {rho}": filtered([1], [1, -rho]) for rho in (0.3, 0.5, 0.7)} | {
    "mean of 3": filtered([1, 1, 1], [1])
}


def wet_spells(rng, mean):
    """Rain on three days in ten, which tend to follow one another."""
    wet = autoregression(rng, len(mean), 0.6) > 0.524
    return wet * rng.exponential(mean / 0.3)


def swinging_rate(rng, mean):
    return rng.poisson(mean * np.exp(0.5 * autoregression(rng, len(mean), 0.7) - 0.125))


def autoregression(rng, n, rho):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=n + 200))[200:]


CORRELATED_BOUNDED = {
    "wet spells": around_mean(1, 5, wet_spells),
    "counts at a swinging rate": around_mean(1, 6, swinging_rate),
}


def smash_signals(x):
    """Bumps, blocks and HeaviSine as Xing, Carbonetto and Stephens scale them, from 0 to 3."""
    heavisine = study_function("heavisine")(x)
    heavisine = 0.88825 * heavisine / heavisine.std()
    return {
        "heavisine": heavisine - heavisine.min(),
        "blocks": np.maximum(0.576 * study_function("blocks")(x), 0),
        "bumps": 0.594 * study_function("bumps")(x),
    }
