"""The fits to real data, with pointwise 95% bands for the methods that give them."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import draw_fit, gallery
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.text import literal

TITLE = "Fits to real data"


def figure(study: Study) -> Iterator[Plot] | None:
    entries = {entry.name: entry for entry in study.config.applications}
    if not entries:
        return None

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        entry = entries[rows["application"].iloc[0]]
        draw_fit(study, ax, rows.infer_objects(), band=True)
        ax.set(xlabel=literal(entry.x_label or entry.x), ylabel=literal(entry.y_label or entry.y))

    data = pd.concat(study.application_curve(name).astype({"x": object}) for name in entries)
    shown = data[["application", "method", "x", "y", "fitted", "se"]]
    return gallery(study, shown, "application", lambda name, _: study.label(name), draw)
