"""The errors of single fits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._means import capital
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.panels import wrapped
from smoothbench.reporting.text import literal

TITLE = "Box plots"


def figure(study: Study) -> Iterator[Plot]:
    measure, name = study.measure, study.measure_name(study.measure)
    labels = [wrapped(study.label(method), 24) for method in study.methods]
    ends = np.cumsum([0] + [label.count("\n") + 1.5 for label in labels])
    places = (ends[1:] + ends[:-1]) / 2

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        for method, y in zip(study.methods, places, strict=True):
            own, look = rows[rows["method"] == method], study.look(method)
            values = own.loc[np.isfinite(own[measure]), measure]
            if len(values) < len(own):
                absent = (own["status"] == "not_applicable").all()
                text = "n/a" if absent else f"†{len(own) - len(values)}"
                ax.text(1, y, text, va="center", transform=ax.get_yaxis_transform())
            stroke = {"color": look.colour, "linewidth": 0.6}
            ax.boxplot(
                values,
                positions=[y],
                widths=0.8,
                orientation="horizontal",
                patch_artist=True,
                showcaps=False,
                showmeans=True,
                manage_ticks=False,
                boxprops={"facecolor": look.pale(), "edgecolor": look.colour, "linewidth": 0.6},
                whiskerprops=stroke,
                medianprops=stroke,
                flierprops={"marker": ".", "markersize": 1.5, "markeredgecolor": "0.35"},
                meanprops={"marker": "D", "markersize": 1.6, "mfc": "black", "mec": "black"},
            )
        if rows[measure].min() > 0:
            ax.set_xscale("log")
        ax.set_yticks(places, map(literal, labels))
        ax.set(xlabel=capital(name), ylim=(ends[-1], 0))
        ax.tick_params(axis="y", length=0)

    caption = (
        f"The {name} of single fits. Boxes show the quartiles, whiskers reach the last value "
        "within 1.5 interquartile ranges, and diamonds mark the mean."
    )
    data = study.fits[["scenario", "method", "replicate", "status", measure]]
    for plot in study.panels(data, draw, caption, height=max(ends[-1], 3), split=False):
        if any(text.get_text() != "n/a" for ax in plot.figure.axes for text in ax.texts):
            plot.notes = "†k: k values are missing, and the box shows only the rest."
        yield plot
