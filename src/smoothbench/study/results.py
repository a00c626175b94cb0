"""Read a results folder. results/README.md describes its files and columns."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from smoothbench.study import FORMAT_VERSION, StudyError
from smoothbench.study.config import Config, Grid

# Read as text whatever they look like: a method may be called "1" or "NA".
_TEXT = (
    "scenario function noise design method status settings message setting measure reason "
    "application"
)


class _CsvFile:
    """An attribute that holds the CSV file of its own name, read on first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, results: "Simulation", owner: type) -> pd.DataFrame:
        if self.name not in results.originals:
            results.originals[self.name] = self._read(results)
        frame = vars(results)[self.name] = results.originals[self.name].copy(deep=False)
        return frame

    def _read(self, results: "Simulation") -> pd.DataFrame:
        return pd.read_csv(
            results.folder / f"{self.name}.csv",
            dtype=dict.fromkeys(_TEXT.split(), str),
            keep_default_na=False,
            na_values=[""],
            low_memory=self.name != "application_curves",  # its x may mix numbers and dates
        )


class Simulation:
    """The fits of a study, or of one of its exhibits. `grid` lists its methods and scenarios."""

    scenarios = _CsvFile()
    fits = _CsvFile()
    summary = _CsvFile()
    examples = _CsvFile()
    settings = _CsvFile()
    notes = _CsvFile()

    def __init__(self, folder: Path, grid: Grid) -> None:
        self.folder, self.grid = folder, grid
        self.originals: dict[str, pd.DataFrame] = {}

    def undo_edits(self) -> None:
        """Hand out each frame as it was read. pandas copies on write, so this is free."""
        for name in self.originals:
            vars(self).pop(name, None)


class Results(Simulation):
    """A study's config, provenance, tidy files and exhibits."""

    pointwise = _CsvFile()
    paths = _CsvFile()
    applications = _CsvFile()
    application_curves = _CsvFile()

    def __init__(self, folder: str | Path) -> None:
        folder = Path(folder)
        self.provenance: dict[str, Any] = json.loads((folder / "provenance.json").read_bytes())
        if self.provenance["format_version"] != FORMAT_VERSION:
            raise StudyError(f"{folder} was written in another format; run the study again")
        self.config = Config.model_validate_json((folder / "config.json").read_bytes())
        super().__init__(folder, self.config)

    @cached_property
    def exhibits(self) -> dict[str, Simulation]:
        return {
            name: Simulation(self.folder / "exhibits" / name, grid)
            for name, grid in self.config.exhibits.items()
        }

    def application_curve(self, application: str) -> pd.DataFrame:
        """The rows of `application_curves` for one data set, with x as numbers or dates."""
        rows = self.application_curves[self.application_curves["application"] == application]
        try:
            return rows.assign(x=pd.to_numeric(rows["x"]))
        except ValueError:
            return rows.assign(x=pd.to_datetime(rows["x"], format="ISO8601"))
