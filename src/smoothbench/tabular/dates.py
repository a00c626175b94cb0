"""Cells as dates. A column is read in every order of day, month and year, and must fit just one."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from smoothbench.tabular.decimals import MISSING, BadCell

Dates = NDArray[np.datetime64]
Text = NDArray[np.object_]

_NAMED_MONTH = [
    layout.replace("%b", month)
    for layout in (
        *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y"),
        *("%a, %d %b %Y", "%A, %b %d, %Y", "%Y-%b-%d", "%b %Y", "%b-%Y", "%Y %b", "%Y-%b"),
    )
    for month in ("%b", "%B")
]
_ORDERS = [
    [*_NAMED_MONTH, *(mark.join(fields.split()) for fields in order for mark in "/-.")]
    for order in (
        ("%d %m %Y", "%d %m %y", "%m %Y"),
        ("%m %d %Y", "%m %d %y", "%m %Y"),
        ("%Y %m %d", "%y %m %d", "%Y %m"),
    )
]
_TIMES = [""] + [
    clock + zone
    for clock in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p")
    for zone in ("", "%z", " %z", " UTC", " GMT")
]
_ZONE = re.compile(r":\d\d(\.\d+)?( [AP]M)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$")
_BEFORE_TIME = re.compile(r"(,? +|T)(?=\d\d?:\d\d)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d")


def parse_dates(cells: Sequence[str], layout: str | None) -> Dates:
    """The dates in a column, NaT where missing. Times with an offset become UTC."""
    present = np.array([cell not in MISSING for cell in cells])
    first = int(present.argmax())
    _refuse_mixed_zones(cells, first)
    dates = _only_reading(np.array(cells, dtype=object), present, layout)
    # Two-digit years wrap from 2068 to 1969, which would cut a series in two.
    too_long = np.ptp(dates[present]) > np.timedelta64(90 * 365, "D")
    if too_long and str(dates[first])[:4] not in cells[first]:
        raise BadCell(first, "does not give its century; write the years with four digits")
    return dates


def _only_reading(text: Text, present: NDArray[np.bool_], layout: str | None) -> Dates:
    if layout or _ISO.match(text[present.argmax()]):
        dates = _convert(np.where(present, text, ""), layout or "ISO8601")
        unread = present & np.isnat(dates)
        if not unread.any():
            return dates
        if layout:
            raise BadCell(int(unread.argmax()), f"is not a date of the form {layout}")

    readings, failures = [], []
    for layouts in _ORDERS:
        try:
            readings.append(_read_in_order(text, present, layouts))
        except BadCell as failure:
            failures.append(failure)
    if not readings:
        raise max(failures, key=lambda failure: failure.row)
    for other in readings[1:]:
        if (differs := present & (other != readings[0])).any():
            row = int(differs.argmax())
            one, two = (dates[row].astype("datetime64[D]") for dates in (readings[0], other))
            raise BadCell(
                row, f"may be {one} or {two}; say which with --date-format, as in %d/%m/%Y"
            )
    return readings[0]


def _read_in_order(text: Text, present: NDArray[np.bool_], days: list[str]) -> Dates:
    """One pass for each spelling in the column: spreadsheets drop the time at midnight."""
    dates = np.full(len(text), "NaT", dtype="datetime64[us]")
    while (unread := np.flatnonzero(present & np.isnat(dates))).size:
        row = int(unread[0])
        layout = _layout_of(text[row], days)
        if layout:
            dates[unread] = _convert(text[unread], layout)
        if not layout or np.isnat(dates[row]):
            raise BadCell(
                row, "is not a number or a date like the others; correct it, or give --date-format"
            )
    return dates


def _layout_of(cell: str, days: list[str]) -> str | None:
    day, gap, time = (*_BEFORE_TIME.split(cell, maxsplit=1), "", "")[:3]
    day_layout = next((layout for layout in days if _spells(day, layout)), None)
    time_layout = next((layout for layout in _TIMES if _spells(time, layout)), None)
    return None if day_layout is None or time_layout is None else day_layout + gap + time_layout


def _spells(cell: str, layout: str) -> bool:
    try:
        datetime.strptime(cell, layout)
    except ValueError:
        return False
    return True


def _convert(text: Text, layout: str) -> Dates:
    dates = pd.to_datetime(text.tolist(), format=layout, errors="coerce", utc=True)
    return np.asarray(dates.tz_localize(None), dtype="datetime64[us]")


def _refuse_mixed_zones(cells: Sequence[str], first: int) -> None:
    zoned = bool(_ZONE.search(cells[first]))
    for row, cell in enumerate(cells):
        if ":" in cell and bool(_ZONE.search(cell)) != zoned:
            raise BadCell(row, f"and {cells[first]!r} must both have a time zone, or neither")
