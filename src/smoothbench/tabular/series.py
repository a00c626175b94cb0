"""One curve for each y column and group: its fit, and its columns of output."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing import TimeoutError as StillRunning
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import BandKind, Fit, Floats, Ints
from smoothbench.tabular.grid import Grid
from smoothbench.tabular.progress import progress
from smoothbench.tabular.read import Columns

Smoother = Callable[[NDArray[Any], Floats, Floats | None], Fit]

_ROWS_FOR_THREADS = 5000  # Shorter fits are mostly Python, and threads would only take turns.
_MAX_THREADS = 4  # Each holds a fit's working memory.


@dataclass(frozen=True)
class Request:
    """What to compute from each fit."""

    level: float
    band: BandKind
    derivatives: Sequence[int]
    grid: Grid | None

    def band_for(self, derivative: int) -> BandKind:
        """A new observation has no derivative, so under a prediction band those are pointwise."""
        return "pointwise" if derivative and self.band == "prediction" else self.band


@dataclass
class Series:
    """The rows of one group in one y column. `fit` stays None if there is a `failure`."""

    name: str
    group: tuple[str, ...]
    rows: Ints
    x: NDArray[Any]
    y: Floats
    weights: Floats | None
    grid: NDArray[Any] | None
    fit: Fit | None = None
    failure: Exception | None = None
    columns: dict[str, Floats] = field(default_factory=dict)


def split(data: Columns, y_count: int, weighted: bool, grid: Grid | None) -> list[Series]:
    """`data` holds x, the y columns, any weights, and the columns that make the groups."""
    ys, weights = data.numbers[:y_count], None
    if len(set(data.names[1 : 1 + y_count])) < y_count:
        raise ValueError("--y gives two columns of the same name")
    if weighted:
        usable = data.numbers[-1] >= 0
        if (bad := data.has_x & ~np.isnan(ys).all(axis=0) & ~usable).any():
            row = data.rows[int(bad.argmax())]
            raise data.table.error(row, "the weight is missing or negative")
        weights = np.where(usable, data.numbers[-1], 0.0)
    groups = data.groups()
    grids = grid.over([data.x[rows] for rows in groups.values()]) if grid else [None] * len(groups)
    return [
        Series(name, group, rows, data.x[rows], y[rows], w, points)
        for (group, rows), points in zip(groups.items(), grids, strict=True)
        for w in [None if weights is None else weights[rows]]
        for name, y in zip(data.names[1:], ys, strict=False)
    ]


def fit_all(series: list[Series], smoother: Smoother, request: Request) -> None:
    """Fill in each fit and its columns. One that fails leaves the others standing."""

    def fit_one(each: Series) -> None:
        try:
            fit = smoother(each.x, each.y, each.weights)
            each.fit, each.columns = fit, dict(_columns(fit, each.grid, each.x, request))
        except (ValueError, ArithmeticError) as failure:
            each.failure = failure

    long = np.mean([len(each.rows) for each in series]) >= _ROWS_FOR_THREADS
    threads = min(os.cpu_count() or 1, _MAX_THREADS) if long else 1
    # Even one fit runs in a thread, so that the bar's clock moves and Ctrl-C is heard at once.
    with ThreadPool(threads) as pool, progress("fitting", len(series), "curve") as bar:
        finished, count = pool.imap_unordered(fit_one, series), 0
        while count < len(series):
            try:
                finished.next(timeout=0.5)
                count += 1
                bar.update()
            except StillRunning:
                bar.update(0)


def _columns(
    fit: Fit, grid: NDArray[Any] | None, x: NDArray[Any], request: Request
) -> Iterator[tuple[str, Floats]]:
    at = x if grid is None else grid
    for derivative in 0, *request.derivatives:
        stored = grid is None and derivative == 0
        prefix = f"d{derivative}_" if derivative else ""
        yield prefix[:-1] or "fit", fit.fitted if stored else fit.predict(at, derivative)
        if fit.se is not None:
            yield prefix + "se", fit.se if stored else fit.predict_se(at, derivative)
            band = fit.band(
                request.level, None if stored else at, derivative, request.band_for(derivative)
            )
            yield from zip((prefix + "lower", prefix + "upper"), band, strict=True)
