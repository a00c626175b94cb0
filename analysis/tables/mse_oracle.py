"""The MSE at the best λ on each method's path, picked with the true function."""

from analysis._means import measure_table
from smoothbench.reporting import Study, Table

TITLE = "MSE at the best λ"


def table(study: Study) -> Table | None:
    if study.summary["mse_oracle"].isna().all():
        return None
    note = (
        "Only λ is picked with the truth, from the tuned fit and the method's path; "
        "any other setting stays as the method chose it."
    )
    return measure_table(study, "mse_oracle", "", note)
