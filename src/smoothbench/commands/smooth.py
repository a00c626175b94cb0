"""`smoothbench smooth`: smooth columns of a file against another."""

import argparse
import atexit
import gc
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import smoothbench

if TYPE_CHECKING:
    from smoothbench.tabular.read import Columns
    from smoothbench.tabular.series import Series

_CLASSES = {
    "adaptive_pspline": "AdaptivePSpline",
    "pspline": "PSpline",
    "smoothing_spline": "SmoothingSpline",
    "trend_filter": "TrendFilter",
}
_METHODS_THAT_TAKE = {
    "family": ["smooth", "adaptive_pspline", "pspline", "smoothing_spline"],
    "band": ["smooth", "adaptive_pspline", "pspline", "smoothing_spline"],
    "correlation": ["smooth"],
    "robust": ["smooth"],
    "criterion": list(_CLASSES),
    "df": list(_CLASSES),
    "lam": list(_CLASSES),
    "degree": ["adaptive_pspline", "pspline", "trend_filter"],
}
_MAX_FITS_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Smooth columns of a file, and add the fits to its rows."
    parser.usage = "%(prog)s FILE --x COLUMN --y COLUMN [options]"
    on_or_off = argparse.BooleanOptionalAction
    parser.add_argument("file", type=Path, help="CSV, TSV, .xlsx or gzip; - for standard input")

    add = partial(
        parser.add_argument_group("columns, by name or number").add_argument, metavar="COLUMN"
    )
    add("--x", required=True, help="numbers or dates")
    add("--y", required=True, action="append", help="the values to smooth; may be repeated")
    add("--group", action="append", default=[], help="a curve for each value; may be repeated")
    add("--weights", help="proportional to 1 / variance; for binomial, the trials")

    output = parser.add_argument_group("output")
    add = partial(output.add_argument)
    add("--out", type=Path, metavar="FILE", help="where the rows go (default: standard output)")
    add("--plot", type=Path, metavar="FILE", help="also draw the fit: .pdf, .png, .svg or .eps")
    add(
        "--derivative",
        type=int,
        choices=[1, 2],
        action="append",
        default=[],
        help="add the slope or the curvature",
    )
    add(
        "--band",
        choices=["pointwise", "simultaneous", "prediction"],
        type=str.lower,
        help="covers the curve at each x (default), the whole curve, or a new observation",
    )
    add("--level", type=float, default=0.95, help="coverage of the band (default: 0.95)")
    add = partial(output.add_mutually_exclusive_group().add_argument)
    add("--grid", type=int, metavar="N", help="in place of the rows, N evenly spaced x")
    add("--step", help="in place of the rows, a grid with this spacing: 0.5, or 1D for dates")

    model = parser.add_argument_group("model")
    add = partial(model.add_argument)
    add(
        "--method",
        choices=["smooth", *_CLASSES],
        default="smooth",
        type=lambda name: name.lower().replace("-", "_"),
        help="default: smooth, which has nothing to tune",
    )
    add(
        "--family",
        choices=["gaussian", "poisson", "binomial"],
        type=str.lower,
        help="for measurements (default), counts or proportions",
    )
    add(
        "--correlation",
        type=_correlation,
        metavar="RHO",
        help="for smooth: the noise's lag-one correlation, or auto (default)",
    )
    add("--robust", action=on_or_off, help="for smooth: set lone outliers aside (default: do)")
    add("--degree", type=int, help="of a P-spline or trend filter (default: 3)")
    add = partial(model.add_mutually_exclusive_group().add_argument)
    add(
        "--criterion",
        choices=["auto", "gcv", "reml", "cv"],
        type=str.lower,
        help="how a method other than smooth is tuned (default: auto)",
    )
    add("--df", type=float, help="fix its degrees of freedom")
    add("--lam", type=float, help="fix its penalty")

    add = partial(parser.add_argument_group("for files that can be read in two ways").add_argument)
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--date-format", metavar="FORMAT", help="how x is written, as in %%d/%%m/%%Y, or number")
    add("--header", action=on_or_off, help="whether the first row names the columns")
    add("--row-names", action=on_or_off, help="whether the header lacks the first column, as in R")
    add("--sheet", metavar="NAME", help="which sheet of a workbook")


