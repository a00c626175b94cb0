"""What a file in analysis/ is handed: the results, their names and looks, and usual layouts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smoothbench.fit import Floats
from smoothbench.reporting.digits import EMPTY, even_parts
from smoothbench.reporting.labels import LEVELS, Labelled
from smoothbench.reporting.panels import Draw, Panel, Plot, pages
from smoothbench.reporting.presentation import View
from smoothbench.reporting.style import Journal, Look
from smoothbench.reporting.tables import Bold, Row, Table
from smoothbench.reporting.text import literal
from smoothbench.study.results import Simulation

METHODS_PER_PANEL = 6
COUNTS = ["ok", "failures", "not_applicable"]
MARKS = {
    "†": "†k: a fit failed on k draws. The entry describes the survivors only, and is not ranked.",
    "‡": "‡k: a method did not apply to k draws. The entry describes the rest, and is not ranked.",
    "n/a": "n/a: the method does not apply, which is not a failure.",
}


def marked(text: str, row: Any) -> str:
    """A cell that admits what is missing from it. `row` has the counts of summary.csv."""
    if row.ok == 0 and (row.failures or row.not_applicable):
        return f"{row.failures} failed" if row.failures else "n/a"
    if text == EMPTY or not (row.failures or row.not_applicable):
        return text
    counts = {"†": row.failures, "‡": row.not_applicable}
    return text + "".join(f" {mark}{count}" for mark, count in counts.items() if count)


def legend_of(rows: list[Row]) -> list[str]:
    """The notes that explain the marks in these rows."""
    cells = {cell for row in rows for cell in row.cells}
    return [note for mark, note in MARKS.items() if any(mark in cell for cell in cells)]


def spread(
    fits: pd.DataFrame, measure: str, scenarios: Sequence[str], methods: Sequence[str]
) -> Floats:
    """A column of `fits` as an array by scenario, method and replicate. NaN where it is empty."""
    rows = pd.Index(scenarios).get_indexer(pd.Index(fits["scenario"]))
    columns = pd.Index(methods).get_indexer(pd.Index(fits["method"]))
    replicates = fits["replicate"].to_numpy() - 1
    kept = (rows >= 0) & (columns >= 0)
    values = np.full((len(scenarios), len(methods), replicates.max() + 1), np.nan)
    values[rows[kept], columns[kept], replicates[kept]] = fits[measure].to_numpy(float)[kept]
    return values


class Study(Labelled):
    """The files of a results folder as data frames, and the means to present them."""

    def __init__(self, root: Path, folder: Path) -> None:
        super().__init__(folder)
        self.root, self.whole, self.view = root, self, View()
        self.journal = Journal.read(root / "analysis" / "journals" / f"{self.config.journal}.yaml")
        self.methods = self.config.method_names
        self.reference = self.config.reference or self.methods[0]
        self.measure = self.config.measure
        self.keys: list[str] = self.scenarios["scenario"].tolist()

    def showing(self, name: str) -> "Study":
        """The study as the config's `show` wants it in `tables/mse`, say. `whole` keeps all."""
        view = self.config.view(name)
        if view == View():
            return self.whole
        part = Study(self.root, self.folder)
        part.whole, part.view, part.measure = self.whole, view, view.measure or part.config.measure
        for method in set(view.methods) - self.entries.keys():
            raise ValueError(f"show: {name}: the study has no method {method!r}")
        if part.measure not in part.summary:
            raise ValueError(f"show: {name}: the study has no measure {part.measure!r}")
        for simulation in [part, *part.exhibits.values()]:
            part._narrow(simulation)
        part.methods = [m for m in view.methods or part.methods if m in part.methods]
        part.keys = part.scenarios["scenario"].tolist()
        return part

    @cached_property
    def _chosen(self) -> list[str]:
        chosen = []
        for wanted in self.view.scenarios:
            found = [key for key, row in self.whole.settings_of.items() if _matches(row, wanted)]
            if not found:
                raise ValueError(f"show: no scenario matches {wanted!r}")
            chosen += found
        return list(dict.fromkeys(chosen))

    def narrowed(self, data: pd.DataFrame) -> pd.DataFrame:
        """The rows of `data` for the methods and scenarios to show, in their order."""
        for column, wanted in [("method", self.view.methods), ("scenario", self._chosen)]:
            if wanted and column in data:
                place = data[column].map({name: i for i, name in enumerate(wanted)}).to_numpy(float)
                data = data.iloc[np.argsort(place, kind="stable")[: np.isfinite(place).sum()]]
        return data.reset_index(drop=True)

    def _narrow(self, simulation: Simulation) -> None:
        self.settings_of, self._parts = self.whole.settings_of, self.whole._parts
        for file in simulation.folder.glob("*.csv"):
            if hasattr(simulation, file.stem):
                setattr(simulation, file.stem, self.narrowed(getattr(simulation, file.stem)))

    def values(self, measure: str) -> Floats:
        """A column of fits.csv as an array by scenario, method and replicate."""
        return spread(self.fits, measure, self.keys, self.methods)

    @cached_property
    def entries(self) -> dict[str, Any]:
        """The config's entry for each method of the study, and then of its exhibits."""
        found: dict[str, Any] = {}
        for grid in [self.config, *self.config.exhibits.values()]:
            found |= {entry.name: entry for entry in grid.methods if entry.name not in found}
        return found

    @property
    def fairness(self) -> list[Simulation]:
        """The exhibits whose methods and scenarios are judged with the study's, as "added"."""
        return [part for name, part in self.exhibits.items() if name.startswith("fairness")]

    def plugin(self, folder: str, entry: Any) -> dict[str, Any]:
        """What the provenance holds of an entry's file: its `defaults`, what it `takes`, ..."""
        return dict(self.provenance.get("plugins", {}).get(folder, {}).get(entry.plugin, {}))

    def options(self, method: str) -> dict[str, Any]:
        """A method's options in the simulation, defaults included."""
        entry = self.entries[method]
        return dict(self.plugin("methods", entry).get("defaults", {}) | entry.options)

    def told_sigma(self, methods: Sequence[str]) -> str:
        """A sentence on those of these methods that are given the true noise level, if any are."""
        told = [name for name in methods if name in self.provenance.get("given_sigma", [])]
        text = f"The true noise level {LEVELS['sigma']} is given to {self.names(told)}."
        return text if told else ""

    def look(self, method: str) -> Look:
        """A method's colour, dashes and marker, the same in every figure."""
        own = sorted(self.whole.methods, key=lambda name: name != self.config.claim)
        variants = sorted(self.entries, key=lambda name: bool(self.entries[name].family))
        order = list(dict.fromkeys([*own, *variants, method]))
        return Look.numbered(order.index(method), self.config.colours.get(method))

    @cached_property
    def testable(self) -> dict[str, bool]:
        """False for scenarios whose noise leaves the measure without a valid standard error."""
        return has_errors(self, self.measure)

    def reasons(self, *measures: str) -> list[str]:
        """Why these measures are empty where they are, a sentence for each reason."""
        fitted = self.summary.loc[self.summary["ok"] > 0, ["scenario", "method"]]
        notes = self.notes[self.notes["measure"].isin(measures)].merge(fitted)
        sentences = []
        for reason, rows in notes.groupby("reason", sort=False):
            what = "No standard errors or tests" if rows["measure"].iloc[0].endswith("_se") else ""
            everyone = len(fitted.merge(rows["scenario"].drop_duplicates()))
            some = len(rows.drop_duplicates(["scenario", "method"])) < everyone
            who = f" for {self.names(rows['method'])}" if some else " in some scenarios"
            where = "" if not some and rows["scenario"].nunique() == len(self.keys) else who
            sentences.append(f"{what or 'Not available'}{where}: {str(reason).rstrip('.')}.")
        return sentences

    def table(
        self,
        data: pd.DataFrame,
        cells: Mapping[str, Callable[[Any], str]],
        caption: str = "",
        notes: Sequence[str] = (),
        heading: Callable[[str], str] | None = None,
        methods_down: bool = False,
    ) -> Table:
        """Scenarios down and methods across, from one row of `data` for each pair.

        Each entry of `cells` makes a line in every scenario; with `methods_down` it makes a column,
        and each method a line. Failures are marked, and a note on bold is dropped if there is none.
        """
        if "failures" not in data:
            data = data.merge(self.summary[["scenario", "method", *COUNTS]], how="left")
        methods = list(dict.fromkeys(data["method"]))
        found: dict[Any, Any] = {(row.scenario, row.method): row for row in data.itertuples()}
        labels = [self.label(method) for method in methods]
        lines, heads = (labels, list(cells)) if methods_down else (list(cells), labels)
        extra = ["Method"] if methods_down else [""] * (len(cells) > 1)
        rows = []
        for scenario in self.in_order(data["scenario"]):
            sources = [found.get((scenario, method)) for method in methods]
            block = [[marked(c(r), r) if r else EMPTY for r in sources] for c in cells.values()]
            block = [list(texts) for texts in zip(*block, strict=True)] if methods_down else block
            group = (heading or self.setting)(scenario)
            for name, texts in zip(lines, block, strict=True):
                rows.append(Row(self.stub(scenario) + [name] * len(extra), texts, group))
        bold = any(isinstance(cell, Bold) for row in rows for cell in row.cells)
        notes = [note for note in notes if bold or not note.startswith("Bold")] + legend_of(rows)
        return Table(self.stubs + extra, heads, rows, self.keyed(data), caption, notes)

    def keyed(self, data: pd.DataFrame) -> pd.DataFrame:
        """`data` with each scenario's function, n, noise and so on beside its key."""
        scenarios = pd.DataFrame(self.settings_of.values())
        extra = [column for column in scenarios if column not in data]
        joined = data.merge(scenarios[["scenario", *extra]], how="left")
        return joined[list(dict.fromkeys([*scenarios, *data]))]

    def panels(
        self,
        data: pd.DataFrame,
        draw: Draw,
        caption: str = "",
        by: str = "scenario",
        title: Callable[[str], str] | None = None,
        height: float | None = None,
        split: bool = True,
    ) -> Iterator[Plot]:
        """A panel for each value of column `by`, drawn by `draw(ax, rows)`, in pages.

        With `split`, many methods are dealt over several panels that share their limits.
        """
        if data.empty:
            return
        shown = set(data["method"]) if "method" in data else set()
        methods = [method for method in self.methods if method in shown]
        parts = even_parts(len(methods), METHODS_PER_PANEL) if split else []
        panels: list[Panel | None] = []
        blocks = dict(list(data.groupby(by, sort=False)))
        for key in self.in_order(blocks):
            rows = blocks[key]
            usual = self.describe(str(key), "\n") if by == "scenario" else self.label(str(key))
            name = title(str(key)) if title else usual
            groups = [rows[rows["method"].isin(methods[p])] for p in parts if len(parts) > 1]
            panels += [(name, group) if len(group) else None for group in groups or [rows]]
        keys = data["scenario"].unique() if "scenario" in data else self.keys
        settings = len({self.setting(key) for key in keys})
        columns = _abreast(
            len(panels), len(parts) if len(parts) > 1 else len(panels) // settings or 1
        )
        for plot in pages(self.journal, panels, draw, columns, caption, height, self.view.width):
            plot.notes = self._survivors(plot.data) if shown and "scenario" in data else ""
            yield plot

    def _survivors(self, data: pd.DataFrame) -> str:
        rows = self.summary.merge(data[["scenario", "method"]].drop_duplicates())
        partial = rows[(rows["ok"] > 0) & (rows["ok"] < rows["replicates"])]["method"]
        text = f"Fits are missing for {self.names(partial)}; only the survivors are shown."
        return text if len(partial) else ""

    def lines(self, ax: Axes, rows: pd.DataFrame, x: str, y: str, **style: Any) -> None:
        """Draw column `y` against `x` for each method, in its own look and with its label.

        A curve that a later one would hide is drawn wide and pale, so that it shows on either side.
        """
        curves = {str(name): own for name, own in rows.groupby("method", sort=False)}
        for i, (method, own) in enumerate(curves.items()):
            look, later = self.look(method), list(curves.values())[i + 1 :]
            settings: dict[str, Any] = {**look.line, "label": literal(self.label(method)), **style}
            if settings.get("marker") is True:
                settings["marker"] = look.marker
            (line,) = ax.plot(own[x].to_numpy(), own[y].to_numpy(), **settings)
            if covers := min(sum(_coincide(own, other, x, y) for other in later), 2):
                width = (1 + 2 * covers) * line.get_linewidth()
                line.set(color=look.pale(0.55), linewidth=width, zorder=1.9)
                line.set(markersize=1.7 * line.get_markersize(), markeredgecolor=look.colour)


