"""Drawing along x: single fits over their data, and averages over replicates."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import even_parts
from smoothbench.reporting.panels import Draw, Panel, pages
from smoothbench.reporting.style import DATA_GREY

BINS = 100
MOST_VECTOR_POINTS = 3000
OVERLAID = "A curve that another would hide is drawn wide and pale."
NEUTRAL = "The data are those of the first replicate."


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


def draw_data(ax: Axes, rows: pd.DataFrame, truth_width: float = 0.35) -> None:
    """The data, and the truth if it is known. They set the limits, so all methods share them."""
    x, y = rows["x"].to_numpy(), rows["y"].to_numpy()
    dots = {"marker": ".", "markersize": 4 if len(x) < 300 else 2.4, "markeredgewidth": 0}
    dots["rasterized"] = len(x) > MOST_VECTOR_POINTS
    ax.plot(x, y, linestyle="", color=DATA_GREY if "truth" in rows else "0.5", label="Data", **dots)  # type: ignore[arg-type]
    if "truth" in rows:
        ax.plot(*broken(x, rows["truth"]), color="black", linewidth=truth_width, label="Truth")
    pad = 0.08 * (np.ptp(y) or 1)
    ax.set(xlabel="x", ylabel="y", ylim=(y.min() - pad, y.max() + pad))


def draw_fit(study: Study, ax: Axes, rows: pd.DataFrame, band: bool = False) -> None:
    """One method's fit over the data. An exhibit's variant has the colour of its method."""
    method = rows["method"].iloc[0]
    kin = [m.name for m in study.config.methods if m.plugin == study.entries[method].plugin]
    look = study.look(method if method in kin or not kin else kin[0])
    draw_data(ax, rows)
    x, fitted, se = broken(rows["x"], rows["fitted"], rows["se"])
    if band and not np.isnan(se).all():
        limits, many = (fitted - 1.96 * se, fitted + 1.96 * se), len(x) > MOST_VECTOR_POINTS
        ax.fill_between(x, *limits, color=look.pale(), linewidth=0, rasterized=many)
    ax.plot(x, fitted, color=look.colour)  # solid, as dashes would hide the fit's wiggles


def gallery(
    study: Study,
    data: pd.DataFrame,
    by: str,
    title: Callable[[str, str], str],
    draw: Callable[[Axes, pd.DataFrame], None],
    caption: str = "",
) -> Iterator[Plot]:
    """A panel for each method. Each value of `by` starts a row, or with few methods a column."""
    blocks = []
    for key, block in data.groupby(by, sort=False):
        own: list[Panel | None] = []
        for method, rows in block.groupby("method", sort=False):
            missing = " (no fit)" if rows["fitted"].isna().all() else ""
            lines = [study.label(str(method)) + missing, title(str(key), str(method))]
            own.append(("\n".join(filter(None, lines)), rows))
        blocks.append(own)
    count = max(map(len, blocks), default=0)
    if not count:
        return iter([])
    columns = 2 if (count, len(blocks)) == (4, 1) else even_parts(count, 4)[0].stop
    panels = [panel for own in blocks for panel in own + [None] * (-len(own) % columns)]
    if count <= 2 and all(len(own) == count for own in blocks) and len(blocks) in (3, 4):
        panels, columns = [own[m] for m in range(count) for own in blocks], len(blocks)
    elif count == 1:
        columns = min(len(blocks), 3)
    height = 13 if columns == 2 and len(panels) <= 4 else 8.5
    return pages(
        study.journal,
        panels,
        draw,
        columns,
        caption,
        height * 7 / study.journal.font_size_pt,
        study.view.width,
    )


def on_domain(study: Study, ax: Axes, rows: pd.DataFrame) -> None:
    scenario = study.settings_of[rows["scenario"].iloc[0]]
    ax.set(xlabel="x", xlim=(scenario["lower"], scenario["upper"]))


def fixed_grid(study: Study) -> list[str]:
    note = "Where the design is redrawn, values are taken on a fixed grid."
    return [note] if study.scenarios["redrawn"].any() else []


def along_x(study: Study, measure: str, ylabel: str, caption: str, scale: Draw) -> Iterator[Plot]:
    """A column of pointwise.csv, averaged in narrow bins. `scale` sets up each y axis."""
    data = study.pointwise[["scenario", "method", "x", measure]].dropna()
    ends = study.scenarios.set_index("scenario").loc[data["scenario"], ["lower", "upper"]]
    lower, upper = ends.to_numpy(float).T
    bins = np.minimum((data["x"].to_numpy() - lower) / (upper - lower) * BINS // 1, BINS - 1)
    data = data.groupby(["scenario", "method", bins], sort=False).mean().droplevel(2).reset_index()

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        study.lines(ax, rows, "x", measure, linewidth=0.65)
        for line in ax.lines:
            line.set_data(*broken(line.get_xdata(), line.get_ydata()))
        scale(ax, rows)
        on_domain(study, ax, rows)
        ax.set_ylabel(ylabel)

    notes = [caption, f"Values are averaged over {BINS} equal bins of x.", OVERLAID]
    return study.panels(data, draw, " ".join(notes + fixed_grid(study) + study.reasons(measure)))


def logarithmic(ax: Axes, _: pd.DataFrame) -> None:
    if ax.dataLim.y1 > 0:
        ax.set_yscale("log", nonpositive="mask")
