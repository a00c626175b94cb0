"""One fit of one method, and what is stored of it."""

import contextlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from smoothbench import selection
from smoothbench.fit import Fit, Floats, NotApplicable, two_sided_quantile
from smoothbench.study.plugins.contract import FailedFit, Method, Tuned
from smoothbench.study.simulation import DF_GRID, GRID

Row = Callable[[str], Any]  # a replicate's row of a stored array, or None if there is none


@dataclass
class Outcome:
    """`values` holds the numbers and curves of a fit that succeeded."""

    status: str = "ok"
    message: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    settings: str = ""


def has_failed(status: str) -> bool:
    return status not in ("ok", "not_applicable")


def attempt(
    method: Method, data: Row, facts: dict[str, Any], replicate: int, with_path: bool
) -> Outcome:
    """Fit one replicate. Raises whatever the method raises."""
    if data("fold") is not None:
        return _on_real_data(method, data, facts["entropy"], replicate)
    x, y, truth = data("x"), data("y"), data("truth")
    tuned = method.tune(x, y, facts["entropy"], replicate, float(data("sigma")))
    fit = tuned.fit
    values = {"mse": _mean_square(fit.fitted - truth), **_reported(tuned)}
    if method.given_sigma:
        values["given_sigma"] = 1
    if fit.se is not None:
        values["residual_df"] = math.inf if fit.residual_df is None else fit.residual_df
        values["quantile"] = two_sided_quantile(0.95, fit.residual_df)
    if fit.curve is not None:
        values |= _own_curve(fit, x, with_se=facts["redrawn"])
    if replicate == 1:
        values |= _vectors(fit)
    if with_path:
        with contextlib.suppress(NotApplicable):
            values |= _along_path(tuned, y, truth, values["mse"])
    return Outcome(values=values, settings=_scalars(fit) if fit.settings else "")


def _on_real_data(method: Method, data: Row, entropy: int, replicate: int) -> Outcome:
    """Curves are as long as the data. `own` is the method's prediction of what was held out."""
    x, out = data("x"), (data("fold") == replicate - 1) & (replicate > 1)
    tuned = method.tune(x[~out], data("y")[~out], entropy, replicate)
    if replicate == 1:
        return Outcome(values=_reported(tuned))
    fitted, own = np.full((2, len(x)), np.nan)
    fitted[~out] = tuned.fit.fitted
    if tuned.fit.curve is not None:
        with contextlib.suppress(ValueError, NotImplementedError):
            own[out] = np.reshape(tuned.fit.predict(x[out]), out.sum())
    return Outcome(values={"fitted": fitted, "own": own})


def _reported(tuned: Tuned) -> dict[str, Any]:
    fit = tuned.fit
    values = {"df": fit.df, "lam": fit.lam, "fitted": fit.fitted, "se": fit.se}
    values |= {"cpu_seconds": tuned.cpu_seconds, "confirm_seconds": tuned.confirm_seconds}
    return {name: value for name, value in values.items() if value is not None}


def _own_curve(fit: Fit, x: Floats, with_se: bool) -> dict[str, Floats]:
    """The method's own values on the grid. What it cannot give is later read off `fitted`."""
    found = {}
    with contextlib.suppress(Exception):
        # A plugin that transforms x or y can hand on a curve that is not that of its fit.
        probes = slice(None, None, max(len(x) // 16, 1))
        values = fit.predict(np.concatenate([GRID, x[probes]]))
        if np.abs(values[len(GRID) :] - fit.fitted[probes]).max() <= 1e-3 * np.ptp(fit.fitted):
            found["fitted_grid"] = values[: len(GRID)]
            if with_se and fit.se is not None:
                found["se_grid"] = fit.predict_se(GRID)
            found["fitted_derivative"] = fit.predict(GRID, 1)
    return {k: v for k, v in found.items() if np.shape(v) == GRID.shape and np.isfinite(v).all()}


def _along_path(tuned: Tuned, y: Floats, truth: Floats, mse: float) -> dict[str, Any]:
    points = [
        (fit.df, fit.lam, _mean_square(fit.fitted - truth), len(y) * _mean_square(fit.fitted - y))
        for fit in tuned.path
    ]
    if not points:
        return {}
    df, lam, errors, rss = np.array(points, dtype=float).T
    # One rule for all says how rough a fit may be, or a longer path would gain by its length.
    searched = (
        np.ones(len(df), bool) if np.isnan(df).any() else selection.choose(len(y), rss, df)[1]
    )
    values = {"mse_oracle": float(errors[searched].min(initial=mse))}
    values |= _at_end(tuned.fit, df[searched], lam[searched])
    if df.min() >= 0 and 0 < df.max() < np.inf:  # false if any is missing
        return values | {"path": _on_df_grid(df, errors)}
    return values


def _at_end(fit: Fit, df: Floats, lam: Floats) -> dict[str, float]:
    """Whether the choice is nearest to an end of the searched path: by log lam, or else by df."""
    if fit.lam is not None and fit.lam >= 0 and lam.min() >= 0:
        logs = np.log(np.clip([fit.lam, *lam], 1e-300, 1e300))
        choice, path = logs[0], logs[1:]
    elif fit.df is not None and not np.isnan(df).any():
        choice, path = fit.df, df
    else:
        return {}
    return {"at_path_end": int(path[np.argmin(np.abs(path - choice))] in (path.min(), path.max()))}


def _on_df_grid(df: Floats, mse: Floats) -> Floats:
    """The MSE at each df of the grid, and NaN where the path does not reach."""
    distinct, group = np.unique(df[df > 0], return_inverse=True)
    mean = np.bincount(group, mse[df > 0]) / np.bincount(group)
    reached = (distinct[0] * (1 - 1e-9) <= DF_GRID) & (distinct[-1] * (1 + 1e-9) >= DF_GRID)
    return np.where(reached, np.interp(np.log(DF_GRID), np.log(distinct), mean), np.nan)


def _mean_square(error: Floats) -> float:
    value = float(error.dot(error)) / len(error)
    if not math.isfinite(value):
        raise FailedFit("non_finite", "a fit, or one on its path, has no finite MSE")
    return value


def _scalars(fit: Fit) -> str:
    plain = {str(k): v.item() if isinstance(v, np.generic) else v for k, v in fit.settings.items()}
    return json.dumps({k: v for k, v in plain.items() if isinstance(v, int | float | str)})


def _vectors(fit: Fit) -> dict[str, Floats]:
    arrays = {k: v for k, v in fit.settings.items() if isinstance(v, np.ndarray) and v.ndim == 1}
    return {f"setting {k}": v.astype(float) for k, v in arrays.items() if v.dtype.kind in "fiub"}


def stacked(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The arrays of a block. The settings that are arrays are those of replicate 1 alone."""
    texts = "status", "message", "settings"
    arrays: dict[str, Any] = {key: np.array([getattr(o, key) for o in outcomes]) for key in texts}
    for row, outcome in enumerate(outcomes):
        for name, value in outcome.values.items():
            if name not in arrays:
                rows = 1 if name.startswith("setting ") else len(outcomes)
                arrays[name] = np.full((rows, *np.shape(value)), np.nan)
            arrays[name][row] = value
    return arrays
