"""CPU time of one tuned fit, in milliseconds."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._mse import columns, draw_means, with_errors
from smoothbench.reporting import Plot, Study, Table
from smoothbench.reporting.digits import estimate

TITLE = "CPU time"
ORDER = 61
COUNTED = (
    "Times leave out set-up that replicates share, and include any second solver that a method "
    "runs: by default csaps for the smoothing spline, and cvxpy for the trend filter."
)


def table(study: Study) -> Table:
    cells = {"Time": lambda row: estimate(1000 * row.cpu_seconds, 1000 * row.cpu_seconds_se)}
    return study.table(columns(study, "cpu_seconds"), cells, notes=[with_errors(study), COUNTED])


def figure(study: Study) -> Iterator[Plot]:
    data = columns(study, "mse").assign(ok=study.summary["ok"])
    data = data.assign(cpu_ms=1000 * study.summary["cpu_seconds"]).dropna(subset="mse")

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        draw_means(study, ax, rows, "cpu_ms", linestyle="")
        ax.set_xlabel("CPU time (ms)")

    caption = "MSE against the CPU time of one tuned fit. Bars are 95% Monte Carlo intervals."
    return study.panels(data, draw, f"{caption} {COUNTED}", split=False)
