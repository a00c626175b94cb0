"""Grids of panels at a journal's exact width, continued over as many pages as they need.

Margins come from the widths of the labels. Matplotlib's layout engines find them by drawing the
figure several times, which would cost more than all the fits of a small study.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

from smoothbench.reporting.metrics import even_parts, wrap
from smoothbench.reporting.style import POINTS_PER_MM, Journal
from smoothbench.reporting.ticks import fix_ticks, thin

Draw = Callable[[Axes, pd.DataFrame], object]
Panel = tuple[str, pd.DataFrame]

ROOMY_PANEL_MM, TALLEST_PANEL_MM = 60, 52
TICK = 4.5  # a tick mark and the gap to its label, in points


@dataclass
class Plot:
    """One page of a figure, and the numbers that it shows."""

    figure: Figure
    data: pd.DataFrame
    caption: str = ""
    notes: str = ""  # about this page only

    @classmethod
    def from_figure(cls, figure: Figure) -> "Plot":
        """Any figure. Its data are read off its lines, points and bars."""
        frames = []
        for panel, ax in enumerate(figure.axes, 1):
            series: list[tuple[Any, Any]] = [(line, line.get_xydata()) for line in ax.lines]
            points = [c for c in ax.collections if isinstance(c, PathCollection)]
            series += [(c, c.get_offsets()) for c in points]
            for bars in ax.containers:
                if hasattr(bars, "datavalues"):
                    across = int(getattr(bars, "orientation", "") == "horizontal")
                    places = [bar.get_center()[across] for bar in bars]
                    series.append((bars, np.roll(np.c_[places, bars.datavalues], across, axis=1)))
            for artist, xy in series:
                frame = pd.DataFrame(np.asarray(xy), columns=["x", "y"])
                frames.append(frame.assign(panel=panel, series=artist.get_label()))
        data = pd.concat(frames) if frames else pd.DataFrame()
        return cls(figure, data.reindex(columns=["panel", "series", "x", "y"]))


def literal(text: str) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")


def pages(
    journal: Journal,
    panels: list[Panel | None],
    draw: Draw,
    columns: int,
    caption: str = "",
    height: float | None = None,
    together: int = 1,
) -> Iterator[Plot]:
    """Draw each (title, rows) panel, `columns` abreast. None leaves a place empty.

    `draw` may set a title and axis labels as usual, and labelled artists enter the legend.
    Panels with one title share their limits.
    `height` is that of one panel, in lines of text. Pages end only after `together` rows.
    """
    fitting = [mm for mm in journal.widths_mm if mm >= columns * ROOMY_PANEL_MM]
    width = min(fitting, default=max(journal.widths_mm)) * POINTS_PER_MM
    line = 1.25 * journal.font_size_pt
    usual = min(0.62 * width / columns, TALLEST_PANEL_MM * POINTS_PER_MM)
    tall = height * line if height else usual
    room = width / columns - 4 * line
    title_lines = max(len(wrap(f"(m) {p[0]}", room, journal.text_width)) for p in panels if p)
    spare = journal.max_height_mm * POINTS_PER_MM - 4 * line
    rows_per_page = int(spare / (0.9 * tall + (title_lines + 1.6) * line + TICK))
    block = columns * together
    for part in even_parts(ceil(len(panels) / block), rows_per_page // together):
        shown = panels[part.start * block : part.stop * block]
        figure = Figure()
        grid: dict[tuple[int, int], Axes] = {}
        namesakes: dict[str, list[Axes]] = {}
        for place, panel in enumerate(shown):
            if panel:
                ax = grid[divmod(place, columns)] = figure.add_axes((0, 0, 1, 1))
                ax.set_title(literal(panel[0]))
                draw(ax, panel[1])
                namesakes.setdefault(panel[0], []).append(ax)
        if not grid:
            continue
        for axes in namesakes.values():
            _share_limits(axes)
        _arrange(figure, grid, journal, (width, tall), columns)
        yield Plot(figure, pd.concat(panel[1] for panel in shown if panel), caption)


def _share_limits(axes: list[Axes]) -> None:
    if len(axes) > 1:
        x, y = np.array([[ax.get_xlim(), ax.get_ylim()] for ax in axes]).swapaxes(0, 1)
        for ax in axes:
            ax.set_xlim(x.min(), x.max())
            ax.set_ylim(y.min(), y.max())


def _legend(figure: Figure, journal: Journal, width: float) -> float:
    """One legend above all panels. Returns its height."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        for handle, label in zip(handles, labels, strict=True):
            entries.setdefault(label, handle)
    if not entries:
        return 0
    size = journal.font_size_pt
    labels = ["\n".join(wrap(text, width - 6 * size, journal.text_width)) for text in entries]
    widths = np.array([journal.text_width(label) + 5 * size for label in labels])
    for rows in range(1, len(labels) + 1):
        stacks = np.array_split(np.arange(len(labels)), ceil(len(labels) / rows))
        if sum(widths[stack].max() for stack in stacks) <= width:
            break
    figure.legend(entries.values(), labels, loc="upper center", ncols=len(stacks))
    lines = max(sum(labels[i].count("\n") + 1 for i in stack) for stack in stacks)
    return (1.35 * lines + 0.7) * size


