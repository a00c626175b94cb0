"""A table as LaTeX that needs only booktabs and graphicx.

One that is too wide or too long is cut into floats that share a number. Unlike a longtable, these
also work in two-column classes. pandas' Styler can do neither that nor, without siunitx, align
numbers on their decimal point.
"""

import re
import textwrap
from dataclasses import dataclass
from itertools import groupby

from smoothbench.reporting.digits import even_parts
from smoothbench.reporting.tables import Bold, Row, Table, at_point, grouped
from smoothbench.reporting.text import OPEN, latex

# Sizes are counted in characters and lines of the table's 8-point type.
CHARACTER_MM, GAP = 1.42, 2
SQUEEZE = 1.12  # the count runs high, and a table that is a little too wide is scaled down
LINES_ON_A_PAGE = 53
WIDEST_STUB, WIDEST_TEXT = 32, 44


def label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", name)


def _wrap(text: str, width: int) -> list[str]:
    return [text] if OPEN in text else textwrap.wrap(text, width) or [""]


def _styled(part: str, whole: str) -> str:
    return rf"\textbf{{{latex(part)}}}" if isinstance(whole, Bold) and part else latex(part)


@dataclass
class _Column:
    head: str
    width: int
    numeric: bool

    @classmethod
    def of(cls, head: str, cells: list[str], stub: bool) -> "_Column":
        numeric = not stub and any(map(at_point, cells))
        widest = max(1, len(head) // 3 + 3, *map(len, [*cells, *head.split()]))
        return cls(head, min(widest, WIDEST_STUB if stub or numeric else WIDEST_TEXT), numeric)

    def stack(self, text: str, anchor: str) -> str:
        """`text` across the whole column, broken into lines if it must be."""
        lines = [_styled(line, text) for line in _wrap(text, self.width)]
        box = lines[0]
        if len(lines) > 1:
            body, align = r"\\".join(lines), "c" if self.numeric else "l"
            box = rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{body}\end{{tabular}}"
        return rf"\multicolumn{{2}}{{c}}{{{box}}}" if self.numeric else box

    def cell(self, text: str) -> str:
        parts = at_point(text) if self.numeric else None
        if not parts:
            return self.stack(text, "t")
        return "&".join(re.sub("^ ", r"\\ ", _styled(part, text)) for part in parts)


def to_latex(table: Table, width_mm: float, environment: str = "table", fill: bool = False) -> str:
    """Floats no wider than `width_mm`; with `fill`, their columns are spread over that width."""
    stubs = [
        _Column.of(head, [row.stub[i] for row in table.rows], stub=True)
        for i, head in enumerate(table.stubs)
    ]
    columns = [
        _Column.of(head, [row.cells[i] for row in table.rows], stub=False)
        for i, head in enumerate(table.columns)
    ]
    notes = " ".join(table.notes)
    spare = LINES_ON_A_PAGE - 3 - len(table.caption) // 40 - len(notes) // 75
    floats: list[str] = []
    for part in _across(stubs, columns, SQUEEZE * width_mm / CHARACTER_MM):
        shown = stubs + columns[part]
        rows = [Row(row.stub, row.cells[part], row.group) for row in table.rows]
        for page in _down(rows, shown, spare):
            caption = rf"\caption{{{latex(table.caption)}}}\label{{tab:{label(table.name)}}}"
            lines = [
                rf"\begin{{{environment}}}[htbp]",
                r"\addtocounter{table}{-1}\caption[]{(continued)}" if floats else caption,
                r"\smallskip\centering\fontsize{8}{9.5}\selectfont\setlength{\tabcolsep}{4pt}",
                r"\sbox2{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *_tabular(page, shown, width_mm if fill else 0),
                r"}}\usebox2\par\smallskip",
                r"\parbox{\ifdim\wd2<.6\linewidth.6\linewidth\else\wd2\fi}"
                rf"{{\raggedright {latex(notes)}}}",
                rf"\end{{{environment}}}",
            ]
            # LaTeX can hold only so many floats waiting for a page.
            floats.append("\n".join(lines) + ("\n\\clearpage" if len(floats) % 8 == 7 else ""))
    return "\n".join(floats) + "\n"


def _width(columns: list[_Column]) -> int:
    return sum(column.width + GAP for column in columns)


def _across(stubs: list[_Column], columns: list[_Column], room: float) -> list[slice]:
    """The fewest even runs of columns that each fit beside the stubs."""
    for most in range(len(columns), 1, -1):
        parts = even_parts(len(columns), most)
        if all(_width(stubs + columns[part]) <= room for part in parts):
            return parts
    return even_parts(len(columns), 1) or [slice(0)]


def _down(rows: list[Row], columns: list[_Column], spare: int) -> list[list[Row]]:
    """Pages of at most `spare` lines, broken between groups unless a group is longer than that."""

    def height(texts: list[str]) -> int:
        return max(len(_wrap(text, c.width)) for c, text in zip(columns, texts, strict=True))

    spare -= height([column.head for column in columns])
    pages: list[list[Row]] = []
    used = float("inf")
    for heading, members in groupby(rows, lambda row: row.group):
        group = list(members)
        heights = [height(row.stub + row.cells) for row in group]
        opening = len(_heading(heading, columns)) + 0.5 if heading else 0
        for part in even_parts(len(group), int((spare - opening) / max(heights))):
            needed = opening + sum(heights[part])
            if used + needed > spare:
                pages.append([])
                used = 0
            pages[-1] += group[part]
            used += needed
    return pages


def _heading(text: str, columns: list[_Column]) -> list[str]:
    return _wrap(text, max(_width(columns), 50))


def _tabular(rows: list[Row], columns: list[_Column], fill_mm: float) -> list[str]:
    span = sum(1 + column.numeric for column in columns)
    environment, layout = "{tabular}", " ".join("r@{}l" if c.numeric else "l" for c in columns)
    opening = rf"\begin{environment}{{{layout}}}"
    if fill_mm > CHARACTER_MM * _width(columns):
        parts = layout.replace("@{}", r"@{\extracolsep{0pt}}").split()
        environment, layout = "{tabular*}", r"@{\extracolsep{\fill}\quad}".join(parts)
        opening = rf"\begin{environment}{{{fill_mm:g}mm}}{{{layout}}}"
    heads = " & ".join(column.stack(column.head, "b") for column in columns)
    lines = [opening, r"\toprule", heads + r" \\", r"\midrule"]
    for i, (heading, members) in enumerate(grouped(rows)):
        lines += [r"\addlinespace"] if i else []
        for line in _heading(heading, columns) if heading else []:
            lines.append(rf"\multicolumn{{{span}}}{{l}}{{\textit{{{latex(line)}}}}} \\")
        for row in members:
            texts = zip(columns, row.stub + row.cells, strict=True)
            lines.append(" & ".join(column.cell(text) for column, text in texts) + r" \\")
    return [*lines, r"\bottomrule", rf"\end{environment}%"]
