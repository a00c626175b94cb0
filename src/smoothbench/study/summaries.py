"""Means over the replicates of one method in one scenario, and the reasons for those that lack."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from smoothbench.fit import Floats
from smoothbench.study.applications import Observed
from smoothbench.study.measures import DF_GRID, MEASURES, Batch, Outcome, Total
from smoothbench.study.scenarios import Simulated

AVERAGED = tuple(name for name in MEASURES if name != "lam")
_LACKING = {
    "mse_oracle": "the method has no path",
    "at_path_end": "the method has no path, or reports neither lam nor df",
    "df": "the method reports no df",
    "coverage": "the method reports no standard errors",
    "width": "the method reports no standard errors",
}


class Summary:
    """Takes the batches of a series in order. Asking for `row` and `path` fills `notes`."""

    def __init__(self, problem: Simulated) -> None:
        self.problem = problem
        self.statuses: Counter[str] = Counter()
        self.first: dict[str, tuple[int, str]] = {}  # replicate and message, by status
        self.example = Outcome()
        self.notes: dict[str, str] = {}
        self._values: list[Floats] = []
        self._totals: dict[str, Total] = defaultdict(Total)

    def add(self, start: int, batch: Batch) -> None:
        if start == 1:
            self.example = batch.outcomes[0]
        for replicate, outcome in enumerate(batch.outcomes, start):
            self.statuses[outcome.status] += 1
            self.first.setdefault(outcome.status, (replicate, outcome.message))
        ok = [outcome.values for outcome in batch.outcomes if outcome.status == "ok"]
        values = np.array([[values.get(name) for name in AVERAGED] for values in ok], dtype=float)
        self._values.append(values.reshape(-1, len(AVERAGED)))
        for name, total in batch.totals.items():
            self._totals[name].merge(total)

    def row(self) -> dict[str, Any]:
        """The counts, and each mean with its standard error. Sets `notes` for the empty ones."""
        ok, skipped = self.statuses["ok"], self.statuses["not_applicable"]
        count = self.statuses.total()
        row: dict[str, Any] = {"replicates": count, "ok": ok, "not_applicable": skipped}
        row["failures"] = count - ok - skipped
        if not ok:
            why = self.first["not_applicable"][1] if skipped == count else "no fit succeeded"
            self.notes["mse"] = f"not applicable: {why}" if skipped == count else why
            return row
        invalid = self.problem.invalid_measures()
        for name, values in zip(AVERAGED, np.concatenate(self._values).T, strict=True):
            missing = np.isnan(values)
            if name in invalid or missing.any():
                lacking = _LACKING.get(name, "") if missing.all() else "some fits lack it"
                self.notes[name] = invalid.get(name, lacking)
                continue
            row[name] = float(values.mean())
            if ok == 1 or f"{name}_se" in invalid:
                self.notes[f"{name}_se"] = invalid.get(f"{name}_se", "it needs two replicates")
            else:
                row[f"{name}_se"] = float(values.std(ddof=1) / np.sqrt(ok))
        along_x = self.pointwise()
        return row | {name: float(along_x[name].mean()) for name in ("bias2", "variance")}

    def pointwise(self) -> dict[str, Floats]:
        if not self.statuses["ok"]:
            return {}
        sigma = self.problem.sigma
        bias, square = self._totals["errors"].mean()
        variance = np.maximum(square - bias**2, 0) * sigma**2
        columns = {"x": self.problem.x, "bias2": (bias * sigma) ** 2, "variance": variance}
        if self._totals["band"].count == self.statuses["ok"]:
            coverage, width = self._totals["band"].mean()
            columns |= {"coverage": coverage, "width": width * sigma}
        return columns

    def path(self) -> dict[str, Floats]:
        """MSE against df. Sets a note if there is no such curve."""
        ok = self.statuses["ok"]
        if not ok:
            return {}
        if self._totals["path"].count < ok:
            self.notes["path"] = "the method has no path with df"
            return {}
        means = self._totals["path"].mean()
        kept = means[0] == 1
        if not kept.any():
            self.notes["path"] = "the paths of the replicates share no range of df"
        mse, square = means[1:, kept]
        columns = {"df": DF_GRID[kept], "mse": mse * self.problem.sigma**2}
        if ok > 1 and "mse_se" not in self.problem.invalid_measures():
            variance = np.maximum(square - mse**2, 0) / (ok - 1)
            columns["mse_se"] = np.sqrt(variance) * self.problem.sigma**2
        return columns


def cross_validation(
    data: Observed, outcomes: list[Outcome]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A method's row of applications.csv, and its columns of application_curves.csv."""
    whole, *folds = outcomes
    worst = next((outcome for outcome in outcomes if outcome.status != "ok"), whole)
    row = {"n": len(data.y), "folds": len(folds), "status": worst.status, "message": worst.message}
    row |= whole.values
    dated = data.original_x.dtype.kind == "M"
    x = np.datetime_as_string(data.original_x) if dated else data.original_x
    inner, empty = data.fold > 0, np.array(None)
    fold = np.where(inner, data.fold, empty)
    columns = {"x": x, "y": data.y, "fold": fold, **whole.arrays}
    if worst.status != "ok":
        return row, columns
    common, own = np.full((2, len(data.y)), np.nan)
    for k, outcome in enumerate(folds, 1):
        out = data.fold == k
        common[out] = interpolate(data.x[~out], outcome.arrays["fitted"], data.x[out])
        own[out] = outcome.arrays.get("own", np.nan)
    squares = (data.y - common)[inner] ** 2
    # The standard error of a mean whose terms come in clusters, here the folds.
    excess = np.bincount(data.fold[inner], squares - squares.mean())
    variance = np.sum(excess**2) * len(folds) / (len(folds) - 1)
    row["cv_error"] = float(squares.mean())
    row["cv_error_se"] = float(np.sqrt(variance) / len(squares))
    if np.isfinite(own[inner]).all():
        row["cv_error_own"] = float(np.mean((data.y - own)[inner] ** 2))
    return row, columns | {"held_out": np.where(inner, common, empty)}


def interpolate(x: Floats, fitted: Floats, x_new: Floats) -> Floats:
    """Predict from fitted values alone, which is all that some methods give: by a cubic spline.

    A jump between close x makes a spline swing. So where it strays from the straight line by more
    than half the range of the four nearest values, the line is used.
    """
    from scipy.interpolate import CubicSpline  # slow to import, and only applications need it

    knots, rank = np.unique(x, return_inverse=True)
    means = np.bincount(rank, fitted) / np.bincount(rank)
    cubic, line = (
        CubicSpline(knots, means, bc_type="natural")(x_new),
        np.interp(x_new, knots, means),
    )
    nearest = means.take(np.searchsorted(knots, x_new)[:, None] + np.arange(-2, 2), mode="clip")
    return np.where(np.abs(cubic - line) <= np.ptp(nearest, axis=1) / 2, cubic, line)
