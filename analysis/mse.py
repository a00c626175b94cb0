"""Mean squared error (MSE) of each method, as tuned from the data."""

from analysis._mse import mse_table
from smoothbench.reporting import Study, Table

ORDER = 20


def table(study: Study) -> Table:
    return mse_table(study, "mse")