def run(args: argparse.Namespace) -> None:
    _check_options(args)
    _check_outputs(args.file, args.out, args.plot)
    # Sweeping numba's many objects, as it loads and again at exit, is a third of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    from smoothbench.tabular.grid import Grid
    from smoothbench.tabular.read import read_columns
    from smoothbench.tabular.series import Request, fit_all, split
    from smoothbench.tabular.table import Choices
    from smoothbench.tabular.write import replacing, write

    grid = Grid(args.grid, args.step) if _given(args, "grid", "step") else None
    request = Request(args.level, args.band or "pointwise", sorted(set(args.derivative)), grid)
    if args.plot:
        from smoothbench.tabular import plot

        plot.check(args.plot, panels=len(args.y) * (1 + len(request.derivatives)))

    choices = Choices(args.decimal, args.date_format, args.header, args.row_names, args.sheet)
    numbers = args.y if args.weights is None else [*args.y, args.weights]
    data = read_columns(args.file, args.x, numbers, args.group, choices=choices)
    series = split(data, len(args.y), args.weights is not None, grid)
    fit_all(series, partial(_fit, args), request)
    if all(each.failure for each in series):
        raise ValueError(f"{_title(data, series[0], series)}{_failure(data, series[0])}")

    with replacing(args.out) as out:
        write(data, series, out)
    with replacing(args.plot) as figure:
        if figure:
            plot.draw(figure, data, series, request)
    print(*_summary(data, series, on_grid=grid is not None), sep="\n", file=sys.stderr)


def _fit(args: argparse.Namespace, x: Any, y: Any, weights: Any) -> "smoothbench.Fit":
    if args.method == "smooth":
        return smoothbench.smooth(x, y, weights, **_given(args, "family", "correlation", "robust"))
    model = getattr(smoothbench, _CLASSES[args.method])
    bound = model(x, weights=weights, **_given(args, "degree", "family"))
    fit: smoothbench.Fit = bound.fit(y, **_given(args, "criterion", "df", "lam"))
    return fit


def _summary(data: "Columns", series: list["Series"], on_grid: bool) -> Iterator[str]:
    fitted = [each for each in series if each.fit]
    for each in fitted[:_MAX_FITS_SHOWN]:
        yield f"{_title(data, each, series)}{each.fit}"
    if len(fitted) > _MAX_FITS_SHOWN:
        yield f"and {len(fitted) - _MAX_FITS_SHOWN:,} more fits"
    for each in series:
        if each.failure:
            yield f"{_title(data, each, series)}no fit: {_failure(data, each)}"
    if "se" not in fitted[0].columns:
        yield "this method has no standard errors, so there is no band"
    lacking = Counter[str]()
    for each in fitted:
        lacking[each.name] += int((each.y != each.y).sum())
    fates = ("left out", "left out") if on_grid else ("filled in from the fit", "kept with no fit")
    for name, count in (+lacking).items():
        yield f"rows without {name}, {fates[0]}: {count}"
    if count := int((~data.has_x).sum()):
        yield f"rows without {data.names[0]}, {fates[1]}: {count}"
    if data.date_code:
        yield (
            f"{data.names[0]} was read as dates of the form {data.date_code}; "
            "if it holds plain numbers, give --date-format number"
        )
    if data.left_out:
        yield f"lines left out, as they are not data: {_as_ranges(data.left_out)}"


def _title(data: "Columns", one: "Series", series: list["Series"]) -> str:
    labels = [f"{name} {label!r}" for name, label in zip(data.label_names, one.group, strict=True)]
    return f"{', '.join([one.name, *labels])}: " if len(series) > 1 else ""


def _failure(data: "Columns", series: "Series") -> str:
    """The library's message, with the file's line for a position in an array."""

    def as_line(position: re.Match[str]) -> str:
        return f"on line {data.table.line_of(data.rows[int(series.rows[int(position[1])])])}"

    return re.sub(r"at position (\d+)", as_line, str(series.failure))


def _as_ranges(numbers: list[int]) -> str:
    """[1, 2, 3, 7] as '1-3, 7'."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda i: i[1] - i[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs)


def _correlation(text: str) -> str | float:
    if text.lower() == "auto":
        return "auto"
    with suppress(ValueError):
        if -1 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be auto, or lie between -1 and 1; got {text!r}")


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _check_options(args: argparse.Namespace) -> None:
    if not 0 < args.level < 1:
        raise ValueError(f"--level must lie between 0 and 1, as in 0.95; got {args.level:g}")
    if args.grid is not None and args.grid < 2:
        raise ValueError(f"--grid must be 2 points or more; got {args.grid}")
    if args.method == "smoothing_spline" and args.degree is not None:
        raise ValueError("the smoothing spline is always cubic; --method pspline takes --degree")
    for option in _given(args, *_METHODS_THAT_TAKE):
        if args.method not in (methods := _METHODS_THAT_TAKE[option]):
            raise ValueError(f"--{option} needs a --method that takes it: {', '.join(methods)}")


def _check_outputs(source: Path, out: Path | None, plot: Path | None) -> None:
    read = os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat()
    for option, path in (("--out", out), ("--plot", plot)):
        if path is None:
            continue
        if path.exists() and os.path.samestat(path.stat(), read):
            raise ValueError(f"{option} {path} would overwrite the input; choose another name")
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"{option} {path} must name a file in a folder that exists")
    if out and plot and out.resolve() == plot.resolve():
        raise ValueError("--out and --plot name the same file")
    if out and out.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(
            f"--out {out}: the output is text; end the name in .csv, which Excel opens"
        )
