"""The claim against each competitor, by test function."""

import numpy as np
import pandas as pd

from analysis._claim import evidence, verdict
from analysis._compare import VERDICTS, hardest, loss_name
from smoothbench.reporting import Bold, Row, Study, Table
from smoothbench.reporting.digits import EMPTY, brief, counted
from smoothbench.reporting.text import HERE

TITLE = "Verdicts on the claim"


def findings(study: Study) -> list[str]:
    first, *rest = verdict(study, pointer=f" ({HERE})") or [""]
    return [text for text in (first, " ".join(rest)) if text]


def score(rows: pd.DataFrame) -> str:
    return "/".join(str((rows["verdict"] == verdict).sum()) for verdict in VERDICTS)


def flagged(text: str, rows: pd.DataFrame) -> str:
    return Bold(text) if (rows["verdict"] == "contradicted").any() else text


def cell(rows: pd.DataFrame) -> str:
    if rows.empty:
        return EMPTY
    whole = (rows["pairs"] == rows["replicates"]).all()
    ratio = brief(np.exp(np.log(rows["ratio"]).mean()), rows["se"].mean()) if whole else EMPTY
    return flagged(f"{ratio} ({score(rows)})", rows)


def table(study: Study) -> Table | None:
    everything = evidence(study)
    if everything.empty:
        return None
    everything = study.keyed(everything[everything["verdict"] != ""])
    data = study.narrowed(everything)
    methods = list(dict.fromkeys(data["method"]))
    fewer = everything["replicates"].min()
    rows = []
    for (added, function), own in data.groupby(["added_scenario", "function"], sort=False):
        cells = [cell(own[own["method"] == method]) for method in methods]
        if everything["method"].nunique() > 1:
            worst = hardest(everything[everything["scenario"].isin(own["scenario"])])
            cells.append(flagged(score(worst), worst))
        heading = (
            "Added scenarios" if added else "Main study" if data["added_scenario"].any() else ""
        )
        rows.append(Row([study.label(str(function))], cells, heading))
    claimant = study.names([study.config.claim])
    notes = [
        "Ratios are geometric means over the function's scenarios. In parentheses: the numbers of "
        f"scenarios in which {claimant} is significantly better, undecided and significantly worse."
    ]
    heads = [study.label(method) for method in methods]
    if everything["method"].nunique() > 1:
        heads.append("Against all")
        notes.append(
            "Against all: better if it beats every competitor, and worse if any one beats it."
        )
    if any(isinstance(text, Bold) for row in rows for text in row.cells):
        notes.append("Bold: it is worse in at least one scenario.")
    if (data["pairs"] < data["replicates"]).any():
        notes.append("No ratio is given where fits are missing.")
    if (data["added_method"] | data["added_scenario"]).any() and fewer < study.config.replicates:
        notes.append(f"Added methods and scenarios have {counted(fewer, 'replicate')}.")
    rival = "each competitor" if len(methods) > 1 else study.names(methods)
    caption = f"Ratio of the {loss_name(study)} of {claimant} to that of {rival}."
    return Table(
        ["Function"], heads, rows, data, caption, notes + study.reasons(f"{study.measure}_se")
    )
