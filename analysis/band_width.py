"""Band width along x."""

from collections.abc import Iterator

from analysis._curves import along_x, logarithmic
from smoothbench.reporting import Plot, Study

ORDER = 53


def figure(study: Study) -> Iterator[Plot]:
    caption = "Mean width of the pointwise 95% bands along x, on a log scale."
    return along_x(study, "width", "Band width", caption, logarithmic)
