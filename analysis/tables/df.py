"""The degrees of freedom (df) that each method reports, beside the covariance df."""

import numpy as np
import pandas as pd

from analysis._means import columns, with_errors
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import estimate, listed
from smoothbench.reporting.paired import mean_se
from smoothbench.reporting.study import has_errors

TITLE = "Degrees of freedom"


def findings(study: Study) -> list[str]:
    testable = np.array(list(has_errors(study, "df_cov").values()))
    reported, true = study.values("df"), study.values("df_cov")
    each = []
    for m, method in enumerate(study.methods):
        if not np.isnan(gaps := (true - reported)[testable, m]).any() and gaps.size:
            each.append(f"{estimate(*mean_se(gaps.mean(axis=0)))} for {study.phrase(method)}")
    opening = "On average over the scenarios, the covariance df less the reported df is"
    return [f"{opening} {listed(each)}."] if each else []


def table(study: Study) -> Table | None:
    if study.summary[["df", "df_cov"]].isna().all(axis=None):
        return None
    gaps = study.values("df_cov") - study.values("df")
    pairs = pd.MultiIndex.from_product([study.keys, study.methods], names=["scenario", "method"])
    means = [mean_se(values) for values in gaps.reshape(len(pairs), -1)]
    differences = pd.DataFrame(means, pairs, ["difference", "difference_se"]).reset_index()
    data = columns(study, "df", "df_cov").merge(differences)
    data["difference"] = data["difference"].where(data["df"].notna() & data["df_cov"].notna())
    data["difference_se"] = data["difference_se"].where(data["df_cov_se"].notna())
    return study.table(
        data,
        {
            "Reported": lambda row: estimate(row.df, row.df_se),
            "Covariance": lambda row: estimate(row.df_cov, row.df_cov_se),
            "Difference": lambda row: estimate(row.difference, row.difference_se),
        },
        notes=[
            with_errors(study.config.replicates),
            "The covariance df also counts what a method learns from y by tuning, so it is "
            "comparable across methods. A positive difference means that the reported df is "
            "too low.",
            *study.reasons("df", "df_cov", "df_cov_se"),
        ],
    )
