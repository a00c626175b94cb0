"""Who wins, where, and by how much: the sentences that open the report."""

from analysis._claim import unmeasured, verdict
from analysis._rank import overall, winners
from smoothbench.reporting import Study
from smoothbench.reporting.digits import counted, in_words, span

TITLE = "Summary"


def findings(study: Study) -> list[str]:
    found = verdict(study)
    if not found or (len(found) == 1 and len(study.methods) > 2):
        found += [winners(study), "" if found else overall(study)]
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
        found.append(
            f"Of the {counted(len(study.fits), 'fit')}, {in_words(failures)} by {who} failed."
        )
    return list(filter(None, [*found, unmeasured(study), study.told_sigma(study.methods)]))
