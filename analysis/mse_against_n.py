"""Slope of log MSE on log n."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._mse import columns, draw_means
from smoothbench.reporting import Plot, Study, Table
from smoothbench.reporting.digits import estimate, listed
from smoothbench.reporting.paired import log_slope
from smoothbench.reporting.study import COUNTS

TITLE = "MSE against n"
ORDER = 60


def families(study: Study) -> list[pd.DataFrame]:
    """Sets of scenarios that differ only in n."""
    groups = study.scenarios.groupby(["function", "noise", "design", study.level], sort=False)
    return [family.sort_values("n") for _, family in groups if len(family) > 1]


def table(study: Study) -> Table | None:
    counts = study.summary.set_index(["method", "scenario"])[COUNTS].T.to_dict()
    rows = []
    for family in families(study):
        for m, method in enumerate(study.methods):
            losses = study.values("mse")[family.index, m]
            total = {k: sum(counts[method, key][k] for key in family["scenario"]) for k in COUNTS}
            slope, se = log_slope(family["n"].to_numpy(float), losses)
            se = se if study.testable[family["scenario"].iloc[0]] else np.nan
            total["ok"] *= not np.isnan(slope)
            keys = {"scenario": family["scenario"].iloc[0], "method": method}
            rows.append(keys | {"slope": slope, "slope_se": se} | total)
    if not rows:
        return None
    sizes = listed([str(n) for n in sorted(study.config.sample_sizes)])
    note = f"Least squares over n = {sizes}, with Monte Carlo standard errors in parentheses."
    cells = {"Slope": lambda row: estimate(row.slope, row.slope_se)}
    result = study.table(pd.DataFrame(rows), cells, notes=[note, *study.reasons("mse_se")])
    del result.stubs[0], result.data["n"], result.data["scenario"]
    del result.data["snr" if study.level == "sigma" else "sigma"]
    for row in result.rows:
        del row.stub[0]
    return result


def figure(study: Study) -> Iterator[Plot] | None:
    if not families(study):
        return None
    first = {key: f["scenario"].iloc[0] for f in families(study) for key in f["scenario"]}
    data = columns(study, "mse").assign(n=study.summary["n"], ok=study.summary["ok"])
    data = data.assign(family=data["scenario"].map(first)).dropna(subset="mse")

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        draw_means(study, ax, rows.sort_values("n", kind="stable"), "n")
        sizes = sorted(study.config.sample_sizes)
        ax.set_xticks(sizes, map(str, sizes))
        ax.set_xlabel("n")

    caption = "MSE against the sample size, on log scales. Bars are 95% Monte Carlo intervals."
    return study.panels(
        data, draw, caption, "family", lambda key: f"{study.setting(key)}\n{study.sizes(key)[1]}"
    )
