"""Tuning audit: each method's MSE at its own choice, beside the best on its path."""

from collections.abc import Iterator
from functools import lru_cache

import pandas as pd

from analysis._mse import Units, columns, with_errors
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import brief, estimate
from smoothbench.reporting.paired import compare

TITLE = "Tuning audit"
ORDER = 41


@lru_cache(maxsize=1)
def audit(study: Study) -> pd.DataFrame:
    own, best = study.values("mse"), study.values("mse_oracle")
    rows = []
    for s, scenario in enumerate(study.keys):
        for m, method in enumerate(study.methods):
            found = compare(own[s, m], best[s, m], study.testable[scenario])
            rows.append((scenario, method, found.ratio, found.se))
    ratios = pd.DataFrame(rows, columns=["scenario", "method", "ratio", "ratio_se"])
    return columns(study, "mse", "mse_oracle", "at_path_end").merge(ratios)


def findings(study: Study) -> Iterator[str]:
    data = audit(study)[study.summary["ok"] == study.config.replicates].dropna(subset="ratio")
    if data.empty:
        return
    worst, stuck = (data.iloc[data[k].fillna(0).argmax()] for k in ("ratio", "at_path_end"))
    text = (
        f"Tuning costs most for {study.label(worst['method'])}, whose MSE is "
        f"{brief(worst['ratio'], worst['ratio_se'])} times the best on its path "
        f"({study.describe(worst['scenario'])})."
    )
    if stuck["at_path_end"] > 0:
        text += (
            f" The choice sits at an end of the range most often for {study.label(stuck['method'])}"
            f", in {100 * stuck['at_path_end']:.3g}% of fits ({study.describe(stuck['scenario'])})."
        )
    elif data["at_path_end"].notna().any():
        text += " No choice sat at an end of its range."
    yield text


def table(study: Study) -> Table | None:
    if audit(study)["ratio"].isna().all():
        return None
    units = Units(study)
    return study.table(
        audit(study),
        {
            "Tuned λ": units.cell("mse"),
            "Best λ": units.cell("mse_oracle"),
            "Ratio": lambda row: estimate(row.ratio, row.ratio_se),
            "At end, %": lambda row: estimate(100 * row.at_path_end, 100 * row.at_path_end_se),
        },
        notes=[
            with_errors(study),
            "Ratio: the MSE at the tuned λ over that at the best. At end: fits whose choice "
            "is the first or last point of the path, where the range may have cut the "
            "search short.",
            *study.reasons("at_path_end", "mse_se"),
        ],
        heading=units.heading,
        methods_down=True,
    )
