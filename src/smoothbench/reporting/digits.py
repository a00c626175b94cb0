"""Numbers as text, with no more digits than their standard error supports."""

from math import floor, isfinite, isnan, log10

import numpy as np
from numpy.typing import ArrayLike

MINUS = "\N{MINUS SIGN}"
TIMES = "\N{MULTIPLICATION SIGN}"
EMPTY = "\N{EN DASH}"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
RAISE = str.maketrans("0123456789-", SUPERSCRIPTS)


def magnitude(value: float) -> int:
    return floor(log10(abs(value))) if value and isfinite(value) else 0


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(RAISE)


def places(value: float, se: float) -> int:
    """Decimals that give `se` one digit, or two if it starts with 1 or 2. At most six digits."""
    if not (se > 0 and isfinite(se)):
        return 2 - magnitude(value)
    wanted = -magnitude(se) + (se < 2.95 * 10.0 ** magnitude(se))
    return min(wanted, 5 - magnitude(value))


def _written(template: str, se: float, *values: float) -> str:
    if not isfinite(values[0]):
        return EMPTY if isnan(values[0]) else "∞" if values[0] > 0 else f"{MINUS}∞"
    if se < 1e-9 * abs(values[0]):
        se = 0
    exponent = magnitude(max(abs(values[0]), se if isfinite(se) else 0))
    exponent = exponent if not -5 < exponent < 6 else 0
    unit = 10.0**exponent
    decimals = places(values[0] / unit, se / unit)
    values = tuple(round(v / unit, decimals) if se > 0 else v / unit for v in values)
    if se == 0 and len(values) > 1 and float(f"{values[0]:.9g}").is_integer():
        decimals = 0
    text = template.format(*(f"{value:z.{max(decimals, 0)}f}" for value in values))
    return text.replace("-", MINUS) + (f" {TIMES} {power_of_ten(exponent)}" if exponent else "")


def number(value: float, se: float = 0) -> str:
    """0.1234, to the digits of `se`; without one, to three significant digits."""
    return _written("{}", se, value)


def estimate(value: float, se: float, digits_of: float | None = None) -> str:
    """0.123 (0.004): a value and its standard error, to the digits of that or another error."""
    return _written("{} ({})", digits_of or se, value, se) if isfinite(se) else number(value)


def interval(value: float, low: float, high: float, se: float) -> str:
    """1.52 [1.41, 1.63]: a ratio and its limits, unless even a third decimal cannot part them."""
    if not isfinite(high):
        return number(value)
    for error in (_coarse(value, se), _coarse(value, se) / 10):
        if high - low > error / 2:
            return _written("{} [{}, {}]", error, value, low, high)
    return number(value, error)


def p_value(p: float) -> str:
    """Cut, not rounded, so that a significant result never reads as 0.050."""
    return EMPTY if isnan(p) else "<0.001" if p < 0.001 else f"{floor(p * 1000 + 1e-9) / 1000:.3f}"


def brief(value: float, se: float) -> str:
    """A value printed without its error: to the digits of `se`, but no more than three."""
    return number(value, _coarse(value, se))


def _coarse(value: float, se: float) -> float:
    """An error no finer than 0.83 or 1.25 shows, beyond which a difference means nothing in use."""
    return float(np.fmax(se, 0.03 * 10.0 ** (magnitude(value) + (abs(value) < 1))))


def span(values: ArrayLike, errors: ArrayLike, unit: str = "") -> str:
    """'1.20 to 3.4', or one number if the ends read the same."""
    value, se = np.asarray(values), np.asarray(errors)
    ends = [value.argmin(), value.argmax()]
    if magnitude(value[ends[0]]) == magnitude(value[ends[1]]):
        se = np.full(len(se), se[ends].max())
    texts = [brief(value[i], se[i]) + unit for i in ends]
    return " to ".join(dict.fromkeys(texts))


def percent(shares: ArrayLike) -> str:
    """'15% to 72%', in whole percentages."""
    ends = [float(np.min(shares)), float(np.max(shares))]
    words = [
        "less than 1%" if end < 0.005 else "over 99%" if 0.995 <= end < 1 else f"{end:.0%}"
        for end in ends
    ]
    return " to ".join(dict.fromkeys(words))


def in_words(count: int) -> str:
    """Counts below ten are spelt out."""
    small = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    return small[count] if count < len(small) else f"{count:,}"


def counted(count: int, noun: str) -> str:
    return f"{in_words(count)} {noun}{'' if count == 1 else 's'}"


def share(count: int, total: int, noun: str) -> str:
    """'8 of the 12 scenarios', 'all 12 scenarios', 'both scenarios', 'none of the 12 ...'."""
    if total == 1:
        return f"the one {noun}" if count else f"no {noun}"
    if count == total:
        return f"both {noun}s" if total == 2 else f"all {counted(total, noun)}"
    some = "none" if count == 0 else in_words(count) if total < 10 else f"{count:,}"
    return f"{some} of the {counted(total, noun)}"


def listed(items: list[str], last: str = "and") -> str:
    """'a, b and c', with semicolons if the items hold commas."""
    if len(items) > 1 and any(", " in item for item in items):
        return f"{'; '.join(items[:-1])}; {last} {items[-1]}"
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def even_parts(count: int, most: int) -> list[slice]:
    """The fewest slices of at most `most` items that cover `count`, as equal as they can be."""
    parts = -(-count // max(most, 1))
    ends = [-(-count * part // parts) for part in range(1, parts + 1)]
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
