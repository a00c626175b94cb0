"""CPU time against the sample size, from the exhibit `timing` or else from the study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._means import times, what_is_timed
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import MINUS, listed, magnitude
from smoothbench.reporting.panels import pages
from smoothbench.reporting.text import HERE, NO_BREAK

TITLE = "CPU time against n"


def timings(study: Study) -> tuple[pd.DataFrame, str]:
    """Median times by n, and on what: the settings that were run at every n, of three or more."""
    fits = study.exhibits.get("timing", study).fits.query("status == 'ok'")
    sizes = fits.groupby(["function", "noise", "design"])["n"].transform("nunique")
    fits = fits[(sizes == fits["n"].nunique()) & (sizes > 2)]
    data = times(fits, "method", "n").query("cpu_ms > 0").sort_values("n", kind="stable")
    names = fits["function"].unique()
    return data, study.names(names) if len(names) < 4 else "the test functions"


def milliseconds(value: float) -> str:
    """To two digits."""
    return f"{float(f'{value:.2g}'):.{max(0, 1 - magnitude(value))}f}{NO_BREAK}ms"


def findings(study: Study) -> list[str]:
    data, _ = timings(study)
    if data.empty:
        return []
    n = data["n"].max()
    last = data[data["n"] == n].set_index("method")["cpu_ms"].sort_values()
    slopes = [
        np.polyfit(np.log(rows["n"]), np.log(rows["cpu_ms"]), 1)[0]
        for _, rows in data.groupby("method")
        if len(rows) > 2  # two sizes say nothing of a rate
    ]
    text = f"{HERE} shows how the cost of a fit grows with n."
    if ends := [f"{end(slopes):z.1f}".replace("-", MINUS) for end in (min, max) if slopes]:
        text += (
            f" The slope of log time on log n is {' to '.join(dict.fromkeys(ends))}, "
            "where 1 means linear growth."
        )
    # An exhibit's variant of a method shows what the settings that it fixes cost to tune.
    variants = {}
    for name, entry in ((name, study.entries[name]) for name in last.index):
        for own in study.config.methods if name not in study.whole.methods else []:
            fixed = [key for key in entry.options if study.options(own.name).get(key) is None]
            if own.plugin == entry.plugin and own.name in last and fixed:
                settings = listed([f"{key} at {entry.options[key]}" for key in fixed])
                variants[name] = (
                    f" Fixing the {settings} takes {study.phrase(own.name)} from "
                    f"{milliseconds(last[own.name])} to {milliseconds(last[name])}."
                )
    rest = last.drop(list(variants))
    each = [f"{milliseconds(ms)} for {study.phrase(str(name))}" for name, ms in rest.items()]
    costs = listed(each) if len(each) <= 5 else f"from {each[0]} to {each[-1]}"
    return [f"{text} At n = {n}, one fit takes {costs}.{''.join(variants.values())}"]


def figure(study: Study) -> Iterator[Plot] | None:
    data, functions = timings(study)
    if data.empty:
        return None

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        study.lines(ax, rows, "n", "cpu_ms", marker=True)
        colours = [study.look(method).colour for method in rows["method"]]
        ax.vlines(rows["n"], rows["cpu_ms_low"], rows["cpu_ms_high"], colours, linewidth=0.6)
        ax.set(xscale="log", yscale="log", xlabel="Sample size n", ylabel="CPU time (ms)")
        ax.set_xticks(sizes := rows["n"].unique(), map(str, sizes))

    caption = (
        f"Median CPU time of one fit to {functions}, against the sample size. Bars span the "
        f"quartiles. {what_is_timed(study, study.exhibits.get('timing'))}"
    )
    return pages(study.journal, [("", data)], draw, 1, caption, width_mm=study.view.width)
