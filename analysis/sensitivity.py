"""Does the claim depend on our reading of the paper? Fixed settings beside the tuned method."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from analysis._compare import BASES, VERDICTS, Draws, overall, tally
from analysis._mse import Units
from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import EMPTY, MINUS, counted, number
from smoothbench.reporting.paired import mean_se

ORDER = 12
SIGNS = dict(zip(VERDICTS, ["+", "?", MINUS], strict=True))


@lru_cache(maxsize=1)
def judge(study: Study) -> pd.DataFrame:
    """Each variant's MSE and verdicts, on the draws that the exhibit and the study share."""
    exhibit = study.exhibits.get("sensitivity")
    shared = set(exhibit.scenarios["scenario"]) if exhibit else set()
    scenarios = [key for key in study.keys if key in shared]
    if not exhibit or not scenarios:
        return pd.DataFrame()
    plugin = exhibit.grid.methods[0].plugin
    tuned = [entry.name for entry in study.config.methods if entry.plugin == plugin]
    rivals = [method for method in study.methods if method not in tuned]
    fixed = [entry.name for entry in exhibit.grid.methods if entry.name not in study.methods]
    fits = pd.concat([study.fits, exhibit.fits[exhibit.fits["method"].isin(fixed)]])
    replicates = min(study.config.replicates, exhibit.grid.replicates)
    draws = Draws(fits[fits["replicate"] <= replicates], scenarios, tuned + fixed + rivals)

    frames = []
    for m, method in enumerate(tuned + fixed):
        means = [mean_se(losses) for losses in draws.values["mse"][:, m]]
        frame = pd.DataFrame(means, pd.Index(scenarios, name="scenario"), ["mse", "mse_se"])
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


def findings(study: Study) -> Iterator[str]:
    data = judge(study)
    if "verdict" not in data or data["verdict"].isna().all():
        return
    variants = [
        f"{study.names([method])}: {tally(rows['verdict'].dropna())}."
        for method, rows in data.groupby("method", sort=False)
    ]
    differing = (data.groupby("scenario")["verdict"].nunique() > 1).sum()
    yield (
        f"The verdict changes with our choice of settings in {differing} of "
        f"{counted(data['scenario'].nunique(), 'scenario')} (λ as tuned, "
        f"{counted(data['replicates'].iloc[0], 'replicate')}). {' '.join(variants)}"
    )


def cell(suffix: str, row: Any) -> str:
    verdict, ratio, se = (getattr(row, name + suffix) for name in ("verdict", "ratio", "se"))
    return EMPTY if np.isnan(ratio) else f"{number(ratio, max(se, 0.003 * ratio))} {SIGNS[verdict]}"


def table(study: Study) -> Table | None:
    data = judge(study)
    if data.empty:
        return None
    units, judged = Units(study), BASES if "verdict" in data else {}
    tuned = data.loc[data["tuned"], "method"]
    notes = [
        f"All columns use the first {counted(data['replicates'].iloc[0], 'replicate')}, and "
        "choose λ from the data. Monte Carlo standard errors are in parentheses.",
        "As tuned, Best λ: the MSE over that of the strongest competitor, both as tuned or both at "
        f"their best λ. The claim is supported (+) if every competitor is beaten, contradicted "
        f"({MINUS}) if one is better, and otherwise undecided (?); paired tests at the 5% level, "
        "Holm-adjusted within each column.",
    ]
    result = study.table(
        data,
        {"MSE": units.cell("mse")}
        | {name: partial(cell, measure.removeprefix("mse")) for measure, name in judged.items()},
        f"Sensitivity to our reconstruction: {study.names(tuned)} with its settings tuned "
        "(first column), and with them fixed.",
        notes[: 1 + bool(judged)],
        units.heading,
    )
    for measure, name in judged.items():
        verdicts = data.groupby("method", sort=False)["verdict" + measure.removeprefix("mse")]
        counts = [" / ".join(str((found == v).sum()) for v in VERDICTS) for _, found in verdicts]
        heading = f"Scenarios in which the claim is {' / '.join(VERDICTS)}"
        result.rows.append(Row(["", "", name], counts, heading))
    return result
