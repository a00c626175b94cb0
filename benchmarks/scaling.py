"""Time, memory and error of the smoothers on long signals."""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import page
from numba.core import event

import smoothbench

SIGNALS = {
    "cosine": lambda x: np.cos(2 * np.pi * x),
    "spikes": lambda x: sum(np.exp(-0.5 * ((x - at) / 0.001) ** 2) for at in (0.2, 0.45, 0.8)),
}
BYTES_OR_KB = 2**20 if sys.platform == "darwin" else 2**10  # to a megabyte
LONG = 100_000, 1_000_000
SMOOTHERS = {
    "SmoothingSpline": (lambda x, y: smoothbench.SmoothingSpline(x).fit(y), LONG),
    "PSpline": (lambda x, y: smoothbench.PSpline(x).fit(y), LONG),
    "AdaptivePSpline": (lambda x, y: smoothbench.AdaptivePSpline(x).fit(y), LONG),
    "smooth": (lambda x, y: smoothbench.smooth(x, y), LONG),
    **{
        f"TrendFilter-{k}": (lambda x, y, k=k: smoothbench.TrendFilter(x, k).fit(y), LONG[:1])
        for k in range(4)
    },
}


def measure(name, signal, n):
    """Median CPU seconds, peak megabytes of the whole process, and MSE, on uniform random x."""
    fit = SMOOTHERS[name][0]
    rng = np.random.default_rng(n)
    x = rng.uniform(size=n)
    truth = SIGNALS[signal](x)
    y = truth + 0.3 * rng.normal(size=n)
    fit(x[:300], y[:300])  # loads the kernels
    times = []
    while sum(times) < 1.5:  # a single quick run is at the mercy of page faults
        start = time.process_time()
        error = np.mean((fit(x, y).fitted - truth) ** 2)
        times.append(time.process_time() - start)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / BYTES_OR_KB
    return np.median(times), megabytes, error


def run(*arguments):
    """`measure`, and whether it had to compile, which takes both time and memory."""
    with event.install_recorder("numba:compile") as recorder:
        return measure(*arguments), bool(recorder.buffer)


def in_own_process(*arguments):
    for _ in range(2):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            result, compiled = pool.submit(run, *arguments).result()
        if not compiled:
            break
    return result


def row(name):
    print(name, file=sys.stderr)
    sizes = SMOOTHERS[name][1]
    runs = [[in_own_process(name, signal, n) for signal in SIGNALS] for n in sizes]
    seconds, megabytes, errors = np.moveaxis(runs, 2, 0)
    cells = [seconds[0], [], [], []]
    if len(sizes) > 1:
        cells[1:] = seconds[1], seconds[1] / seconds[0], errors[1] / errors[0]
    pairs = [", ".join(page.figures(value, 2) for value in cell) for cell in cells]
    smoother, _, degree = name.partition("-")
    label = f"`{smoother}`, degree {degree}" if degree else f"`{smoother}`"
    return [label, *pairs, f"{megabytes.max():,.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=SMOOTHERS, default=list(SMOOTHERS))
    parser.add_argument("--write", action="store_true", help=page.WRITE_HELP)
    args = parser.parse_args()
    header = ["", "CPU s, n = 10⁵", "CPU s, n = 10⁶", "Time ratio", "MSE ratio", "Peak MB"]
    table = page.table(header, map(row, args.methods))
    page.publish("long signals", f"{table}\n\n{page.machine('numpy')}", args.write)


if __name__ == "__main__":
    main()
