"""Paired comparisons with the reference method, on the shared draws."""

from analysis._compare import Draws
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import EMPTY, estimate, interval, p_value
from smoothbench.reporting.paired import replicates_needed

TITLE = "Paired comparisons"
ORDER = 30


def table(study: Study) -> Table | None:
    others = [method for method in study.methods if method != study.reference]
    if not others:
        return None
    precision, reference = study.config.precision, study.label(study.reference)
    data = Draws.of(study).ratios("mse", study.reference, others)
    data["replicates_needed"] = replicates_needed(data["log_se"], data["pairs"], precision)
    return study.table(
        data,
        {
            "Ratio": lambda row: interval(row.ratio, row.low, row.high, row.se),
            "Wins, %": lambda row: estimate(100 * row.win_rate, 100 * row.win_rate_se),
            "Holm\N{NO-BREAK SPACE}p": lambda row: p_value(row.p_holm),
            "Needed": lambda row: f"{row.replicates_needed:.0f}" if row.se >= 0 else EMPTY,
        },
        f"Paired comparisons with {reference} on the shared draws, each method as tuned.",
        [
            f"Ratio: the method's MSE over that of {reference}, with a 95% confidence interval "
            "(not adjusted for multiplicity).",
            "Wins: draws on which its error is the smaller, ties counting half (standard error).",
            "Holm p: two-sided test that the ratio is 1, adjusted over the whole table.",
            f"Needed: replicates for an interval within {100 * precision:g}% of the ratio; "
            f"this study has {study.config.replicates:,}.",
            *[f"Failures count the draws on which the method or {reference} failed."]
            * bool(data["failures"].any()),
            *study.reasons("mse_se"),
        ],
        methods_down=True,
    )
