"""Grids of panels at a journal's exact width, continued over as many pages as they need."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

from smoothbench.reporting.digits import even_parts
from smoothbench.reporting.style import Journal
from smoothbench.reporting.text import NO_BREAK, literal, plain

Draw = Callable[[Axes, pd.DataFrame], object]
Panel = tuple[str, pd.DataFrame]

ROOMY_PANEL_MM, TALLEST_PANEL_MM = 60, 46
MM_PER_POINT = 25.4 / 72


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


def pages(
    journal: Journal,
    panels: Sequence[Panel | None],
    draw: Draw,
    columns: int,
    caption: str = "",
    height: float | None = None,
    width_mm: float | None = None,
    together: int = 1,
) -> Iterator[Plot]:
    """Draw each (title, rows) panel, `columns` abreast. None leaves a place empty.

    `draw` may set a title and axis labels as usual, and labelled artists enter the legend.
    Panels with one title share their limits.
    `height` is that of one panel, in lines of text. Pages end only after `together` rows.
    """
    fitting = [mm for mm in journal.widths_mm if mm >= columns * ROOMY_PANEL_MM]
    width = width_mm or min(fitting, default=max(journal.widths_mm))
    line = 1.2 * journal.font_size_pt * MM_PER_POINT
    characters = int(width / (journal.character_pt * MM_PER_POINT))
    room = max(characters // columns - 7, 8)
    titles = _titles([panel[0] if panel else "" for panel in panels], room)
    tall = height * line if height else min(0.56 * width / columns, TALLEST_PANEL_MM)
    tall += (max(title.count("\n") for title in titles) + 3.6) * line
    spare = journal.max_height_mm - 5 * line
    block = columns * together
    for part in even_parts(ceil(len(panels) / block), int(spare / tall) // together):
        places = range(part.start * block, min(part.stop * block, len(panels)))
        shown = {i: panel for i in places if (panel := panels[i])}
        rows = ceil(len(places) / columns)
        figure = Figure((width / 25.4, 1), layout="constrained")
        spec = figure.add_gridspec(rows, columns)
        grid: dict[tuple[int, int], Axes] = {}
        namesakes: dict[str, Axes] = {}
        for i, (title, data) in shown.items():
            at, first = divmod(i - places.start, columns), namesakes.get(title)
            ax = grid[at] = namesakes[title] = figure.add_subplot(
                spec[at], sharex=first if title else None, sharey=first if title else None
            )
            ax.set_title(literal(titles[i]))
            draw(ax, data)
        if grid:
            _tidy(grid, most_ticks=4 if columns > 2 else 6)
            legend_lines = _legend(figure, characters)
            whole = min(rows * tall + (legend_lines + 1.5) * line, journal.max_height_mm)
            figure.set_figheight(whole / 25.4)
            yield Plot(figure, pd.concat(data for _, data in shown.values()), caption)


def wrapped(text: str, characters: int) -> str:
    """Lines of about so many characters, broken at commas if that will do, never in mathematics."""
    lines = []
    for line in text.split("\n"):
        phrases = line.split(", ")
        if len(line) > characters > max(map(len, phrases)):
            line = ", ".join(phrase.replace(" ", NO_BREAK) for phrase in phrases)
        lines.append(textwrap.fill(line, characters) if plain(line) == line else line)
    return "\n".join(lines)


def _titles(titles: list[str], room: int) -> list[str]:
    """Line breaks become commas if every title then fits, with its letter."""
    joined = [title.replace("\n", ", ") for title in titles]
    return joined if max(map(len, joined)) <= room else [wrapped(t, room) for t in titles]


def _tidy(grid: dict[tuple[int, int], Axes], most_ticks: int) -> None:
    """Letter the panels, thin the ticks, and drop the labels that repeat a neighbour's."""
    for letter, ax in zip(ascii_lowercase, grid.values(), strict=False):
        if 1 < len(grid) <= len(ascii_lowercase):
            ax.set_title(f"({letter}){NO_BREAK}{ax.get_title('left')}")
    round_ticks([ax.xaxis for ax in grid.values()], most_ticks)
    round_ticks([ax.yaxis for ax in grid.values()], 5)
    labels = {
        at: ((ax.get_xlabel(), ax.get_xscale()), (ax.get_ylabel(), ax.get_yscale()))
        for at, ax in grid.items()
    }
    for (row, column), ax in grid.items():
        x, y = labels[row, column]
        if (row + 1, column) in grid and labels[row + 1, column][0] == x:
            ax.set_xlabel("")
        if (left := grid.get((row, column - 1))) and labels[row, column - 1][1] == y:
            ax.set_ylabel("")
            if _ticks(left.yaxis) == _ticks(ax.yaxis):
                ax.tick_params(labelleft=False)


