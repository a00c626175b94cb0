"""What range weights lose in error, and gain in time, against methods that estimate the penalty."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._compare import Draws, loss_name
from analysis._means import times, what_is_timed
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import brief, listed, number
from smoothbench.reporting.paired import compare
from smoothbench.reporting.panels import pages
from smoothbench.reporting.text import HERE, literal

TITLE = "Range weights against an estimated penalty"
RIVALS = "ruppert_carroll", "krivobokova", "storlie", "mgcv_adaptive"  # as plugins
ALL = "All scenarios"


def contestants(study: Study) -> tuple[str, list[str]] | None:
    plugins = {method: study.entries[method].plugin for method in study.methods}
    own = [method for method in plugins if plugins[method] == "adaptive_pspline"]
    rivals = [method for method in plugins if plugins[method] in RIVALS]
    return (own[0], rivals) if own and rivals else None


def errors(study: Study, own: str, rivals: list[str]) -> pd.DataFrame:
    """Each rival's error over that of range weights: overall, by function and by noise."""
    draws, scenarios = Draws.of(study), study.scenarios
    groups = {("all", ALL): scenarios["scenario"]}
    for factor in ("function", "noise"):
        if scenarios[factor].nunique() > 1:
            for name, part in scenarios.groupby(factor, sort=False):
                label = study.label(str(name))
                groups[factor, f"{label} noise" if factor == "noise" else label] = part["scenario"]
    rows = []
    for (factor, group), keys in groups.items():
        losses = draws.losses[np.isin(draws.keys, keys)]
        test = all(draws.testable[key] for key in keys)
        for method in rivals:
            pair = losses[:, draws.methods.index(method)], losses[:, draws.methods.index(own)]
            if not np.isnan(pair).any():  # the survivors of failures are no fair sample
                found = compare(*pair, test)
                ends = {"ratio": found.ratio, "se": found.se, "low": found.low, "high": found.high}
                rows.append({"factor": factor, "group": group, "method": method} | ends)
    return pd.DataFrame(rows).assign(panel="error")


def costs(study: Study, own: str, rivals: list[str]) -> pd.DataFrame:
    fits = study.fits[study.fits["method"].isin([own, *rivals]) & (study.fits["status"] == "ok")]
    data = times(fits, "method", "n").query("cpu_ms > 0").sort_values("n", kind="stable")
    base = data[data["method"] == own].set_index("n")["cpu_ms"]
    return data.assign(panel="time", ratio=data["cpu_ms"] / data["n"].map(base))


def findings(study: Study) -> list[str]:
    if not (found := contestants(study)) or (error := errors(study, *found)).empty:
        return []
    cost = costs(study, *found).drop_duplicates("method", keep="last").set_index("method")
    each = [
        f"{study.phrase(row['method'])} has {brief(row['ratio'], row['se'])} times the "
        f"{loss_name(study)} in {number(cost['ratio'][row['method']])} times the time"
        for row in error[error["group"] == ALL].to_dict("records")
        if row["method"] in cost.index
    ]
    return [f"Against {study.phrase(found[0])}, {listed(each)} ({HERE})."] if each else []


def figure(study: Study) -> Iterator[Plot] | None:
    if not (found := contestants(study)) or (error := errors(study, *found)).empty:
        return None
    own, rivals = found
    groups = error["group"].unique().tolist()

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        if rows["panel"].iloc[0] == "time":
            apart = {"linestyle": ""} if rows["n"].nunique() < 3 else {}
            study.lines(ax, rows, "n", "cpu_ms", marker=True, **apart)
            ax.set(xscale="log", yscale="log", xlabel="Sample size n", ylabel="CPU time (ms)")
            ax.set_xticks(sizes := rows["n"].unique(), map(str, sizes))
            return
        ax.axvline(1, color=study.look(own).colour, linewidth=0.8)
        for place in range(0, len(groups), 2):
            ax.axhspan(place - 0.5, place + 0.5, color="0.95", linewidth=0, zorder=0)
        kinds = rows.drop_duplicates("group")["factor"]
        for place in np.flatnonzero(kinds != kinds.shift())[1:]:
            ax.axhline(place - 0.5, color="0.5", linewidth=0.5)
        for shift, method in zip(np.linspace(-0.5, 0.5, len(rivals) + 2)[1:], rivals, strict=False):
            part = rows[rows["method"] == method]
            part = part.assign(place=part["group"].map(groups.index) + shift)
            colour = study.look(method).colour
            ax.hlines(part["place"], part["low"], part["high"], colour, linewidth=0.8)
            study.lines(ax, part, "ratio", "place", marker=True, linestyle="", label="")
        ax.set(xscale="log", xlabel="Error over that of range weights")
        ax.set_yticks(range(len(groups)), map(literal, groups))
        ax.set_ylim(len(groups) - 0.5, -0.5)

    caption = (
        f"Range weights against an estimated penalty. (a) The {loss_name(study)} of each method "
        f"over that of {study.phrase(own)}, as a geometric mean over scenarios, with 95% Monte "
        "Carlo intervals where the noise allows them. Left of the line, range weights lose. "
        f"(b) The median CPU time of a fit. {what_is_timed(study)}"
    )
    panels = [("Error", error), ("Time", costs(study, own, rivals))]
    height = max(12, 1.7 * len(groups))
    return pages(study.journal, panels, draw, 2, caption, height, study.view.width)