def has_errors(simulation: Simulation, measure: str) -> dict[str, bool]:
    """For each scenario, whether means of `measure` have valid standard errors."""
    rows, notes, error = simulation.summary, simulation.notes, f"{measure}_se"
    invalid = set(rows.loc[(rows["ok"] > 1) & rows[error].isna(), "scenario"])
    invalid &= set(notes.loc[notes["measure"] == error, "scenario"])
    return {key: key not in invalid for key in simulation.scenarios["scenario"]}


def _matches(row: Mapping[str, Any], wanted: str | Mapping[str, Any]) -> bool:
    if isinstance(wanted, str):
        return wanted == row["function"] or fnmatchcase(row["scenario"], wanted)
    return all(row.get(k) in (v if isinstance(v, list) else [v]) for k, v in wanted.items())


def _coincide(a: pd.DataFrame, b: pd.DataFrame, x: str, y: str) -> bool:
    """Whether two curves are within 8% of each other at most points, as they are on a log scale."""
    if any(frame[column].dtype.kind not in "if" for frame in (a, b) for column in (x, y)):
        return False
    b = b.sort_values(x)
    beside = a[x].between(*(b[x].iloc[[0, -1]] + 0.1 * b[x].iloc[[0, -1]].abs() * [-1, 1]))
    close = np.isclose(a[y], np.interp(a[x], b[x], b[y]), rtol=0.08, atol=0)
    return bool((close & beside).mean() > 0.75)


def _abreast(count: int, run: int) -> int:
    """Panels in a row, so that each run of related panels starts a row or shares one evenly."""
    if count <= 4:
        return 2 if count == 4 else count
    even = [columns for columns in (4, 3) if run % columns == 0 or (run, columns) == (2, 4)]
    return even[0] if even and (run, count) != (2, 6) else 2 if run == 2 else 3 if count < 10 else 4
