"""What a run is to make, as plain data. It is saved for the jobs, whichever Python they run in."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


def digest(*parts: Any) -> str:
    """A short hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def plugin_of(job: str) -> str:
    """pspline, for the fit job pspline-1."""
    return job.rpartition("-")[0]


class Choice(NamedTuple):
    """A plugin with its options, but without its name: renaming one changes no draw."""

    file: str  # under the study's root
    options: dict[str, Any]
    inputs: tuple[str, ...] = ()

    @property
    def stem(self) -> str:
        return Path(self.file).stem


class Recipe(NamedTuple):
    """All that the draws of a scenario depend on, but for the replicate."""

    seed: int
    function: Choice
    n: int
    snr: float | None
    sigma: float | None
    noise: Choice
    design: Choice
    domain: tuple[float, float] = (0.0, 1.0)
    redraw: bool = True


class Dataset(NamedTuple):
    """Columns of a CSV file or, with no file, the ECG trace that ships with PyWavelets."""

    seed: int
    file: str | None
    folds: int
    reading: dict[str, Any]  # the arguments of `read_xy`


@dataclass(frozen=True)
class Draws:
    """The data of one scenario, or of one application, whose replicates are its folds."""

    name: str
    source: Recipe | Dataset
    count: int
    folder: str  # under the results folder
    key: str


@dataclass(frozen=True)
class Cell:
    """One method on one scenario or application: a cell of a table. `key` hashes its settings."""

    name: str
    method: Choice
    draws: Draws
    count: int
    with_path: bool
    folder: str
    key: str


class Batch(NamedTuple):
    cell: Cell
    replicates: range


@dataclass
class Plan:
    """`grids` has the cells of the study under "", and those of each exhibit under its name."""

    root: str
    folder: str
    config: str  # as config.json will hold it
    timeout: float
    keep_curves: bool
    measures: dict[str, Choice]
    provenance: dict[str, Any]
    grids: dict[str, list[Cell]] = field(default_factory=dict)
    applications: list[Cell] = field(default_factory=list)
    jobs: dict[str, list[Batch]] = field(default_factory=dict)  # by a name such as pspline-1
    environments: dict[str, str] = field(default_factory=dict)  # conda's files, by plugin
    keys: dict[str, str] = field(default_factory=dict)  # of the settings of each job, by receipt
    run: str = ""
    forced: set[str] = field(default_factory=set)  # the receipts of jobs that must start afresh
    to_fit: dict[str, int] = field(default_factory=dict)  # how many fits each job has to make
    has_console: bool = False  # false for a module, whose handlers Snakemake does not call
    conda_prefix: str = ""  # of the environment that runs Snakemake

    def cells(self) -> list[Cell]:
        return [cell for cells in [*self.grids.values(), self.applications] for cell in cells]

    def draws(self) -> list[Draws]:
        return list({cell.draws.folder: cell.draws for cell in self.cells()}.values())

    def jobs_of(self, plugin: str) -> list[str]:
        return [job for job in self.jobs if plugin_of(job) == plugin]

    def path(self, *parts: str) -> Path:
        return Path(self.folder, *parts)
