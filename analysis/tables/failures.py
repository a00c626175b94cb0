"""The fits that failed, and those to which a method did not apply."""

from textwrap import shorten

from smoothbench.reporting import Row, Study, Table

LONGEST_MESSAGE = 160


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
        message = shorten(first["message"], LONGEST_MESSAGE, placeholder="...")
        where = f"{study.describe(first['scenario'])}, replicate {first['first_replicate']}"
        cells = [f"{cases['fits'].sum():,}", str(len(cases)), f"{where}: {message}"]
        rows.append(Row([str(status).replace("_", " ")], cells, study.label(str(method))))
    notes = ["A method that does not apply has not failed."]
    return Table(["Status"], ["Fits", "Scenarios", "First case"], rows, data, notes=notes)
