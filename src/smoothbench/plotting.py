"""The picture of a fit: its data, curve and band."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from smoothbench.fit import BandKind, Fit, Observations

_GRID_POINTS = 2000
_MAX_VECTOR_POINTS = 5000  # more dots than this make a PDF slow to open, so they become an image


def draw_fit(fit: Fit, data: Observations, ax: Axes | None, level: float, kind: BandKind) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # picks a backend, which a caller with axes may not want

        ax = pyplot.gca()
    # The data's own x catch narrow peaks, and an even grid shows the curve across gaps.
    first, last = data.x.min(), data.x.max()
    even = first + (last - first) * np.linspace(0, 1, _GRID_POINTS)
    grid = np.unique(np.concatenate([data.x, even]))
    dense = len(data.x) > _MAX_VECTOR_POINTS
    size = float(np.clip(100 / np.sqrt(len(data.x)), 1, 4))
    dots: dict[str, Any] = {"ms": size, "mew": 0, "rasterized": dense, "zorder": 1}
    ax.plot(_drawable(data.x), data.y, ".", color="0.5", label="data", **dots)
    if fit.se is not None:
        at = grid[np.linspace(0, len(grid) - 1, 4 * _GRID_POINTS).astype(int)] if dense else grid
        ax.fill_between(
            _drawable(at),
            *fit.band(level, at, kind=kind),
            color="#b8d8ec",
            lw=0,
            label=f"{100 * level:g}% {kind} band",
            zorder=2 if dense and kind != "prediction" else 0,
        )
    ax.plot(_drawable(grid), fit.predict(grid), color="#005a8e", lw=1, label=fit.method, zorder=3)
    return ax


def _drawable(x: NDArray[Any]) -> NDArray[Any]:
    """Matplotlib has an axis for dates, but none for durations: those are drawn in days."""
    return x / np.timedelta64(1, "D") if x.dtype.kind == "m" else x
