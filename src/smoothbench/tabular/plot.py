"""A figure of the data and the fits: a panel for each y column and each of its derivatives."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from smoothbench.fit import Observations
from smoothbench.plotting import draw_fit
from smoothbench.tabular.dates import NO_DAY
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
_COLOURS = "#005a8e", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_GRID_POINTS = 1000
_MAX_VECTOR_POINTS = 5000


def check(path: Path, panels: int) -> None:
    if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot {path}: end the name in .pdf, .png, .svg or .eps")
    if panels > MAX_PANELS:
        raise ValueError(f"--plot has room for {MAX_PANELS} columns and derivatives in all")


def draw(path: Path, data: Columns, series: list[Series], request: Request) -> None:
    """Save a figure 140 mm wide."""
    names = dict.fromkeys(each.name for each in series)
    panels = [(name, derivative) for name in names for derivative in (0, *request.derivatives)]
    groups = {group: i for i, group in enumerate(dict.fromkeys(each.group for each in series))}
    dates = data.x.dtype.kind == "M"
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(5.51, 2 + 1.4 * len(panels)), layout="constrained")
        column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for ax, (name, derivative) in zip(column, panels, strict=True):
            for each in series:
                if each.name == name and each.fit:
                    _draw_series(ax, each, derivative, request, groups, len(data.x))
            if derivative:
                ax.axhline(0, color="0.6", lw=0.5, zorder=0)
            ax.set_ylabel(_label(name, derivative, "day" if dates else data.names[0]))
        column[-1].set_xlabel(data.names[0])
        if dates and (data.x.astype("M8[D]") == NO_DAY.to_datetime64()).all():
            short = np.ptp(data.x) < np.timedelta64(10, "m")
            column[-1].xaxis.set_major_formatter(DateFormatter("%H:%M:%S" if short else "%H:%M"))  # type: ignore[no-untyped-call]
        _legend(figure, column[0], data, list(groups), request)
        figure.align_ylabels()
        figure.savefig(path, dpi=300)


def _draw_series(
    ax: Axes,
    series: Series,
    derivative: int,
    request: Request,
    groups: dict[tuple[str, ...], int],
    rows: int,
) -> None:
    fit = series.fit
    assert fit is not None
    if len(groups) == 1 and derivative == 0:
        draw_fit(fit, Observations(series.x, series.y, series.y), ax, request.level, request.band)
        return
    few = len(groups) <= len(_COLOURS)
    colour = _COLOURS[groups[series.group] if few else 0]
    if derivative == 0:
        size = float(np.clip(100 / np.sqrt(rows), 1, 4))
        dots: dict[str, Any] = {"ms": size, "mew": 0, "rasterized": rows > _MAX_VECTOR_POINTS}
        ax.plot(
            series.x, series.y, ".", color=colour if few else "0.6", alpha=0.5, zorder=1, **dots
        )
    # The data's own x catch narrow peaks, and an even grid shows the curve across gaps.
    x = np.sort(series.x)
    even = x[0] + (x[-1] - x[0]) * np.linspace(0, 1, _GRID_POINTS if few else 100)
    at = np.union1d(x[:: 1 + len(x) // _MAX_VECTOR_POINTS], even)
    if few and fit.se is not None:
        band = fit.band(request.level, at, derivative, request.band_for(derivative))
        ax.fill_between(at, *band, color=colour, alpha=0.25, lw=0, zorder=2)
    ax.plot(at, fit.predict(at, derivative), color=colour, lw=1 if few else 0.4, zorder=3)


def _label(name: str, derivative: int, per: str) -> str:
    if derivative == 0:
        return name
    return f"{name} per {per}" if derivative == 1 else f"{name}, derivative {derivative}"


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