def _arrange(
    figure: Figure,
    grid: dict[tuple[int, int], Axes],
    journal: Journal,
    size: tuple[float, float],
    columns: int,
) -> None:
    """Place the panels, in points, dropping the labels that repeat a neighbour's."""
    width, tall = size
    line, measure = 1.25 * journal.font_size_pt, journal.text_width
    rows = max(row for row, _ in grid) + 1
    xticks = {at: fix_ticks(ax.xaxis, 4 if columns > 2 else 6) for at, ax in grid.items()}
    yticks = {at: fix_ticks(ax.yaxis, 4 if tall < 9 * line else 6) for at, ax in grid.items()}
    xlabels = {at: ax.get_xlabel() for at, ax in grid.items()}
    ylabels = {at: ax.get_ylabel() for at, ax in grid.items()}

    tick_room, left = np.zeros(columns), np.zeros(columns)
    for (row, column), ax in grid.items():
        at, before = (row, column), (row, column - 1)
        if before in grid and ylabels[before] == ylabels[at]:
            ax.set_ylabel("")
            if yticks[before] == yticks[at] and grid[before].get_ylim() == ax.get_ylim():
                ax.tick_params(labelleft=False)
                continue
        ax.set_ylabel("\n".join(wrap(ax.get_ylabel(), 0.9 * tall + 2 * line, measure)))
        tick_room[column] = max(tick_room[column], *map(measure, ["", *yticks[at]]))
    for (_, column), ax in grid.items():
        label = (ax.get_ylabel().count("\n") + 1) * line + 2 if ax.get_ylabel() else 0
        left[column] = max(left[column], label + tick_room[column] + TICK + 1)
    overhang = max(measure(labels[-1]) / 2 if labels else 0 for labels in xticks.values()) + 2
    left = np.maximum(left, overhang + 2)
    wide = (width - left.sum()) / columns - overhang

    above, below, tick_lines = np.zeros(rows), np.zeros(rows), np.zeros(rows)
    titles = _titles(list(grid.values()), wide + overhang - 2, measure)
    for title, ((row, column), ax) in zip(titles, grid.items(), strict=True):
        at = (row, column)
        ax.set_title("\n".join(title))
        above[row] = max(above[row], len(title) * line + 4)
        repeated = xlabels.get((row + 1, column)) == xlabels[at]
        label_lines = wrap(xlabels[at], wide + overhang, measure) if xlabels[at] else []
        ax.set_xlabel("" if repeated else "\n".join(label_lines))
        tick_lines[row] = max([tick_lines[row], *(t.count("\n") + 1 for t in xticks[at])])
        below[row] = max(below[row], 0 if repeated else len(label_lines) * line)
    below += tick_lines * line + TICK + 3

    top = _legend(figure, journal, width)
    margins = top + above.sum() + below.sum()
    tall = min(tall, max((journal.max_height_mm * POINTS_PER_MM - margins) / rows, 0.7 * tall))
    height = margins + rows * tall
    figure.set_size_inches(width / 72, height / 72)
    for (row, column), ax in grid.items():
        x = left[: column + 1].sum() + column * (wide + overhang)
        y = height - top - above[: row + 1].sum() - below[:row].sum() - (row + 1) * tall
        ax.set_position((x / width, y / height, wide / width, tall / height))
        thin(ax.xaxis, xticks[row, column], wide, lambda label: measure(label) + 3)
        thin(ax.yaxis, yticks[row, column], tall, lambda _: 0.95 * line)
        ax.xaxis.set_label_coords(0.5, -(TICK + tick_lines[row] * line) / tall)
        ax.yaxis.set_label_coords(-(TICK + tick_room[column] + 3) / wide, 0.5)
    for text in figure.findobj(Text):
        text.set_linespacing(1.15)  # some fonts would otherwise ask for far more than `line`


def _titles(axes: list[Axes], room: float, measure: Callable[[str], float]) -> list[list[str]]:
    """The lines of each lettered title. Their breaks become commas if every title then fits."""
    titles = [ax.get_title("left") for ax in axes]
    if 1 < len(axes) <= len(ascii_lowercase):
        titles = [f"({a})\u00a0{title}" for a, title in zip(ascii_lowercase, titles, strict=False)]
    joined = [title.replace("\n", ", ") for title in titles]
    fit = all(measure(title) <= room for title in joined)
    return [wrap(title, room, measure) for title in (joined if fit else titles)]
