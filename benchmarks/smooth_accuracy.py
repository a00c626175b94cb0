"""The figures of docs/smooth.md: the error of `smooth`, over that of other smoothers.

Name parts to run only those.
`noise`, `ambiguities` and `small` need R. All take about 7 CPU minutes.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import smooth_cases as cases

from smoothbench import SmoothingSpline, TrendFilter, smooth

N = 1024
X = np.arange(1, N + 1) / N
SMOOTH_SPLINE = """
arguments <- commandArgs(TRUE)
shape <- as.integer(arguments[-1])
for (block in asplit(array(readBin(arguments[1], "double", prod(shape)), shape), 3)) {
  fit <- smooth.spline(block[, 1], block[, 3])
  cat(mean((predict(fit, block[, 1])$y - block[, 2])^2), "")
}
"""


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))


def mse(fit, truth):
    return np.mean((fit.fitted - truth) ** 2)


def coverage(fit, truth, derivative=0):
    low, high = fit.band(0.95, derivative=derivative)
    return np.mean((low <= truth) & (truth <= high))


def report(title, rows):
    """`rows` maps a label to {signal: (ratio, coverage)}."""
    print(title)
    for label, row in rows.items():
        ratios, covered = np.transpose(list(row.values()))
        each = ", ".join(f"{name} {ratio:.2f}" for name, (ratio, _) in row.items())
        print(f"  {label}: {geometric_mean(ratios):.2f}, covers {covered.mean():.2f} ({each})")
    ratios, covered = np.transpose([cell for row in rows.values() for cell in row.values()])
    print(
        f"  all: {geometric_mean(ratios):.2f}, at most {ratios.max():.2f};"
        f" covers {covered.mean():.2f}, at least {covered.min():.2f}",
        flush=True,
    )


def compare(draws, rival_error, **options):
    """(ratio of mean errors, coverage) over draws of (x, truth, y)."""
    fits = [(smooth(x, y, **options), truth) for x, truth, y in draws]
    return np.mean([mse(*fit) for fit in fits]) / rival_error, np.mean(
        [coverage(*fit) for fit in fits]
    )


def smooth_spline_error(draws):
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "draws"), Path(folder, "fit.R")
        np.array(draws).tofile(data)
        script.write_text(SMOOTH_SPLINE)
        command = ["Rscript", script, data, *map(str, np.shape(draws)[::-1])]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return np.mean([float(error) for error in printed.split()])


def best_spline_error(draws):
    """At the lam that is best for each draw."""
    return np.mean([min(mse(fit, f) for fit in SmoothingSpline(x).path(y)) for x, f, y in draws])


def table(rng, kinds, rival_error, n, replicates):
    x, rows = (np.arange(n) + 0.5) / n, {}
    for label, kind in kinds.items():
        for name, f in (cases.SIGNALS | cases.UNSEEN).items():
            draws = [(x, *kind(rng, x, f(x))) for _ in range(replicates)]
            rows.setdefault(label, {})[name] = compare(draws, rival_error(draws))
    return rows


def noise(rng):
    for title, kinds in ("Eight kinds of noise", cases.INDEPENDENT), ("Further", cases.FURTHER):
        report(f"{title}, against smooth.spline", table(rng, kinds, smooth_spline_error, 500, 20))


def small(rng):
    rows = table(rng, cases.INDEPENDENT, smooth_spline_error, 100, 30)
    report("Eight kinds of noise at 100 points, against smooth.spline", rows)
    rows = table(rng, cases.CORRELATED, best_spline_error, 100, 30)
    report("Correlated noise at 100 points, against the smoothing spline at its best lam", rows)


def correlated(rng):
    rows = table(rng, cases.CORRELATED, best_spline_error, 1000, 15)
    report("Correlated noise, against the smoothing spline at its best lam", rows)


def derivatives(rng, n=500, replicates=30):
    rows, step = {}, 1e-4
    for name, f in (cases.SMOOTH_CURVES | cases.UNSEEN_CURVES).items():
        results = {1: [], 2: []}
        for x in rng.random((replicates, n)):
            y = f(x) + f(x).std() / 4 * rng.normal(size=n)
            fits = smooth(x, y), SmoothingSpline(x).fit(y, criterion="reml")
            before, after = (f(x) - f(x - step)) / step, (f(x + step) - f(x)) / step
            for order, truth in (1, (before + after) / 2), (2, (after - before) / step):
                errors = [np.mean((fit.predict(x, order) - truth) ** 2) for fit in fits]
                results[order].append([*errors, coverage(fits[0], truth, order)])
        for order, result in results.items():
            ours, theirs, covered = np.mean(result, axis=0)
            rows.setdefault(f"derivative {order}", {})[name] = ours / theirs, covered
    report("Derivatives at random x, against the smoothing spline by REML", rows)


def against_published(f, ys, score, **options):
    """SMASH's score is 1e4 * sum((fit - f)^2) / sum(f^2)."""
    return compare([(X, f, y) for y in ys], score * np.mean(f**2) / 1e4, **options)


