"""`smoothbench smooth`: smooth one column of a file against another."""

import argparse
import atexit
import gc
import sys
from pathlib import Path
from typing import Any

import smoothbench

_CLASSES = {
    "adaptive_pspline": "AdaptivePSpline",
    "pspline": "PSpline",
    "smoothing_spline": "SmoothingSpline",
    "trend_filter": "TrendFilter",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Smooth a column of a CSV or TSV file, and add the fit to its rows."
    add = parser.add_argument
    add("file", type=Path, help="a CSV or TSV file with a header")
    add("--x", required=True, metavar="COLUMN", help="numbers or dates")
    add("--y", required=True, metavar="COLUMN", help="the values to smooth")
    add("--weights", metavar="COLUMN", help="weights, proportional to 1 / variance")
    add(
        "--method",
        choices=["smooth", *_CLASSES],
        default="smooth",
        type=lambda name: name.lower().replace("-", "_"),
        help="default: smooth, which has nothing to tune",
    )
    add("--out", type=Path, metavar="FILE", help="where the rows go (default: standard output)")
    add("--plot", type=Path, metavar="FILE", help="also draw the fit: .pdf, .png, .svg or .eps")
    add("--level", type=float, default=0.95, help="coverage of the band (default: 0.95)")

    tuning = parser.add_argument_group("tuning, for methods other than smooth")
    tuning.add_argument("--degree", type=int, help="of a P-spline or trend filter (default: 3)")
    add = tuning.add_mutually_exclusive_group().add_argument
    add("--criterion", choices=["gcv", "reml", "cv"], type=str.lower, help="default: gcv")
    add("--df", type=float, help="fix the degrees of freedom")
    add("--lam", type=float, help="fix the penalty")

    add = parser.add_argument_group("for files that can be read in two ways").add_argument
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--date-format", metavar="FORMAT", help="how x is written, as in %%d/%%m/%%Y")


def run(args: argparse.Namespace) -> None:
    # Sweeping numba's many objects, as it loads and again at exit, is a third of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    import numpy as np

    from smoothbench.tabular.read import read_columns
    from smoothbench.tabular.write import write_rows

    _check_options(args)
    _check_outputs(args.file, args.out, args.plot)
    if args.plot:
        from smoothbench.tabular import plot

        plot.check_format(args.plot)

    data = read_columns(args.file, args.x, args.y, args.weights, args.decimal, args.date_format)
    placed = ~np.isnan(data.x)
    x, y = data.x[placed], data.y[placed]
    weights = None
    if data.weights is not None:
        unusable = placed & ~np.isnan(data.y) & ~(data.weights >= 0)
        if unusable.any():
            line = data.table.line_of(int(unusable.argmax()))
            raise ValueError(f"{args.file}, line {line}: the weight is missing or negative")
        weights = np.where(np.isnan(y), 0.0, data.weights[placed])
    fit = _fit(args, x, y, weights)

    results = {"fit": fit.fitted}
    if fit.se is not None:
        results["se"] = fit.se
        results["lower"], results["upper"] = fit.band(args.level)
    added = {name: np.full(len(placed), np.nan) for name in results}
    for name, values in results.items():
        added[name][placed] = values
    write_rows(data, added, args.out)
    if args.plot:
        plot.draw(args.plot, x, y, fit, args.level, (args.x, args.y, args.method))

    print(fit, file=sys.stderr)
    if fit.se is None:
        print(f"{args.method} has no standard errors, so there is no band", file=sys.stderr)
    if count := np.isnan(y).sum():
        print(f"rows without {args.y}, filled in from the fit: {count}", file=sys.stderr)
    if count := (~placed).sum():
        print(f"rows without {args.x}, kept with no fit: {count}", file=sys.stderr)


def _fit(args: argparse.Namespace, x: Any, y: Any, weights: Any) -> "smoothbench.Fit":
    if args.method == "smooth":
        return smoothbench.smooth(x, y, weights=weights)
    model = getattr(smoothbench, _CLASSES[args.method])(
        x, weights=weights, **_given(args, "degree")
    )
    fit: smoothbench.Fit = model.fit(y, **_given(args, "criterion", "df", "lam"))
    return fit


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _check_options(args: argparse.Namespace) -> None:
    if not 0 < args.level < 1:
        raise ValueError(f"--level must lie between 0 and 1, as in 0.95; got {args.level:g}")
    if args.method == "smooth" and (given := _given(args, "degree", "criterion", "df", "lam")):
        raise ValueError(f"--{next(iter(given))} needs a --method other than smooth")
    if args.method == "smoothing_spline" and args.degree is not None:
        raise ValueError("the smoothing spline is always cubic; --method pspline takes --degree")


def _check_outputs(source: Path, out: Path | None, plot: Path | None) -> None:
    for option, path in (("--out", out), ("--plot", plot)):
        if path is None:
            continue
        if path.exists() and path.samefile(source):
            raise ValueError(f"{option} {path} would overwrite the input; choose another name")
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"{option} {path} must name a file in a folder that exists")
    if out and plot and out.resolve() == plot.resolve():
        raise ValueError("--out and --plot name the same file")
