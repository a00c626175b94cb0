"""The picture of a fit: its data, curve and band."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from numpy.typing import NDArray

from smoothbench.fit import BandKind, Fit, Floats, Observations

BLUE = "#005a8e"
_GRID_POINTS = 1000
_MAX_VECTOR_POINTS = 5000  # more dots than this make a PDF slow to open, so they become an image


def draw_fit(fit: Fit, data: Observations, ax: Axes | None, level: float, kind: BandKind) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # picks a backend, which a caller with axes may not want

        ax = pyplot.gca()
    draw_data(ax, data.x, data.y, crowd=len(data.x))
    draw_curve(ax, fit, data.x, level, kind)
    if data.x.dtype.kind == "M":  # whole dates would overlap
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    return ax


def draw_data(ax: Axes, x: NDArray[Any], y: Floats, crowd: int, colour: str | None = None) -> None:
    """`crowd` is the number of dots on these axes in all. The more, the smaller and paler."""
    dense = crowd > _MAX_VECTOR_POINTS
    ax.plot(
        _drawable(x),
        y,
        ".",
        color=colour or ("0.7" if dense else "0.5"),
        alpha=0.6 if colour else None,
        markersize=float(np.clip(100 / np.sqrt(crowd), 1, 4)),
        markeredgewidth=0,
        label="data",
        rasterized=dense,
        zorder=1,
    )


def draw_curve(
    ax: Axes,
    fit: Fit,
    x: NDArray[Any],
    level: float,
    kind: BandKind | None,
    derivative: int = 0,
    colour: str = BLUE,
    width: float = 1,
) -> None:
    """The fit or a derivative over the range of the data's `x`, with any `kind` of band."""
    # The data's own x catch narrow peaks, and an even grid shows the curve across gaps.
    even = x.min() + (x.max() - x.min()) * np.linspace(0, 1, _GRID_POINTS)
    grid = np.union1d(x, even)
    if kind and fit.se is not None:
        at = grid[np.linspace(0, len(grid) - 1, min(len(grid), _MAX_VECTOR_POINTS)).astype(int)]
        weights = _nearby_weights(fit, at) if kind == "prediction" else None
        ax.fill_between(
            _drawable(at),
            *fit.band(level, at, derivative, kind, weights=weights),
            color=colour,
            alpha=0.22,
            linewidth=0,
            label=f"{100 * level:g}% {kind} band",
            zorder=2,
        )
    curve = fit.predict(grid, derivative)
    ax.plot(_drawable(grid), curve, color=colour, linewidth=width, label=fit.method, zorder=3)


def _nearby_weights(fit: Fit, at: NDArray[Any]) -> Floats:
    """That of the nearest row, so that a prediction band is for observations like those drawn."""
    assert fit.curve is not None
    x, _, weights = fit.curve.observations()
    rows = np.flatnonzero(weights > 0)
    rows = rows[np.argsort(x[rows])]
    midpoints = x[rows[:-1]] + np.diff(x[rows]) / 2
    return np.asarray(weights[rows[midpoints.searchsorted(at)]])


def _drawable(x: NDArray[Any]) -> NDArray[Any]:
    """Matplotlib has an axis for dates, but none for durations: those are drawn in days."""
    return x / np.timedelta64(1, "D") if x.dtype.kind == "m" else x
