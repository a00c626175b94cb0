"""The default tuning of the four classes, against R's smooth.spline, mgcv and their own GCV.

Run it as `python benchmarks/tuning_accuracy.py [folder of real data]`; it needs R and mgcv. The
folder holds CSV files with columns x and y, and INDEX.csv with each file's name, kind and n.
The rule was developed on the six test functions, some others and the real data, with other seeds.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline, TrendFilter
from smoothbench.study import plugins

ROOT = Path(__file__).resolve().parents[1]
CLASSES = SmoothingSpline, PSpline, AdaptivePSpline, TrendFilter
SIX = {
    name: plugins.load(ROOT, ROOT / "functions" / f"{name}.py").f
    for name in ("blocks", "bumps", "doppler", "heavisine", "mexican_hat", "sine")
}
OTHERS = {
    "sigmoid": lambda x: np.tanh(25 * (x - 0.6)),
    "two peaks": lambda x: np.exp(-60 * (x - 0.3) ** 2) + 1.5 * np.exp(-900 * (x - 0.75) ** 2),
    "damped wave": lambda x: np.exp(-3 * x) * np.cos(22 * x),
    "cusp": lambda x: np.sqrt(np.abs(x - 0.4)),
    "sawtooth": lambda x: (2.5 * x) % 1,
    "arch": lambda x: np.sin(3.5 * x),
}
NOISES = "Gaussian", "Student t", "uneven", "outlying", "rounded", "count", "0/1", "mostly zero"
SMOOTH_SPLINE = "smooth.spline(x, y)"
MGCV = 'gam(y ~ s(x, k = min(30, length(unique(x)) - 1)), method = "REML")'
EXACT = 1e-8  # this share of the signal's variance is added, so that all but exact fits tie


class Case(NamedTuple):
    """Fit y on x, and compare the predictions at `at` with `target`."""

    cell: str
    x: np.ndarray
    y: np.ndarray
    at: np.ndarray
    target: np.ndarray


def draw(rng, noise, f, snr):
    """(mean of y, y). Counts and the like have a mean of the shape of f."""
    n, sd, shape = len(f), f.std() / snr, (f - f.min()) / np.ptp(f)
    normal = rng.normal(size=n)
    match noise:
        case "Gaussian":
            return f, f + sd * normal
        case "Student t":
            return f, f + sd * rng.standard_t(3, n) / 3**0.5
        case "uneven":
            return f, f + sd * normal * np.geomspace(2, 0.2, n)
        case "outlying":
            return f, f + sd * (normal + rng.uniform(4, 12, n) * (rng.random(n) < 0.02))
        case "rounded":
            return f, 2.5 * sd * np.round((f / sd + normal) / 2.5)
        case "count":
            return 0.5 + 8 * shape, rng.poisson(0.5 + 8 * shape).astype(float)
        case "0/1":
            return 0.1 + 0.8 * shape, (rng.random(n) < 0.1 + 0.8 * shape).astype(float)
    return 1 + 3 * shape, (rng.random(n) < 0.15) * rng.exponential((1 + 3 * shape) / 0.15)


def simulated(rng, signals, noises, designs, snrs, replicates) -> Iterator[Case]:
    for signal, noise, (n, design), snr in product(signals, noises, designs, snrs):
        for _ in range(replicates):
            x = (np.arange(n) + 0.5) / n if design == "grid" else np.sort(rng.random(n))
            truth, y = draw(rng, noise, signals[signal](x), snr)
            yield Case(f"{signal}, {noise}, n = {n}, {design}, SNR {snr}", x, y, x, truth)


def real(rng, folder, repeats=3) -> Iterator[Case]:
    """Ten folds of each set whose errors can pass for independent."""
    index = pd.read_csv(folder / "INDEX.csv")
    for name in index.name[index.kind.isin(["scatter", "counts", "binary"]) & (index.n >= 80)]:
        x, y = pd.read_csv(folder / f"{name}.csv")[["x", "y"]].to_numpy(float).T
        for _ in range(repeats):
            folds = rng.permutation(len(x)) % 10
            for held in (folds == fold for fold in range(10)):
                yield Case(name, x[~held], y[~held], x[held], y[held])


def ours(smoother, cases, criterion="auto"):
    for case in cases:
        fit = smoother(case.x).fit(case.y, criterion=criterion)
        yield fit.fitted if case.at is case.x else fit.predict(case.at)


def in_r(call, cases):
    with tempfile.NamedTemporaryFile("w") as data:
        for values in (each for case in cases for each in (case.x, case.y, case.at)):
            print(*values.tolist(), file=data, flush=True)
        command = ["Rscript", Path(__file__).with_name("tuning_peers.R"), call, data.name]
        lines = subprocess.check_output(command, text=True).splitlines()
    return [np.array(line.split(), float) for line in lines]


def mse_by_cell(cases, predictions):
    errors = [
        np.mean((predicted - case.target) ** 2) + EXACT * np.var(case.target)
        for case, predicted in zip(cases, predictions, strict=True)
    ]
    return pd.Series(errors).groupby([case.cell for case in cases]).mean()


def comparisons(rng, replicates, folder):
    """(title, cases, the rival's MSE by cell or None for GCV, classes)."""
    designs = [(100, "random"), (200, "grid"), (500, "random"), (1000, "grid")]
    cases = list(simulated(rng, OTHERS, NOISES, designs, [3], replicates))
    rival = mse_by_cell(cases, in_r(SMOOTH_SPLINE, cases))
    yield "Eight noises, over smooth.spline", cases, rival, CLASSES

    designs = [(256, "grid"), (500, "grid"), (1000, "grid")]
    cases = list(simulated(rng, SIX, ["Gaussian"], designs, [3, 7], replicates))
    yield "Six functions, over GCV", cases, None, CLASSES

    signals = {**SIX, **OTHERS, "fast wave": lambda x: np.sin(len(x) * x)}
    for design in "grid", "random":
        designs = [(n, design) for n in (64, 128, 256)]
        cases = list(simulated(rng, signals, ["Gaussian"], designs, [7, 30, np.inf], replicates))
        rival = mse_by_cell(cases, in_r("smooth.spline(x, y, all.knots = TRUE)", cases))
        yield f"Little or no noise, {design}, over all knots", cases, rival, [SmoothingSpline]

    if folder:
        cases = list(real(rng, folder))
        rival = np.minimum(*(mse_by_cell(cases, in_r(c, cases)) for c in (SMOOTH_SPLINE, MGCV)))
        yield "Real data, over the better of mgcv and smooth.spline", cases, rival, CLASSES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="of real data")
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2017)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    print(
        "| Comparison | Class | Geometric mean | Over 1.15 | Worst cells |\n|---|---|--:|--:|---|"
    )
    for title, cases, rival, classes in comparisons(rng, args.replicates, args.folder):
        mse = partial(mse_by_cell, cases)
        for smoother in classes:
            theirs = mse(ours(smoother, cases, "gcv")) if rival is None else rival
            ratios = mse(ours(smoother, cases)) / theirs
            worst = "; ".join(f"{r:.3g} ({cell})" for cell, r in ratios.nlargest(3).items())
            over = f"{(ratios > 1.15).sum()} of {len(ratios)}"
            mean = np.exp(np.log(ratios).mean())
            print(f"| {title} | {smoother.__name__} | {mean:.3f} | {over} | {worst} |", flush=True)


if __name__ == "__main__":
    main()