def _ticks(axis: Axis) -> tuple[Any, ...]:
    labels = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    return tuple(axis.get_view_interval()), labels


def round_ticks(axes: list[Axis], most: int) -> None:
    """About `most` round ticks on each axis that has none of its own, all in one notation."""
    logs = [sorted(a.get_view_interval()) for a in axes if a.get_scale() == "log"]
    decimals = all(low > 2e-5 and high < 1e6 for low, high in logs)
    for axis in axes:
        locator = axis.get_major_locator()
        axis.set_minor_locator(ticker.NullLocator())
        if isinstance(locator, ticker.LogLocator):
            axis.set_major_locator(_log_locator(np.ptp(np.log10(axis.get_view_interval())), most))
            powers = ticker.LogFormatterSciNotation(minor_thresholds=(np.inf, np.inf))
            axis.set_major_formatter(_decimal if decimals else powers)
        elif isinstance(locator, dates.AutoDateLocator):
            locator = dates.AutoDateLocator(minticks=2, maxticks=most + 1)  # type: ignore[no-untyped-call]
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        elif isinstance(locator, ticker.AutoLocator):
            locator.set_params(nbins=most, steps=[1, 2, 5, 10], min_n_ticks=3)
        elif isinstance(locator, ticker.SymmetricalLogLocator):
            locator.set_params(numticks=most + 1)


def _decimal(value: float, _: float) -> str:
    return f"{value:.12f}".rstrip("0").rstrip(".")


def _log_locator(decades: float, most: int) -> ticker.Locator:
    if decades < 0.45:
        return ticker.MaxNLocator(most - 2, steps=[1, 2, 4, 5, 10])
    for steps in ([1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3]):
        if len(steps) * decades <= most + 0.5:
            return ticker.LogLocator(subs=steps, numticks=99)
    return ticker.LogLocator(numticks=most + 1)


def _legend(figure: Figure, characters: int) -> int:
    """One legend above all panels. Returns its height in lines."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= {k: v for k, v in zip(labels, handles, strict=True) if k not in entries}
    labels = [wrapped(label, characters - 10) for label in entries]
    for rows in range(1, len(labels) + 1):
        columns = ceil(len(labels) / rows)
        legend = figure.legend(entries.values(), labels, loc="outside upper center", ncols=columns)
        for key in legend.get_lines():  # a dot of the data would be too small to see
            key.set_markersize(6 if key.get_marker() == "." else key.get_markersize())
        if columns == 1 or legend.get_window_extent().width < 0.98 * figure.bbox.width:
            return rows + 1
        legend.remove()
    return 0


def finish(figure: Figure) -> None:
    """Announce log scales, set marked mathematics, and lay the figure out once for all formats."""
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        label = axis.get_label_text()
        if axis.get_scale() in ("log", "symlog") and label and "log scale" not in label:
            axis.set_label_text(f"{label} (log scale)".replace(") (log", ", log"))
    for text in figure.findobj(Text):
        text.set_text(plain(text.get_text()))
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("constrained")
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)
    figure.set_layout_engine(None)
