"""Paired comparisons with the reference method, on the shared draws."""

from analysis._compare import Draws, loss_name
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import EMPTY, estimate, interval, p_value
from smoothbench.reporting.paired import replicates_needed

TITLE = "Paired comparisons"


def table(study: Study) -> Table | None:
    others = [method for method in study.whole.methods if method != study.reference]
    if not others:
        return None
    precision, reference = study.config.precision, study.phrase(study.reference)
    data = study.narrowed(Draws.of(study).ratios(study.reference, others))
    data["replicates_needed"] = replicates_needed(data["log_se"], data["pairs"], precision)
    cells = {
        "Ratio": lambda row: interval(row.ratio, row.low, row.high, row.se),
        "Wins (%)": lambda row: estimate(100 * row.win_rate, 100 * row.win_rate_se),
        "Adjusted p": lambda row: p_value(row.p_holm),
        "Replicates needed": lambda row: f"{row.replicates_needed:.0f}" if row.se >= 0 else EMPTY,
    }
    notes = [
        f"Ratio: the method's {loss_name(study)} over that of {reference}, with a 95% confidence "
        "interval unless that is too narrow to print. It is not adjusted for multiplicity.",
        "Wins: draws on which it does better, ties counting half, with the standard error.",
        "Adjusted p: two-sided test that the ratio is 1, by Holm's method over all comparisons.",
        f"Replicates needed: for an interval within {100 * precision:g}% of the ratio; "
        f"this study has {study.config.replicates:,}.",
    ]
    if loss_name(study) != study.measure_name(study.measure):  # a single draw has no such loss
        del cells["Wins (%)"], notes[1], data["win_rate"], data["win_rate_se"]
    if data["failures"].any():
        notes.append(f"Failures count the draws on which the method or {reference} failed.")
    notes += study.reasons(f"{study.measure}_se")
    return study.table(
        data, cells, f"Paired comparisons with {reference}.", notes, methods_down=True
    )
