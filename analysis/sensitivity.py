"""Does the claim depend on our reading of the paper? Fixed settings beside the tuned method."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from analysis._compare import BASES, VERDICTS, Draws, no_path_note, overall
from analysis._mse import Units
from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import EMPTY, MINUS, brief, counted, listed
from smoothbench.reporting.paired import mean_se

ORDER = 11
SIGNS = dict(zip(VERDICTS, ["+", "?", MINUS], strict=True))


@lru_cache(maxsize=1)
def judge(study: Study) -> pd.DataFrame:
    """Each variant's MSE and verdicts, on the draws that the exhibit and the study share."""
    exhibit = study.exhibits.get("sensitivity")
    shared = set(exhibit.scenarios["scenario"]) if exhibit else set()
    testable = {key: test for key, test in study.testable.items() if key in shared}
    scenarios = list(testable)
    if not exhibit or not scenarios:
        return pd.DataFrame()
    plugin = exhibit.grid.methods[0].plugin
    tuned = [entry.name for entry in study.config.methods if entry.plugin == plugin]
    rivals = [method for method in study.methods if method not in tuned]
    fixed = [entry.name for entry in exhibit.grid.methods if entry.name not in study.methods]
    fits = pd.concat([study.fits, exhibit.fits[exhibit.fits["method"].isin(fixed)]])
    replicates = min(study.config.replicates, exhibit.grid.replicates)
    draws = Draws(fits[fits["replicate"] <= replicates], testable, tuned + fixed + rivals)

    frames = []
    for m, method in enumerate(tuned + fixed):
        means = [mean_se(losses) for losses in draws.values["mse"][:, m]]
        frame = pd.DataFrame(means, pd.Index(scenarios, name="scenario"), ["mse", "mse_se"])
        frame["mse_se"] = frame["mse_se"].where(pd.Series(testable))
        failed, skipped = (draws.values[k][:, m].sum(1).astype(int) for k in ("failed", "skipped"))
        frame = frame.assign(
            method=method, ok=replicates - failed - skipped, failures=failed, not_applicable=skipped
        )
        for measure in BASES if rivals else []:
            verdicts = draws.verdicts(measure, method, rivals)
            whole = verdicts[verdicts["pairs"] == replicates]
            hardest = whole.sort_values("ratio").drop_duplicates("scenario", keep="last")
            hardest = hardest.set_index("scenario").rename(columns={"method": "competitor"})
            found = hardest[["competitor", "ratio", "se"]].reindex(scenarios)
            found["verdict"] = overall(verdicts)
            frame = frame.join(found.add_suffix(measure.removeprefix("mse")))
        frames.append(frame.reset_index().assign(tuned=method in tuned, replicates=replicates))
    return pd.concat(frames, ignore_index=True)


def bases(data: pd.DataFrame) -> dict[str, str]:
    """The ways of tuning under which a variant was judged, by the suffix of their columns."""
    suffixes = {measure.removeprefix("mse"): name for measure, name in BASES.items()}
    fixed = data[~data["tuned"]].dropna(axis=1, how="all") if len(data) else data
    return {suffix: name for suffix, name in suffixes.items() if f"verdict{suffix}" in fixed}


def score(verdicts: "pd.Series[str]") -> str:
    return " / ".join(str((verdicts == verdict).sum()) for verdict in VERDICTS)


def findings(study: Study) -> Iterator[str]:
    data = judge(study)
    for suffix in bases(data):
        verdicts = data.dropna(subset=f"verdict{suffix}").set_index(["scenario", "method"])
        verdicts = verdicts.rename(columns={f"verdict{suffix}": "found"})
        by_scenario = verdicts.groupby("scenario")["found"]
        reversed_in = by_scenario.agg(lambda found: {*VERDICTS[::2]} <= set(found)).sum()
        counts = [
            f"{score(found)} for {study.names([method])}"
            for method, found in verdicts.groupby("method", sort=False)["found"]
        ]
        yield (
            f"With λ {'at its best' if suffix else 'as tuned'}, "
            f"{'the claim depends on our reading of the paper: ' * bool(reversed_in)}"
            f"fixing the method's other settings reverses the verdict in {reversed_in} of "
            f"{counted(by_scenario.ngroups, 'scenario')}. On "
            f"{counted(data['replicates'].iloc[0], 'replicate')}, the scenarios that are "
            f"{' / '.join(VERDICTS)} number {listed(counts)}."
        )


def cell(suffix: str, row: Any) -> str:
    verdict, ratio, se = (getattr(row, name + suffix) for name in ("verdict", "ratio", "se"))
    return EMPTY if np.isnan(ratio) else f"{brief(ratio, se)} {SIGNS[verdict]}"


def table(study: Study) -> Table | None:
    data = judge(study)
    if data.empty:
        return None
    units, judged = Units(study), bases(data)
    tuned = data.loc[data["tuned"], "method"]
    notes = [
        f"All columns use the first {counted(data['replicates'].iloc[0], 'replicate')}, and "
        "choose λ from the data. Monte Carlo standard errors are in parentheses.",
        f"{', '.join(judged.values())}: the MSE over that of the strongest competitor, tuned in "
        f"the same way. The claim is supported (+) if every competitor is beaten, contradicted "
        f"({MINUS}) if one is better, and otherwise undecided (?); paired tests at the 5% level, "
        "Holm-adjusted within each column.",
        *no_path_note(study),
    ]
    result = study.table(
        data,
        {"MSE": units.cell("mse")}
        | {name: partial(cell, suffix) for suffix, name in judged.items()},
        f"Sensitivity to our reconstruction: {study.names(tuned)} with its settings tuned "
        "(first column), and with them fixed.",
        notes if judged else notes[:1],
        units.heading,
    )
    for suffix, name in judged.items():
        counts = [score(v) for _, v in data.groupby("method", sort=False)[f"verdict{suffix}"]]
        heading = f"Scenarios in which the claim is {' / '.join(VERDICTS)}"
        result.rows.append(Row(["", "", name], counts, heading))
    return result
