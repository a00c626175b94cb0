"""Variance along x."""

from collections.abc import Iterator

from analysis._curves import along_x, logarithmic
from smoothbench.reporting import Plot, Study


def figure(study: Study) -> Iterator[Plot] | None:
    if study.config.replicates == 1:
        return None
    return along_x(study, "variance", "Variance", "The variance of the fit along x.", logarithmic)
