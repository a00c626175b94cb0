"""What each method chose for λ and for every other setting that it reports."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from typing import Any

import pandas as pd

from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import EMPTY, brief, interval, listed, number
from smoothbench.reporting.paired import compare
from smoothbench.reporting.study import legend_of, marked

TITLE = "Tuning audit"


def choices(study: Study, fits: pd.DataFrame, candidates: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """A row for λ and each setting, from the fits of one method in one scenario."""
    cost = compare(
        fits["mse"].to_numpy(),
        fits["mse_oracle"].to_numpy(),
        study.testable[fits["scenario"].iloc[0]],
    )
    ok = fits[fits["status"] == "ok"]
    counts = ok["settings"].dropna().value_counts()
    settings = pd.DataFrame(map(json.loads, counts.index))
    settings = settings.loc[settings.index.repeat(counts.to_numpy())]
    for name, column in [("lam", ok["lam"]), *settings.items()]:
        values = column.dropna()
        row: dict[str, Any] = {"setting": name}
        if values.dtype.kind in "if" and len(values):
            median = values.quantile(0.5, interpolation="lower")
            row |= {"typical": median, "lowest": values.min(), "highest": values.max()}
        elif len(values):
            row["typical"] = values.astype(str).mode()[0]
        offered = candidates.loc[candidates["setting"] == f"{name}_candidates", "value"]
        if name == "lam":
            row |= {"at_end": ok["at_path_end"].mean(), "ratio_se": cost.se} | asdict(cost)
        elif offered.nunique() > 1:
            row["at_end"] = values.isin([offered.min(), offered.max()]).mean()
        row["varies"] = name == "lam" or offered.nunique() > 1 or values.astype(str).nunique() > 1
        if len(values) or (name == "lam" and cost.pairs):
            yield row


@cache
def audit(study: Study) -> pd.DataFrame:
    offered = dict(list(study.settings.groupby(["scenario", "method"])))
    rows = [
        {"scenario": scenario, "method": method} | row
        for (scenario, method), fits in study.fits.groupby(["scenario", "method"], sort=False)
        for row in choices(study, fits, offered.get((scenario, method), study.settings[:0]))
    ]
    names = "scenario method setting typical lowest highest at_end ratio ratio_se low high varies"
    counts = study.summary[["scenario", "method", "ok", "failures", "not_applicable"]]
    return pd.DataFrame(rows, columns=names.split()).merge(counts)


def name(setting: str) -> str:
    return "λ" if setting == "lam" else setting.replace("_", " ")


def findings(study: Study) -> list[str]:
    data = audit(study).query("ok == @study.config.replicates")
    found = []
    if data["ratio"].notna().any():
        worst = data.iloc[data["ratio"].argmax()]
        found.append(
            f"The choice of λ costs most for {study.phrase(worst['method'])} on "
            f"{study.where(worst['scenario'])}, where the MSE is "
            f"{brief(worst['ratio'], worst['ratio_se'])} times the best on the path."
        )
    shares = data.groupby(["method", "setting"], sort=False)["at_end"].mean()
    ends: list[Any] = list(shares[shares >= 0.005].items())
    each = [f"the {name(s)} of {study.phrase(m)} ({v:.0%} of fits)" for (m, s), v in ends]
    found += [f"An end of the search range is reached by {listed(each)}."] if each else []
    return [" ".join(found)] if found else []


def shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    whole = float(value).is_integer() and abs(value) < 1e6
    return f"{value:.0f}" if whole else number(value, 0.03 * abs(value))


def table(study: Study) -> Table | None:
    data = audit(study)
    tuned = data.groupby(["method", "setting"])["varies"].transform("any").astype(bool)
    rows = []
    for key in study.in_order(data["scenario"]):
        for row in list[Any](data[tuned & (data["scenario"] == key)].itertuples()):
            cells = [marked(shown(row.typical), row), shown(row.lowest), shown(row.highest)]
            cells += [f"{100 * row.at_end:.0f}" if row.at_end >= 0 else EMPTY]
            stub = [*study.stub(key), study.label(row.method), name(row.setting)]
            cost = interval(row.ratio, row.low, row.high, row.ratio_se)
            rows.append(Row(stub, [*cells, cost], study.setting(key)))
    notes = [
        "At an end: fits whose choice is the first or last candidate, where the range may have cut "
        "the search short. Cost: the MSE at the chosen λ over that at the best on the path, with "
        "its 95% Monte Carlo interval. For a setting that is no number, the median is its mode.",
        *legend_of(rows),
    ]
    for method, own in data[~tuned].groupby("method", sort=False):
        fixed = listed([name(setting) for setting in own["setting"].unique()])
        notes.append(
            f"The same in all fits of a scenario, for {study.phrase(str(method))}: {fixed}."
        )
    heads = ["Median", "Lowest", "Highest", "At an end (%)", "Cost"]
    return Table([*study.stubs, "Method", "Setting"], heads, rows, study.keyed(data), notes=notes)
