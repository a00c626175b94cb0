"""The library's everyday calls: against peers, and one by one on short and long signals.

Prints the tables of docs/benchmarks.md. Needs R, and git for the release that it compares with.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

# Before numpy loads; R inherits them.
os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")})

import csaps
import numpy as np
from scipy.interpolate import CubicSpline

from smoothbench import AdaptivePSpline, PSpline, SmoothingSpline, TrendFilter, smooth

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "02209a0"
SIGNALS = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "hat": lambda x: (1 - (12 * x - 6) ** 2) * np.exp(-((12 * x - 6) ** 2) / 2),
    "doppler": lambda x: np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05)),
    "steps": lambda x: np.floor(7 * x) % 3,
}
ROUNDS, ROUND_SECONDS = 3, 0.1  # a time is the least of three means, each over at least so long


def draw(n, signal="doppler", curves=None):
    x = (np.arange(n) + 0.5) / n
    truth = SIGNALS[signal](x)
    noise = np.random.default_rng(n).normal(size=n if curves is None else (curves, n))
    return x, truth + truth.std() / 5 * noise


def seconds(call, clock=time.process_time, rounds=ROUNDS):
    call()
    means = []
    for _ in range(rounds):
        start, calls = clock(), 0
        while (elapsed := clock() - start) < ROUND_SECONDS:
            call()
            calls += 1
        means.append(elapsed / calls)
    return min(means)


def smooth_spline_seconds(x, y):
    with tempfile.NamedTemporaryFile() as data:
        np.savetxt(data.name, np.column_stack([x, *[y] * ROUNDS]))
        call, script = "smooth.spline(x, y, all.knots = TRUE)", ROOT / "benchmarks" / "peers.R"
        command = ["Rscript", script, call, "60", str(ROUND_SECONDS), data.name]
        lines = subprocess.check_output(command, text=True).splitlines()
    return min(float(line.split()[0]) for line in lines)


def closest(pairs):
    """Of several (our seconds, the peer's), the one where we lead by least."""
    return min(pairs, key=lambda pair: pair[1] / pair[0])


def tuned_spline(n, signals):
    return closest(
        (seconds(lambda x=x, y=y: SmoothingSpline(x).fit(y)), smooth_spline_seconds(x, y))
        for x, y in (draw(n, signal) for signal in signals)
    )


def many_at_one_lam():
    x, curves = draw(400, curves=3000)
    lam = SmoothingSpline(x).fit(curves[0]).lam

    def ours():
        return SmoothingSpline(x).fit_many(curves, lam=lam).fitted

    def peer():
        return csaps.csaps(x, curves, x, smooth=1 / (1 + lam))

    np.testing.assert_allclose(ours(), peer(), atol=1e-6)
    return seconds(ours), seconds(peer)


def many_tuned():
    x, curves = draw(400, curves=3000)
    model = SmoothingSpline(x)

    def loop():
        return [model.fit(y).fitted for y in curves]

    np.testing.assert_allclose(model.fit_many(curves).fitted, loop(), atol=1e-4)
    return seconds(lambda: model.fit_many(curves)), seconds(loop)


def one_prediction():
    x, y = draw(100_000)
    fit = SmoothingSpline(x).fit(y)
    peer = CubicSpline(x, fit.fitted, bc_type="natural")
    np.testing.assert_allclose(fit.predict(0.3), peer(0.3))
    # A hundred at a time, as reading the clock takes as long as one.
    return [
        seconds(lambda call=call: [call(0.3) for _ in range(100)]) / 100
        for call in (fit.predict, peer)
    ]


def python_on(source, *arguments, **variables):
    """Run Python on the package in `source`. Returns its output and CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"PYTHONPATH": str(source), **variables}
    command = [sys.executable, *arguments]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return run.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def path_seconds():
    return [
        seconds(lambda x=x, y=y: TrendFilter(x, 0).path(y))
        for x, y in (draw(1000, signal) for signal in SIGNALS)
    ]


def degree_0_path(release):
    program = f"import runpy; print(*runpy.run_path({__file__!r})['path_seconds']())"
    theirs = map(float, python_on(release, "-c", program)[0].split())
    return closest(zip(path_seconds(), theirs, strict=True))


def first_command(release):
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/data.csv"
        np.savetxt(data, np.column_stack(draw(1000)), delimiter=",", header="x,y", comments="")
        command = "-m", "smoothbench", "smooth", data, "--x", "x", "--y", "y"
        return [
            python_on(source, *command, NUMBA_CACHE_DIR=f"{folder}/{place}")[1]
            for place, source in enumerate([ROOT / "src", release])
        ]


def threads(smoother, n):
    x, curves = draw(n, curves=8)

    def run(workers):
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(lambda y: smoother(x, y).df, curves))

    return [seconds(partial(run, workers), time.perf_counter) for workers in (2, 1)]


def comparisons(release):
    earlier = f"commit {RELEASE}"
    smooth_spline = "R `smooth.spline`"
    yield "Tuned `SmoothingSpline`, n = 1000", smooth_spline, tuned_spline(1000, SIGNALS)
    yield "The same, n = 100, sine or hat", smooth_spline, tuned_spline(100, ["sine", "hat"])
    rough = tuned_spline(100, ["doppler", "steps"])
    yield "The same, n = 100, Doppler or steps", smooth_spline, rough
    yield "`fit_many`, 3,000 curves of 400 points at one `lam`", "csaps", many_at_one_lam()
    yield "The same curves, each tuned", "a loop over `fit`", many_tuned()
    yield "`predict` at one point, n = 100,000", "scipy `CubicSpline`", one_prediction()
    yield "`TrendFilter(x, 0).path`, n = 1000", earlier, degree_0_path(release)
    spline = threads(lambda x, y: SmoothingSpline(x).fit(y), 300_000)
    yield "Eight tuned splines, n = 300,000, in two threads", "one thread", spline
    yield "Eight of `smooth`, n = 30,000, in two threads", "one thread", threads(smooth, 30_000)
    yield "The first `smoothbench smooth`, which compiles", earlier, first_command(release)


def calls(n):
    """Each starts from x and y, or from a fit that has not been asked anything yet."""
    x, y = draw(n)
    rng = np.random.default_rng(0)
    counts, events = rng.poisson(np.exp(1 + 2 * SIGNALS["sine"](x))), rng.random(n) < x
    model = SmoothingSpline(x)
    lam, grid = model.fit(y).lam, np.linspace(0, 1, 500)
    fresh = partial(model.fit, y, lam=lam)
    return {
        "`SmoothingSpline(x).fit(y)`": lambda: SmoothingSpline(x).fit(y),
        'with `family="poisson"`': lambda: SmoothingSpline(x, family="poisson").fit(counts),
        'with `family="binomial"`': lambda: SmoothingSpline(x, family="binomial").fit(events),
        '`AdaptivePSpline`, `family="poisson"`': (
            lambda: AdaptivePSpline(x, family="poisson").fit(counts)
        ),
        "`PSpline(x).path(y)`": lambda: PSpline(x).path(y),
        "`model.fit(y, lam=)`": fresh,
        "and `predict` at 500 points": lambda: fresh().predict(grid),
        "and `to_ppoly`": lambda: fresh().to_ppoly(),
        "and a band for the slope at 500 points": lambda: fresh().band(0.95, grid, 1),
        "and a simultaneous band": lambda: fresh().band(kind="simultaneous"),
        "and a prediction band": lambda: fresh().band(kind="prediction"),
    }


def duration(time_taken):
    unit, size = next(
        pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if time_taken >= pair[1]
    )
    return f"{float(f'{time_taken / size:.3g}'):g} {unit}"


def print_table(header, rows):
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 1000, 100_000])
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "src"])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        print_table(
            ["Work", "Against", "Ours", "Theirs", "Times faster"],
            (
                [
                    work,
                    peer,
                    duration(ours),
                    duration(theirs),
                    f"{theirs / ours:.{1 if theirs > ours else 2}f}",
                ]
                for work, peer, (ours, theirs) in comparisons(Path(folder, "src"))
            ),
        )
    columns = [calls(n) for n in sizes]
    print_table(
        ["Call", *(f"n = {n:,}" for n in sizes)],
        (
            [name, *(duration(seconds(column[name], rounds=1)) for column in columns)]
            for name in columns[0]
        ),
    )


if __name__ == "__main__":
    main()
