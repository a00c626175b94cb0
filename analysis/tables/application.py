"""Cross-validated prediction error on real data."""

from typing import Any

import numpy as np
import pandas as pd

from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import EMPTY, estimate, interval, number, percent
from smoothbench.reporting.paired import ALPHA, compare, holm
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
        if len(rows) < 2:
            continue
        ranked = rows.sort_values("cv_error")
        best, worst, others = ranked.iloc[0], ranked.iloc[-1], ranked.iloc[1:]
        # The best is picked from the data, so the adjustment covers every pair.
        pairs = len(rows) * (len(rows) - 1) // 2
        adjusted = holm([*others["p_against_best"], *[1.0] * (pairs - len(others))])[: len(others)]
        worse = study.names(others.loc[adjusted < ALPHA, "method"])
        gap = percent([worst["cv_error"] / best["cv_error"] - 1]) if best["cv_error"] else "far"
        text = (
            f"On the {study.phrase(str(name))} data{'' if found else f' ({HERE})'}, the prediction "
            f"error is lowest for {study.phrase(best['method'])}, and {gap} higher for "
            f"{study.phrase(worst['method'])}{', which comes last' if len(rows) > 2 else ''}."
        )
        if worse:
            only = "The" if (adjusted < ALPHA).all() else "Only the"
            gaps = f"{only} gap to {worse}" if len(rows) > 2 else "That gap"
            text += f" {gaps} stands out from the variation between folds."
        found.append(text)
        clear.append(bool(worse))
    if not all(clear):
        rest = "No other difference" if any(clear) else "No difference"
        found.append(f"{rest} from the lowest error stands out from the variation between folds.")
    return [" ".join(found)] if found else []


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
    data = study.narrowed(errors(study))
    rows = [
        Row(
            [study.label(row.method)],
            cells(study, row),
            f"{study.label(row.application)} (n = {row.n}, {row.folds} folds)",
        )
        for row in list[Any](data.itertuples())
    ]
    notes = [
        "Error: mean squared error of held-out predictions, in the squared units of y, with its "
        "standard error between folds. All methods predict by interpolating their fitted values; "
        "the third column uses a method's own predictions, if it makes any.",
        f"Ratio: to {study.phrase(study.reference)}, with a 95% interval paired by fold. Folds "
        "share their training data, so intervals are only a guide.",
    ]
    return Table(["Method"], ["Error", "Ratio", "Own predictions", "df"], rows, data, notes=notes)
