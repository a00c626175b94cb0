"""CPU time of one tuned fit, in milliseconds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._mse import columns, draw_means
from smoothbench.reporting import Plot, Study, Table

TITLE = "CPU time"
ORDER = 61
COUNTED = (
    "Times leave out set-up that replicates share, and include any second solver that a method "
    "runs: by default csaps for the smoothing spline, and cvxpy for the trend filter."
)


def times(study: Study) -> pd.DataFrame:
    """Quartiles in milliseconds. A mean would carry the warm-up of each process's first fit."""
    seconds = study.fits.groupby(["scenario", "method"])["cpu_seconds"]
    shares = {"cpu_ms_low": 0.25, "cpu_ms": 0.5, "cpu_ms_high": 0.75}
    return pd.DataFrame({k: 1000 * seconds.quantile(q) for k, q in shares.items()}).reset_index()


def table(study: Study) -> Table:
    def cell(row: Any) -> str:
        places = max(0, 1 - int(np.floor(np.log10(row.cpu_ms)))) if row.cpu_ms > 0 else 0
        return (
            f"{row.cpu_ms:.{places}f} [{row.cpu_ms_low:.{places}f}, {row.cpu_ms_high:.{places}f}]"
        )

    data = study.summary[["scenario", "method"]].merge(times(study))
    return study.table(
        data, {"Time": cell}, notes=["Medians, with quartiles in brackets.", COUNTED]
    )


def figure(study: Study) -> Iterator[Plot]:
    data = columns(study, "mse").assign(ok=study.summary["ok"])
    data = data.merge(times(study)).dropna(subset="mse")

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        draw_means(study, ax, rows, "cpu_ms", linestyle="")
        ax.set_xlabel("CPU time (ms)")

    caption = "MSE against the median CPU time of a tuned fit. Bars are 95% Monte Carlo intervals."
    return study.panels(data, draw, f"{caption} {COUNTED}", split=False)
