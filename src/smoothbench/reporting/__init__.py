"""Tables, figures and reports from a results folder. The files in analysis/ are written in this."""

from smoothbench.reporting.panels import Plot
from smoothbench.reporting.study import Study
from smoothbench.reporting.tables import Bold, Row, Table

__all__ = ["Bold", "Plot", "Row", "Study", "Table"]
