"""Mean squared error at the best λ on each method's path, picked with the true function."""

from analysis._mse import mse_table
from smoothbench.reporting import Study, Table

TITLE = "MSE at the best λ"
ORDER = 21


def table(study: Study) -> Table | None:
    if study.summary["mse_oracle"].isna().all():
        return None
    note = (
        "Only λ is picked with the truth, among the tuned fit and those on the path with df at "
        "most 0.75 n; any other setting stays as the method chose it."
    )
    return mse_table(study, "mse_oracle", note)
