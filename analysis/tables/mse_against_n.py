"""The rate at which the error falls with the sample size."""

import numpy as np
import pandas as pd

from analysis._means import families
from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import estimate
from smoothbench.reporting.paired import log_slope
from smoothbench.reporting.study import COUNTS, legend_of, marked

TITLE = "Rates of convergence"


def table(study: Study) -> Table | None:
    values, rows, records = study.values(study.measure), [], []
    for family in families(study):
        first, cells = family["scenario"].iloc[0], []
        counts = study.summary[study.summary["scenario"].isin(family["scenario"])]
        totals = counts.groupby("method")[COUNTS].sum()
        for m, method in enumerate(study.methods):
            slope, se = log_slope(family["n"].to_numpy(float), values[family.index, m])
            se = se if study.testable[first] else np.nan
            cells.append(marked(estimate(slope, se), totals.loc[method]))
            keys = family.iloc[0][["function", "noise", "design"]].to_dict()
            level = ", ".join(study.sizes(first)[1:])
            records.append(
                keys | {"level": level, "method": method, "slope": slope, "slope_se": se}
            )
        sizes = f"{family['n'].min()} to {family['n'].max()}"
        rows.append(Row([sizes, *study.stub(first)[1:]], cells, study.setting(first)))
    caption = f"The least-squares slope of log {study.measure_name(study.measure)} on log n."
    notes = ["Monte Carlo standard errors are in parentheses.", *legend_of(rows)]
    heads = [study.label(method) for method in study.methods]
    return Table(study.stubs, heads, rows, pd.DataFrame(records), caption, notes)
