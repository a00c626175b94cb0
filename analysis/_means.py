"""Means over replicates, in units that keep a table's entries short."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import stdtrit

from analysis._compare import goal, losses
from smoothbench.reporting import Bold, Study, Table
from smoothbench.reporting.digits import TIMES, counted, estimate, magnitude, power_of_ten
from smoothbench.reporting.paired import among_best
from smoothbench.reporting.study import has_errors
from smoothbench.study.results import Simulation


def capital(text: str) -> str:
    return text if "_" in text else text[:1].upper() + text[1:]


def columns(study: Study, *measures: str) -> pd.DataFrame:
    """These measures from summary.csv, with their standard errors."""
    names = [name for measure in measures for name in (measure, f"{measure}_se")]
    return study.summary[["scenario", "method", *names]]


def with_errors(count: int) -> str:
    if count == 1:
        return "Values from one replicate."
    return (
        f"Means of {counted(count, 'replicate')}, with Monte Carlo standard errors in parentheses."
    )


def means_table(
    study: Study, data: pd.DataFrame, measure: str, caption: str, notes: list[str]
) -> Table:
    """Scenarios down and methods across. Each function has a power of ten of its own."""
    function = {key: row["function"] for key, row in study.settings_of.items()}
    least = data[measure].abs().groupby(data["scenario"].map(function)).min().fillna(1)
    exponents = least.map(lambda value: 0 if 0.1 <= value < 1000 else -magnitude(value))
    name = study.measure_name(measure.removesuffix("_oracle"))

    def heading(scenario: str) -> str:
        exponent = exponents[function[scenario]]
        units = f" ({name} {TIMES} {power_of_ten(exponent)})" if exponent else ""
        return study.setting(scenario) + units

    def cell(row: Any) -> str:
        scale = 10.0 ** exponents[function[row.scenario]]
        text = estimate(scale * getattr(row, measure), scale * getattr(row, f"{measure}_se"))
        return Bold(text) if row.among_best else text

    target, higher = goal(study, measure)
    best = f"nearest to {target:g}" if target is not None else "highest" if higher else "lowest"
    bold = (
        f"Bold: the {best} in its row, and all that are within 1% of it or not significantly worse "
        "(5% level, with Holm's adjustment over all pairs in the row)."
    )
    notes = [notes[0], bold, *notes[1:], study.told_sigma(data["method"].tolist())]
    return study.table(data, {name: cell}, caption, list(filter(None, notes)), heading)


def measure_table(study: Study, measure: str, caption: str = "", *notes: str) -> Table:
    testable = has_errors(study, measure).values()
    rows = zip(losses(study, measure, study.values(measure)), testable, strict=True)
    marks = np.concatenate([among_best(own) & test for own, test in rows])
    index = pd.MultiIndex.from_product([study.keys, study.methods], names=["scenario", "method"])
    data = pd.DataFrame({"among_best": marks}, index).reset_index()
    reasons = study.reasons(measure, f"{measure}_se")
    remarks = [with_errors(study.config.replicates), *notes, *reasons]
    return means_table(study, columns(study, measure).merge(data), measure, caption, remarks)


def draw_means(study: Study, ax: Axes, rows: pd.DataFrame, x: str, **style: Any) -> None:
    """The study's measure against `x`, with its interval. Means over survivors are hollow."""
    y = study.measure
    study.lines(ax, rows, x, y, marker=True, **style)
    half = stdtrit(rows["ok"] - 1, 0.975) * rows[f"{y}_se"]
    colours = [study.look(method).colour for method in rows["method"]]
    positive = (rows[y] > 0).all()
    low = np.maximum(rows[y] - half, rows[y] / 10) if positive else rows[y] - half
    ax.vlines(rows[x], low, rows[y] + half, colors=colours, linewidth=0.6)
    partial = rows[rows["ok"] < study.config.replicates]
    study.lines(ax, partial, x, y, marker=True, markerfacecolor="white", linestyle="", label=None)
    ax.set(
        xscale="log", yscale="log" if positive else "linear", ylabel=capital(study.measure_name(y))
    )
    ax.margins(0.1)


def families(study: Study) -> list[pd.DataFrame]:
    """Sets of three or more scenarios that differ only in n. Two say nothing of a rate."""
    keys = study.scenarios["scenario"]
    rest = keys.map(lambda key: "\n".join([study.setting(key), *study.sizes(key)[1:]]))
    groups = study.scenarios.assign(family=rest).groupby("family", sort=False)
    return [family.sort_values("n") for _, family in groups if family["n"].nunique() > 2]


def times(fits: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Quartiles in milliseconds. A mean would carry the warm-up of each process's first fit."""
    seconds = fits.groupby(list(by), sort=False)["cpu_seconds"]
    shares = {"cpu_ms_low": 0.25, "cpu_ms": 0.5, "cpu_ms_high": 0.75}
    return pd.DataFrame({k: 1000 * seconds.quantile(q) for k, q in shares.items()}).reset_index()


def what_is_timed(study: Study, exhibit: Simulation | None = None) -> str:
    methods = (exhibit or study).grid.methods
    plugins = {entry.name: study.plugin("methods", entry) for entry in methods}
    # A plugin that is handed x without y has a `prepare` step, which replicates share.
    prepared = [name for name, p in plugins.items() if {"x", "y"} & {*p.get("takes", [])} == {"x"}]
    options = [plugins[entry.name].get("defaults", {}) | entry.options for entry in methods]
    outside = {str(own.get("solver")) for own in options} & {"csaps", "cvxpy"}
    whose = "" if len(prepared) == len(methods) else f" for {study.names(prepared)}"
    omitted = [f"set-up that depends on x alone{whose}"] if prepared else []
    omitted += [f"the final solution by {' or '.join(sorted(outside))}"] if outside else []
    return f"Times include any tuning{', but not ' if omitted else ''}{', nor '.join(omitted)}."
