"""Users' arrays and settings, checked and turned into floats."""

import sys
from datetime import UTC, date, datetime, timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smoothbench.fit import Floats

MAX_POINTS = 20_000_000


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if type(value) is int and low <= value <= high:  # asking `Integral` takes far longer
        return value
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
    if array.dtype == object and (pandas := sys.modules.get("pandas")):  # its NA has no float
        array = np.where(pandas.isna(array), np.nan, array)
    try:
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if isinstance(values, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(values), np.nan, array)
    if np.count_nonzero(np.isinf(array)):
        raise ValueError(f"{name} has an infinite value at position {np.isinf(array).argmax()}")
    return array


def flat(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """A vector, which may come as a table of one column."""
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one-dimensional; got shape {array.shape}")
    return array.reshape(-1)


def column(name: str, values: ArrayLike, length: int) -> Floats:
    array = flat(name, numbers(name, values))
    if len(array) != length:
        raise ValueError(f"x and {name} differ in length: {length} and {len(array)}")
    return array


def table(name: str, values: ArrayLike, length: int) -> Floats:
    """A copy, with a row for each curve."""
    array = numbers(name, values)
    if array.ndim != 2 or array.shape[1] != length:
        hint = ". Pass its transpose" if array.ndim == 2 and len(array) == length else ""
        raise ValueError(
            f"{name} must have a row for each curve and {length} columns, one for each x; "
            f"got shape {array.shape}{hint}"
        )
    return np.array(array, order="C")


def coordinates(name: str, values: ArrayLike) -> NDArray[Any]:
    """Floats, or integers and times as they are: floats would round away their last digits."""
    array = _plain_array(values)
    if array.dtype == object and array.size:
        starts = [getattr(value, "start_time", value) for value in array.flat]  # of pandas' periods
        if any(all(isinstance(value, kind) for value in starts) for kind in (date, timedelta)):
            array = np.array([_numpy_time(value) for value in starts]).reshape(array.shape)
        elif all(isinstance(value, Integral) for value in starts):
            array = np.array(array.tolist())
    if array.dtype.kind in "Mm":
        return np.asarray(array + np.timedelta64(0, "s"))  # months have no fixed length
    if array.dtype in (np.int64, np.uint64) and not isinstance(values, np.ma.MaskedArray):
        return array
    return numbers(name, values)


def _plain_array(values: Any) -> NDArray[Any]:
    """pandas would hand over zoned times and periods as objects, which are read one at a time."""
    if pandas := sys.modules.get("pandas"):
        dtype = getattr(values, "dtype", None)
        if isinstance(dtype, pandas.DatetimeTZDtype):
            values = pandas.DatetimeIndex(values).tz_convert(None)
        elif isinstance(dtype, pandas.PeriodDtype):
            values = pandas.PeriodIndex(values).start_time
    return np.asarray(values)


def _numpy_time(time: Any) -> Any:
    """A date in UTC, or a duration, with all its digits."""
    if time != time:  # pandas' NaT
        return np.datetime64("NaT", "us")
    if hasattr(time, "to_numpy"):  # pandas' times, which may hold nanoseconds
        return time.to_numpy()
    if isinstance(time, timedelta):
        return np.timedelta64(time, "us")
    if isinstance(time, datetime) and time.tzinfo:
        time = time.astimezone(UTC).replace(tzinfo=None)
    return np.datetime64(time, "us")


def offsets(name: str, values: ArrayLike, origin: np.generic) -> Floats:
    """values - origin as floats; in days for dates and durations."""
    if origin.dtype.kind == "M" and _plain_array(values).dtype.kind == "U":
        raise ValueError(f"{name} must hold dates, as x does; got text. Use pandas.to_datetime")
    array = coordinates(name, values)
    if array.dtype.kind == origin.dtype.kind == "f":
        return np.asarray(array - origin)
    if not array.size:
        return np.empty(array.shape)
    kinds = {"M": "dates", "m": "durations"}
    given, needed = (kinds.get(each.dtype.kind, "numbers") for each in (array, origin))
    if given != needed:
        raise ValueError(f"{name} must hold {needed}, as x does; got {given}")
    if array.dtype.kind in "iu" and origin.dtype.kind in "iu":
        # In halves, so that nothing overflows or is rounded before the subtraction.
        (high, low), (origin_high, origin_low) = (
            np.divmod(array, 2**32),
            divmod(origin.item(), 2**32),
        )
        return np.asarray((high - float(origin_high)) * 2**32 + (low - float(origin_low)))
    if given == "numbers":
        return np.asarray(array - origin, float)
    # Whole days go apart, as 64 bits of nanoseconds hold a span of only 292 years.
    unit, day = f"{array.dtype.kind}8[D]", np.timedelta64(1, "D")
    start: Any = np.asarray(origin)
    days, start_day = array.astype(unit), start.astype(unit)
    return np.asarray((days - start_day) / day + ((array - days) - (start - start_day)) / day)
