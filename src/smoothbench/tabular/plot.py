"""A figure of the data and the fits: a panel for each y column and each of its derivatives."""

from itertools import repeat
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from smoothbench.plotting import BLUE, draw_curve, draw_data
from smoothbench.tabular.dates import are_times_of_day
from smoothbench.tabular.read import Columns
from smoothbench.tabular.series import Request, Series

MAX_PANELS = 12

_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "date.converter": "concise",
    "font.size": 8,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "text.parse_math": False,  # A column may be called "cost in $ (2020 $)".
}
# Okabe and Ito's, which the colour-blind can tell apart. More groups than these share one colour.
_COLOURS = BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"


def check(path: Path, panels: int) -> None:
    if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot {path}: end the name in .pdf, .png, .svg or .eps")
    if panels > MAX_PANELS:
        raise ValueError(f"--plot has room for {MAX_PANELS} columns and derivatives in all")


def draw(path: Path, data: Columns, series: list[Series], request: Request) -> None:
    """Save a figure 140 mm wide."""
    names = dict.fromkeys(each.name for each in series)
    panels = [(name, derivative) for name in names for derivative in (0, *request.derivatives)]
    groups = list(dict.fromkeys(each.group for each in series))
    dates = data.x.dtype.kind == "M"
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(5.51, 2 + 1.4 * len(panels)), layout="constrained")
        column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for ax, (name, derivative) in zip(column, panels, strict=True):
            shown = [each for each in series if each.name == name]
            _draw_panel(ax, shown, derivative, request, crowd=len(data.x))
            if path.suffix.lower() in (".eps", ".ps"):
                _without_transparency(ax)
            other_band = request.band_for(derivative) != request.band
            ax.set_ylabel(
                _label(name, derivative, dates) + ("\n(pointwise band)" if other_band else "")
            )
        column[-1].set_xlabel(data.names[0])
        if are_times_of_day(data.x):
            short = np.ptp(data.x) < np.timedelta64(10, "m")
            column[-1].xaxis.set_major_formatter(DateFormatter("%H:%M:%S" if short else "%H:%M"))  # type: ignore[no-untyped-call]
        _legend(figure, column[0], data, groups, request)
        figure.align_ylabels()
        figure.savefig(path, dpi=300)


def _draw_panel(
    ax: Axes, series: list[Series], derivative: int, request: Request, crowd: int
) -> None:
    """`series` has one for each group."""
    few = len(series) <= len(_COLOURS)
    kind = request.band_for(derivative) if few else None
    for each, colour in zip(series, _COLOURS if few else repeat(BLUE), strict=False):
        if derivative == 0:
            draw_data(ax, each.x, each.y, crowd, colour if few and len(series) > 1 else None)
        if each.fit:
            width = 1 if few else 0.4
            draw_curve(ax, each.fit, each.x, request.level, kind, derivative, colour, width)
    if derivative:
        ax.axhline(0, color="0.6", linewidth=0.5, zorder=0)


def _without_transparency(ax: Axes) -> None:
    """For PostScript, which has none: a band becomes a pale tint behind the data."""
    for line in ax.lines:
        line.set_alpha(None)
    for band in ax.collections:
        *colour, alpha = np.ravel(band.get_facecolor())
        band.set(alpha=None, color=1 - alpha * (1 - np.array(colour)), zorder=0)


def _label(name: str, derivative: int, dates: bool) -> str:
    unit = ("", " per day", " per day²")[derivative] if dates else ""
    return ("", "slope of ", "curvature of ")[derivative] + name + unit


def _legend(
    figure: Figure, ax: Axes, data: Columns, groups: list[tuple[str, ...]], request: Request
) -> None:
    place: dict[str, Any] = {"loc": "outside upper center", "frameon": False}
    by = ", ".join(data.label_names)
    if len(groups) == 1:
        scale = 4 / ax.lines[0].get_markersize() if ax.lines else 1
        figure.legend(*ax.get_legend_handles_labels(), ncols=3, markerscale=scale, **place)
    elif len(groups) <= len(_COLOURS):
        band = f", with {100 * request.level:g}% {request.band} bands" if ax.collections else ""
        lines = [Line2D([], [], color=colour) for colour in _COLOURS[: len(groups)]]
        labels = [", ".join(group) or "(empty)" for group in groups]
        ncols = max(1, 90 // (8 + max(map(len, labels))))
        figure.legend(lines, labels, title=f"By {by}{band}", ncols=ncols, **place)
    else:
        figure.suptitle(f"{len(groups):,} curves, by {by}", fontsize="medium")
