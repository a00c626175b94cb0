"""Cross-validated prediction error on real data."""

from typing import Any

import numpy as np
import pandas as pd

from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import EMPTY, estimate, interval, number, percent
from smoothbench.reporting.paired import ALPHA, NEGLIGIBLE, compare, holm
from smoothbench.reporting.text import HERE

TITLE = "Real data"


def errors(study: Study) -> pd.DataFrame:
    """applications.csv, with each error's ratio to the reference's, paired by fold."""
    curves = study.whole.application_curves
    squares = (curves["y"] - curves["held_out"]).astype(float) ** 2
    folds = squares.groupby([curves[k] for k in ("application", "method", "fold")]).sum()
    data = study.whole.applications
    rows = []
    for name, own in data[data["status"] == "ok"].groupby("application"):
        by_fold = {method: np.asarray(folds.loc[name, method]) for method in own["method"]}
        best = by_fold[own["method"].iloc[own["cv_error"].argmin()]]
        for method, losses in by_fold.items():
            r = compare(losses, by_fold.get(study.reference, losses * np.nan))
            rows.append((name, method, r.ratio, r.low, r.high, r.se, compare(losses, best).p))
    names = ["application", "method", "ratio", "low", "high", "ratio_se", "p_against_best"]
    return data.merge(pd.DataFrame(rows, columns=names), how="left")


def findings(study: Study) -> list[str]:
    found: list[str] = []
    clear = []
    for name, rows in errors(study).query("status == 'ok'").groupby("application", sort=False):
        ranked = rows.sort_values("cv_error")
        best, others = ranked.iloc[0], ranked.iloc[1:]
        if others.empty or not best["cv_error"]:
            continue
        gaps = others["cv_error"] / best["cv_error"] - 1
        gap = percent(gaps) if gaps.min() >= 0.005 or len(gaps) == 1 else None
        rest = "the other methods" + (" that gave a fit" if len(rows) < len(study.methods) else "")
        found.append(
            f"On the {study.phrase(str(name))} data{'' if found else f' ({HERE})'}, the prediction "
            f"error is lowest for {study.phrase(best['method'])}, and "
            f"{gap or f'at most {max(gaps.max(), 0.01):.0%}'} higher for "
            f"{rest if len(others) > 1 else study.names(others['method'])}."
        )
        # The best is picked from the data, so the adjustment covers every pair.
        unmade = [1.0] * (len(others) * (len(others) - 1) // 2)
        adjusted = holm([*others["p_against_best"], *unmade])[: len(others)]
        notable = (adjusted < ALPHA) & (gaps > NEGLIGIBLE)
        clear.append(bool(worse := study.names(others.loc[notable, "method"])))
        if worse:
            found.append(f"The gap to {worse} stands out from the variation between folds.")
    if not all(clear):
        rest = "No other gap" if any(clear) else "No gap"
        found.append(f"{rest} of over 1% stands out from the variation between folds.")
    return [" ".join(found)] if found else []


def cells(study: Study, row: Any, se: float) -> list[str]:
    """`se` sets the digits, which all methods share lest rounding invent a difference."""
    if row.status != "ok":
        status = "n/a" if row.status == "not_applicable" else f"failed ({row.status})"
        return [status.replace("_", " "), EMPTY, EMPTY, EMPTY]
    ratio = interval(row.ratio, row.low, row.high, row.ratio_se)
    return [
        estimate(row.cv_error, row.cv_error_se, se),
        "1" if row.method == study.reference else ratio,
        number(row.df),
        number(row.cv_error_own, se),
    ]


def table(study: Study) -> Table | None:
    if not study.config.applications:
        return None
    data = study.narrowed(errors(study))
    heads = ["Error", "Ratio", "df"]
    notes = [
        "Error: mean squared error of held-out predictions, in the squared units of y, with its "
        "standard error between folds.",
        f"Ratio: to {study.phrase(study.reference)}, with a 95% interval paired by fold, unless "
        "that is too narrow to print. Folds share their training data, so intervals are only a "
        "guide. df: of the fit to all the data.",
    ]
    if ((data["cv_error_own"] / data["cv_error"] - 1).abs() > 0.01).any():
        heads.append("Own predictions")
        notes.append("Own predictions: the error of a method's own curve, not an interpolant.")
    finest = data.groupby("application")["cv_error_se"].min()
    rows = [
        Row(
            [study.label(row.method)],
            cells(study, row, finest[row.application])[: len(heads)],
            f"{study.label(row.application)} (n = {row.n}, {row.folds} folds)",
        )
        for row in list[Any](data.itertuples())
    ]
    return Table(["Method"], heads, rows, data, notes=notes)
