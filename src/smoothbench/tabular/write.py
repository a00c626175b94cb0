"""The user's rows again, with the fit in new columns."""

import csv
import sys
from collections.abc import Iterable, Mapping
from itertools import count
from math import isnan
from pathlib import Path

import numpy as np

from smoothbench.fit import Floats
from smoothbench.tabular.read import Columns


def write_rows(data: Columns, added: Mapping[str, Floats], out: Path | None) -> None:
    """Write to `out` or standard output, with the input's separator and decimal mark."""
    table = data.table
    separator = table.separator
    suffix = out.suffix.lower() if out else ""
    if suffix == ".tsv":
        separator = "\t"
    elif suffix == ".csv" and separator == "\t":
        separator = "," if data.decimal == "." else ";"

    taken = {name.strip().casefold() for name in table.header}
    endings = ("" if k == 1 else f"_{k}" for k in count(1))
    ending = next(e for e in endings if not any(name + e in taken for name in added))
    columns = [_as_cells(values, data.decimal) for values in added.values()]
    with open(
        out or sys.stdout.fileno(),
        "w",
        encoding=table.encoding,
        errors="surrogateescape",
        newline="",
        closefd=out is not None,
    ) as stream:
        writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
        writer.writerow(table.header + [name + ending for name in added])
        rows = zip(table.rows(), zip(*columns, strict=True), strict=True)
        writer.writerows((*cells, *new) for (_, cells), new in rows)


def _as_cells(values: Floats, decimal: str) -> Iterable[str]:
    # Ten digits of the variation, however far from zero it lies; 17 would be twice as slow.
    size, spread = np.nanmax(np.abs(values)), np.nanmax(values) - np.nanmin(values)
    digits = min(17, 10 + round(np.log10(1 + size / spread))) if spread > 0 else 15
    layout = f"%.{digits}g"
    cells = ("" if isnan(value) else layout % value for value in values.tolist())
    return cells if decimal == "." else (cell.replace(".", decimal) for cell in cells)
