"""The x, y and weight columns of a CSV or TSV file, as arrays."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats
from smoothbench.tabular.decimals import MISSING, BadCell, is_number, parse_numbers
from smoothbench.tabular.table import Table

# Dates that also pass for numbers. As such, 20240131 and 20240201 would lie 70 days apart.
_FIELDS = {
    "%Y": r"(1[89]|2[01])\d\d",
    "%m": r"(0[1-9]|1[0-2])",
    "%d": r"(0[1-9]|[12]\d|3[01])",
    "%H": r"([01]\d|2[0-3])",
    "%M": r"[0-5]\d",
    "%S": r"[0-5]\d",
    ".": r"\.",
}
_NUMERIC_DATES = "%Y%m%d", "%Y%m", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%m.%Y", "%Y.%m"


@dataclass
class Columns:
    """One value per row of `table`, NaN or NaT where missing. `decimal` is the file's mark."""

    table: Table
    x: NDArray[Any]
    y: Floats
    weights: Floats | None
    decimal: str


def read_xy(
    path: Path, x: str, y: str, decimal: str | None = None, date_format: str | None = None
) -> tuple[NDArray[Any], Floats]:
    """Columns x (floats or datetime64) and y, in file order, without rows that lack either."""
    data = read_columns(path, x, y, None, decimal, date_format)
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
    marks: dict[int, str] = {}
    columns = table.columns(names)
    for name, cells in zip(names, columns, strict=True):
        first = next((cell for cell in cells if cell not in MISSING), None)
        if first is None:
            raise ValueError(f"{path}: column {name!r} has no values")
        try:
            layout = None if arrays else date_format or _numeric_date_layout(cells, decimal)
            if not arrays and (layout or not is_number(first)):
                from smoothbench.tabular.dates import parse_dates  # Only dates pay for pandas.

                arrays.append(parse_dates(cells, layout))
            else:
                values, marks[len(arrays)] = parse_numbers(cells, table.separator, decimal)
                arrays.append(values)
        except BadCell as bad:
            where = f"{path}, line {table.line_of(bad.row)}, column {name!r}"
            raise ValueError(f"{where}: {cells[bad.row][:60]!r} {bad}") from None
    mark = "," if "," in marks.values() else "."
    for place in (place for place, own in marks.items() if own != mark):
        # Another column has decimal commas, so 1.004 is a thousand and four if all here can be.
        with contextlib.suppress(BadCell):
            arrays[place] = parse_numbers(columns[place], table.separator, mark)[0]
    weight_values = None if weights is None else arrays[2]
    return Columns(table, arrays[0], arrays[1], weight_values, mark)


def _numeric_date_layout(cells: list[str], decimal: str | None) -> str | None:
    for layout in _NUMERIC_DATES:
        pattern = re.compile(re.sub(r"%.|\.", lambda field: _FIELDS[field[0]], layout))
        fits = all(cell in MISSING or pattern.fullmatch(cell) for cell in cells)
        if fits and not (decimal and decimal in layout):
            return layout
    return None
