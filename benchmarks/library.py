"""The library's everyday calls: against peers, and one by one on short and long signals.

Needs R. The rows against version 0.1.0 need a clone with its history, and are left out otherwise.
"""

import argparse
import compileall
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Before numpy loads; R inherits them.
os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")})

import csaps
import numpy as np
import page
import pandas as pd
from scipy.interpolate import CubicSpline

from smoothbench import SmoothingSpline, TrendFilter, smooth

ROOT = Path(__file__).resolve().parents[1]
RELEASE, RELEASE_COMMIT = "version 0.1.0", "02209a0"
SIGNALS = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "hat": lambda x: (1 - (12 * x - 6) ** 2) * np.exp(-((12 * x - 6) ** 2) / 2),
    "doppler": lambda x: np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05)),
    "steps": lambda x: np.floor(7 * x) % 3,
}
SMOOTH, ROUGH = ["sine", "hat"], ["doppler", "steps"]
ROUNDS, ROUND_SECONDS = 5, 0.1  # a time is the least of so many means, each over at least so long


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


def many_tuned(signal):
    x, curves = draw(400, signal, curves=3000)
    model = SmoothingSpline(x)

    def loop():
        return [model.fit(y).fitted for y in curves]

    np.testing.assert_allclose(model.fit_many(curves).fitted, loop(), atol=1e-4)
    return seconds(lambda: model.fit_many(curves), rounds=2), seconds(loop, rounds=2)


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
    run = subprocess.run(
        command, cwd=ROOT / "benchmarks", env=environment, capture_output=True, text=True
    )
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
    program = "import library; print(*library.path_seconds())"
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
    """By the clock on the wall, so this needs two idle cores."""
    x, curves = draw(n, curves=8)
    smoother(x, curves[0])

    def wall_seconds(workers):
        start = time.perf_counter()
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(lambda y: smoother(x, y).df, curves))
        return time.perf_counter() - start

    return np.min([[wall_seconds(2), wall_seconds(1)] for _ in range(2)], axis=0)


def released_source(folder):
    """Unpacks it, if git has it."""
    command = ["git", "-C", ROOT, "archive", RELEASE_COMMIT, "src"]
    archive = subprocess.run(command, capture_output=True) if shutil.which("git") else None
    if not archive or archive.returncode:
        print(f"No git history here, so nothing is compared with {RELEASE}", file=sys.stderr)
        return None
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    compileall.compile_dir(folder, quiet=1)
    return Path(folder, "src")


def comparisons(release):
    in_r, loop = "R `smooth.spline`", "a loop over `fit`"
    yield "Tuned `SmoothingSpline`, n = 1000", in_r, tuned_spline(1000, SIGNALS)
    yield "The same, n = 100, smooth signals", in_r, tuned_spline(100, SMOOTH)
    yield "The same, n = 100, rough signals", in_r, tuned_spline(100, ROUGH)
    yield "`fit_many`, 3,000 curves of 400 points at one `lam`", "csaps", many_at_one_lam()
    yield "The same, each tuned, smooth signals", loop, closest(map(many_tuned, SMOOTH))
    yield "The same, each tuned, rough signals", loop, closest(map(many_tuned, ROUGH))
    yield "`predict` at one point, n = 100,000", "scipy `CubicSpline`", one_prediction()
    spline = threads(lambda x, y: SmoothingSpline(x).fit(y), 1_000_000)
    yield "Eight tuned splines, n = 1,000,000, in two threads", "one thread", spline
    yield "Eight of `smooth`, n = 50,000, in two threads", "one thread", threads(smooth, 50_000)
    if release:
        yield "`TrendFilter(x, 0).path`, n = 1000", RELEASE, degree_0_path(release)
        yield "The first `smoothbench smooth`, which compiles", RELEASE, first_command(release)


def calls(n):
    """Each starts from x and y. A line with "and" adds to the fit at a given lam."""
    x, y = draw(n, "hat")
    rng = np.random.default_rng(0)
    counts, events = rng.poisson(np.exp(1 + 2 * SIGNALS["sine"](x))), rng.random(n) < x
    times = pd.date_range("2020-01-01", periods=n, freq="min", tz="UTC")
    lam, grid = SmoothingSpline(x).fit(y).lam, np.linspace(0, 1, 500)

    def at_lam():
        return SmoothingSpline(x).fit(y, lam=lam)

    return {
        "`SmoothingSpline(x).fit(y)`": lambda: SmoothingSpline(x).fit(y),
        "with times as x": lambda: SmoothingSpline(times).fit(y),
        'with `criterion="reml"`': lambda: SmoothingSpline(x).fit(y, criterion="reml"),
        'with `criterion="cv"`': lambda: SmoothingSpline(x).fit(y, criterion="cv"),
        'with `family="poisson"`': lambda: SmoothingSpline(x, family="poisson").fit(counts),
        'with `family="binomial"`': lambda: SmoothingSpline(x, family="binomial").fit(events),
        "with `lam` given": at_lam,
        "and `predict` at 500 points": lambda: at_lam().predict(grid),
        "and `to_ppoly`": lambda: at_lam().to_ppoly(),
        "and a band for the slope at 500 points": lambda: at_lam().band(0.95, grid, 1),
        "and a simultaneous band": lambda: at_lam().band(kind="simultaneous"),
        "and a prediction band": lambda: at_lam().band(kind="prediction"),
        "`SmoothingSpline(x).path(y)`": lambda: SmoothingSpline(x).path(y),
    }


def duration(time_taken):
    unit, size = next(
        pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if time_taken >= pair[1]
    )
    return f"{page.figures(time_taken / size)} {unit}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 1000, 100_000])
    parser.add_argument("--write", action="store_true", help=page.WRITE_HELP)
    args = parser.parse_args()
    if not shutil.which("Rscript"):
        parser.error("install R and mgcv (Debian: r-base-core r-cran-mgcv)")

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for work, peer, (ours, theirs) in comparisons(released_source(folder)):
            ratio = f"{theirs / ours:.{1 if theirs > ours else 2}f}"
            rows.append([work, peer, duration(ours), duration(theirs), ratio])
            print(f"{work}: {ratio}", file=sys.stderr)
    table = page.table(["Work", "Against", "Ours", "Theirs", "Times as fast"], rows)
    page.publish("everyday ratios", f"{table}\n\n{page.machine('scipy', 'csaps')}", args.write)

    columns = [calls(n) for n in args.sizes]
    rows = [
        [name, *(duration(seconds(column[name], rounds=1)) for column in columns)]
        for name in columns[0]
    ]
    header = ["Call", *(f"n = {n:,}" for n in args.sizes)]
    page.publish("everyday times", page.table(header, rows), args.write)


if __name__ == "__main__":
    main()
