"""The error of `smooth` against published wavelet results, trend filters and the smoothing spline.

None of these signals or seeds was used to set the estimator's constants.
"""

from pathlib import Path

import numpy as np

from smoothbench import SmoothingSpline, TrendFilter, smooth
from smoothbench.study import plugins

ROOT = Path(__file__).parents[1]
N = 1024
X = np.arange(1, N + 1) / N
# The better of Symmlet 8 and Haar in the stored results of Xing, Carbonetto and Stephens's SMASH.
SMASH = {"doppler": 9.11, "blocks": 7.22, "bumps": 17.30}
NOISE_SHAPES = {
    "even": np.ones(N),
    "sd rising 20-fold": 1 + 19 * X,
    "sd rising 50-fold, exponentially": 50**X,
    "sd stepping 10-fold": np.where(X < 0.45, 10.0, 1.0),
    "a burst of 10 times the sd": 1 + 9 * np.exp(-(((X - 0.7) / 0.06) ** 2)),
}
CURVES = {
    "sine": np.sin(2 * np.pi * X),
    "logistic": 1 / (1 + np.exp(-12 * (X - 0.5))),
    "parabola": (X - 0.4) ** 2,
    "line": X,
}


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))


def mse(fit, truth):
    return np.mean((fit.fitted - truth) ** 2)


def against_smash(rng):
    """1e4 * sum((fit - f)^2) / sum(f^2) at SNR 3, on the signals as that study scales them."""
    ratios = []
    for name, published in SMASH.items():
        f = plugins.load(ROOT, plugins.find(ROOT / "functions")[name]).f(X)
        f = (1 + 0.594 * f) / 5 if name == "bumps" else 0.2 + 0.6 * (f - f.min()) / np.ptp(f)
        draws = f + f.std() / 3 * rng.normal(size=(100, N))
        scores = [1e4 * mse(smooth(X, y), f) / np.mean(f**2) for y in draws]
        ratios.append(np.mean(scores) / published)
        se = np.std(scores, ddof=1) / np.sqrt(len(scores))
        print(f"  {name}: {np.mean(scores):.2f} ({se:.2f}) against {published}: {ratios[-1]:.2f}")
    print(f"Against SMASH: {geometric_mean(ratios):.2f}")


def random_mix(rng):
    """A slow wave, plus three to eight peaks, jumps, kinks and chirps of random place and size."""
    f = 0.5 * np.sin(rng.uniform(2, 9) * X + rng.uniform(0, 2 * np.pi))
    for kind in rng.choice(["peak", "jump", "kink", "chirp"], rng.integers(3, 9)):
        t, size = X - rng.uniform(0.05, 0.95), rng.choice([-1, 1]) * rng.uniform(0.5, 2)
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


def on_random_mixes(rng, signals=100, replicates=4):
    rivals, ratios, covered = [SmoothingSpline(X), TrendFilter(X, 1), TrendFilter(X, 3)], [], []
    for f in (random_mix(rng) for _ in range(signals)):
        draws = f + f.std() / 5 * rng.normal(size=(replicates, N))
        fits = [smooth(X, y) for y in draws]
        best = min(np.mean([mse(rival.fit(y), f) for y in draws]) for rival in rivals)
        ratios.append(np.mean([mse(fit, f) for fit in fits]) / best)
        covered += [np.mean((low <= f) & (f <= high)) for low, high in (fit.band() for fit in fits)]
    print(f"  from {min(ratios):.2f} to {max(ratios):.2f}; band coverage {np.mean(covered):.3f}")
    print(f"Random mixes, against the best of three on each: {geometric_mean(ratios):.2f}")


def on_plain_curves(rng, replicates=50):
    spline = SmoothingSpline(X)
    for label, shape in NOISE_SHAPES.items():
        ratios = {}
        for name, f in CURVES.items():
            sd = f.std() / 3 * shape / np.sqrt(np.mean(shape**2))
            draws = f + sd * rng.normal(size=(replicates, N))
            errors = [(mse(smooth(X, y), f), mse(spline.fit(y), f)) for y in draws]
            ratios[name] = np.divide(*np.mean(errors, axis=0))
        each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        print(f"Plain curves, noise {label}: {geometric_mean(list(ratios.values())):.2f} ({each})")


def on_rough_curves(rng, replicates=50):
    """Equally rough everywhere: there is nothing to adapt to."""
    spline = SmoothingSpline(X)
    for label, sums in ("Brownian motion", 1), ("its integral", 2):
        errors = []
        for f in rng.normal(size=(replicates, N)):
            for _ in range(sums):
                f = np.cumsum(f - f.mean())
            y = f / f.std() + rng.normal(size=N) / 5
            errors.append([mse(fit, f / f.std()) for fit in (smooth(X, y), spline.fit(y))])
        print(f"{label}, against the smoothing spline: {np.divide(*np.mean(errors, axis=0)):.2f}")


if __name__ == "__main__":
    for part, run in enumerate([against_smash, on_random_mixes, on_plain_curves, on_rough_curves]):
        run(np.random.default_rng([314159, part]))
