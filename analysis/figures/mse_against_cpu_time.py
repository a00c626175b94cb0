"""The error against the CPU time of a fit."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._means import columns, draw_means, times, what_is_timed
from smoothbench.reporting import Plot, Study

TITLE = "Error against CPU time"


def figure(study: Study) -> Iterator[Plot]:
    data = columns(study, study.measure).assign(ok=study.summary["ok"]).dropna(subset=study.measure)
    data = data.merge(times(study.fits, "scenario", "method")).query("cpu_ms > 0")

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        draw_means(study, ax, rows, "cpu_ms", linestyle="")
        ax.set_xlabel("CPU time (ms)")

    caption = (
        f"The {study.measure_name(study.measure)} against the median CPU time of a fit. "
        f"Bars are 95% Monte Carlo intervals. {what_is_timed(study)}"
    )
    return study.panels(data, draw, caption, split=False)
