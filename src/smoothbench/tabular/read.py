"""The x, y, weight and group columns of a file, as arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from smoothbench.fit import Floats, Ints
from smoothbench.tabular import date_codes
from smoothbench.tabular.dates import NOT_DATES, parse_dates
from smoothbench.tabular.decimals import MISSING, BadCell, is_number, parse_numbers
from smoothbench.tabular.rows import data_rows
from smoothbench.tabular.table import Choices, Table


@dataclass
class Columns:
    """The rows of data in `table`. Each array has one entry for each of them."""

    table: Table
    rows: pd.Index  # where they stand in the table
    x: NDArray[Any]  # floats, datetime64, or integers that are too long for floats
    has_x: NDArray[np.bool_]
    numbers: list[Floats]  # NaN where missing
    labels: NDArray[np.object_]  # a column for each
    decimal: str
    date_code: str | None  # the layout, if x looks like numbers and was taken for dates
    left_out: list[int]  # line numbers

    @cached_property
    def names(self) -> list[str]:
        """Of x, the numbers and the labels, as the file spells them."""
        return [self.table.name_of(place) for place in self.table.places]

    @property
    def label_names(self) -> list[str]:
        return self.names[1 + len(self.numbers) :]

    def groups(self) -> dict[tuple[str, ...], Ints]:
        """The positions of the rows that have an x, by their labels, in order of appearance."""
        rows = np.flatnonzero(self.has_x)
        labels = self.labels[rows]
        if not labels.size:
            return {(): rows}
        found = pd.Series(rows).groupby(list(labels.T), sort=False).indices.values()
        return {tuple(labels[at[0]]): rows[at] for at in sorted(found, key=lambda at: at[0])}


def read_xy(
    path: Path,
    x: str,
    y: str,
    decimal: str | None = None,
    date_format: str | None = None,
    **more: Any,
) -> tuple[NDArray[Any], Floats]:
    """Columns x (numbers or datetime64) and y, in file order, without rows that lack either.

    `more` are the other fields of `Choices`.
    """
    data = read_columns(path, x, [y], choices=Choices(decimal, date_format, **more))
    complete = data.has_x & ~np.isnan(data.numbers[0])
    return data.x[complete], data.numbers[0][complete]


def read_columns(
    path: Path, x: str, numbers: Sequence[str], labels: Sequence[str] = (), *, choices: Choices
) -> Columns:
    """Read x, columns of numbers and columns of labels. A doubt is a ValueError with its line."""
    table = Table(path, [x, *numbers, *labels], choices)
    x_place, *places = table.places[: 1 + len(numbers)]
    text, left_out = data_rows(table, x_place, places, choices)
    present = {place: text[place][~text[place].isin(MISSING)] for place in (x_place, *places)}
    for place, cells in present.items():
        if cells.empty:
            raise ValueError(f"{table.name}: column {table.name_of(place)!r} has no values")

    with _naming(table, text[x_place]):
        dates, date_code = _as_dates(present[x_place], choices)
    values, marks = {}, {}
    for place in places if dates is not None else present:
        with _naming(table, text[place]):
            values[place], marks[place] = parse_numbers(
                present[place], table.separator, choices.decimal
            )
    mark = "," if "," in marks.values() else "."
    for place in (place for place, own in marks.items() if own != mark):
        # Another column has decimal commas, so 1.004 is a thousand and four if all here can be.
        with suppress(BadCell):
            values[place] = parse_numbers(present[place], table.separator, mark)[0]

    has_x = text.index.isin(present[x_place].index)
    found_x = _exact(present[x_place], values[x_place]) if dates is None else dates.to_numpy()
    return Columns(
        table,
        text.index,
        x=found_x[np.cumsum(has_x) - 1],  # A row without x holds another row's.
        has_x=has_x,
        numbers=[
            np.asarray(pd.Series(values[place], present[place].index).reindex(text.index))
            for place in places
        ],
        labels=text[table.places[1 + len(numbers) :]].to_numpy(copy=True),
        decimal=mark,
        date_code=date_code,
        left_out=table.lines_above + [table.line_of(row) for row in left_out],
    )


def _as_dates(cells: pd.Series, choices: Choices) -> tuple[pd.Series | None, str | None]:
    """The dates, or None for numbers; and the layout, if it was found among `date_codes`."""
    if choices.date_format == NOT_DATES:
        return None, None
    if "%f" not in (choices.date_format or ""):
        cells = date_codes.as_typed(cells)
    if choices.date_format or not is_number(cells.iloc[0]):
        return parse_dates(cells, choices.date_format), None
    code = date_codes.layout_of(cells, choices.decimal)
    return parse_dates(cells, code) if code else None, code


def _exact(cells: pd.Series, values: Floats) -> NDArray[Any]:
    """As floats, nanoseconds since 1970 would be rounded to the nearest 256."""
    if np.max(np.abs(values)) >= 2**53:
        with suppress(ValueError, OverflowError):
            return cells.to_numpy(np.int64)
    return values


@contextmanager
def _naming(table: Table, cells: pd.Series) -> Iterator[None]:
    try:
        yield
    except BadCell as bad:
        column = table.name_of(int(str(cells.name)))
        where = f"{table.name}, line {table.line_of(bad.row)}, column {column!r}"
        raise ValueError(f"{where}: {cells[bad.row][:60]!r} {bad}") from None
