"""What is measured on one fit of a simulation, and how the fits of a batch add up."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from smoothbench.fit import DF_CAP, Fit, Floats, NotApplicable
from smoothbench.study.contract import Breach, Tuned
from smoothbench.study.scenarios import Simulated

MEASURES = (
    *("mse", "mse_oracle", "df", "df_cov", "lam", "cpu_seconds"),
    *("at_path_end", "coverage", "width"),
)
Z_95 = 1.959963984540054
DF_GRID = 2 ** (np.arange(145) / 6)


@dataclass
class Outcome:
    """One call of a method: `values` holds its measures, and `arrays` what is summed or kept."""

    status: str = "ok"
    message: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Floats] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "not_applicable")


def measure(problem: Simulated, y: Floats, tuned: Tuned, example: bool) -> Outcome:
    fit, sigma = tuned.fit, problem.sigma
    error = fit.fitted - problem.truth
    mse = _mean_square(error)
    values: dict[str, Any] = {"mse": mse, "df": fit.df, "lam": fit.lam}
    values["cpu_seconds"] = tuned.cpu_seconds
    if "df_cov" not in problem.invalid_measures():
        values["df_cov"] = float(np.sum((y - problem.truth) * error / problem.sd**2))
    scaled = error / sigma
    arrays = {"errors": np.array([scaled, scaled**2])}
    if fit.se is not None:
        covered, width = np.abs(error) <= Z_95 * fit.se, 2 * Z_95 * fit.se
        values |= {"coverage": float(covered.mean()), "width": float(width.mean())}
        arrays["band"] = np.array([covered, width / sigma])
    if fit.settings:
        values["settings"] = _scalars(fit)
    if example:
        arrays |= {"fitted": fit.fitted} | ({} if fit.se is None else {"se": fit.se})
        arrays |= {f"setting {name}": array for name, array in _vectors(fit)}
    try:
        path = [(p.df, p.lam, _mean_square(p.fitted - problem.truth)) for p in tuned.path]
    except NotApplicable:
        path = []
    if path:
        df, lam, path_mse = np.array(path, dtype=float).T
        # The same cap for all: the built-in paths stop there, and a longer one would gain by it.
        values["mse_oracle"] = float(path_mse[~(df > DF_CAP * len(y))].min(initial=mse))
        values["at_path_end"] = _at_end(fit, df, lam, tuned.df_cap)
        if df.min() >= 0 and 0 < df.max() < np.inf:  # false if any is missing
            arrays["path"] = _on_df_grid(df, path_mse / sigma**2)
    return Outcome(values=values, arrays=arrays)


def _mean_square(error: Floats) -> float:
    value = float(error.dot(error)) / len(error)
    if not math.isfinite(value):
        raise Breach("non_finite", "a fit, or one on its path, has no finite MSE")
    return value


def _scalars(fit: Fit) -> str:
    plain = {str(k): v.item() if isinstance(v, np.generic) else v for k, v in fit.settings.items()}
    return json.dumps({k: v for k, v in plain.items() if isinstance(v, int | float | str)})


def _vectors(fit: Fit) -> Iterable[tuple[str, Floats]]:
    for name, value in fit.settings.items():
        if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fiub":
            yield name, value.astype(float)


def _at_end(fit: Fit, df: Floats, lam: Floats, df_cap: float) -> int | None:
    """Whether the choice is nearest to an end of the searched path: by log lam, or else by df."""
    searched = ~(df > df_cap)
    if fit.lam is not None and fit.lam >= 0 and lam.min() >= 0:
        logs = np.log(np.clip([fit.lam, *lam[searched]], 1e-300, 1e300))
        choice, path = logs[0], logs[1:]
    elif fit.df is not None and not np.isnan(df).any():
        choice, path = fit.df, df[searched]
    else:
        return None
    return int(path[np.argmin(np.abs(path - choice))] in (path.min(), path.max()))


def _on_df_grid(df: Floats, mse: Floats) -> Floats:
    """Rows: whether the path reaches each df of the grid, its MSE there, and the square of that."""
    distinct, group = np.unique(df[df > 0], return_inverse=True)
    mean = np.bincount(group, mse[df > 0]) / np.bincount(group)
    reached = (distinct[0] * (1 - 1e-9) <= DF_GRID) & (distinct[-1] * (1 + 1e-9) >= DF_GRID)
    curve = np.interp(np.log(DF_GRID), np.log(distinct), mean) * reached
    return np.array([reached, curve, curve**2])


class Total:
    """A sum of arrays that is the same in any order, so that batching cannot change a result.

    Each term is split into whole multiples of a few powers of two, which add without rounding.
    """

    QUANTA = 2.0 ** np.array([28, 0, -28, -56])

    def __init__(self) -> None:
        self.count = 0
        self._parts: dict[float, Floats] = {}

    def add(self, term: Floats) -> None:
        self.count += 1
        largest = np.abs(term).max()
        for quantum in self.QUANTA[largest >= self.QUANTA / 2]:
            multiples = np.rint(term / quantum)
            term = term - multiples * quantum
            self._parts[quantum] = self._parts.get(quantum, 0.0) + multiples
        self._parts.setdefault(1.0, np.zeros_like(term))

    def merge(self, other: "Total") -> None:
        self.count += other.count
        for quantum, multiples in other._parts.items():
            self._parts[quantum] = self._parts.get(quantum, 0.0) + multiples

    def mean(self) -> Floats:
        parts = [self._parts[quantum] * quantum for quantum in sorted(self._parts)]
        return np.asarray(sum(parts) / self.count)


@dataclass
class Batch:
    """Consecutive outcomes of a series, without the arrays that went into `totals`."""

    machine: str
    outcomes: list[Outcome] = field(default_factory=list)
    totals: dict[str, Total] = field(default_factory=dict)

    def add(self, outcome: Outcome) -> None:
        for name in outcome.arrays.keys() & {"errors", "band", "path"}:
            self.totals.setdefault(name, Total()).add(outcome.arrays.pop(name))
        self.outcomes.append(outcome)
