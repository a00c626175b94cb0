"""Drawing along x: single fits over their data, and averages over replicates."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smoothbench.reporting import Plot, Study
from smoothbench.reporting.metrics import even_parts
from smoothbench.reporting.panels import Draw, Panel, pages
from smoothbench.reporting.style import DATA_GREY

BINS = 100
MOST_VECTOR_POINTS = 3000
OVERLAID = "Methods that agree closely lie on top of one another."
NEUTRAL = "Replicate 1 is shown, a rule fixed before any fit was seen."


def broken(x: Any, *ys: Any) -> list[Any]:
    """x and each y, with NaN in every wide gap of x, so that no line is drawn across it."""
    x = np.asarray(x)
    steps = np.diff(x).astype(float)
    wide = (steps > 0.08 * steps.sum()) & (steps > 8 * steps.mean()) if len(steps) else steps
    gaps = np.flatnonzero(wide) + 1
    return [
        np.insert(x, gaps, x[gaps]),
        *(np.insert(np.asarray(y, float), gaps, np.nan) for y in ys),
    ]


def draw_fit(study: Study, ax: Axes, rows: pd.DataFrame, band: bool = False) -> None:
    """One method's fit over the data, and over the truth if it is known."""
    look, many = study.look(rows["method"].iloc[0]), len(rows) > MOST_VECTOR_POINTS
    x, y = rows["x"].to_numpy(), rows["y"].to_numpy()
    dots = {"marker": ".", "markersize": 4 if len(x) < 300 else 2.4, "markeredgewidth": 0}
    grey = "0.5" if band else DATA_GREY
    ax.plot(x, y, linestyle="", color=grey, label="Data", rasterized=many, **dots)  # type: ignore[arg-type]
    if "truth" in rows:
        ax.plot(*broken(x, rows["truth"]), color="black", linewidth=0.35, label="Truth")
    x, fitted, se = broken(x, rows["fitted"], rows["se"])
    if band and not np.isnan(se).all():
        limits = fitted - 1.96 * se, fitted + 1.96 * se
        ax.fill_between(x, *limits, color=look.tint, linewidth=0, rasterized=many)
    if look.dashes:  # a hairline under the dashes, or their gaps would hide the fit's wiggles
        ax.plot(x, fitted, color=look.colour, linewidth=0.3)
    ax.plot(x, fitted, **look.line)
    # Limits come from the data alone, so that all methods are seen on one scale.
    pad = 0.08 * (np.ptp(y) or 1)
    ax.set(xlabel="x", ylabel="y", ylim=(y.min() - pad, y.max() + pad))


def gallery(
    study: Study,
    data: pd.DataFrame,
    by: str,
    title: Callable[[str, str], str],
    draw: Callable[[Axes, pd.DataFrame], None],
    caption: str = "",
) -> Iterator[Plot]:
    """A panel for each method. Each value of `by` starts a new row."""
    count = data["method"].nunique()
    columns = 2 if count == data[by].nunique() * 4 == 4 else even_parts(count, 4)[0].stop
    panels: list[Panel | None] = []
    for key, block in data.groupby(by, sort=False):
        for method, rows in block.groupby("method", sort=False):
            missing = " (no fit)" * bool(rows["fitted"].isna().all())
            lines = [f"{study.names([method])}{missing}", title(str(key), str(method))]
            panels.append(("\n".join(filter(None, lines)), rows))
        panels += [None] * (-len(panels) % columns * (count > 1))
    return pages(
        study.journal, panels, draw, columns if count > 1 else min(len(panels), 3), caption
    )


def along_x(study: Study, measure: str, ylabel: str, caption: str, scale: Draw) -> Iterator[Plot]:
    """A column of pointwise.csv, averaged in narrow bins. `scale` sets up each y axis."""
    data = study.pointwise[["scenario", "method", "x", measure]].dropna()
    bins = np.floor(data["x"].to_numpy() * BINS)
    data = data.groupby(["scenario", "method", bins], sort=False).mean()
    data = data.droplevel(2).reset_index()

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        study.lines(ax, rows, "x", measure, linewidth=0.7)
        for line in ax.lines:
            line.set_data(*broken(line.get_xdata(), line.get_ydata()))
        scale(ax, rows)
        ax.set(xlabel="x", ylabel=ylabel, xlim=(0, 1))

    notes = [caption, f"Values are averaged in bins of width {1 / BINS:g}.", OVERLAID]
    return study.panels(data, draw, " ".join(notes + study.reasons(measure)))


def logarithmic(ax: Axes, _: pd.DataFrame) -> None:
    if ax.dataLim.y1 > 0:
        ax.set_yscale("log", nonpositive="mask")
