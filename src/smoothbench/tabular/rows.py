"""Which rows are data, and which are comments, units, footnotes or totals."""

import re
from itertools import takewhile

import pandas as pd

from smoothbench.tabular.decimals import MISSING, is_number
from smoothbench.tabular.header import MAX_LINES_ABOVE, SPACES
from smoothbench.tabular.progress import progress
from smoothbench.tabular.table import Choices, Table

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)
_NOTE = re.compile(r"\D+:\D*")  # as in "Source: ONS, 2024", whose year falls under y


def data_rows(
    table: Table, x: int, numbers: list[int], choices: Choices
) -> tuple[pd.DataFrame, list[int]]:
    """The cells at `table.places` in each row of data, and the other rows that are not blank."""
    text, misshapen, tail = _gather(table)

    def cells_of(row: int) -> list[str]:
        return [str(text.at[row, place]) for place in (x, *numbers)]

    def is_remark(row: int) -> bool:
        """No observation: it has text, and neither an x nor a number that may belong to one."""
        at, *others = cells_of(row)
        if _TOTAL.fullmatch(at) or _NOTE.fullmatch(at):
            return True
        has_text = row in misshapen or not MISSING.issuperset([at, *others])
        mistyped = re.fullmatch(r"\W*\d[\W\d]*", at)  # figures alone, as in "2;3"
        return has_text and not (mistyped or choices.is_value(at) or any(map(is_number, others)))

    def is_comment(row: int) -> bool:
        """A row of data may start with # too, as in '#12' or '#N/A'."""
        at, *others = cells_of(row)
        values = [is_number(cell) for cell in others if cell not in MISSING]
        if at not in MISSING:
            values.append(at[0] != "#" and any(map(str.isdigit, at)))
        return text.at[row, 0] not in MISSING and not (values and all(values))

    # Comments and repeats of the header may stand anywhere, and other remarks at either end.
    marked = text.index[[cell[:1] == "#" for cell in text[0].to_numpy()]]
    left_out = set(filter(is_comment, marked))
    names = [table.header[place].strip() for place in (x, *numbers)]
    if not all(map(is_number, names)):
        repeats = text.index[text[x].to_numpy() == names[0]]
        left_out.update(row for row in repeats if cells_of(row) == names)
    for inwards in text.index, text.index[::-1]:
        left_out.update(list(takewhile(lambda row: row in left_out or is_remark(row), inwards)))

    if len(left_out) == len(text):
        raise ValueError(f"{table.name} has a header but no rows of numbers under it")
    if misfits := misshapen - left_out:
        raise table.error(min(misfits), _misshapen_advice(table))
    text = text.drop(list(left_out))
    with_x = tail[~tail.index.isin(left_out) & ~tail[x].str.strip().isin(MISSING)]
    _refuse_totals(table, with_x.tail(1))
    return text, sorted(left_out)


def _gather(table: Table) -> tuple[pd.DataFrame, set[int], pd.DataFrame]:
    """The wanted columns and the first, the rows that do not fit the header, and the last rows."""
    width = len(table.header)
    parts, misshapen, tail = [], set[int](), pd.DataFrame()
    with progress("reading", table.line_count, "row") as bar:
        for chunk in table.chunks():
            bar.update(len(chunk))
            filled = chunk.to_numpy() != ""
            used, misfit = filled.any(axis=1), filled[:, width:].any(axis=1)
            # Between spaces, an empty cell leaves no trace and shifts those after it.
            if table.separator == SPACES:
                misfit |= used & ~filled[:, width - 1]
            misshapen.update(chunk.index[misfit])
            chunk = chunk[used]
            stripped = {p: list(map(str.strip, chunk[p].to_numpy())) for p in {0, *table.places}}
            parts.append(pd.DataFrame(stripped, chunk.index, dtype=object))
            tail = pd.concat([tail, chunk.tail(MAX_LINES_ABOVE)]).tail(MAX_LINES_ABOVE)
    return pd.concat(parts), misshapen, tail


def _misshapen_advice(table: Table) -> str:
    if table.separator == SPACES:
        cure = "write NA in an empty cell, put quotes around a value that holds a space"
    else:
        cure = f"put quotes around a value that holds {table.separator!r}"
    return (
        f"its cells do not match the header's {len(table.header)}; {cure}, or give --row-names if "
        "the first column has no name"
    )


def _refuse_totals(table: Table, last: pd.DataFrame) -> None:
    """A last row of sums that has an x would pass for one more observation, far from the others."""
    for place, cells in last.items():
        for row, cell in cells.items():
            if _TOTAL.fullmatch(cell.strip()) and (
                sum((chunk[place] == cell).sum() for chunk in table.chunks()) == 1
            ):
                raise table.error(int(str(row)), f"remove this {cell!r} row; it is not data")
