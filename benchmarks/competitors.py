"""The four adaptive competitors against SARS's published errors, mgcv and the clock.

Run it as `python benchmarks/competitors.py [sars] [mgcv] [time]`. The part `mgcv` needs R, and
takes minutes. None of these seeds was used to set the methods' constants.
"""

import argparse
import subprocess
import time
from pathlib import Path

import numpy as np

from smoothbench.study import plugins

ROOT = Path(__file__).parents[1]
METHODS = ["ruppert_carroll", "krivobokova", "storlie", "free_knots"]
FUNCTIONS = ["mexican_hat", "doppler", "blocks", "bumps", "heavisine", "sine"]
MGCV = """source("methods/optional/mgcv_adaptive.R"); data <- read.table(file("stdin"))
invisible(fit(data[[1]], data[[2]], k = 20, m = 5))
for (y in data[-1]) {{
  seconds <- sum(system.time(answer <- fit(data[[1]], y, k = {k}, m = {m}))[1:2])
  cat(seconds, format(answer$fitted, digits = 12), "\\n")
}}"""


def load(path):
    return plugins.load(ROOT, ROOT / f"{path}.py")


def geometric_mean(values):
    return np.exp(np.mean(np.log(values), axis=0))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*cells):
    """Starts a Markdown table."""
    print()
    row(*cells)
    row(":--", *["--:"] * (len(cells) - 1))


def fit_all(name, x, draws, **options):
    """The fitted values, and the CPU seconds of each fit."""
    fit, fitted, seconds = load(f"methods/optional/{name}").fit, [], []
    fit(x, draws[0], **options)  # loads the kernels
    for y in draws:
        start = time.process_time()
        fitted.append(fit(x, y, **options).fitted)
        seconds.append(time.process_time() - start)
    return np.array(fitted), np.array(seconds)


def against_sars(rng, replicates=200):
    """DiMatteo, Genovese and Kass (2001), Table 1."""
    spline, peak = (
        load(f"functions/optional/{name}").f for name in ("natural_spline", "sine_peak")
    )
    short, long = np.linspace(0, 1, 101), np.linspace(0, 1, 201)
    jump = spline(long, [0.4, 0.4, 0.4, 0.4, 0.7], [2, -5, 5, 2, -3, -1, 2])
    examples = [(spline(short), 0.9, 0.144), (peak(4 * short - 2), 0.3, 0.015), (jump, 0.55, 0.044)]
    head("`free_knots`", "MSE", "SARS, published", "Ratio")
    for number, (truth, sigma, published) in enumerate(examples, 1):
        draws = truth + sigma * rng.normal(size=(replicates, len(truth)))
        fitted = fit_all("free_knots", np.linspace(0, 1, len(truth)), draws)[0]
        errors = np.mean((fitted - truth) ** 2, axis=1)
        mean, se = errors.mean(), errors.std(ddof=1) / replicates**0.5
        row(f"Example {number}", f"{mean:.4f} ({se:.4f})", published, f"{mean / published:.2f}")


def against_mgcv(rng):
    """Both have k cubic B-splines, second differences, and m parameters in the penalty."""
    for n, k, m, replicates in (400, 80, 10, 16), (1000, 150, 15, 10):
        head(f"`krivobokova` at n = {n}, k = {k}, m = {m}", "MSE over mgcv's", "Times as fast")
        x, ratios = np.linspace(0, 1, n), []
        for name in FUNCTIONS:
            truth = load(f"functions/{name}").f(x)
            draws = truth + truth.std() / 5 * rng.normal(size=(replicates, n))
            ours, seconds = fit_all("krivobokova", x, draws, segments=k - 3, subknots=m)
            rows = "\n".join(" ".join(map(str, row)) for row in np.column_stack([x, *draws]))
            command = ["Rscript", "-e", MGCV.format(k=k, m=m)]
            theirs = np.loadtxt(
                subprocess.check_output(command, input=rows, text=True, cwd=ROOT).splitlines()
            )
            own, other = (np.mean((each - truth) ** 2, axis=1) for each in (ours, theirs[:, 1:]))
            ratio, speed = own.mean() / other.mean(), theirs[:, 0].sum() / seconds.sum()
            se = np.std(own - ratio * other, ddof=1) / other.mean() / replicates**0.5
            ratios.append((ratio, speed))
            row(name, f"{ratio:.2f} ({se:.2f})", f"{speed:.0f}")
        ratio, speed = geometric_mean(ratios)
        row("Geometric mean", f"{ratio:.2f}", f"{speed:.0f}")


def against_the_clock(rng, replicates=3, n=1000):
    head(f"CPU ms of a fit at n = {n}", "Mean", "Greatest")
    for name in METHODS:
        seconds = []
        for x in np.linspace(0, 1, n), np.sort(rng.uniform(size=n)):
            for truth in (load(f"functions/{function}").f(x) for function in FUNCTIONS):
                for sd in np.full(n, 1 / 7), np.full(n, 1 / 3), (0.2 + x) / 3:
                    draws = truth + truth.std() * sd * rng.normal(size=(replicates, n))
                    seconds += fit_all(name, x, draws)[1].tolist()
        row(f"`{name}`", f"{1e3 * np.mean(seconds):.0f}", f"{1e3 * max(seconds):.0f}")


if __name__ == "__main__":
    parts = {"sars": against_sars, "mgcv": against_mgcv, "time": against_the_clock}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of sars, mgcv and time; by default all")
    for part in parser.parse_args().parts or parts:
        parts[part](np.random.default_rng(2009))
