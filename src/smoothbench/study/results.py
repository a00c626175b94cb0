"""Read a results folder. results/README.md describes its files and columns."""

import contextlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smoothbench.fit import Floats
from smoothbench.study import FORMAT_VERSION, StudyError
from smoothbench.study.config import Config, Entry, Grid
from smoothbench.study.config.reading import unknown
from smoothbench.study.runtime import store
from smoothbench.study.simulation import on_domain

# Read as text whatever they look like: a method may be called "1" or "NA".
_TEXT = (
    "scenario function noise design method status settings message setting measure reason "
    "application level"
)


class _CsvFile:
    """An attribute that holds the CSV file of its own name, read on first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, results: "Simulation", owner: type) -> pd.DataFrame:
        frame = pd.read_csv(
            results.folder / f"{self.name}.csv",
            dtype=dict.fromkeys(_TEXT.split(), str),
            keep_default_na=False,
            na_values=[""],
            low_memory=self.name != "application_curves",  # its x may mix numbers and dates
        )
        if self.name == "scenarios" and "level" not in frame:  # format 1
            level = "sigma" if results.grid.sigma else "snr"
            frame = frame.assign(level=level, lower=0.0, upper=1.0, redrawn=False)
        vars(results)[self.name] = frame
        return frame


class Curves(NamedTuple):
    """One row for each replicate. `fitted` and `se` are NaN where there is none."""

    x: Floats
    y: Floats
    truth: Floats
    fitted: Floats
    se: Floats


class Simulation:
    """The fits of a study, or of one of its exhibits. `grid` lists its methods and scenarios."""

    scenarios = _CsvFile()
    fits = _CsvFile()
    summary = _CsvFile()
    examples = _CsvFile()
    settings = _CsvFile()
    notes = _CsvFile()

    def __init__(self, folder: Path, grid: Grid, exhibit: str = "") -> None:
        self.folder, self.grid, self._exhibit = folder, grid, exhibit

    def curves(self, scenario: str, method: str) -> Curves:
        """The data and the fitted curves of every replicate, with x on the scenario's domain.

        Parameters
        ----------
        scenario, method : str
            As in the columns of `fits`.
        """
        results = self.folder.parents[1] if self._exhibit else self.folder
        if not (index := results / "curves" / "index.json").exists():
            raise StudyError(f"{results} holds no curves; run the study again to store them")
        scenarios = json.loads(index.read_bytes())[self._exhibit]
        if scenario not in scenarios:
            raise unknown("scenario", scenario, scenarios)
        if method not in (methods := scenarios[scenario]["curves"]):
            raise unknown("method", method, methods)
        draws, fits = (
            self._rows(results, e) for e in (scenarios[scenario]["draws"], methods[method])
        )
        every = range(1, self.grid.replicates + 1)
        x, y, truth = (np.array(draws.required(name, every)) for name in ("x", "y", "truth"))
        found = (fits.array(name, every) for name in ("fitted", "se"))
        fitted, se = (np.full_like(y, np.nan) if rows is None else np.array(rows) for rows in found)
        domain = next(one.domain for one in self.grid.scenarios if one.name == scenario)
        return Curves(on_domain(x, domain), y, truth, fitted, se)

    def _rows(self, results: Path, entry: dict[str, Any]) -> store.Rows:
        """The very blocks that the tidy files were measured on."""
        folder = results / entry["folder"]
        blocks = [block for block in store.blocks_in(folder) if block.written in entry["written"]]
        if len(blocks) < len(entry["written"]):
            raise StudyError(
                f"{folder} does not hold the curves of these results: run the study to its end, "
                "and without `keep_curves: false`"
            )
        return store.Rows(folder, blocks, self.grid.replicates)


class Results(Simulation):
    """A study's config, provenance, tidy files and exhibits.

    Parameters
    ----------
    folder : str or Path
        A results folder, such as "results/paper", of this release or an earlier one.
    """

    pointwise = _CsvFile()
    paths = _CsvFile()
    applications = _CsvFile()
    application_curves = _CsvFile()

    def __init__(self, folder: str | Path) -> None:
        folder = Path(folder)
        self.provenance: dict[str, Any] = json.loads((folder / "provenance.json").read_bytes())
        if self.provenance["format_version"] > FORMAT_VERSION:
            raise StudyError(f"{folder} was written by a later smoothbench; upgrade to read it")
        self.config = Config.model_validate_json((folder / "config.json").read_bytes())
        super().__init__(folder, self.config)

    @cached_property
    def exhibits(self) -> dict[str, Simulation]:
        return {
            name: Simulation(self.folder / "exhibits" / name, grid, name)
            for name, grid in self.config.exhibits.items()
        }

    def description(self, folder: str, entry: Entry) -> str:
        """The opening words of a plugin in `folder`, such as "noises", with its options put in."""
        declared = self.provenance.get("plugins", {}).get(folder, {}).get(entry.plugin)
        if declared is None:  # format 1 has words for methods and functions alone
            return str(self.provenance["descriptions"].get(folder, {}).get(entry.name, entry.name))
        # A docstring may have braces that stand for no option.
        with contextlib.suppress(LookupError, ValueError, TypeError, AttributeError):
            return str(declared["summary"].format(**declared["defaults"] | entry.options))
        return str(declared["summary"])

    def application_curve(self, application: str) -> pd.DataFrame:
        """The rows of `application_curves` for one data set, with x as numbers or dates."""
        rows = self.application_curves[self.application_curves["application"] == application]
        try:
            return rows.assign(x=pd.to_numeric(rows["x"]))
        except ValueError:
            return rows.assign(x=pd.to_datetime(rows["x"], format="ISO8601"))
