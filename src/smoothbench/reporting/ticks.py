"""A few round ticks with short, full-size labels, fixed once so that drawing is cheap."""

import re
from collections.abc import Callable

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axis import Axis

from smoothbench.fit import Floats
from smoothbench.reporting.digits import MINUS, TIMES, magnitude, power_of_ten


def fix_ticks(axis: Axis, most: int) -> list[str]:
    """Give `axis` about `most` ticks, unless it has its own, and return their labels."""
    locator = axis.get_major_locator()
    low, high = sorted(axis.get_view_interval())
    axis.set_minor_locator(ticker.NullLocator())
    if isinstance(locator, ticker.AutoLocator | ticker.LogLocator):
        log = axis.get_scale() == "log"
        ticks = _log_ticks(low, high, most) if log else _linear_ticks(low, high, most)
        labels = _labels(ticks, same_decimals=not log)
    elif isinstance(locator, ticker.SymmetricalLogLocator) and low == 0:
        first = magnitude(vars(axis.get_transform())["linthresh"] * (1 + 1e-9))
        powers = np.arange(first, magnitude(high * (1 + 1e-9)) + 1)
        ticks = np.r_[0, 10.0 ** powers[:: max(1, -(-len(powers) // most))]]
        labels = _labels(ticks, same_decimals=False)
    elif isinstance(locator, dates.AutoDateLocator):
        ticks, labels = _date_ticks(low, high, most)
    else:
        return axis.get_major_formatter().format_ticks(list(locator()))
    axis.set_major_locator(ticker.FixedLocator(ticks.tolist()))
    axis.set_major_formatter(ticker.FixedFormatter(labels))
    return labels


def thin(axis: Axis, labels: list[str], length: float, size: Callable[[str], float]) -> None:
    """Label only every second or third tick, if they would touch. Names are never dropped."""
    if len(labels) < 2 or not all(re.search(r"^\W?\d|\n\d+$", label) for label in labels):
        return
    ticks, scale = axis.get_majorticklocs(), axis.get_transform()
    places = scale.transform(ticks) * length / np.ptp(scale.transform(axis.get_view_interval()))
    halves = np.array([size(label) / 2 for label in labels])
    for step in range(1, len(labels) + 1):
        if (np.diff(places[::step]) >= halves[::step][1:] + halves[::step][:-1]).all():
            break
    if step > 1:
        axis.set_ticks(ticks, [label * (i % step == 0) for i, label in enumerate(labels)])


def _inside(ticks: Floats, low: float, high: float) -> Floats:
    return ticks[(ticks >= low - 1e-9 * abs(low)) & (ticks <= high + 1e-9 * abs(high))]


def _linear_ticks(low: float, high: float, most: int) -> Floats:
    locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10], min_n_ticks=3)
    return _inside(np.asarray(locator.tick_values(low, high)), low, high)


def _log_ticks(low: float, high: float, most: int) -> Floats:
    exponents = np.arange(magnitude(low), magnitude(high) + 1)
    for multiples in ([1, 2, 5], [1, 3]):
        ticks = _inside(np.outer(10.0**exponents, multiples).ravel(), low, high)
        if len(ticks) < 2 + (len(multiples) == 3) and high < 10 * low:
            return _linear_ticks(low, high, most - 1)
        if len(ticks) <= most:
            return ticks
    stride = int(np.ceil(np.log10(high / low) / most))
    return _inside(10.0 ** exponents[exponents % stride == 0], low, high)


def _date_ticks(low: float, high: float, most: int) -> tuple[Floats, list[str]]:
    locator = dates.AutoDateLocator(minticks=2, maxticks=most + 1)  # type: ignore[no-untyped-call]
    ends = dates.num2date([low, high])  # type: ignore[no-untyped-call]
    ticks = _inside(locator.tick_values(*ends), low, high)  # type: ignore[no-untyped-call]
    step = np.diff(ticks).min(initial=max(high - low, 1e-9))
    forms = [(365, "%Y"), (28, "%b\n%Y"), (1, "%d %b\n%Y"), (1 / 1500, "%H:%M\n%d %b")]
    form = next((form for days, form in forms if step >= days), "%H:%M\n%S s")
    return ticks, [f"{when:{form}}" for when in dates.num2date(ticks)]  # type: ignore[no-untyped-call]


def _labels(ticks: Floats, same_decimals: bool) -> list[str]:
    sizes = [magnitude(tick * (1 + 1e-9)) for tick in ticks if tick]
    decades = not same_decimals and np.allclose(ticks[ticks != 0] / 10.0 ** np.array(sizes), 1)
    if sizes and (min(sizes) < (-2 if decades else -4) or max(sizes) > 5):
        labels = [_scientific(tick) for tick in ticks]
    else:
        labels = [f"{tick:z.10f}".rstrip("0").rstrip(".") for tick in ticks]
        if same_decimals:
            decimals = max((len(label.partition(".")[2]) for label in labels), default=0)
            labels = [f"{tick:z.{decimals}f}" for tick in ticks]
    return [label.replace("-", MINUS) for label in labels]


def _scientific(value: float) -> str:
    digits, exponent = f"{value:.11e}".split("e")
    text = f"{float(digits):.12g}{TIMES}{power_of_ten(int(exponent))}"
    return f"{value:z.0f}" if value in (0, 1) else text.removeprefix(f"1{TIMES}")
