"""A paper's own results beside ours, for a study that has a file config/published/<name>.csv.

The file has a column `method`, one named after the measure, and optionally its `_se`. Its other
columns are those of scenarios.csv, and say which scenario a row is for. Lines that start with `#`
become the table's note, and should credit the source.
"""

from io import StringIO

import numpy as np
import pandas as pd

from analysis._means import capital, columns, with_errors
from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import EMPTY, estimate, listed, number
from smoothbench.reporting.labels import LEVELS
from smoothbench.reporting.study import legend_of, marked
from smoothbench.reporting.text import HERE

TITLE = "Beside the published results"


def published(study: Study) -> tuple[pd.DataFrame, str, str] | None:
    """The published values for the study's scenarios, their measure, and the note."""
    file = study.root / "config" / "published" / f"{study.config.name}.csv"
    if not file.is_file():
        return None
    lines = file.read_text(encoding="utf-8-sig").splitlines()
    note = " ".join(line.lstrip("# ") for line in lines if line.startswith("#"))
    text = "\n".join(line for line in lines if line.strip() and not line.startswith("#"))
    values = pd.read_csv(StringIO(text), sep=None, engine="python", dtype=str)
    values = values.rename(columns=str.strip).map(str.strip, na_action="ignore").dropna(how="all")
    keys = [name for name in values.columns if name in study.scenarios]
    measures = [name for name in values.columns if f"{name}_se" in study.summary]
    known = {"method", *keys, *measures, *(f"{name}_se" for name in measures)}
    if "method" not in values or len(measures) != 1 or not keys or set(values) - known:
        raise ValueError(
            f"{file.name} needs the column `method`, one of the study's measures (and perhaps its "
            f"_se), and some of {', '.join(study.scenarios.columns)}; "
            f"it has {', '.join(values.columns)}"
        )
    (measure,), wanted = measures, [measures[0], f"{measures[0]}_se"]
    numeric = [*wanted, *study.scenarios[keys].select_dtypes("number")]
    values = values.reindex(columns=["method", *keys, *wanted])
    # Shown to the digits that the paper gives.
    pairs = zip(values[measure], values[wanted[1]], strict=True)
    values["text"] = [value if pd.isna(se) else f"{value} ({se})" for value, se in pairs]
    try:
        values = values.dropna(subset=["method", measure]).astype(dict.fromkeys(numeric, float))
    except ValueError as error:
        raise ValueError(f"{file.name} holds text where a number is needed: {error}") from None
    scenarios = study.scenarios.astype({key: float for key in keys if key in numeric})
    for level in LEVELS:  # only the one that the config set; counts have neither
        scenarios[level] = scenarios[level].where(scenarios["level"] == level)
    matched = values.merge(scenarios[list(dict.fromkeys(["scenario", *keys]))])
    if matched.duplicated(["method", "scenario"]).any():
        raise ValueError(f"{file.name} gives a method two values in one scenario")
    if len(matched) > len(matched.drop_duplicates(["method", *keys])):
        raise ValueError(f"a row of {file.name} fits several scenarios; add a column to tell which")
    if len(matched) < len(values):
        note += f" {len(values) - len(matched)} published values fit no scenario here."
    return matched[["scenario", "method", *wanted, "text"]], measure, note.strip()


def ratios_to_first(data: pd.DataFrame, measure: str) -> "pd.Series[float]":
    """Geometric means over the scenarios of the first column. NaN if a column lacks any."""
    whole = data[(data["failures"] == 0) & (data["not_applicable"] == 0) & (data[measure] > 0)]
    wide = whole.pivot(index="scenario", columns="column", values=measure)
    wide = wide.reindex(columns=data["column"].unique())
    wide = wide[wide.iloc[:, 0].notna()]
    return wide.div(wide.iloc[:, 0], axis=0).apply(np.log).mean(skipna=False).apply(np.exp)


def combined(study: Study, theirs: pd.DataFrame, measure: str) -> pd.DataFrame:
    counts = study.summary[["ok", "failures", "not_applicable"]]
    ours = columns(study, measure).join(counts)
    ours["text"] = list(map(estimate, ours[measure], ours[f"{measure}_se"]))
    theirs = theirs.assign(ok=1, failures=0, not_applicable=0)
    both = [
        theirs.assign(source="published", column=theirs["method"] + ", published"),
        ours.assign(source="this study", column=ours["method"].map(study.label)),
    ]
    return pd.concat(both, ignore_index=True)


def findings(study: Study) -> list[str]:
    if not (found := published(study)) or found[0].empty:
        return []
    theirs, measure, _ = found
    ratios = ratios_to_first(combined(study, theirs, measure), measure)
    each = [
        f"{number(ratios[study.label(method)])} for {study.phrase(method)}"
        for method in study.methods
        if np.isfinite(ratios[study.label(method)])
    ]
    text = f"{HERE} sets our results beside the published ones."
    if each:
        text += (
            f" As a multiple of that of {theirs['method'].iloc[0]}, the geometric mean of the "
            f"{study.measure_name(measure)} is {listed(each)}."
        )
    return [text]


def table(study: Study) -> Table | None:
    if not (found := published(study)):
        return None
    theirs, measure, note = found
    if theirs.empty:
        raise ValueError(f"no row of {study.config.name}.csv fits a scenario of this study")
    data = combined(study, theirs, measure)
    heads = data["column"].unique().tolist()
    cells = {(row.scenario, row.column): marked(str(row.text), row) for row in data.itertuples()}

    rows = []
    for key in study.keys:
        name, *kinds = study.parts(key)
        same = sum(study.setting(other) == study.setting(key) for other in study.keys)
        stub = ", ".join([name, *study.sizes(key)]) if same > 1 else name
        rows.append(Row([stub], [cells.get((key, h), EMPTY) for h in heads], ", ".join(kinds)))
    groups = list(dict.fromkeys(row.group for row in rows))
    rows.sort(key=lambda row: groups.index(row.group))
    first = theirs["method"].iloc[0]
    overall = [number(ratio) for ratio in ratios_to_first(data, measure)]
    rows.append(Row([f"Ratio to {first}"], overall, "All" if any(groups) else ""))
    notes = [
        note,
        f"Ours: {with_errors(study.config.replicates).replace('Means', 'means')}",
        "Our draws are not the paper's.",
        f"The last row is a geometric mean over the scenarios that have a value for {first}.",
        *legend_of(rows),
    ]
    caption = f"{capital(study.measure_name(measure))}: published results, and ours."
    return Table(
        ["Scenario"],
        heads,
        rows,
        study.keyed(data.drop(columns=["column", "text"])),
        caption,
        notes,
    )