def smash(rng, replicates=40):
    """Each score is the better of Haar and Symmlet 8 in Xing, Carbonetto and Stephens's results."""
    shapes, doppler = cases.smash_signals(X), cases.SIGNALS["doppler"](X)
    unscaled = {"doppler": doppler, "blocks": cases.SIGNALS["blocks"](X)}
    signals = {name: 0.2 + 0.6 * (f - f.min()) / np.ptp(f) for name, f in unscaled.items()}
    signals["bumps"] = (1 + shapes["bumps"]) / 5
    bursts = sum(np.exp(-k * (X - at) ** 2) for k, at in ((550, 0.2), (200, 0.5), (950, 0.8)))
    uneven = {
        "three bursts": (1e-4 + 4 * bursts, (10.85, 18.32, 50.19)),
        "as Doppler": (1e-5 + 20 * (doppler - doppler.min()), (10.67, 9.73, 24.30)),
        "as bumps": (1e-5 + shapes["bumps"], (32.86, 58.44, 125.51)),
        "as blocks": (1e-5 + shapes["blocks"] / shapes["blocks"].max(), (10.38, 17.68, 43.08)),
    }
    constant = {"constant": (np.ones(N), (9.11, 7.22, 17.30))}
    for title, variances in ("Constant", constant), ("Uneven", uneven):
        rows = {}
        for label, (variance, scores) in variances.items():
            sd = np.sqrt(variance) / np.sqrt(variance).mean() / 3
            for (name, f), score in zip(signals.items(), scores, strict=True):
                ys = f + f.std() * sd * rng.normal(size=(replicates, N))
                rows.setdefault(label, {})[name] = against_published(f, ys, score)
        report(f"{title} variance, against SMASH", rows)


def poisson(rng, replicates=60):
    published = {
        (0.01, 3): (81.41, 307.8, 2597.46),
        (1 / 8, 8): (43.21, 137.28, 1194.62),
        (1 / 128, 128): (7.21, 6.82, 141.21),
    }
    rows = {}
    for (low, rise), scores in published.items():
        for (name, shape), score in zip(cases.smash_signals(X).items(), scores, strict=True):
            f = low + rise * shape / 3
            ys = rng.poisson(f, (replicates, N))
            row = rows.setdefault(f"means up to {rise}", {})
            row[name] = against_published(f, ys, score, family="poisson")
    report("Poisson counts, against SMASH", rows)


