"""MSE against the reported degrees of freedom (df), along each method's path."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import OVERLAID
from smoothbench.reporting import Plot, Study

TITLE = "MSE against df"
HEADROOM = 4


def figure(study: Study) -> Iterator[Plot]:
    tuned = study.summary[["scenario", "method", "df", "mse", "mse_se"]]
    tuned = tuned.merge(study.paths[["scenario", "method"]].drop_duplicates())
    data = pd.concat([study.paths.assign(point="path"), tuned.assign(point="tuned")])

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        path, chosen = rows[rows["point"] == "path"], rows[rows["point"] == "tuned"]
        study.lines(ax, path, "df", "mse", marker=True, markevery=[])
        study.lines(ax, chosen, "df", "mse", marker=True, label=None, markeredgecolor="white")
        # The far ends of a path would flatten the part in which methods differ.
        lowest = path.groupby("method")["mse"].min()
        top = min(HEADROOM * max(lowest.max(), chosen["mse"].max()), 1.1 * rows["mse"].max())
        near = rows.loc[rows["mse"] <= top, "df"]
        ax.set(xscale="log", yscale="log", xlabel="df", ylabel="MSE")
        ax.set(xlim=(near.min() / 1.2, near.max() * 1.1), ylim=(0.85 * rows["mse"].min(), top))

    caption = (
        "The MSE against the reported degrees of freedom (df) along each method's path. "
        "Markers show the mean df and MSE as tuned; they can lie off the curve, since the choice "
        "varies between replicates."
    )
    return study.panels(data, draw, " ".join([caption, OVERLAID, *study.reasons("path")]))
