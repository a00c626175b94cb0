"""Fits that failed, and methods that did not apply."""

from collections.abc import Iterator

from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import counted, listed

ORDER = 0
LONGEST_MESSAGE = 160


def findings(study: Study) -> Iterator[str]:
    counts = study.summary.groupby("method", sort=False)["failures"].sum()
    if counts.any():
        each = [f"{count:,} of {study.names([name])}" for name, count in counts.items() if count]
        yield (
            f"{counts.sum():,} of {counted(len(study.fits), 'fit')} failed: {listed(each)}. "
            "Means over the surviving fits are marked †, and are neither ranked nor tested."
        )


def table(study: Study) -> Table:
    missing = study.fits[study.fits["status"] != "ok"]
    data = (
        missing.groupby(["method", "status", "scenario"], sort=False)
        .agg(
            fits=("replicate", "size"),
            first_replicate=("replicate", "first"),
            message=("message", "first"),
        )
        .reset_index()
    )
    rows = []
    for (method, status), cases in data.fillna("").groupby(["method", "status"], sort=False):
        first = cases.iloc[0]
        message = first["message"][:LONGEST_MESSAGE] + "..." * (
            len(first["message"]) > LONGEST_MESSAGE
        )
        where = f"{study.describe(first['scenario'])}, replicate {first['first_replicate']}"
        cells = [f"{cases['fits'].sum():,}", str(len(cases)), f"{where}: {message}"]
        rows.append(Row([str(status).replace("_", " ")], cells, study.names([method])))
    notes = ["A method that does not apply has not failed. The CSV file lists every scenario."]
    return Table(["Status"], ["Fits", "Scenarios", "First case"], rows, data, notes=notes)
