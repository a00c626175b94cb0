"""CPU time and error of our smoothers beside R, scipy, csaps, pyGAM and cvxpy, on one thread."""

import argparse
import os
import shutil
import sys
from pathlib import Path

# Before numpy loads; R inherits them.
os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")})

import matplotlib
import numpy as np
import pandas as pd
from cvxpy import SolverError
from matplotlib.figure import Figure
from peers_entrants import ENTRANTS, ROOT, R

from smoothbench.fit import SolverDisagreement
from smoothbench.study import plugins

FUNCTIONS = plugins.find(ROOT / "functions")
SNR = 5
TARGET_N = 1000
# Ours, the peer, the least speed-up at TARGET_N, and whether both compute the same estimator.
TARGETS = [
    ("SmoothingSpline", "smooth.spline", 3, False),
    ("PSpline", "smooth.spline", 3, False),
    ("AdaptivePSpline", "mgcv", 30, False),
    ("smooth", "mgcv", 10, False),
    ("TrendFilter-1", "cvxpy-1", 200, True),
    ("TrendFilter-3", "cvxpy-3", 100, True),
    ("TrendFilter", "cvxpy-3", 30, False),
]
SAME_MSE = 1.02  # Two solvers stop at slightly different points.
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


def side_by_side(rows):
    done = rows[rows.status == "ok"]
    table = done.pivot_table("mse", "method", "signal", sort=False).reindex(rows.method.unique())
    table = table.map("{:.3g}".format, na_action="ignore").fillna("")
    milliseconds = 1000 * done.groupby("method").seconds.mean()
    shown = milliseconds.map(lambda ms: f"{ms:.3g}" if ms < 100 else f"{ms:,.0f}")
    table.insert(0, "CPU ms", shown.combine_first(rows.groupby("method").status.first()))
    return table


def ratios(rows, limit):
    for n, part in rows.groupby("n"):
        means = part.groupby(["method", "signal"])[["seconds", "mse"]].mean()
        status = part.groupby("method").status.first()
        for ours, peer, least, same in TARGETS:
            if ours not in status or peer not in status:
                continue
            faster, error, met = "", "", False
            if status[ours] == status[peer] == "ok":
                speed = means.loc[peer].seconds / means.loc[ours].seconds
                mse = means.loc[ours].mse / means.loc[peer].mse
                faster = f"{speed.min():.1f} to {speed.max():.1f}"
                error = f"{mse.min():.3f} to {mse.max():.3f}"
                met = speed.min() >= least and not (same and mse.max() > SAME_MSE)
            elif status[ours] == "ok" and status[peer].startswith("over"):
                faster = f"over {limit / means.loc[ours].seconds.max():.1f}"
            target = f"{least}x {'met' if met else 'MISSED'}" if n == TARGET_N else ""
            yield n, ours, peer, faster, error, target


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
    add("--sizes", nargs="+", type=int, default=[100, TARGET_N, 10_000, 100_000])
    signals = ["doppler", "mexican_hat", "blocks", "sine"]
    add("--signals", nargs="+", choices=FUNCTIONS, default=signals, help="above n=1000, two only")
    add("--replicates", type=int, default=3, help="draws of each signal; above n=1000, one only")
    add("--limit", type=float, default=15, help="CPU seconds allowed for one fit or path")
    add("--out", type=Path, default=ROOT / "results" / "benchmarks")
    args = parser.parse_args()
    if any(isinstance(ENTRANTS[name], R) for name in args.methods) and not shutil.which("Rscript"):
        parser.error("install R and mgcv (Debian: r-base-core r-cran-mgcv), or choose --methods")
    return args


def main():
    args = parse_arguments()
    records, too_slow = [], {}
    for n in sorted(args.sizes):
        draws = (args.signals, args.replicates) if n <= TARGET_N else (args.signals[:2], 1)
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
    parts = [
        f"n={n}: time, and 100 * MSE / sigma^2 on each signal\n\n"
        + side_by_side(part).to_markdown(disable_numparse=True)
        for n, part in rows.groupby("n")
    ]
    headers = ["n", "ours", "peer", "times faster", "MSE / peer's", "target"]
    table = pd.DataFrame(ratios(rows, args.limit), columns=headers)
    parts.append(f"Ranges over the signals\n\n{table.to_markdown(index=False)}")
    report = "\n\n".join(parts) + "\n"
    (args.out / "peers.md").write_text(report)
    draw(rows, args.limit, args.out)
    print(f"{report}\nWrote peers.csv, peers.md, peers.pdf and peers.png in {args.out}")


if __name__ == "__main__":
    main()
