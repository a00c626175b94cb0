"""The test functions, each with one simulated data set."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from analysis._curves import draw_data
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import even_parts
from smoothbench.reporting.panels import pages
from smoothbench.reporting.text import HERE

TITLE = "Test functions"


def findings(study: Study) -> str:
    several = study.scenarios["function"].nunique() > 1
    what = "the test functions, each" if several else "the test function"
    return f"{HERE} shows {what} with one simulated data set."


def figure(study: Study) -> Iterator[Plot]:
    scenarios = pd.concat(part.scenarios for part in [study, *study.fairness])
    examples = pd.concat(part.examples for part in [study.whole, *study.whole.fairness])
    panels = []
    distinct = scenarios.drop_duplicates("scenario" if study.view.scenarios else "function")
    for key in distinct.loc[distinct["scenario"].isin(examples["scenario"]), "scenario"]:
        rows = examples[examples["scenario"] == key]
        rows = rows.loc[rows["method"] == rows["method"].iloc[0], ["scenario", "x", "y", "truth"]]
        panels.append((study.describe(key, "\n"), rows))

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        draw_data(ax, rows, truth_width=0.7)

    caption = "The true function at the design points, and the data of the first replicate."
    columns = even_parts(len(panels), 4)[0].stop
    return pages(study.journal, panels, draw, columns, caption, width_mm=study.view.width)
