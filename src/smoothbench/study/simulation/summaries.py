"""Means over the replicates of one cell, and the reasons for those that lack."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from smoothbench.fit import Floats
from smoothbench.study.columns import AVERAGED, OF_A_FIT
from smoothbench.study.runtime.store import Rows
from smoothbench.study.simulation import DF_GRID
from smoothbench.study.simulation.measures import (
    OFFERED,
    Chunk,
    Measure,
    band,
    built_in,
    interpolate,
)

_LACKING = {
    "mse_oracle": "the method has no path",
    "at_path_end": "the method has no path, or reports neither lam nor df",
    "confirm_seconds": "the method has no confirming solver",
    "df": OFFERED["df"],
    "coverage": OFFERED["se"],
    "width": OFFERED["se"],
}


class Summary:
    """Takes the chunks of a cell in order. Asking for `row` and `path` fills `notes`.

    Chunks depend on n alone, so no sum depends on how the fits were batched.
    """

    def __init__(self, facts: Mapping[str, Any], measures: Mapping[str, Measure]) -> None:
        self.statuses: Counter[str] = Counter()
        self.first: dict[str, tuple[int, str]] = {}  # replicate and message, by status
        self.notes: dict[str, str] = {}
        self._undefined, self._measures = facts["undefined"], measures
        self._along = "_grid" if facts["redrawn"] else ""
        self._lacking = dict(_LACKING)
        self._values: dict[str, list[Floats]] = defaultdict(list)
        self._sums: dict[str, Any] = defaultdict(float)
        self._with_path = 0

    def add(
        self, chunk: Chunk, span: range, statuses: list[str], messages: list[str]
    ) -> dict[str, Floats]:
        """The measures of each fit, with NaN where there is none."""
        self.statuses.update(statuses)
        for status in dict.fromkeys(statuses):
            place = statuses.index(status)
            self.first.setdefault(status, (span[place], messages[place]))
        if not chunk.ok.any():
            return {}
        values = {name: chunk.get(name) for name in OF_A_FIT} | built_in(chunk)
        for name, measure in self._measures.items():
            values[name], self._lacking[name] = measure.of(chunk), measure.why_empty(chunk)
        columns = {}
        for name, found in values.items():
            columns[name] = np.full(len(span), np.nan)
            columns[name][chunk.ok] = np.nan if found is None or name in self._undefined else found
            self._values[name].append(columns[name][chunk.ok])
        self._add_along_x(chunk)
        if (path := chunk.get("path")) is not None:
            self._with_path += int((~np.isnan(path).all(axis=1)).sum())
            self._sums["path"] += np.array([path.sum(axis=0), (path**2).sum(axis=0)])
        return columns

    def _add_along_x(self, chunk: Chunk) -> None:
        """At the design points or, if these are redrawn, on the grid."""
        if (truth := chunk.get("truth" + self._along)) is None:
            return
        error, se = chunk.get("fitted" + self._along) - truth, chunk.get("se" + self._along)
        self._sums["x"] = chunk.get("x" + self._along)[0]
        self._sums["bias"] += error.sum(axis=0)
        self._sums["square"] += (error**2).sum(axis=0)
        covered, width = (
            (np.full((1, 1), np.nan),) * 2 if se is None else band(error, se, chunk.get("quantile"))
        )
        self._sums["coverage"] += covered.sum(axis=0)
        self._sums["width"] += width.sum(axis=0)

    def row(self) -> dict[str, Any]:
        """The counts, and each mean with its standard error. Sets `notes` for the empty ones."""
        ok, skipped = self.statuses["ok"], self.statuses["not_applicable"]
        count, undefined = self.statuses.total(), self._undefined
        row: dict[str, Any] = {"replicates": count, "ok": ok, "not_applicable": skipped}
        row["failures"] = count - ok - skipped
        if not ok:
            why = self.first["not_applicable"][1] if skipped == count else "no fit succeeded"
            self.notes["mse"] = f"not applicable: {why}" if skipped == count else why
            return row
        for name in (*AVERAGED, *self._measures):
            values = np.concatenate(self._values[name])
            if (missing := np.isnan(values)).any():
                lacking = self._lacking.get(name, "") if missing.all() else "some fits lack it"
                self.notes[name] = undefined.get(name, lacking)
                continue
            row[name] = float(values.mean())
            if ok == 1 or f"{name}_se" in undefined:
                self.notes[f"{name}_se"] = undefined.get(f"{name}_se", "it needs two replicates")
            else:
                row[f"{name}_se"] = float(values.std(ddof=1) / np.sqrt(ok))
        if along_x := self.pointwise():
            return row | {name: float(along_x[name].mean()) for name in ("bias2", "variance")}
        self.notes |= dict.fromkeys(("bias2", "variance"), OFFERED["truth_grid"])
        return row

    def pointwise(self) -> dict[str, Floats]:
        if "x" not in self._sums:
            return {}
        means = {name: total / self.statuses["ok"] for name, total in self._sums.items()}
        columns = {"x": self._sums["x"], "bias2": means["bias"] ** 2}
        columns["variance"] = np.maximum(means["square"] - columns["bias2"], 0)
        return columns | {
            k: means[k] for k in ("coverage", "width") if not np.isnan(means[k]).any()
        }

    def path(self) -> dict[str, Floats]:
        """MSE against df. Sets a note if there is no such curve."""
        ok = self.statuses["ok"]
        if not ok:
            return {}
        if self._with_path < ok:
            self.notes["path"] = "the method has no path with df"
            return {}
        kept = ~np.isnan(self._sums["path"][0])
        if not kept.any():
            self.notes["path"] = "the paths of the replicates share no range of df"
        mse, square = self._sums["path"][:, kept] / ok
        columns = {"df": DF_GRID[kept], "mse": mse}
        if ok > 1 and "mse_se" not in self._undefined:
            columns["mse_se"] = np.sqrt(np.maximum(square - mse**2, 0) / (ok - 1))
        return columns


def cross_validation(data: Rows, fits: Rows) -> tuple[dict[str, Any], dict[str, Any]]:
    """A method's row of applications.csv, and its columns of application_curves.csv."""
    original_x, x, y, fold = (data.row(name, 1) for name in ("original_x", "x", "y", "fold"))
    folds = fits.count - 1
    worst = next((k for k in range(1, folds + 2) if fits.row("status", k) != "ok"), 1)
    row: dict[str, Any] = {"n": len(y), "folds": folds}
    row |= {k: str(fits.row(k, worst)) for k in ("status", "message")}
    row |= {name: fits.row(name, 1) for name in ("df", "lam", "cpu_seconds", "confirm_seconds")}
    inner, dated = fold > 0, original_x.dtype.kind == "M"
    columns = {"x": np.datetime_as_string(original_x) if dated else original_x, "y": y}
    columns |= {"fold": np.where(inner, fold, np.array(None))}
    columns |= {name: fits.row(name, 1) for name in ("fitted", "se")}
    if row["status"] != "ok":
        return row, columns
    common, own = np.full((2, len(y)), np.nan)
    for k in range(1, folds + 1):
        out = fold == k
        common[out] = interpolate(x[~out], fits.row("fitted", k + 1)[~out], x[out])
        own[out] = fits.row("own", k + 1)[out]
    squares = (y - common)[inner] ** 2
    # The standard error of a mean whose terms come in clusters, here the folds.
    excess = np.bincount(fold[inner], squares - squares.mean())
    variance = np.sum(excess**2) * folds / (folds - 1)
    row["cv_error"] = float(squares.mean())
    row["cv_error_se"] = float(np.sqrt(variance) / len(squares))
    if np.isfinite(own[inner]).all():
        row["cv_error_own"] = float(np.mean((y - own)[inner] ** 2))
    return row, columns | {"held_out": common}
