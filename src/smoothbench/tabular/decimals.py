"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from smoothbench.fit import Floats

MISSING = frozenset(
    spelling
    for word in ("", "-", ".", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "NaT", "Null", "None")
    for spelling in (word, word.lower(), word.upper())
) | {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_NUMBER = {
    mark: rf"[+-]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d*)"  # the whole part
    rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    for mark, group in (".,", ",.")
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_LOGICAL = {"TRUE": 1, "True": 1, "true": 1, "FALSE": 0, "False": 0, "false": 0}
_SYMBOL = re.compile("[%‰€$£¥₹]|°[CF]?")


class BadCell(ValueError):
    """The cell in `row` cannot be read; the message completes "<its text> ..."."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def refuse(cells: pd.Series, bad: ArrayLike, problem: str) -> None:
    if np.any(bad):
        raise BadCell(cells.index[int(np.argmax(bad))], problem)


def is_number(cell: str) -> bool:
    bare = _SYMBOL.sub("", _tidy(cell)).strip()
    return bare in _LOGICAL or any(re.fullmatch(pattern, bare) for pattern in _NUMBER.values())


def parse_numbers(cells: pd.Series, separator: str, decimal: str | None) -> tuple[Floats, str]:
    """The numbers in cells that are not missing, and the decimal mark that they turn out to use."""
    if all(cell in _LOGICAL for cell in cells):
        return np.array(cells.map(_LOGICAL), float), "."
    values, mark = None, "."
    # Where semicolons separate cells, 1.234 may well be a thousand and more.
    if decimal == "." or (decimal is None and separator != ";"):
        with suppress(ValueError):
            values = cells.to_numpy(float)
    if values is None:
        values, mark = _formatted(cells, separator, decimal)
    refuse(cells, np.isinf(values), "is infinite, or too large a number")
    return values, mark


def _formatted(cells: pd.Series, separator: str, decimal: str | None) -> tuple[Floats, str]:
    # The column goes through each pattern as one string, which is five times as fast as by cell.
    text = _tidy("\0".join(cells.tolist()) + "\0")
    if symbol := _SYMBOL.search(cells.iloc[0]):
        sign = re.escape(symbol[0])
        refuse(cells, [symbol[0] not in cell for cell in cells], f"lacks the others' {symbol[0]}")
        text = re.sub(rf"(?<![^\0+-]){sign} ?| ?{sign}(?=\0)", "", text)
    ends = {
        mark: next(re.finditer(rf"(?:{_NUMBER[mark]}\0)*+", text)).end() for mark in decimal or ".,"
    }
    marks = [mark for mark, end in ends.items() if end == len(text)]
    if not marks:
        raise BadCell(
            cells.index[text.count("\0", 0, max(ends.values()))],
            "is not a finite number written like the others; correct it, or leave the cell empty",
        )
    if len(marks) == 2 and (doubt := re.search("[,.]" if separator == ";" else ",", text)):
        raise BadCell(
            cells.index[text.count("\0", 0, doubt.start())],
            "may have decimals or thousands; say which with --decimal . or --decimal ,",
        )
    return np.array(text.translate(_TO_PLAIN[marks[0]]).split("\0")[:-1], float), marks[0]


def _tidy(text: str) -> str:
    """Typographic minus signs, apostrophes and spaces as plain ones."""
    plain = text.replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(plain.split())
