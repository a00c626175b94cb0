"""CPU time against the sample size, from the exhibit `timing` or else from the study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._means import times, what_is_timed
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import MINUS, listed, magnitude
from smoothbench.reporting.panels import pages
from smoothbench.reporting.text import HERE, sentence

TITLE = "CPU time against n"


def timings(study: Study) -> tuple[pd.DataFrame, str]:
    """Median times by n, and on what. Only settings that were run at every n are compared."""
    fits = study.exhibits.get("timing", study).fits.query("status == 'ok'")
    sizes = fits.groupby(["function", "noise", "design"])["n"].transform("nunique")
    fits = fits[(sizes == fits["n"].nunique()) & (sizes > 1)]
    data = times(fits, "method", "n").query("cpu_ms > 0").sort_values("n", kind="stable")
    names = fits["function"].unique()
    return data, study.names(names) if len(names) < 4 else "the test functions"


def two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):.{max(0, 1 - magnitude(value))}f}"


def findings(study: Study) -> list[str]:
    data, _ = timings(study)
    largest = data[data["n"] == data["n"].max()].sort_values("cpu_ms")
    if largest.empty:
        return []
    pairs = zip(largest["method"], largest["cpu_ms"], strict=True)
    each = [f"{two_digits(ms)} ms for {study.phrase(method)}" for method, ms in pairs]
    costs = listed(each) if len(each) <= 5 else f"from {each[0]} to {each[-1]}"
    text = f"As for cost, one fit at n = {data['n'].max()} takes {costs} ({HERE})."
    slopes = {
        study.phrase(str(method)): np.polyfit(np.log(rows["n"]), np.log(rows["cpu_ms"]), 1)[0]
        for method, rows in data.groupby("method", sort=False)
        if len(rows) > 2  # two sizes say nothing of a rate
    }
    if slopes:
        low, high = (f"{end(slopes.values()):z.1f}".replace("-", MINUS) for end in (min, max))
        values = f"is {low}" if low == high else f"ranges from {low} to {high}"
        text += f" The slope of log time on log n {values}, where 1 means linear growth."
        if low != high:
            text += f" It is steepest for {max(slopes, key=slopes.__getitem__)}."
    return [text]


def figure(study: Study) -> Iterator[Plot] | None:
    data, functions = timings(study)
    if data.empty:
        return None

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        apart = {"linestyle": ""} if rows["n"].nunique() < 3 else {}  # a line would claim a rate
        study.lines(ax, rows, "n", "cpu_ms", marker=True, **apart)
        colours = [study.look(method).colour for method in rows["method"]]
        ax.vlines(rows["n"], rows["cpu_ms_low"], rows["cpu_ms_high"], colours, linewidth=0.6)
        ax.set(xscale="log", yscale="log", xlabel="Sample size n", ylabel="CPU time (ms)")
        ax.set_xticks(sizes := rows["n"].unique(), map(str, sizes))

    caption = (
        f"Median CPU time of one fit to {functions}, against the sample size. Bars span the "
        f"quartiles. {what_is_timed(study)}"
    )
    for method in data["method"].unique():
        entry = study.entries[method]
        kin = [other for other in study.config.methods if other.plugin == entry.plugin]
        fixed = [f"{k} {v}" for k, v in entry.options.items() if kin and k not in kin[0].options]
        if fixed and method not in study.whole.methods:
            caption += " " + sentence(f"{study.phrase(method)} has {listed(fixed)}.")
    return pages(study.journal, [("", data)], draw, 1, caption, width_mm=study.view.width)
