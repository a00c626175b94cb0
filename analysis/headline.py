"""Who wins, where, and by how much: the sentences that open the report."""

from analysis._claim import verdict
from analysis._rank import overall, winners
from smoothbench.reporting import Study
from smoothbench.reporting.digits import counted, span

TITLE = "Summary"


def findings(study: Study) -> list[str]:
    found = verdict(study) or [winners(study), overall(study)]
    means = study.summary[study.summary["ok"] == study.config.replicates].dropna(
        subset=study.measure
    )
    if len(study.methods) == 1 and len(means):
        values = span(means[study.measure], means[f"{study.measure}_se"])
        found = [
            f"The {study.measure_name(study.measure)} of {study.names(study.methods)} is {values}."
        ]
    if failures := study.summary["failures"].sum():
        who = study.names(study.summary.loc[study.summary["failures"] > 0, "method"])
        found.append(f"Of the {counted(len(study.fits), 'fit')}, {failures:,} failed, by {who}.")
    return list(filter(None, [*found, study.told_sigma(study.methods)]))
