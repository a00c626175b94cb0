"""The coverage and width of the pointwise 95% bands, averaged over x."""

from analysis._means import columns, with_errors
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import estimate, listed, span


def findings(study: Study) -> list[str]:
    data = study.summary[study.summary["ok"] == study.config.replicates].dropna(subset="coverage")
    ranges = [
        span(100 * rows["coverage"], 100 * rows["coverage_se"], "%") + f" for {study.names([name])}"
        for name, rows in data.groupby("method", sort=False)
    ]
    return [f"The coverage is {listed(ranges)}."] if ranges else []


def table(study: Study) -> Table | None:
    data = columns(study, "coverage", "width")
    data = data[data["method"].isin(data.dropna(subset="coverage")["method"])]
    cells = {
        "Coverage (%)": lambda row: estimate(100 * row.coverage, 100 * row.coverage_se),
        "Width": lambda row: estimate(row.width, row.width_se),
    }
    return study.table(
        data, cells, notes=[with_errors(study.config.replicates), *study.reasons("coverage")]
    )
