"""A table, apart from any format, and its Markdown, HTML and CSV forms."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Any

import jinja2
import pandas as pd

from smoothbench.reporting.digits import EMPTY, even_parts, number
from smoothbench.reporting.text import html, markdown, plain
from smoothbench.tabular.formulas import inert


class Bold(str):
    """The text of a cell that is set in bold."""


@dataclass
class Row:
    """`stub` names the row; neighbours with one `group` stand under that heading."""

    stub: list[str]
    cells: list[str]
    group: str = ""


@dataclass
class Table:
    """Rows of text for readers, and in `data` the unrounded numbers behind them."""

    stubs: list[str]
    columns: list[str]
    rows: list[Row]
    data: pd.DataFrame
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    name: str = ""  # of its files, and its heading in the report; by default the analysis's
    title: str = ""

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, which are aligned on the decimal point."""
        return [any(at_point(r.cells[i]) for r in self.rows) for i in range(len(self.columns))]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, label: Callable[[str], str] = str) -> "Table":
        """A table of any frame. A named or non-integer index, else the first column, names rows."""
        if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
            stubs, frame = frame.index.nlevels, frame.reset_index(allow_duplicates=True)
        else:
            stubs = int(frame.shape[1] > 1)
        heads = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else str(c) for c in frame]
        texts = [[label(_text(value)) for value in row] for row in frame.itertuples(index=False)]
        rows = [Row(text[:stubs], text[stubs:]) for text in texts]
        shown = [label(head) for head in heads]
        return cls(shown[:stubs], shown[stubs:], rows, frame.set_axis(heads, axis=1))


def _text(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return EMPTY
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e6 else number(value)
    return str(value)


def grouped(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    """Rows under their headings, with the leading stub entries that repeat left blank."""
    groups = []
    for heading, members in groupby(rows, lambda row: row.group):
        shown: list[Row] = []
        above: list[str] = []
        for row in members:
            same = max((i for i in range(len(row.stub)) if row.stub[:i] == above[:i]), default=0)
            shown.append(Row([""] * same + row.stub[same:], row.cells))
            above = row.stub
        groups.append((heading, shown))
    return groups


def at_point(cell: str) -> tuple[str, str] | None:
    """A numeric cell split where its decimal point is or would be. None for words."""
    match = re.fullmatch(r"([<\N{MINUS SIGN}-]?\d[\d,]*)((?:[.%† ][^A-Za-z]*)?)", cell)
    return (match[1], match[2]) if match else None


def to_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        texts = [f"**{markdown(c)}**" if isinstance(c, Bold) else markdown(c) for c in cells]
        return f"| {' | '.join(texts)} |"

    headed = any(row.group for row in table.rows)
    stubs = [""] * headed + table.stubs
    lines = [line(stubs + table.columns), "|:--" * len(stubs) + "|--:" * len(table.columns) + "|"]
    for heading, rows in grouped(table.rows):
        for i, row in enumerate(rows):
            lines.append(line([heading if i == 0 else ""] * headed + row.stub + row.cells))
    parts = [markdown(table.caption), "\n".join(lines), markdown(" ".join(table.notes))]
    return "\n\n".join(filter(None, parts)) + "\n"


def to_html(table: Table) -> str:
    helpers = {"grouped": grouped, "at_point": at_point, "even_parts": even_parts}
    return _html_template().render(table=table, **helpers)


@cache
def _html_template() -> jinja2.Template:
    loader = jinja2.PackageLoader("smoothbench.reporting", "")
    environment = jinja2.Environment(
        loader=loader, trim_blocks=True, finalize=lambda v: html(str(v))
    )
    environment.tests["bold"] = lambda cell: isinstance(cell, Bold)
    return environment.get_template("table.html.j2")


def to_csv(frame: pd.DataFrame) -> str:
    """The frame as CSV. Text that a spreadsheet would run as a formula gets a leading quote."""
    frame = frame.copy()
    for i in (i for i, dtype in enumerate(frame.dtypes) if pd.api.types.is_string_dtype(dtype)):
        column = frame.iloc[:, i]
        safe = {text: inert(plain(text)) for text in set(map(str, column))}
        frame.isetitem(i, column.replace({k: v for k, v in safe.items() if k != v}).to_numpy())
    heads = [inert(plain(str(head))) for head in frame]
    return frame.to_csv(index=False, header=heads, lineterminator="\n")
