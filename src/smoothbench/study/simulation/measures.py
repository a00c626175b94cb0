"""What is measured on the stored curves of one cell, a few replicates at a time."""

import signal
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from smoothbench.fit import Floats
from smoothbench.study.plan import Choice
from smoothbench.study.plugins.calling import Plugin
from smoothbench.study.simulation import GRID, on_domain

# What a measure may name, each with the reason why a fit may lack it.
_NO_BAND = "the method reports no standard errors"
_NO_GRID = (
    "the function's values depend on the other points that it is given, so it has none on a grid"
)
OFFERED = {
    **dict.fromkeys(("x", "y", "truth", "fitted", "sigma"), ""),
    **dict.fromkeys(("x_grid", "fitted_grid", "fitted_derivative"), ""),
    **dict.fromkeys(("se", "se_grid", "residual_df"), _NO_BAND),
    **dict.fromkeys(("truth_grid", "truth_derivative"), _NO_GRID),
    "df": "the method reports no df",
}
_FROM_DRAWS = ("x", "y", "truth", "sigma", "variance", "truth_grid", "truth_derivative")

Arrays = Callable[[str], Any]  # the rows of an array by its name, or None if there are none


class Chunk:
    """The draws and curves of some replicates, with a row for each that was fitted."""

    def __init__(self, draws: Arrays, curves: Arrays, domain: tuple[float, float]) -> None:
        self._draws, self._curves, self._domain = draws, curves, domain
        self.ok = curves("status") == "ok"
        self.get = cache(self._array)

    def _stored(self, name: str) -> Any:
        rows = (self._draws if name in _FROM_DRAWS else self._curves)(name)
        return rows if rows is None or self.ok.all() else rows[self.ok]

    def _array(self, name: str) -> Any:
        if name == "x":
            return on_domain(self._stored("x"), self._domain)
        if name == "x_grid":
            return np.broadcast_to(on_domain(GRID, self._domain), (self.ok.sum(), len(GRID)))
        if name in ("fitted_grid", "fitted_derivative", "se_grid"):
            rows = self._on_grid(name)
            return rows / np.ptp(self._domain) if name == "fitted_derivative" else rows
        return self._stored(name)

    def _on_grid(self, name: str) -> Floats | None:
        """The method's own values where it gave them, and otherwise by one rule for all."""
        x, own = self._stored("x"), self._stored(name)
        values = self.get("se" if name == "se_grid" else "fitted")
        if values is None:
            return None
        rows = np.full((len(x), len(GRID)), np.nan) if own is None else own.copy()
        for row in np.flatnonzero(np.isnan(rows[:, 0])):
            if name == "se_grid":
                rows[row] = np.interp(GRID, x[row], values[row])
            else:
                rows[row] = interpolate(x[row], values[row], GRID, int(name != "fitted_grid"))
        return rows


def interpolate(x: Floats, fitted: Floats, x_new: Floats, derivative: int = 0) -> Floats:
    """Predict from fitted values alone, which is all that some methods give: by a cubic spline.

    A jump between close x makes a spline swing. So where it strays from the straight line by more
    than half the range of the four nearest values, the line is used. Beyond an end of x the
    curve is its own reflection through that end, which continues a line and cannot run away.
    """
    from scipy.interpolate import CubicSpline  # slow to import, and many studies do without

    knots, rank = np.unique(x, return_inverse=True)
    means = np.bincount(rank, fitted) / np.bincount(rank)
    spline = CubicSpline(knots, means, bc_type="natural")

    def within(at: Floats, derivative: int) -> Floats:
        right, line = np.searchsorted(knots, at), np.interp(at, knots, means)
        nearest = means.take(right[:, None] + np.arange(-2, 2), mode="clip")
        calm = np.abs(spline(at) - line) <= np.ptp(nearest, axis=1) / 2
        if derivative:
            line = (np.diff(means) / np.diff(knots)).take(right - 1, mode="clip")
        return np.where(calm, spline(at, derivative), line)

    end = np.clip(x_new, knots[0], knots[-1])
    values = within(np.clip(2 * end - x_new, knots[0], knots[-1]), derivative)
    if derivative:
        return values
    return np.where(end == x_new, values, 2 * np.interp(end, knots, means) - values)


def built_in(chunk: Chunk) -> dict[str, Floats]:
    """The measures that every study has, beside those that were stored with the fit."""
    truth, variance, se = map(chunk.get, ("truth", "variance", "se"))
    error, found = chunk.get("fitted") - truth, {}
    if variance is not None:
        # A point without noise, as at a Poisson mean of 0, adds nothing.
        scaled = (chunk.get("y") - truth) / np.where(variance > 0, variance, np.inf)
        found["df_cov"] = (scaled * error).sum(axis=1)
    if se is not None:
        covered, width = band(error, se, chunk.get("quantile"))
        found |= {"coverage": covered.mean(axis=1), "width": width.mean(axis=1)}
    return found


def band(error: Floats, se: Floats, quantile: Floats) -> tuple[Floats, Floats]:
    """Whether each pointwise 95% band holds the truth, and its width. NaN without a band."""
    reach = quantile[:, None] * se
    return np.where(np.isnan(reach), np.nan, np.abs(error) <= reach), 2 * reach


class Measure:
    """A file in measures/. It gets those of `OFFERED` that it names."""

    def __init__(self, root: Path, choice: Choice, timeout: float) -> None:
        self._plugin, self._timeout = Plugin(root, choice, "measure", OFFERED), timeout
        for name in set(self._plugin.required) - OFFERED.keys() - choice.options.keys():
            raise self._plugin.fault(
                f"measure cannot take {name!r}; it may take {', '.join(OFFERED)}"
            )

    def why_empty(self, chunk: Chunk) -> str:
        lacking = (OFFERED[name] for name in self._plugin.takes if chunk.get(name) is None)
        return next(lacking, f"{self._plugin.file} gave no number")

    def of(self, chunk: Chunk) -> Floats:
        """A value for each fit, and NaN for one that lacks what the measure needs."""
        values = np.full(chunk.ok.sum(), np.nan)
        arrays = {name: chunk.get(name) for name in self._plugin.takes}
        signal.signal(signal.SIGALRM, self._stop)
        for row in range(len(values)):
            given = {
                k: v[row]
                for k, v in arrays.items()
                if v is not None and not np.isnan(v[row].flat[0])
            }
            if not (arrays.keys() - given.keys()).intersection(self._plugin.required):
                values[row] = self._value(given)
        return values

    def _value(self, given: Mapping[str, Any]) -> float:
        signal.setitimer(signal.ITIMER_REAL, self._timeout)
        try:
            value = self._plugin.call("measure", **given)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        number = np.asarray(np.nan if value is None else value)
        if number.shape or number.dtype.kind not in "fiub":
            got = f"shape {number.shape}" if number.shape else type(value).__name__
            raise self._plugin.fault(f"measure must return one number; got {got}")
        return float(number) if np.isfinite(number) else np.nan

    def _stop(self, *_: object) -> None:
        raise TimeoutError(f"stopped after {self._timeout:g} s")
