"""The local penalty weights along x, under the fits that they give."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import NEUTRAL, draw_fit, on_domain
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import even_parts
from smoothbench.reporting.panels import Panel, pages


def figure(study: Study) -> Iterator[Plot] | None:
    exhibit = study.exhibits.get("weights")
    if not exhibit:
        return None
    method = exhibit.grid.methods[0].name
    settings = exhibit.settings[exhibit.settings["method"] == method]
    pairs: list[tuple[Panel, Panel]] = []
    for key in exhibit.scenarios.drop_duplicates("function")["scenario"]:
        own = settings[settings["scenario"] == key]
        arrays = own.pivot(index="position", columns="setting", values="value")
        if {"weights", "weight_x"} <= set(arrays):
            lower, upper = (study.settings_of[key][end] for end in ("lower", "upper"))
            x = lower + (upper - lower) * arrays["weight_x"]  # methods see x in [0, 1]
            weights = pd.DataFrame({"x": x, "weight": arrays["weights"]}).dropna()
            fit = exhibit.examples.query("scenario == @key and method == @method")
            below = weights.assign(scenario=key, method=method)
            pairs.append(
                ((study.describe(key, "\n"), fit), (f"{study.setting(key)}\nweights", below))
            )
    if not pairs:
        return None

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        if "weight" in rows:
            study.lines(ax, rows, "x", "weight")
            ax.set(xlabel="x", ylabel="Weight", yscale="log")
        else:
            draw_fit(study, ax, rows)
        on_domain(study, ax, rows)

    columns = even_parts(len(pairs), 3)[0].stop
    panels: list[Panel | None] = []
    for start in range(0, len(pairs), columns):
        for row in zip(*pairs[start : start + columns], strict=True):
            panels += [*row, *[None] * (columns - len(row))]
    caption = (
        f"The fit of {study.phrase(method)} and, under it, the local weights of its penalty. "
        f"A small weight lets the fit bend. {NEUTRAL}"
    )
    return pages(study.journal, panels, draw, columns, caption, None, study.view.width, together=2)
