"""Squared bias along x."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import along_x
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import magnitude

TITLE = "Squared bias"


def figure(study: Study) -> Iterator[Plot] | None:
    if study.config.replicates == 1:
        return None
    typical = study.summary.groupby("scenario")["variance"].median()

    # A plain log scale would be filled by Monte Carlo noise where there is no bias.
    def scale(ax: Axes, rows: pd.DataFrame) -> None:
        small = 10.0 ** magnitude(typical[rows["scenario"].iloc[0]] or rows["bias2"].median())
        ax.set_yscale("symlog", linthresh=small, linscale=0.9)
        ax.set_ylim(0, max(1.3 * rows["bias2"].max(), small))

    caption = (
        "The squared bias along x. The log scale turns linear below its first positive tick, "
        "which is near the typical variance. Monte Carlo error raises the values by about "
        f"1/{study.config.replicates} of the variance."
    )
    return along_x(study, "bias2", "Squared bias", caption, scale)
