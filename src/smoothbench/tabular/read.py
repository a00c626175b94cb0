"""The x, y and weight columns of a CSV or TSV file, as arrays."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats
from smoothbench.tabular.decimals import MISSING, BadCell, is_number, parse_numbers
from smoothbench.tabular.table import Table

# As numbers, 20240131 and 20240201 would lie 70 days apart.
_DIGITS_ONLY_DATES = {
    "%Y%m%d": re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"),
    "%Y%m": re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])"),
}


@dataclass
class Columns:
    """One value per row of `table`, NaN or NaT where missing. `decimal` is the file's mark."""

    table: Table
    x: NDArray[Any]
    y: Floats
    weights: Floats | None
    decimal: str


def read_xy(path: str | Path, x: str, y: str) -> tuple[NDArray[Any], Floats]:
    """Columns x (floats or datetime64) and y, in file order, without rows that lack either."""
    data = read_columns(Path(path), x, y)
    complete = ~(np.isnan(data.x) | np.isnan(data.y))
    return data.x[complete], data.y[complete]


def read_columns(
    path: Path,
    x: str,
    y: str,
    weights: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
) -> Columns:
    """Read the named columns. An unreadable or ambiguous cell is a ValueError with its line."""
    names = [x, y] if weights is None else [x, y, weights]
    table = Table(path, names)
    arrays: list[NDArray[Any]] = []
    marks = set()
    for name, cells in zip(names, table.columns(names), strict=True):
        first = next((cell for cell in cells if cell not in MISSING), None)
        if first is None:
            raise ValueError(f"{path}: column {name!r} has no values")
        try:
            layout = None if arrays else date_format or _digits_only_layout(cells)
            if not arrays and (layout or not is_number(first)):
                from smoothbench.tabular.dates import parse_dates  # Only dates pay for pandas.

                arrays.append(parse_dates(cells, layout))
            else:
                values, mark = parse_numbers(cells, table.separator, decimal)
                arrays.append(values)
                marks.add(mark)
        except BadCell as bad:
            where = f"{path}, line {table.line_of(bad.row)}, column {name!r}"
            raise ValueError(f"{where}: {cells[bad.row][:60]!r} {bad}") from None
    weight_values = None if weights is None else arrays[2]
    return Columns(table, arrays[0], arrays[1], weight_values, "," if "," in marks else ".")


def _digits_only_layout(cells: list[str]) -> str | None:
    for layout, pattern in _DIGITS_ONLY_DATES.items():
        if all(cell in MISSING or pattern.fullmatch(cell) for cell in cells):
            return layout
    return None
