"""Mean squared error (MSE) of each method, as tuned from the data."""

from collections.abc import Iterator

from analysis._mse import best_marks, mse_table
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import counted, listed, span

TITLE = "MSE"
ORDER = 20


def findings(study: Study) -> Iterator[str]:
    best = best_marks(study, "mse").query("among_best")
    complete = study.summary[study.summary["ok"] == study.config.replicates]
    if len(best):
        counts = best["method"].value_counts().items()
        each = [f"{study.names([method])} in {count}" for method, count in counts]
        yield (
            f"Of {counted(len(study.keys), 'scenario')}, the lowest MSE, or one that cannot be "
            f"told from it, is that of {listed(each)}."
        )
    elif len(study.methods) == 1 and len(complete):
        errors = span(complete["mse"], complete["mse_se"])
        yield f"The MSE of {study.names(study.methods)} is {errors}."


def table(study: Study) -> Table:
    return mse_table(study, "mse")
