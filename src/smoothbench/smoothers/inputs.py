"""Users' arrays and settings, checked and turned into floats."""

from datetime import UTC, date, datetime, timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smoothbench.fit import Floats

MAX_POINTS = 20_000_000


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}; got {value!r}")
    return int(value)


def non_negative(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name} must be a number, 0 or more; got {value!r}")
    return float(value)


def numbers(name: str, values: ArrayLike) -> Floats:
    """Floats, with NaN for missing or masked entries. May share memory with `values`."""
    array = np.asarray(values)
    if array.dtype.kind not in "fiubO":
        raise ValueError(f"{name} must hold real numbers; got {array.dtype} values")
    try:
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if isinstance(values, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(values), np.nan, array)
    if np.isinf(array).any():
        raise ValueError(f"{name} has an infinite value at position {np.isinf(array).argmax()}")
    return array


def column(name: str, values: ArrayLike, length: int) -> Floats:
    array = numbers(name, values)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional; got shape {array.shape}")
    if len(array) != length:
        raise ValueError(f"x and {name} differ in length: {length} and {len(array)}")
    return array


def coordinates(name: str, values: ArrayLike) -> NDArray[Any]:
    """Floats, or integers and times as they are: floats would round away their last digits."""
    array = np.asarray(values)
    if array.dtype == object and array.size:
        starts = [getattr(value, "start_time", value) for value in array.flat]  # of pandas' periods
        if all(isinstance(value, date) for value in starts):
            return np.array([_utc(value) for value in starts], "M8[us]").reshape(array.shape)
        if all(isinstance(value, timedelta) for value in array.flat):
            return array.astype("m8[us]")
    if array.dtype.kind in "Mm":
        return np.asarray(array + np.timedelta64(0, "s"))  # months have no fixed length
    if array.dtype == np.int64 and not isinstance(values, np.ma.MaskedArray):
        return array
    return numbers(name, values)


def _utc(moment: date) -> date | None:
    if moment != moment:  # pandas' NaT
        return None
    if isinstance(moment, datetime) and moment.tzinfo:
        return moment.astimezone(UTC).replace(tzinfo=None)
    return moment


def offsets(name: str, values: ArrayLike, origin: np.generic) -> Floats:
    """values - origin as floats; in days for dates and durations."""
    array = coordinates(name, values)
    kinds = {"M": "dates", "m": "durations"}
    given, needed = (kinds.get(each.dtype.kind, "numbers") for each in (array, origin))
    if given != needed:
        raise ValueError(f"{name} must hold {needed}, as x does; got {given}")
    if given == "numbers":
        return np.asarray(array - origin, float)
    # Whole days go apart, as 64 bits of nanoseconds hold a span of only 292 years.
    unit, day = f"{array.dtype.kind}8[D]", np.timedelta64(1, "D")
    start: Any = np.asarray(origin)
    days, start_day = array.astype(unit), start.astype(unit)
    return np.asarray((days - start_day) / day + ((array - days) - (start - start_day)) / day)
