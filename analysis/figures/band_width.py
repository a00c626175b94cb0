"""Band width along x."""

from collections.abc import Iterator

from analysis._curves import along_x, logarithmic
from smoothbench.reporting import Plot, Study


def figure(study: Study) -> Iterator[Plot]:
    caption = "The mean width of the pointwise 95% bands along x."
    return along_x(study, "width", "Band width", caption, logarithmic)
