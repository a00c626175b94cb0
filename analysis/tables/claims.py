"""Is the claim supported, contradicted or undecided, for each scenario and competitor?"""

from functools import partial
from typing import Any

import pandas as pd

from analysis._claim import beats, setbacks
from analysis._compare import Draws, judged, loss_name, rivals
from smoothbench.reporting import Bold, Study, Table
from smoothbench.reporting.digits import EMPTY, brief
from smoothbench.reporting.study import COUNTS
from smoothbench.reporting.text import HERE

TITLE = "The claim in each scenario"
NO_PATH = "Against a competitor that has no path, the tuned fits of both are compared."


def judge(study: Study, oracle: bool) -> pd.DataFrame:
    """Empty if there is no claim, or if the best λ is asked of a measure that has none."""
    claim = study.config.claim
    if not claim or (oracle and study.measure != "mse"):
        return pd.DataFrame()
    data = judged(Draws.of(study).ratios(claim, rivals(study, claim), True, oracle))
    return data if len(data) and (data["verdict"] != "").any() else pd.DataFrame()


def no_path(study: Study) -> list[str]:
    return [NO_PATH] if study.summary.query("ok > 0")["mse_oracle"].isna().any() else []


def findings(study: Study) -> list[str]:
    data = judge(study, oracle=True)
    if data.empty:
        return []
    whom = "every competitor of the main study" if study.fairness else "every competitor"
    text = (
        f"{HERE} judges each comparison twice, the second time with each method's λ picked by the "
        f"true function. {study.names([study.config.claim])} then "
        f"{beats(data, whom)}."
    )
    return [" ".join([text + setbacks(study, data), *no_path(study)])]


def cell(suffix: str, row: Any) -> str:
    verdict, ratio, se = (getattr(row, name + suffix) for name in ("verdict", "ratio", "se"))
    text = f"{verdict} ({brief(ratio, se)})" if verdict else EMPTY
    return Bold(text) if verdict == "contradicted" else text


def table(study: Study) -> Table | None:
    tuned, best = judge(study, oracle=False), judge(study, oracle=True)
    if tuned.empty:
        return None
    keys = ["scenario", "method", *COUNTS]
    shown = [*keys, "verdict", "ratio", "se", "low", "high", "p", "p_holm"]
    data, cells = tuned[shown], {"As tuned": partial(cell, "")}
    claimant, loss = study.names([study.config.claim]), loss_name(study)
    notes = [
        f"In parentheses: the {loss} of {claimant} over that of the competitor.",
        "Two-sided paired tests at the 5% level, with Holm's adjustment over all scenarios and "
        "competitors.",
        "Bold: results against the claim.",
    ]
    if len(best):
        data = data.merge(best[shown], on=keys, suffixes=("", "_oracle"))
        cells["At the best λ"] = partial(cell, "_oracle")
        notes += ["The two ways of choosing λ are adjusted separately.", *no_path(study)]
    caption = f"The claim that {claimant} has the lower {loss}, judged against each competitor."
    return study.table(
        study.narrowed(data), cells, caption, notes + study.reasons(f"{study.measure}_se")
    )
