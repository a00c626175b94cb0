"""Squared error of each fit, averaged over x. Boxes show the quartiles, whiskers reach the last
value within 1.5 interquartile ranges, and diamonds mark the mean (the MSE).
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.collections import LineCollection, PolyCollection

from smoothbench.reporting import Plot, Study
from smoothbench.reporting.metrics import wrap
from smoothbench.reporting.panels import literal

TITLE = "MSE box plots"
ORDER = 22
LABEL_WIDTH_PT = 95


def figure(study: Study) -> Iterator[Plot]:
    looks = [study.look(method) for method in study.methods]
    lines = [wrap(study.label(m), LABEL_WIDTH_PT, study.journal.text_width) for m in study.methods]
    ends = np.cumsum([0] + [len(label) + 0.45 for label in lines])
    places = (ends[1:] + ends[:-1]) / 2

    # Axes.boxplot would make seven artists for each box; these are four for each panel.
    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        methods, errors = rows["method"].to_numpy(), rows["mse"].to_numpy()
        boxes, strokes, shown, fliers, means = [], [], [], [], []
        for method, look, y in zip(study.methods, looks, places, strict=True):
            own = errors[methods == method]
            values = own[np.isfinite(own)]
            if len(values) < len(own):
                absent = rows["status"].to_numpy()[methods == method] == "not_applicable"
                text = "n/a" if absent.all() else f"†{len(own) - len(values)}"
                ax.text(1, y, text, ha="right", va="center", transform=ax.get_yaxis_transform())
            if len(values):
                (s,) = boxplot_stats(values)
                low, high = y - 0.4, y + 0.4
                boxes.append([(s["q1"], low), (s["q3"], low), (s["q3"], high), (s["q1"], high)])
                strokes += [[(s["whislo"], y), (s["q1"], y)], [(s["q3"], y), (s["whishi"], y)]]
                strokes.append([(s["med"], low), (s["med"], high)])
                fliers += [(value, y) for value in s["fliers"]]
                means.append((s["mean"], y))
                shown.append(look)
        edges = [look.colour for look in shown]
        fills = [look.tint for look in shown]
        ax.add_collection(PolyCollection(boxes, facecolors=fills, edgecolors=edges), autolim=False)
        ax.add_collection(LineCollection(strokes, colors=np.repeat(edges, 3)), autolim=False)
        ax.plot(*np.reshape(fliers, (-1, 2)).T, ".", color="0.35", markersize=1.8)
        ax.plot(*np.reshape(means, (-1, 2)).T, "D", color="black", markersize=1.6)
        seen = errors[np.isfinite(errors) & (errors > 0)]
        if len(seen):
            pad = max(seen.max() / seen.min(), 1.5) ** 0.05
            ax.set(
                xscale="log", xlim=(seen.min() / pad, seen.max() * pad ** (7 if ax.texts else 1))
            )
        ax.set_yticks(places, [literal("\n".join(label)) for label in lines])
        ax.set(xlabel="Squared error", ylim=(ends[-1], 0))
        ax.tick_params(axis="y", length=0, pad=4.5)

    data = study.fits[["scenario", "method", "replicate", "status", "mse"]]
    for plot in study.panels(data, draw, height=max(ends[-1], 3), split=False):
        if any(text.get_text() != "n/a" for ax in plot.figure.axes for text in ax.texts):
            plot.notes = "†k: k fits are missing, and the box shows only the survivors."
        yield plot
