"""Is the claim supported, contradicted or undecided, for each scenario and competitor?"""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import pandas as pd

from analysis._compare import BASES, Draws, no_path_note, overall, tally
from smoothbench.reporting import Bold, Study, Table
from smoothbench.reporting.digits import EMPTY, brief, counted, span
from smoothbench.reporting.study import COUNTS

ORDER = 10


@lru_cache(maxsize=1)
def judge(study: Study) -> dict[str, pd.DataFrame]:
    claim = study.config.claim
    rivals = [method for method in study.methods if method != claim]
    if not claim or not rivals:
        return {}
    draws = Draws.of(study)
    return {measure: draws.verdicts(measure, claim, rivals) for measure in BASES}


def findings(study: Study) -> Iterator[str]:
    openings = ["With each method as tuned", "With each method at its best λ"]
    for opening, data in zip(openings, judge(study).values(), strict=False):
        data = data[data["verdict"] != ""]
        if data.empty:
            continue
        claimant = study.names([study.config.claim])
        wins, untested = data[data["verdict"] == "supported"], data["p"].isna().sum()
        text = (
            f"{opening}, the claim that {claimant} has a lower MSE than every competitor is "
            f"{tally(overall(data))}. It wins {len(wins)} of "
            f"{counted(len(data), 'single comparison')}"
        )
        text += f", with an MSE ratio of {span(wins['ratio'], wins['se'])}." if len(wins) else "."
        for method, rows in data[data["verdict"] == "contradicted"].groupby("method", sort=False):
            worst = rows["scenario"].iloc[rows["ratio"].argmax()]
            text += (
                f" It loses to {study.names([method])} in {counted(len(rows), 'scenario')} "
                f"(ratio {span(rows['ratio'], rows['se'])}; "
                f"{'the largest on ' * (len(rows) > 1)}{study.describe(worst)})."
            )
        if untested:
            text += (
                f" Missing fits, or the lack of a standard error, left "
                f"{counted(untested, 'comparison')} untested and so undecided."
            )
        yield " ".join([text, *(no_path_note(study) if "λ" in opening else [])])


def cell(suffix: str, row: Any) -> str:
    verdict, ratio, se = (getattr(row, name + suffix) for name in ("verdict", "ratio", "se"))
    text = f"{verdict} ({brief(ratio, se)})" if verdict else EMPTY
    return Bold(text) if verdict == "contradicted" else text


def table(study: Study) -> Table | None:
    if not judge(study):
        return None
    keys = ["scenario", "method", *COUNTS]
    shown = [*keys, "verdict", "ratio", "se", "low", "high", "p", "p_holm"]
    tuned, best = (data[shown] for data in judge(study).values())
    claimant = study.names([study.config.claim])
    return study.table(
        tuned.merge(best, on=keys, suffixes=("", "_oracle")),
        {name: partial(cell, measure.removeprefix("mse")) for measure, name in BASES.items()},
        f"The claim that {claimant} has the lower MSE, judged against each competitor.",
        [
            f"In parentheses: the MSE of {claimant} over that of the competitor.",
            "Two-sided paired tests at the 5% level, Holm-adjusted over all scenarios and "
            "competitors, as tuned and at the best λ separately.",
            "Every competitor and scenario of this study is judged, also those beyond the paper's.",
            "Bold: results against the claim.",
            *no_path_note(study),
            *study.reasons("mse_se"),
        ],
    )
