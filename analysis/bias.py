"""Squared bias along x."""

from collections.abc import Iterator

from analysis._curves import along_x
from smoothbench.reporting import Plot, Study

ORDER = 50


def figure(study: Study) -> Iterator[Plot]:
    caption = (
        "Squared bias along x. With the variance it adds up to the MSE, and Monte Carlo error "
        f"raises it by about 1/{study.config.replicates} of the variance."
    )
    return along_x(study, "bias2", "Squared bias", caption)
