"""CPU time and error of our smoothers beside R, scipy, csaps, pyGAM and cvxpy, on one thread."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

# Before numpy loads; R inherits them.
os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")})

import matplotlib
import numpy as np
import page
import pandas as pd
from cvxpy import SolverError
from matplotlib.figure import Figure
from peers_entrants import ENTRANTS, ROOT, R

from smoothbench.fit import SolverDisagreement
from smoothbench.study import plugins

FUNCTIONS = plugins.find(ROOT / "functions")
SNR = 5
MAIN_N = 1000  # errors are shown at this n. Above it there are fewer draws
PAIRS = [  # ours, and its peer
    ("SmoothingSpline", "smooth.spline"),
    ("PSpline", "smooth.spline"),
    ("AdaptivePSpline", "mgcv"),
    ("smooth", "mgcv"),
    ("TrendFilter-1", "cvxpy-1"),
    ("TrendFilter-3", "cvxpy-3"),
]
LABELS = {
    "smooth.spline": "R `smooth.spline`",
    "mgcv": "mgcv adaptive",
    "TrendFilter": "`TrendFilter`, degree 3, tuned",
    **{f"TrendFilter-{k}": f"`TrendFilter.path`, degree {k}" for k in (1, 3)},
    **{f"cvxpy-{k}": f"cvxpy, degree {k}" for k in (1, 3)},
}
PANELS = {
    "Splines": ["SmoothingSpline", "PSpline", "smooth.spline", "scipy", "csaps", "pyGAM"],
    "Adaptive smoothers": ["AdaptivePSpline", "TrendFilter", "smooth", "mgcv"],
    "Trend filter paths, degrees 1 and 3": ["TrendFilter-1", "TrendFilter-3", "cvxpy-1", "cvxpy-3"],
}
COLOURS = ["#0072B2", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#000000"]


def measure(name, n, signals, replicates, limit):
    """A row per draw. `mse` is 100 * MSE / sigma^2, at the best lam where there is a path."""
    x = (np.arange(n) + 0.5) / n
    draws = []
    for signal in signals:
        truth = plugins.load(ROOT, FUNCTIONS[signal]).f(x)
        noise = np.random.default_rng([n, *signal.encode()]).normal(size=(replicates, n))
        draws += [(signal, truth, truth + truth.std() / SNR * e) for e in noise]
    rows, cell = [], {"n": n, "method": name}
    try:
        results = ENTRANTS[name].run(x, [y for *_, y in draws], limit)
        for (signal, truth, _), (seconds, fitted) in zip(draws, results, strict=True):
            mse = 100 * np.mean((fitted - truth) ** 2, axis=-1).min() / (truth.var() / SNR**2)
            rows.append({**cell, "signal": signal, "status": "ok", "seconds": seconds, "mse": mse})
    except TimeoutError:
        return [{**cell, "status": f"over {limit:g} s"}]
    except (ArithmeticError, SolverDisagreement, SolverError, ValueError) as error:
        print(f"{name}, n={n}: {error}", file=sys.stderr)
        return [{**cell, "status": "no answer"}]
    return rows


def label(name):
    return LABELS.get(name, f"`{name}`" if ENTRANTS[name].ours else name)


def by_signal(rows, name, n):
    """Mean seconds and error for each signal. Empty if the method gave no fits."""
    done = rows[(rows.method == name) & (rows.n == n) & (rows.status == "ok")]
    return done.groupby("signal", sort=False)[["seconds", "mse"]].mean()


def status(rows, name, n):
    return rows[(rows.method == name) & (rows.n == n)].status.iloc[0]


def speed_ups(rows, limit):
    sizes = sorted(set(rows.n))
    small = [n for n in sizes if n <= MAIN_N]

    def speed_up(ours, peer, n):
        own, theirs = (by_signal(rows, name, n).seconds for name in (ours, peer))
        if len(own) and status(rows, peer, n).startswith("over"):
            return f"over {page.figures(limit / own.max(), 2)}"
        return page.figures((theirs / own).min(), 2) if len(own) and len(theirs) else ""

    def errors(ours, peer, n):
        ratios = (by_signal(rows, ours, n).mse / by_signal(rows, peer, n).mse).dropna()
        extremes = ratios.min(), ratios.max()
        ends = dict.fromkeys(f"{end:.{3 if end < 0.01 else 2}f}" for end in extremes)
        return " to ".join(ends) if len(ratios) else ""

    header = ["Ours", "Peer", *(f"n = {n:,}" for n in sizes), *(f"Error, n = {n:,}" for n in small)]
    lines = [
        [
            *map(label, pair),
            *(speed_up(*pair, n) for n in sizes),
            *(errors(*pair, n) for n in small),
        ]
        for pair in PAIRS
        if set(pair) <= set(rows.method)
    ]
    return page.table(header, lines)


def times_and_errors(rows, signals):
    sizes = sorted(set(rows.n))
    error_n = max((n for n in sizes if n <= MAIN_N), default=sizes[0])

    def line(name):
        means = {n: by_signal(rows, name, n) for n in sizes}
        times = [
            page.figures(1000 * means[n].seconds.mean()) if len(means[n]) else status(rows, name, n)
            for n in sizes
        ]
        errors = means[error_n].mse.map(page.figures)
        return [label(name), *times, *(errors.get(signal, "") for signal in signals)]

    names = [signal.replace("_", " ").capitalize() for signal in signals]
    return page.table(
        ["", *(f"ms, n = {n:,}" for n in sizes), *names], map(line, rows.method.unique())
    )


def r_versions():
    call = 'cat("R", format(getRversion()), "with mgcv", format(packageVersion("mgcv")))'
    return subprocess.check_output(["Rscript", "-e", call], text=True)


@matplotlib.rc_context({"font.size": 8, "pdf.fonttype": 42})
def draw(rows, limit, folder):
    figure = Figure(figsize=(7.48, 3.4), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharex=True, sharey=True)
    for axes, (title, names) in zip(panels, PANELS.items(), strict=True):
        for name, colour, marker in zip(names, COLOURS, "osD^vP", strict=False):
            times = rows[rows.method == name].groupby("n").seconds.mean().dropna()
            line = "-" if ENTRANTS[name].ours else "--"
            if len(times):
                axes.loglog(times, color=colour, ls=line, lw=1, marker=marker, ms=3, label=name)
        axes.axhline(limit, color="0.5", ls=":", lw=0.8)
        axes.set_xlabel("n")
        axes.set_title(title, size=8)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, frameon=False)
    panels[0].set_ylabel("CPU seconds")
    panels[0].annotate(
        "time limit", (0.02, limit), (0, -9), ("axes fraction", "data"), "offset points"
    )
    for suffix in ("pdf", "png"):
        figure.savefig(folder / f"peers.{suffix}", dpi=200)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--methods", nargs="+", choices=ENTRANTS, default=list(ENTRANTS))
    add("--sizes", nargs="+", type=int, default=[100, MAIN_N, 10_000, 100_000])
    signals = ["doppler", "mexican_hat", "blocks", "sine"]
    add("--signals", nargs="+", choices=FUNCTIONS, default=signals, help="above n=1000, two only")
    add("--replicates", type=int, default=3, help="draws of each signal; above n=1000, one only")
    add("--limit", type=float, default=15, help="CPU seconds allowed for one fit or path")
    add("--out", type=Path, default=ROOT / "results" / "benchmarks")
    add("--write", action="store_true", help=page.WRITE_HELP)
    args = parser.parse_args()
    if any(isinstance(ENTRANTS[name], R) for name in args.methods) and not shutil.which("Rscript"):
        parser.error("install R and mgcv (Debian: r-base-core r-cran-mgcv), or choose --methods")
    return args


def main():
    args = parse_arguments()
    records, too_slow = [], {}
    for n in sorted(args.sizes):
        draws = (args.signals, args.replicates) if n <= MAIN_N else (args.signals[:2], 1)
        for name in args.methods:
            print(f"n={n}: {name}", file=sys.stderr)
            if name in too_slow:
                records.append({**too_slow[name], "n": n})
                continue
            records += measure(name, n, *draws, args.limit)
            if records[-1]["status"].startswith("over"):
                too_slow[name] = records[-1]
    rows = pd.DataFrame(records, columns=["n", "method", "signal", "status", "seconds", "mse"])
    args.out.mkdir(parents=True, exist_ok=True)
    rows.to_csv(args.out / "peers.csv", index=False)
    versions = page.machine("scipy", "csaps", "pygam", "cvxpy")
    if shutil.which("Rscript"):
        versions += f" {r_versions()}."
    tables = {
        "speed-ups": f"{speed_ups(rows, args.limit)}\n\n{versions}",
        "times and errors": times_and_errors(rows, args.signals),
    }
    for name, text in tables.items():
        page.publish(name, text, args.write)
    (args.out / "peers.md").write_text("\n\n".join(tables.values()) + "\n")
    draw(rows, args.limit, args.out)
    if args.write:
        shutil.copy(args.out / "peers.png", page.PAGE.parent)
    print(f"Wrote peers.csv, peers.md, peers.pdf and peers.png in {args.out}")


if __name__ == "__main__":
    main()
