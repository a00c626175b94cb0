"""Degrees of freedom (df) as each method reports them, beside the covariance df."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis._mse import columns, with_errors
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import counted, estimate, number, span
from smoothbench.reporting.paired import mean_se

ORDER = 40


def findings(study: Study) -> Iterator[str]:
    sentences: list[str] = []
    for method in sorted(study.methods, key=lambda name: name != study.config.claim):
        reported, true = (study.values(k)[:, study.methods.index(method)] for k in ("df", "df_cov"))
        whole = ~np.isnan(reported + true).any(axis=1)
        if not whole.any():
            continue
        reported, true = reported[whole], true[whole]
        gap, se = mean_se((true - reported).mean(axis=0))
        if not sentences:
            gaps = (true - reported).mean(axis=1).tolist()
            sentences.append(
                f"The df that {study.label(method)} reports {'under' if gap > 0 else 'over'}states "
                f"its covariance df by {estimate(abs(gap), se)} on average over "
                f"{counted(len(gaps), 'scenario')}: {number(reported.mean(), se)} against "
                f"{number(true.mean(), se)}. By scenario, covariance minus reported df is "
                f"{span(gaps)}."
            )
        else:
            sentences.append(f"{study.label(method)}, {estimate(gap, se)}")
    if sentences:
        others = "; ".join(sentences[1:])
        yield sentences[0] + (f" The mean difference for the others: {others}." if others else "")


def table(study: Study) -> Table:
    gaps = study.values("df_cov") - study.values("df")
    pairs = pd.MultiIndex.from_product([study.keys, study.methods], names=["scenario", "method"])
    means = [mean_se(values) for values in gaps.reshape(len(pairs), -1)]
    differences = pd.DataFrame(means, pairs, ["difference", "difference_se"]).reset_index()
    return study.table(
        columns(study, "df", "df_cov").merge(differences),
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
            *study.reasons("df", "df_cov"),
        ],
    )
