"""Band width along x."""

from collections.abc import Iterator

from analysis._curves import along_x
from smoothbench.reporting import Plot, Study

ORDER = 53


def figure(study: Study) -> Iterator[Plot]:
    return along_x(study, "width", "Band width", "Mean width of the pointwise 95% bands along x.")
