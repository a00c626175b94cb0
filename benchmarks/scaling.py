"""Time, memory and error of the smoothers on long signals. Arguments pick smoothers by name."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import smoothbench

SIGNALS = {
    "cosine": lambda x: np.cos(2 * np.pi * x),
    "spikes": lambda x: sum(np.exp(-0.5 * ((x - at) / 0.001) ** 2) for at in (0.2, 0.45, 0.8)),
}
LONG = 100_000, 1_000_000
SMOOTHERS = {
    "SmoothingSpline": (lambda x, y: smoothbench.SmoothingSpline(x).fit(y), LONG),
    "PSpline": (lambda x, y: smoothbench.PSpline(x).fit(y), LONG),
    "AdaptivePSpline": (lambda x, y: smoothbench.AdaptivePSpline(x).fit(y), LONG),
    "smooth": (lambda x, y: smoothbench.smooth(x, y), LONG),
    **{
        f"TrendFilter{k}": (lambda x, y, k=k: smoothbench.TrendFilter(x, k).fit(y), LONG[:1])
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
    while sum(times) < 3:  # a single quick run is at the mercy of page faults
        start = time.process_time()
        error = np.mean((fit(x, y).fitted - truth) ** 2)
        times.append(time.process_time() - start)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return np.median(times), megabytes, error


def main():
    print("| Smoother | Signal | s at 1e5 | s at 1e6 | Time ratio | MSE ratio | Peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in sys.argv[1:] or SMOOTHERS:
        for signal in SIGNALS:
            with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
                runs = [pool.submit(measure, name, signal, n).result() for n in SMOOTHERS[name][1]]
            small, large = runs[0], runs[-1]
            growth = f"{large[0]:.2f} | {large[0] / small[0]:.1f} | {large[2] / small[2]:.2f}"
            growth = growth if len(runs) > 1 else " | | "
            print(f"| {name} | {signal} | {small[0]:.2f} | {growth} | {large[1]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
