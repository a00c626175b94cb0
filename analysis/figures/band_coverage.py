"""Coverage at each x. It is never averaged over x, which would hide where a band always misses."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import broken, fixed_grid, on_domain
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.text import literal

TITLE = "Coverage along x"
PITCH = 1.5  # from one method's strip to the next, whose height is 1


def figure(study: Study) -> Iterator[Plot]:
    data = study.pointwise[["scenario", "method", "x", "coverage"]].dropna()
    floors = {method: -PITCH * i for i, method in enumerate(data["method"].unique())}

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        for method, own in rows.groupby("method", sort=False):
            x, y = broken(own["x"], own["coverage"] + floors[method])
            label = literal(study.label(str(method)))
            ax.plot(x, y, color=study.look(str(method)).colour, linewidth=0.5, label=label)
        for floor in floors.values():
            ax.axhspan(floor, floor + 0.95, color="0.93", linewidth=0, zorder=0)
        ax.set_yticks(np.add.outer(list(floors.values()), [0, 1]).ravel(), ["0", "1"] * len(floors))
        ax.set_ylabel("Coverage")
        on_domain(study, ax, rows)

    caption = (
        "The coverage of the pointwise 95% bands at each x. Each method has a strip, in the order "
        "of the legend, which is shaded up to the nominal 0.95."
    )
    notes = [caption, *fixed_grid(study), *study.reasons("coverage")]
    return study.panels(data, draw, " ".join(notes), height=max(2.9 * len(floors), 5), split=False)
