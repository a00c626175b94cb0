"""Degrees of freedom (df) as each method reports them, beside the covariance df."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis._mse import columns, with_errors
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import counted, estimate, listed, number, span
from smoothbench.reporting.paired import mean_se

TITLE = "Degrees of freedom"
ORDER = 40


def findings(study: Study) -> Iterator[str]:
    testable = np.array(list(study.testable.values()))
    opening, others = "", []
    for method in sorted(study.methods, key=lambda name: name != study.config.claim):
        reported, true = (study.values(k)[:, study.methods.index(method)] for k in ("df", "df_cov"))
        whole = ~np.isnan(reported + true).any(axis=1) & testable
        if not whole.any():
            continue
        reported, true = reported[whole], true[whole]
        gap, se = mean_se((true - reported).mean(axis=0))
        if opening:
            others.append(f"{estimate(gap, se)} for {study.label(method)}")
            continue
        verb = "understates" if gap > 0 else "overstates"
        clear = abs(gap) > stdtrit(true.shape[1] - 1, 0.975) * se
        opening = (
            f"The df that {study.label(method)} reports {verb if clear else 'cannot be told from'} "
            f"its covariance df: {number(reported.mean(), se)} against {number(true.mean(), se)} "
            f"on average over {counted(len(true), 'scenario')}, "
            f"a difference of {estimate(gap, se)}."
        )
        if len(true) > 1:
            gaps, errors = zip(*map(mean_se, true - reported), strict=True)
            opening += f" By scenario it runs from {span(gaps, errors)}."
    if opening:
        yield opening + (f" The mean difference is {listed(others)}." if others else "")


def table(study: Study) -> Table:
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
            with_errors(study),
            "The covariance df also counts what a method learns from y by tuning, so it is "
            "comparable across methods. A positive difference means that the reported df is "
            "too low.",
            *study.reasons("df", "df_cov", "df_cov_se"),
        ],
    )
