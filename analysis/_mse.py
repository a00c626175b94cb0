"""Tables of mean squared error, in units that keep the entries short."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import stdtrit

from smoothbench.reporting import Bold, Study, Table
from smoothbench.reporting.digits import TIMES, estimate, magnitude, power_of_ten
from smoothbench.reporting.paired import among_best

BOLD = (
    "Bold: the lowest in its row, and all that cannot be told from it "
    "(paired tests at the 5% level, Holm-adjusted over all pairs in the row)."
)


class Units:
    """A power of ten for each block of a table, the same in every table of MSE."""

    def __init__(self, study: Study) -> None:
        self.setting = study.setting
        typical = study.summary.groupby("scenario")["mse"].min().dropna()
        least = typical.groupby(typical.index.map(study.setting)).min()
        self.exponents = {setting: -magnitude(mse) for setting, mse in least.items()}

    def heading(self, scenario: str) -> str:
        exponent = self.exponents.get(self.setting(scenario), 0)
        factor = "10" if exponent == 1 else power_of_ten(exponent)
        return self.setting(scenario) + (f" (MSE {TIMES} {factor})" if exponent else "")

    def cell(self, measure: str) -> Callable[[Any], str]:
        def text(row: Any) -> str:
            scale = 10.0 ** self.exponents.get(self.setting(row.scenario), 0)
            return estimate(scale * getattr(row, measure), scale * getattr(row, f"{measure}_se"))

        return text


def columns(study: Study, *measures: str) -> pd.DataFrame:
    """These measures from summary.csv, with their standard errors."""
    names = [name for measure in measures for name in (measure, f"{measure}_se")]
    return study.summary[["scenario", "method", *names]]


def with_errors(study: Study) -> str:
    count = study.config.replicates
    if count == 1:
        return "Values from one replicate."
    return f"Means of {count:,} replicates, with Monte Carlo standard errors in parentheses."


@lru_cache(maxsize=2)
def best_marks(study: Study, measure: str) -> pd.DataFrame:
    rows = zip(study.values(measure), study.testable.values(), strict=True)
    marks = np.concatenate([among_best(losses) & testable for losses, testable in rows])
    index = pd.MultiIndex.from_product([study.keys, study.methods], names=["scenario", "method"])
    return pd.DataFrame({"among_best": marks}, index).reset_index()


def mse_table(study: Study, measure: str, *notes: str) -> Table:
    units = Units(study)
    text = units.cell(measure)
    return study.table(
        columns(study, measure).merge(best_marks(study, measure)),
        {"MSE": lambda row: Bold(text(row)) if row.among_best else text(row)},
        notes=[with_errors(study), BOLD, *notes, *study.reasons(measure, f"{measure}_se")],
        heading=units.heading,
    )


def draw_means(study: Study, ax: Axes, rows: pd.DataFrame, x: str, **style: Any) -> None:
    """Mean MSE against `x` on log scales, with its interval. Means over survivors are hollow."""
    study.lines(ax, rows, x, "mse", marker=True, **style)
    half = stdtrit(rows["ok"] - 1, 0.975) * rows["mse_se"]
    colours = [study.look(method).colour for method in rows["method"]]
    low = np.maximum(rows["mse"] - half, rows["mse"] / 10)
    ax.vlines(rows[x], low, rows["mse"] + half, colors=colours, linewidth=0.6)
    partial = rows[rows["ok"] < study.config.replicates]
    hollow = {"marker": True, "markerfacecolor": "white", "linestyle": "", "label": None}
    study.lines(ax, partial, x, "mse", **hollow)
    ax.set(xscale="log", yscale="log", ylabel="MSE")
    ax.margins(0.1)