def mixes(rng, signals=60, replicates=3):
    rivals, cells = [SmoothingSpline(X), TrendFilter(X, 1), TrendFilter(X, 3)], []
    for f in (cases.random_mix(rng, X) for _ in range(signals)):
        ys = f + f.std() / 5 * rng.normal(size=(replicates, N))
        best = min(np.mean([mse(rival.fit(y, criterion="gcv"), f) for y in ys]) for rival in rivals)
        cells.append(compare([(X, f, y) for y in ys], best))
    ratios, covered = np.transpose(cells)
    print(
        f"Random mixes, against the best of three on each: {geometric_mean(ratios):.2f},"
        f" at most {ratios.max():.2f}; covers {covered.mean():.2f}"
    )


def losses(rng, replicates=20):
    """Where there is nothing to adapt to, or signal and noise are hard to tell apart."""
    steps, row = np.arange(N), {}
    for name, draw, snr in (
        ("Brownian motion", lambda: np.cumsum(rng.normal(size=N)), 5),
        ("a line", lambda: X, 3),
        ("a wave of 10 points, SNR 2", lambda: np.sin(2 * np.pi * steps / 10), 2),
        ("the same, SNR 0.9", lambda: np.sin(2 * np.pi * steps / 10), 0.9),
    ):
        truths = [f / f.std() for f in (draw() for _ in range(replicates))]
        draws = [(X, f, f + rng.normal(size=N) / snr) for f in truths]
        spline = np.mean([mse(SmoothingSpline(X).fit(y, criterion="gcv"), f) for _, f, y in draws])
        row[name] = compare(draws, spline)
    report("Even roughness, against the smoothing spline by GCV", {"Gaussian": row})
    x, rows = (np.arange(100) + 0.5) / 100, {}
    for name in "doppler", "bumps", "blocks":
        f = cases.SIGNALS[name](x)
        draws = [(x, f, f + f.std() / 7 * rng.normal(size=100)) for _ in range(2 * replicates)]
        rows.setdefault("SNR 7", {})[name] = compare(draws, f.var() / 49)
    report("100 points, against the raw data", rows)


def ambiguities(rng, replicates=20):
    """Where the data could be read in two ways."""
    rows = {}
    for n in 128, 64:
        x = (np.arange(n) + 0.5) / n
        f = cases.SIGNALS["bumps"](x)
        draws = [(x, f, f + f.std() / 7 * rng.normal(size=n)) for _ in range(replicates)]
        for on in True, False:
            row = rows.setdefault(f"robust={on}", {})
            row[f"bumps at n = {n}"] = compare(draws, f.var() / 49, robust=on)
    report("Peaks one point wide, against the raw data", rows)

    x, rows = (np.arange(500) + 0.5) / 500, {}
    kinds = cases.CORRELATED_BOUNDED | {"AR(1), 0.7": cases.CORRELATED["AR(1), 0.7"]}
    for label, kind in kinds.items():
        walks = np.cumsum(rng.normal(size=(replicates, 500)), axis=1)
        truths = walks if label.startswith("AR") else [cases.UNSEEN["seasons"](x)] * replicates
        draws = [(x, *kind(rng, x, f)) for f in truths]
        rows[label] = {
            "best lam": compare(draws, best_spline_error(draws)),
            "smooth.spline": compare(draws, smooth_spline_error(draws)),
        }
    report("Seasons in correlated rain and counts, and a random walk in AR(1) noise", rows)

    rows = {}
    for label, errors in ("Gaussian", rng.normal), ("exponential", rng.exponential):
        f = np.full(500, float(label == "exponential"))
        draws = [(x, f, errors(size=500)) for _ in range(5 * replicates)]
        rows[label] = {"constant": compare(draws, smooth_spline_error(draws))}
    report("No signal, against smooth.spline", rows)


PARTS = [noise, correlated, derivatives, smash, poisson, mixes, losses, ambiguities, small]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(part.__name__ for part in PARTS))
    chosen = parser.parse_args().parts
    if unknown := set(chosen) - {part.__name__ for part in PARTS}:
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for number, part in enumerate(PARTS):
        if not chosen or part.__name__ in chosen:
            part(np.random.default_rng([314159, number]))
