"""A figure of the data, the fit and its band."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from numpy.typing import NDArray

from smoothbench.fit import Fit, Floats

_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "date.converter": "concise",
    "font.size": 8,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "text.parse_math": False,  # A column may be called "cost in $ (2020 $)".
}
_GRID_POINTS = 2000
_MAX_VECTOR_POINTS = 5000


def check_format(path: Path) -> None:
    if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot {path}: end the name in .pdf, .png, .svg or .eps")


def draw(
    path: Path, x: NDArray[Any], y: Floats, fit: Fit, level: float, labels: tuple[str, str, str]
) -> None:
    """Save a figure 140 mm wide. `labels` name x, y and the method."""
    # The data's own x catch narrow peaks, and an even grid shows the curve across gaps.
    ends = x.min(), x.max()
    even = ends[0] + (ends[1] - ends[0]) * np.linspace(0, 1, _GRID_POINTS)
    grid = np.sort(np.concatenate([x, even]))
    dense = len(x) > _MAX_VECTOR_POINTS
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(5.51, 3.4), layout="constrained")
        axes = figure.subplots()
        size = float(np.clip(100 / np.sqrt(len(x)), 1, 4))
        axes.plot(x, y, ".", color="0.5", ms=size, mew=0, label="data", rasterized=dense, zorder=1)
        if fit.se is not None:
            at = (
                grid[np.linspace(0, len(grid) - 1, 4 * _GRID_POINTS).astype(int)] if dense else grid
            )
            band = f"{100 * level:g}% pointwise band"
            axes.fill_between(
                at, *fit.band(level, at), color="#b8d8ec", lw=0, label=band, zorder=2 * dense
            )
        axes.plot(grid, fit.predict(grid), color="#005a8e", lw=1, label=labels[2], zorder=3)
        axes.set(xlabel=labels[0], ylabel=labels[1])
        figure.legend(loc="outside upper center", ncols=3, frameon=False, markerscale=4 / size)
        figure.savefig(path, dpi=300)
