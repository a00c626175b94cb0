"""The fits as new columns, beside the user's rows or on a grid."""

import csv
import gzip
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from smoothbench.fit import Floats
from smoothbench.tabular.dates import are_times_of_day
from smoothbench.tabular.formulas import all_inert, inert
from smoothbench.tabular.header import SPACES
from smoothbench.tabular.progress import progress
from smoothbench.tabular.read import Columns
from smoothbench.tabular.series import Series

Cells = list[str]
Block = tuple[list[Cells], slice]  # leading columns, and the rows of the results that follow them

_ROWS_PER_BLOCK = 100_000


@contextmanager
def replacing(path: Path | None) -> Iterator[Path | None]:
    """A place to write, which takes the place of `path` only once the file is whole."""
    if path is None or str(path.parent) in ("/dev", "/dev/fd") or path.is_fifo():
        yield path  # a device or a pipe
        return
    target = path.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError(f"{path} is read-only")
    try:
        with tempfile.TemporaryDirectory(prefix=".smoothbench-", dir=target.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ValueError(f"{path} was not written: {error.strerror}") from None


def write(data: Columns, series: list[Series], out: Path | None) -> None:
    """Write to `out` or standard output, with the input's separator, decimal mark and encoding."""
    groups = list({each.group: each for each in series}.values())
    if series[0].grid is None:
        header, blocks = data.table.header, _own_rows(data)
        size, places = len(data.rows), {each.group: each.rows for each in groups}
    else:
        grids = {each.group: np.asarray(each.grid) for each in groups}
        header, blocks = [*data.label_names, data.names[0]], _grid_rows(grids, data.decimal)
        ends = np.cumsum([0, *map(len, grids.values())])
        size = ends[-1]
        places = {each.group: np.arange(*ends[i : i + 2]) for i, each in enumerate(groups)}

    added: dict[str, Floats] = {}
    kinds = next(each.columns for each in series if each.fit)
    for each in series:
        for kind in kinds:
            name = kind if len(series) == len(groups) else f"{kind}_{each.name}"
            if name not in added:
                added[name] = np.full(size, np.nan)
            added[name][places[each.group]] = each.columns.get(kind, np.nan)
    taken = {name.strip().casefold() for name in header}
    endings = ("" if k == 1 else f"_{k}" for k in count(1))
    ending = next(e for e in endings if not any((name + e).casefold() in taken for name in added))

    separator = _separator(data, out)
    blank = "NA" if separator == SPACES else ""
    layouts = [(values, _layout(values)) for values in added.values()]
    with _opened(out, data.table.encoding) as stream, progress("writing", size, "row") as bar:
        names = header + [name + ending for name in added]
        _write_columns(stream, [[inert(name)] for name in names], separator)
        for leading, rows in blocks:
            leading = list(map(all_inert, leading))
            if blank:
                leading = [[cell or blank for cell in cells] for cells in leading]
            new = [_cells(values[rows], layout, data.decimal, blank) for values, layout in layouts]
            _write_columns(stream, leading + new, separator)
            bar.update(len(new[0]))


def _write_columns(stream: io.TextIOWrapper, columns: list[Cells], separator: str) -> None:
    rows = zip(*columns, strict=True)
    if any(mark in text for text in map("".join, columns) for mark in (separator, *'"\r\n')):
        csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(rows)
    else:  # Nothing needs quotes, and joining is four times as fast.
        stream.write("\n".join([*map(separator.join, rows), ""]))


def _own_rows(data: Columns) -> Iterator[Block]:
    done = 0
    for chunk in data.table.chunks():
        kept = chunk[chunk.index.isin(data.rows[done : done + len(chunk)])]
        columns = [kept[place].tolist() for place in range(len(data.table.header))]
        yield columns, slice(done, done + len(kept))
        done += len(kept)


def _grid_rows(grids: dict[tuple[str, ...], NDArray[Any]], decimal: str) -> Iterator[Block]:
    x = np.concatenate(list(grids.values()))
    labels = np.array(list(grids), dtype=object).repeat(list(map(len, grids.values())), axis=0)
    cells = _x_cells(x, decimal)
    for start in range(0, len(x), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        yield [*labels[rows].T.tolist(), cells[rows]], rows


def _x_cells(x: NDArray[Any], decimal: str) -> Cells:
    if x.dtype.kind == "f":
        return _cells(x, "%.15g", decimal, "")
    if are_times_of_day(x):
        return [moment.time().isoformat() for moment in pd.DatetimeIndex(x)]
    return pd.Series(x).astype(str).tolist()


def _layout(values: Floats) -> str:
    """Ten digits of the variation, however far from zero it lies; 17 would be twice as slow."""
    finite = values[np.isfinite(values)]
    if finite.size == 0 or (spread := np.ptp(finite)) == 0:
        return "%.15g"
    return f"%.{min(17, 10 + round(np.log10(1 + np.abs(finite).max() / spread)))}g"


def _cells(values: Floats, layout: str, decimal: str, blank: str) -> Cells:
    text = f"{layout}\n" * len(values) % tuple(values.tolist())
    return text.replace("nan", blank).replace(".", decimal).splitlines()


def _separator(data: Columns, out: Path | None) -> str:
    name = out.name.lower().removesuffix(".gz") if out else ""
    if name.endswith(".tsv"):
        return "\t"
    if name.endswith(".csv") and data.table.separator in ("\t", SPACES):
        return "," if data.decimal == "." else ";"
    return data.table.separator


def _opened(out: Path | None, encoding: str) -> io.TextIOWrapper:
    stream: Any
    if out is None:
        stream = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
    elif out.suffix.lower() == ".gz":
        stream = gzip.open(out, "wb", compresslevel=1)  # noqa: SIM115
    else:
        stream = out.open("wb")
    return io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
