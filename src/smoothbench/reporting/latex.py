"""Text and tables as LaTeX that needs only booktabs, amsmath and graphicx.

A table that is too wide or too long is cut into floats that share one number. Unlike a longtable,
these also work in two-column classes.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from smoothbench.reporting.digits import EMPTY, MINUS, SUPERSCRIPTS, TIMES
from smoothbench.reporting.metrics import even_parts, text_width, wrap
from smoothbench.reporting.tables import Bold, Row, Table, at_point, grouped

# The text block of the standard article class, in points. Journals' blocks are no smaller.
PAGE_WIDTH, PAGE_HEIGHT = 345, 540
# A slightly wider table is kept whole, and shrinks only on a page that narrow.
WIDEST_TABLE = 375
SIZE, LEADING, GAP = 8, 9.5, 7
WIDEST_STUB, WIDEST_TEXT = 115, 170

# Symbols are taken from the maths fonts: their text forms fall back to Type 3 bitmaps.
MATHS = {
    **{"<": "<", ">": ">", "|": "|", "{": r"\{", "}": r"\}", "\\": r"\backslash", "~": r"\sim"},
    **{"$": r"\mathdollar", MINUS: "-", TIMES: r"\times", "∞": r"\infty"},
    **{"ε": r"\varepsilon", "†": r"\dagger", "‡": r"\ddagger"},
    **{"≤": r"\le", "≥": r"\ge", "±": r"\pm", "·": r"\cdot", "°": r"^\circ", "≈": r"\approx"},
    **{"\N{SCRIPT SMALL L}": r"\ell", "\N{MICRO SIGN}": r"\mu", "→": r"\to", "√": r"\surd"},
}
TEXT = {
    **{c: "\\" + c for c in "&%#_"},
    **{"^": r"\^{}", "[": "{[}", "*": "{*}", "`": r"\`{}", EMPTY: "--", "\N{EM DASH}": "---"},
    **{"\N{NO-BREAK SPACE}": "~", "“": "``", "”": "''", "\N{RIGHT SINGLE QUOTATION MARK}": "'"},
    **{c: c for c in "ßæÆøØłŁœŒ"},
}
COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
ACCENTS = dict(zip(COMBINING, "`'^~=u.\"rHvc", strict=True))
GREEK = re.compile(
    "GREEK (?:SMALL LETTER (?!FINAL|OMICRON)([A-Z]+)"
    "|CAPITAL LETTER (GAMMA|DELTA|THETA|LAMDA|XI|PI|SIGMA|PHI|PSI|OMEGA))"
)
VARIABLE = r"(?<![\w'.%&#$-])[nxyfp](?![\w'-]|[./]\w)"
TOKEN = re.compile(rf"({VARIABLE})|([{SUPERSCRIPTS}]+)|(-(?=-))|[^A-Za-z0-9 ]")


def escape(text: str) -> str:
    """LaTeX that prints `text`. A lone n, x, y, f or p is set as a variable."""

    def replace(match: re.Match[str]) -> str:
        if match[1]:
            return f"${match[1]}$"
        if match[2]:
            return f"$^{{{unicodedata.normalize('NFKC', match[2]).replace(MINUS, '-')}}}$"
        return "-{}" if match[3] else _character(match[0])

    return TOKEN.sub(replace, unicodedata.normalize("NFC", re.sub(r"[ \t\r\n]+", " ", text)))


def _character(c: str) -> str:
    if c in MATHS:
        return f"${{{MATHS[c]}}}$"
    if c in TEXT or (c.isascii() and c.isprintable()):
        return TEXT.get(c, c)
    if greek := GREEK.fullmatch(unicodedata.name(c, "")):
        name = greek[1].lower() if greek[1] else greek[2].title()
        return f"$\\{name.replace('amda', 'ambda')}$"
    if unicodedata.decomposition(c).startswith("<sub>") and unicodedata.digit(c, -1) >= 0:
        return f"$_{unicodedata.digit(c)}$"
    letter, *marks = list(unicodedata.normalize("NFD", c))
    if letter.isascii() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(c):04X}]"


def label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", name)


@cache
def _plain_width(text: str) -> float:
    # Computer Modern is 6% wider at 8 points than its 10-point design, scaled.
    return text_width(text, "cmr10", SIZE * 1.06)


def _width(text: str) -> float:
    return _plain_width(text) * (1.15 if isinstance(text, Bold) else 1)


@dataclass
class _Column:
    head: str
    width: float
    numeric: bool

    @classmethod
    def of(cls, head: str, cells: list[str], stub: bool) -> "_Column":
        split = [(cell, None if stub else at_point(cell)) for cell in cells]
        numbers = [[_width(type(cell)(part)) for part in parts] for cell, parts in split if parts]
        words = [_width(cell) for cell, parts in split if not parts]
        words += [_width(word) for word in head.split(" ")] + [_width(head) / 3]
        words += [min(_width(phrase + ","), 48) for phrase in head.split(", ")[:-1]]
        text = min(max(words), WIDEST_STUB if stub or numbers else WIDEST_TEXT)
        width = max(sum(map(max, zip(*numbers, strict=True))), text)
        return cls(head, width + 0.01, bool(numbers))

    def lines(self, text: str) -> list[str]:
        return [text] if self.numeric and at_point(text) else wrap(text, self.width, _width)

    def stack(self, text: str, anchor: str) -> str:
        """`text` across the whole column, broken into lines if it must be."""
        lines = [_styled(line, text) for line in wrap(text, self.width, _width)]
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


def _styled(part: str, whole: str) -> str:
    return rf"\textbf{{{escape(part)}}}" if isinstance(whole, Bold) and part else escape(part)


def to_latex(table: Table, environment: str = "table") -> str:
    stubs = [
        _Column.of(head, [row.stub[i] for row in table.rows], stub=True)
        for i, head in enumerate(table.stubs)
    ]
    columns = [
        _Column.of(head, [row.cells[i] for row in table.rows], stub=False)
        for i, head in enumerate(table.columns)
    ]
    notes = " ".join(table.notes)
    # A caption is sized for a 12-point class, and notes for their narrowest box.
    caption_lines = 1.55 * (1.7 + 1.45 * _width(table.caption) / PAGE_WIDTH)
    spare = PAGE_HEIGHT / LEADING - caption_lines - _width(notes) / (0.75 * PAGE_WIDTH) - 3
    floats: list[str] = []
    for part in _across(stubs, columns):
        shown = stubs + columns[part]
        rows = [Row(row.stub, row.cells[part], row.group) for row in table.rows]
        for page in _down(rows, shown, spare):
            if floats:
                opening = [r"\addtocounter{table}{-1}", r"\caption[]{(continued)}"]
            else:
                opening = [rf"\caption{{{escape(table.caption)}}}\label{{tab:{label(table.name)}}}"]
            lines = [
                rf"\begin{{{environment}}}[tp]",
                *opening,
                rf"\smallskip\centering\fontsize{{{SIZE}}}{{{LEADING}}}\selectfont",
                rf"\setlength{{\tabcolsep}}{{{GAP / 2}pt}}",
                r"\sbox2{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *_tabular(page, shown),
                r"}}\usebox2\par\smallskip",
                r"\parbox{\ifdim\wd2<.8\linewidth.8\linewidth\else\wd2\fi}"
                rf"{{\raggedright {escape(notes)}}}",
                rf"\end{{{environment}}}",
            ]
            # LaTeX can hold only so many floats waiting for a page.
            floats.append("\n".join(lines) + ("\n\\clearpage" if len(floats) % 8 == 7 else ""))
    return "\n".join(floats) + "\n"


def _across(stubs: list[_Column], columns: list[_Column]) -> list[slice]:
    """The fewest even runs of columns that each fit beside the stubs."""
    room = WIDEST_TABLE - sum(stub.width + GAP for stub in stubs)
    for most in range(len(columns), 1, -1):
        parts = even_parts(len(columns), most)
        if all(sum(column.width + GAP for column in columns[part]) <= room for part in parts):
            return parts
    return even_parts(len(columns), 1) or [slice(0)]


def _down(rows: list[Row], columns: list[_Column], spare: float) -> list[list[Row]]:
    """Pages of at most `spare` lines, broken between groups, else scenarios, if those are short."""
    spare -= max(len(wrap(column.head, column.width, _width)) for column in columns)
    heights = [
        max(len(c.lines(text)) for c, text in zip(columns, row.stub + row.cells, strict=True))
        for row in rows
    ]
    needed = list(heights)
    for key, limit in [(lambda r: (r.group, r.stub[:-1]), 0.2), (lambda r: r.group, 0.5)]:
        start = 0
        for _, members in groupby(rows, key):
            end = start + len(list(members))
            if sum(heights[start:end]) <= limit * spare:
                needed[start] = sum(heights[start:end])
            start = end
    pages: list[list[Row]] = []
    used = 0.0
    for row, height, need in zip(rows, heights, needed, strict=True):
        heading = len(_heading(row.group, columns)) + 0.5 if row.group else 0
        opens = not pages or pages[-1][-1].group != row.group
        if not pages or used + need + opens * heading > spare:
            pages.append([])
            used, opens = 0, True
        pages[-1].append(row)
        used += height + opens * heading
    return pages


def _heading(text: str, columns: list[_Column]) -> list[str]:
    room = sum(column.width + GAP for column in columns) - GAP
    return wrap(text, max(room, 0.6 * PAGE_WIDTH) / 1.05, _width)


def _tabular(rows: list[Row], columns: list[_Column]) -> list[str]:
    span = sum(1 + column.numeric for column in columns)
    lines = [
        rf"\begin{{tabular}}{{{' '.join('r@{}l' if c.numeric else 'l' for c in columns)}}}",
        r"\toprule",
        " & ".join(column.stack(column.head, "b") for column in columns) + r" \\",
        r"\midrule",
    ]
    for i, (heading, members) in enumerate(grouped(rows)):
        lines += [r"\addlinespace"] * (i > 0)
        for line in _heading(heading, columns) if heading else []:
            lines.append(rf"\multicolumn{{{span}}}{{l}}{{\textit{{{escape(line)}}}}} \\")
        for row in members:
            texts = zip(columns, row.stub + row.cells, strict=True)
            lines.append(" & ".join(column.cell(text) for column, text in texts) + r" \\")
    return [*lines, r"\bottomrule", r"\end{tabular}%"]
