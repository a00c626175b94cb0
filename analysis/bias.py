"""Squared bias along x."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import along_x
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import magnitude

ORDER = 50


def scale(ax: Axes, rows: pd.DataFrame) -> None:
    """A plain log scale would be filled by Monte Carlo noise where there is no bias."""
    small = 10.0 ** magnitude(rows["variance"].median() or rows["bias2"].median())
    ax.set_yscale("symlog", linthresh=small, linscale=0.9)
    ax.set_ylim(0, max(1.3 * rows["bias2"].max(), small))


def figure(study: Study) -> Iterator[Plot]:
    caption = (
        "Squared bias along x, on a log scale that turns linear near 0, below the typical "
        "variance. With the variance it adds up to the MSE; Monte Carlo error raises it by about "
        f"1/{study.config.replicates} of the variance."
    )
    return along_x(study, "bias2", "Squared bias", caption, scale, also=["variance"])
