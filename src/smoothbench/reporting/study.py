"""What a file in analysis/ is handed: the results, their names and looks, and usual layouts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smoothbench.fit import Floats
from smoothbench.reporting.digits import EMPTY, listed
from smoothbench.reporting.metrics import even_parts
from smoothbench.reporting.panels import Draw, Panel, Plot, literal, pages
from smoothbench.reporting.style import Journal, Look
from smoothbench.reporting.tables import Bold, Row, Table
from smoothbench.study.results import Results

SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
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


class Study(Results):
    """The files of a results folder as data frames, and the means to present them."""

    def __init__(self, root: Path, folder: Path) -> None:
        super().__init__(folder)
        self.journal = Journal.read(root / "analysis" / "journals" / f"{self.config.journal}.yaml")
        self.methods = self.config.method_names
        self.reference = self.config.reference or self.methods[0]
        self.label = self.config.label
        self.level = "sigma" if self.config.sigma else "snr"
        self.keys: list[str] = self.scenarios["scenario"].tolist()
        self._values: dict[str, Floats] = {}

    def values(self, measure: str) -> Floats:
        """A column of fits.csv as an array by scenario, method and replicate."""
        if measure not in self._values:
            self._values[measure] = spread(self.fits, measure, self.keys, self.methods)
        return self._values[measure].copy()

    def look(self, method: str) -> Look:
        """A method's colour, dashes and marker. An exhibit's variant looks like its plugin."""
        variants = [entry for grid in self.config.exhibits.values() for entry in grid.methods]
        if method not in self.methods:
            plugin = next(entry.plugin for entry in variants if entry.name == method)
            method = next((m.name for m in self.config.methods if m.plugin == plugin), method)
        order = sorted(self.methods, key=lambda name: name != self.config.claim)
        return Look.numbered([*order, method].index(method), self.config.colours.get(method))

    @cached_property
    def _scenarios(self) -> dict[Any, dict[Any, Any]]:
        frames = [self.scenarios, *(exhibit.scenarios for exhibit in self.exhibits.values())]
        return {row["scenario"]: row for frame in frames for row in frame.to_dict("records")}

    @property
    def stubs(self) -> list[str]:
        return ["n", SIGMA if self.level == "sigma" else "SNR"]

    def stub(self, scenario: str) -> list[str]:
        return [str(self._scenarios[scenario]["n"]), f"{self._scenarios[scenario][self.level]:.4g}"]

    def setting(self, scenario: str) -> str:
        """The function, with the noise and design unless all are Gaussian or all a grid."""
        row = self._scenarios[scenario]
        parts = [self.label(row["function"])]
        for kind, usual in [("noise", "gaussian"), ("design", "grid")]:
            if {entry.name for entry in getattr(self.config, kind)} | {row[kind]} != {usual}:
                parts.append(f"{self.label(row[kind])} {kind}")
        return ", ".join(parts)

    def in_order(self, keys: Iterable[Any]) -> list[Any]:
        """The distinct keys, with the scenarios of one setting together."""
        groups: dict[Any, list[Any]] = {}
        for key in dict.fromkeys(keys):
            groups.setdefault(self.setting(key) if key in self._scenarios else key, []).append(key)
        return [key for group in groups.values() for key in group]

    def sizes(self, scenario: str) -> list[str]:
        pairs = zip(self.stubs, self.stub(scenario), strict=True)
        return ["\N{NO-BREAK SPACE}".join([name, "=", value]) for name, value in pairs]

    def describe(self, scenario: str, separator: str = ", ") -> str:
        """'Doppler, n = 500, SNR = 3'."""
        return self.setting(scenario) + separator + ", ".join(self.sizes(scenario))

    @cached_property
    def testable(self) -> dict[str, bool]:
        """False for scenarios whose noise leaves the MSE without a valid standard error."""
        rows = self.summary
        invalid = set(rows.loc[(rows["ok"] > 1) & rows["mse_se"].isna(), "scenario"])
        invalid &= set(self.notes.loc[self.notes["measure"] == "mse_se", "scenario"])
        return {key: key not in invalid for key in self.keys}

    def names(self, methods: Any) -> str:
        return listed([self.label(method) for method in dict.fromkeys(methods)])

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
            sentences.append(f"{what or 'Left empty'}{where}: {str(reason).rstrip('.')}.")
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
        extra = [column for column in self.scenarios if column not in data]
        joined = data.merge(self.scenarios[["scenario", *extra]], how="left")
        return joined[list(dict.fromkeys([*self.scenarios, *data]))]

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
        for plot in pages(self.journal, panels, draw, columns, caption, height):
            plot.notes = self._survivors(plot.data) if shown and "scenario" in data else ""
            yield plot

    def _survivors(self, data: pd.DataFrame) -> str:
        rows = self.summary.merge(data[["scenario", "method"]].drop_duplicates())
        partial = rows[(rows["ok"] > 0) & (rows["ok"] < rows["replicates"])]["method"]
        text = f"Fits are missing for {self.names(partial)}; only the survivors are shown."
        return text if len(partial) else ""

    def lines(self, ax: Axes, rows: pd.DataFrame, x: str, y: str, **style: Any) -> None:
        """Draw column `y` against `x` for each method, in its own look and with its label."""
        methods, xs, ys = (rows[column].to_numpy() for column in ("method", x, y))
        for method in dict.fromkeys(methods):
            look, own = self.look(method), methods == method
            settings: dict[str, Any] = {**look.line, "label": literal(self.label(method)), **style}
            if settings.get("marker") is True:
                settings["marker"] = look.marker
            ax.plot(xs[own], ys[own], **settings)


def _abreast(count: int, run: int) -> int:
    """Panels in a row, so that each run of related panels starts a row or shares one evenly."""
    if count <= 4:
        return 2 if count == 4 else count
    even = [columns for columns in (4, 3) if run % columns == 0 or (run, columns) == (2, 4)]
    return even[0] if even and (run, count) != (2, 6) else 2 if run == 2 else 3 if count < 10 else 4
