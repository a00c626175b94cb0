"""Cells as dates. A column is read in every order of day, month and year, and must fit just one."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from smoothbench.tabular.decimals import BadCell, refuse

NOT_DATES = "number"  # as a date format
_NO_DAY = pd.Timestamp("1900-01-01")  # given to a time of day, as strptime does

# Layouts of a day, with a space for each mark. %q is the quarter.
_IN_ANY_ORDER = (
    *("%d %b %Y", "%d %b %y", "%d%b%Y", "%b %d %Y", "%b %d %y", "%Y %b %d", "%b %Y", "%Y %b"),
    *("%Y Q%q", "%YQ%q", "Q%q %Y", "%Y W%V", "%YW%V", "%Y M%m", "%YM%m"),
)
_ORDERS = (
    ("%d %m %Y", "%d %m %y", "%m %Y"),
    ("%m %d %Y", "%m %d %y", "%m %Y"),
    ("%Y %m %d", "%y %m %d", "%Y %m"),
)
_DAY_AND_TIME = re.compile(
    r"(?s)^(?P<day>.*?)(?:(?:^|,? +|T)"
    r"(?P<time>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?i: ?[AP]M)?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?))?$"
)
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun) "


def are_times_of_day(x: NDArray[Any]) -> bool:
    return x.dtype.kind == "M" and bool((x.astype("M8[D]") == _NO_DAY.to_datetime64()).all())


def is_date(cell: str, layout: str | None) -> bool:
    if layout == NOT_DATES or not any(map(str.isdigit, cell)):
        return False
    if layout:
        return bool(convert(pd.Series([cell], dtype=object), layout).notna().all())
    day = pd.Series([next(_DAY_AND_TIME.finditer(cell))["day"]], dtype=object)
    return day[0] == "" or any(_days(day, order).notna().all() for order in _ORDERS)


def parse_dates(cells: pd.Series, layout: str | None) -> pd.Series:
    """The dates in cells that are not missing. Times with an offset become UTC."""
    # pandas reads these two words under any format, as the moment at which it runs.
    refuse(cells, cells.isin(["today", "now"]), "is not a fixed date; write the date itself")
    if layout:
        dates = convert(cells, layout)
        refuse(cells, dates.isna(), f"is not a date of the form {layout}; see --date-format")
    else:
        dates = _in_any_layout(cells)
    # Two-digit years wrap from 2068 to 1969, which would cut a series in two.
    if dates.max().year - dates.min().year > 90 and not re.search(r"\d{4}", cells.iloc[0]):
        raise BadCell(cells.index[0], "does not give its century; write the years with four digits")
    return dates


def convert(cells: pd.Series, layout: str) -> pd.Series:
    """By one strptime layout, NaT where it fails. A quarter or a week stands for its first day."""
    if re.search("%[UVW]", layout) and not re.search("%[aAuw]", layout):
        return convert(
            cells + " 1", (layout.replace("%Y", "%G") if "%V" in layout else layout) + " %u"
        )
    dates = pd.to_datetime(cells, format=layout.replace("%q", "%m"), errors="coerce", utc=True)
    dates = dates.dt.tz_localize(None)
    if "%q" in layout:  # read as one of the first four months
        months = dates.where(dates.dt.month <= 4).to_numpy().astype("M8[M]")
        dates[:] = (months + 2 * (months - months.astype("M8[Y]"))).astype(dates.dtype)
    return dates


def _in_any_layout(cells: pd.Series) -> pd.Series:
    # To pandas, a stray 2024 among the days would be an ISO date too.
    if re.match(r"\d{4}-\d\d-\d\d", cells.iloc[0]) and min(map(len, cells.to_numpy())) > 4:
        with suppress(ValueError):  # from a bad cell or mixed zones, which are looked into below
            dates = pd.to_datetime(cells, format="ISO8601")
            return dates.dt.tz_convert(None) if dates.dt.tz else dates

    parts = cells.str.extract(_DAY_AND_TIME)
    zoned = parts["zone"].notna()
    problem = f"and {cells.iloc[0]!r} must both have a time zone, or neither"
    refuse(cells, parts["time"].notna() & (zoned != zoned.iloc[0]), problem)
    codes, distinct = pd.factorize(parts["time"].fillna("0:00"))
    clock = pd.to_datetime(
        f"{_NO_DAY.date()} " + distinct, format="mixed", errors="coerce", utc=True
    )
    times = pd.Series((clock.tz_localize(None) - _NO_DAY)[codes], cells.index)
    refuse(cells, times.isna(), "has no such time of day")
    if (parts["day"] != "").any():
        return _only_reading(parts["day"]) + times

    backwards = times.diff() < pd.Timedelta(0)
    if backwards.sum() == 1 and times.iloc[-1] <= times.iloc[0]:
        problem = (
            "may be on the next day; add the dates or, if not, give --date-format, as in %H:%M"
        )
        refuse(cells, backwards, problem)
    return times + _NO_DAY


def _only_reading(days: pd.Series) -> pd.Series:
    readings = [_days(days, order) for order in _ORDERS]
    whole = [dates for dates in readings if dates.notna().all()]
    if not whole:
        if short := re.fullmatch(r"(?i)[a-z]{3}([- /])\d\d", days.iloc[0]):  # Excel's months
            raise BadCell(
                days.index[0],
                "may be a month of a year or a day of a month; say which with "
                f"--date-format '%b{short[1]}%y' or '%b{short[1]}%d'",
            )
        raise BadCell(
            max(dates.index[dates.isna()][0] for dates in readings),
            "is not a number or a date like the others; correct it, or give --date-format",
        )
    for other in whole[1:]:
        if (differs := other != whole[0]).any():
            row = days.index[differs][0]
            one, two = whole[0][row].date(), other[row].date()
            raise BadCell(
                row, f"may be {one} or {two}; say which with --date-format, as in %d/%m/%Y"
            )
    return whole[0]


def _days(cells: pd.Series, order: tuple[str, ...]) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    plain = pd.Series(distinct, dtype=object).str.replace(r"[-/.,\s]+", " ", regex=True)
    # "Monday 1st September" becomes "1 Sep".
    plain = plain.str.replace(r"(?i)(?<=[a-z]{3})[a-z]+|(?<=\d)(st|nd|rd|th)\b", "", regex=True)
    plain = plain.str.replace(_WEEKDAY, "", regex=True).str.strip()
    dates = pd.Series(np.full(len(plain), "NaT", "M8[us]"))
    named = _IN_ANY_ORDER if plain.str.contains("[A-Za-z]").any() else ()
    for layout in (*order, *named):
        if (unread := dates.isna()).any():
            dates[unread] = convert(plain[unread], layout)
    return dates.take(codes).set_axis(cells.index)
