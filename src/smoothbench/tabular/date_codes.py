"""Dates that also pass for numbers. As numbers, 20240131 and 20240201 would lie 70 days apart."""

import re

import numpy as np
import pandas as pd

from smoothbench.tabular.dates import NOT_DATES, convert
from smoothbench.tabular.decimals import BadCell

_FIELDS = {
    "%Y": r"(1[89]|2[01])\d\d",
    "%y": r"\d\d",
    "%q": r"0?[1-4]",
    "%m": r"(0[1-9]|1[0-2])",
    "%V": r"(0[1-9]|[1-4]\d|5[0-3])",
    "%j": r"[0-3]\d\d",
    "%d": r"(0[1-9]|[12]\d|3[01])",
    "%H": r"([01]\d|2[0-3])",
    "%M": r"[0-5]\d",
    "%S": r"[0-5]\d",
    ".": r"\.",
}
_DAYS = "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"
_MONTHS = "%Y%m", "%m.%Y", "%Y.%m"
# Never assumed, as months or plain numbers can look the same.
_QUARTERS = "%Y%q", "%Y.%q"
_OTHERS = "%Y%V", "%Y%j", "%y%m%d", "%d%m%Y", "%m%d%Y"
_LEGEND = {"%q": " (%q is a quarter)", "%V": " (%V is a week)"}


def as_typed(cells: pd.Series) -> pd.Series:
    """Codes that were once held as floats: 20240131.0 for 20240131, and 2024.1 for 2024.10."""
    if _all_fit(cells, r"\d{5,}\.0+"):
        return cells.str.replace(r"\..*", "", regex=True)
    if _all_fit(cells, r"%Y.(%m|1)") and cells.str.contains(".0", regex=False).any():
        return cells.str.ljust(7, "0")
    return cells


def layout_of(cells: pd.Series, decimal: str | None) -> str | None:
    """The layout of a column of such codes, or None for numbers. A doubt is a BadCell."""
    sample = cells.iloc[:: 1 + len(cells) // 1000]
    for layout in _DAYS:  # One slip must not turn all the other days into numbers.
        if sample.str.fullmatch(_pattern(layout)).mean() > 0.75:
            return layout

    def fitting(layouts: tuple[str, ...]) -> list[str]:
        possible = (each for each in layouts if not (decimal and decimal in each))
        return [each for each in possible if _all_fit(cells, each)]

    months = next(iter(fitting(_MONTHS)), None)
    for other in fitting(_QUARTERS if months else _QUARTERS + _OTHERS):
        distinct = cells.drop_duplicates()
        usual = convert(distinct, months) if months else distinct.astype(float)
        # Decimal years from each spring have the digits of quarters. Only a step from .4 to .1
        # tells of quarters, and that is off sevenfold.
        if _distortion(usual, convert(distinct, other)) > (5 if "." in other else 1.5):
            raise BadCell(
                cells.index[0],
                f"may be a date of the form {other} or {'a month' if months else 'a number'}; say "
                f"which with --date-format {other} or --date-format {months or NOT_DATES}"
                + _LEGEND.get(other[-2:], ""),
            )
    return months


def _distortion(usual: pd.Series, other: pd.Series) -> float:
    """How unequally the `other` reading stretches the gaps in x. At 1, both give the same fit."""
    if other.isna().any() or len(usual) < 3:
        return 1.0
    order = np.argsort(usual.to_numpy())
    usual_gaps, gaps = (np.diff(x.to_numpy()[order]).astype(float) for x in (usual, other))
    ratios = gaps[usual_gaps > 0] / usual_gaps[usual_gaps > 0]
    return float(ratios.max() / ratios.min()) if ratios.min() > 0 else np.inf


def _all_fit(cells: pd.Series, layout: str) -> bool:
    return all(map(_pattern(layout).fullmatch, cells.to_numpy()))


def _pattern(layout: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"%.|(?<!\\)\.", lambda field: _FIELDS[field[0]], layout))
