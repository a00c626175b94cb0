"""Coverage and width of the pointwise 95% bands, averaged over x."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import along_x
from analysis._mse import columns, with_errors
from smoothbench.reporting import Plot, Study, Table
from smoothbench.reporting.digits import estimate, listed, span

ORDER = 52


def findings(study: Study) -> Iterator[str]:
    data = study.summary[study.summary["ok"] == study.config.replicates].dropna(subset="coverage")
    ranges = [
        span(100 * rows["coverage"], 100 * rows["coverage_se"], "%") + f" for {study.names([name])}"
        for name, rows in data.groupby("method", sort=False)
    ]
    if ranges:
        yield f"Averaged over x, the nominal 95% bands cover {listed(ranges)}."


def table(study: Study) -> Table | None:
    data = columns(study, "coverage", "width")
    data = data[data["method"].isin(data.dropna(subset="coverage")["method"])]
    cells = {
        "Coverage, %": lambda row: estimate(100 * row.coverage, 100 * row.coverage_se),
        "Width": lambda row: estimate(row.width, row.width_se),
    }
    return study.table(data, cells, notes=[with_errors(study), *study.reasons("coverage")])


def shares(ax: Axes, _: pd.DataFrame) -> None:
    ax.axhline(0.95, color="black", linewidth=0.4, zorder=1)
    ax.set_ylim(-0.03, 1.03)


def figure(study: Study) -> Iterator[Plot]:
    caption = "Coverage of the pointwise 95% bands along x. The thin line is the nominal level."
    return along_x(study, "coverage", "Coverage", caption, shares)
