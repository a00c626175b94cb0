"""The error against the sample size."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._means import columns, draw_means, families
from smoothbench.reporting import Plot, Study

TITLE = "Error against n"


def figure(study: Study) -> Iterator[Plot] | None:
    if not (found := families(study)):
        return None
    data = columns(study, study.measure).assign(ok=study.summary["ok"]).dropna(subset=study.measure)
    data = pd.concat(found)[["scenario", "family", "n"]].merge(data)

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        draw_means(study, ax, rows, "n")
        ax.set_xticks(sizes := rows["n"].unique(), map(str, sizes))
        ax.set_xlabel("n")

    name = study.measure_name(study.measure)
    caption = f"The {name} against the sample size. Bars are 95% Monte Carlo intervals."
    return study.panels(data, draw, caption, "family", str)
