"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence

import numpy as np

from smoothbench.fit import Floats

MISSING = frozenset(
    spelling
    for word in ("", "-", ".", "NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "Null", "None")
    for spelling in (word, word.lower(), word.upper())
)
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d*)"  # the whole part
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


class BadCell(ValueError):
    """The cell at `row` of a column cannot be read; the message completes "<its text> ..."."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_tidy(cell)) for pattern in _PATTERNS.values())


def parse_numbers(cells: Sequence[str], separator: str, decimal: str | None) -> tuple[Floats, str]:
    """A column's numbers, NaN where missing, and the decimal mark that it turns out to use."""
    # Where semicolons separate cells, 1.234 may well be a thousand and more.
    if decimal == "." or (decimal is None and separator != ";"):
        try:
            return _finite(cells), "."
        except ValueError:
            pass
    cells = [cell if cell.isascii() else _tidy(cell) for cell in cells]
    misfits = {mark: _first_misfit(cells, mark) for mark in decimal or ".,"}
    marks = [mark for mark, row in misfits.items() if row == len(cells)]
    if not marks:
        raise BadCell(
            max(misfits.values()),
            "is not a finite number written like the others; correct it, or leave the cell empty",
        )
    if len(marks) == 2:
        for row, cell in enumerate(cells):
            if cell not in MISSING and ("," in cell or ("." in cell and separator == ";")):
                raise BadCell(
                    row, "may have decimals or thousands; say which with --decimal . or --decimal ,"
                )
    plain = _TO_PLAIN[marks[0]]
    return _finite(["" if cell in MISSING else cell.translate(plain) for cell in cells]), marks[0]


def _finite(cells: Sequence[str]) -> Floats:
    values = np.array([np.nan if cell in MISSING else float(cell) for cell in cells])
    if np.isinf(values).any():
        raise BadCell(int(np.isinf(values).argmax()), "is too large a number")
    return values


def _first_misfit(cells: Sequence[str], mark: str) -> int:
    fits = _PATTERNS[mark].fullmatch
    return next((i for i, c in enumerate(cells) if c not in MISSING and not fits(c)), len(cells))


def _tidy(cell: str) -> str:
    """Typographic minus signs and spaces as plain ones."""
    return " ".join(cell.split()).replace("\N{MINUS SIGN}", "-")
