"""Real data: the cross-validated prediction error of each method."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import draw_fit, gallery
from smoothbench.reporting import Plot, Row, Study, Table
from smoothbench.reporting.digits import EMPTY, estimate, interval, number
from smoothbench.reporting.paired import compare
from smoothbench.reporting.panels import literal

ORDER = 70
UNKNOWN = "We do not know which data the paper used."


@lru_cache(maxsize=1)
def errors(study: Study) -> pd.DataFrame:
    """applications.csv, with each error's ratio to the reference's, paired by fold."""
    curves = study.application_curves
    squares = (curves["y"] - curves["held_out"]).astype(float) ** 2
    folds = squares.groupby([curves[k] for k in ("application", "method", "fold")]).sum()
    data = study.applications
    ok = data.loc[data["status"] == "ok", ["application", "method"]]
    usable = set(ok.itertuples(index=False, name=None))
    rows = []
    for name, method in usable:
        if (name, study.reference) in usable:
            a, b = (np.asarray(folds.loc[name, m]) for m in (method, study.reference))
            r = compare(a, b)
            rows.append((name, method, r.ratio, r.low, r.high, r.se))
    names = ["application", "method", "ratio", "low", "high", "ratio_se"]
    return data.merge(pd.DataFrame(rows, columns=names), how="left")


def findings(study: Study) -> Iterator[str]:
    rules = {"cv_error": "", "cv_error_own": " With each method's own predictions, it"}
    for entry in study.config.applications:
        text = f"On the {study.label(entry.name)} data, the cross-validated error"
        rows = errors(study).query("application == @entry.name and status == 'ok'")
        said = []
        for column, opening in rules.items():
            ranked = rows.dropna(subset=column).sort_values(column).to_dict("records")
            ends = [
                f"{number(row[column], row['cv_error_se'])} for {study.label(row['method'])}"
                for row in ranked[:1] + ranked[1:][-1:]
            ]
            if len(ends) == 2:
                said.append(f"{opening or text} runs from {ends[0]} to {ends[1]}.")
        if said:
            se = rows["cv_error_se"].min()
            yield f"{''.join(said)} Standard errors are {number(se, se)} or more."


def cells(study: Study, row: Any) -> list[str]:
    if row.status != "ok":
        status = "n/a" if row.status == "not_applicable" else f"failed ({row.status})"
        return [status.replace("_", " "), EMPTY, EMPTY, EMPTY]
    ratio = interval(row.ratio, row.low, row.high, row.ratio_se)
    return [
        estimate(row.cv_error, row.cv_error_se),
        "1" if row.method == study.reference else ratio,
        number(row.cv_error_own, row.cv_error_se),
        number(row.df),
    ]


def table(study: Study) -> Table | None:
    if not study.config.applications:
        return None
    found: list[Any] = list(errors(study).itertuples())
    rows = [
        Row(
            [study.label(row.method)],
            cells(study, row),
            f"{study.label(row.application)} (n = {row.n}, {row.folds} folds)",
        )
        for row in found
    ]
    notes = [
        "CV error: mean squared error of held-out predictions, made by one rule for all methods, "
        "with its standard error between folds.",
        f"Ratio: to {study.label(study.reference)}, with a 95% interval paired by fold. Folds "
        "share their training data, so these measures of error are only a guide.",
        "Own rule: the CV error from the method's own predictions, if it makes any.",
        UNKNOWN,
    ]
    heads = ["CV error", "Ratio", "Own rule", "df"]
    return Table(["Method"], heads, rows, errors(study), notes=notes)


def figure(study: Study) -> Iterator[Plot] | None:
    entries = {entry.name: entry for entry in study.config.applications}
    if not entries:
        return None

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        entry = entries[rows["application"].iloc[0]]
        draw_fit(study, ax, rows.infer_objects(), band=True)
        ax.set(xlabel=literal(entry.x), ylabel=literal(entry.y))

    data = pd.concat(study.application_curve(name).astype({"x": object}) for name in entries)
    caption = f"Each method on real data, with its pointwise 95% band if it has one. {UNKNOWN}"
    shown = data[["application", "method", "x", "y", "fitted", "se"]]
    return gallery(study, shown, "application", lambda name, _: study.label(name), draw, caption)
