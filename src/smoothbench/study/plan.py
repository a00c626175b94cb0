"""A config and the code on disk, turned into series of fits that are named by their content."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from smoothbench.study import FORMAT_VERSION, PACKAGE, StudyError, plugins, store
from smoothbench.study.config import Config, Entry, Grid
from smoothbench.study.configure import PRESENTATION
from smoothbench.study.datasets import Dataset
from smoothbench.study.dependencies import Dependencies, Scanner, versions
from smoothbench.study.jobs import Series
from smoothbench.study.scenarios import Choice, Scenario, digest

# The engine's files that decide what is stored of a fit.
_ENGINE = "scenarios.py contract.py measures.py applications.py jobs.py r.py bridge.R"


class Cell(NamedTuple):
    """One method on one scenario or data set. `columns` name the latter in the tidy files."""

    columns: dict[str, Any]
    method: str
    series: Series

    @property
    def place(self) -> str:
        """The name of the scenario or application."""
        return str(next(iter(self.columns.values())))


@dataclass
class Plan:
    """All that a run is to produce. `results_key` names the tidy files, `report_key` the rest."""

    root: Path
    folder: Path
    config: Config
    study: list[Cell] = field(default_factory=list)
    exhibits: dict[str, list[Cell]] = field(default_factory=dict)
    applications: list[Cell] = field(default_factory=list)
    problems: dict[str, Scenario | Dataset] = field(default_factory=dict)
    sources: dict[Path, dict[Path, str]] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    results_key: str = ""
    report_key: str = ""

    @property
    def work(self) -> Path:
        return self.folder / ".work"

    def cells(self) -> list[Cell]:
        exhibits = [cell for cells in self.exhibits.values() for cell in cells]
        return [*self.study, *exhibits, *self.applications]

    def spans(self, series: Series, afresh: bool = False) -> list[store.Span]:
        size = self.config.batch_size or min(max(series.count // 4, 5), 1000)
        files = [] if afresh else (self.work / "batches" / series.key).glob("*.batch")
        return store.cover(files, series.count, self.config.timeout, size)


class Planner:
    """Builds `plan`. It reads files, and neither imports a plugin nor writes."""

    def __init__(self, root: Path, folder: Path, config: Config) -> None:
        self.plan = plan = Plan(root, folder, config)
        self._scanner = Scanner(root)
        self._methods = plugins.find_methods(root)
        self._used = Dependencies()
        self._keys: dict[tuple[Path, ...], str] = {}
        engine = [PACKAGE / "fit.py", *(PACKAGE / "study" / name for name in _ENGINE.split())]
        self._engine = self._note(
            Dependencies(
                {file: store.file_hash(file) for file in engine},
                {"python": platform.python_version(), **versions("numpy")},
            )
        )
        plan.study = self._grid(config, with_path=True)
        plan.exhibits = {
            name: self._grid(grid, grid.replicates > 1) for name, grid in config.exhibits.items()
        }
        plan.applications = self._applications()

        functions = {f.name: root / "functions" / f"{f.plugin}.py" for f in config.functions}
        methods = {method.name: self._methods[method.plugin] for method in config.methods}
        plan.provenance = {
            "format_version": FORMAT_VERSION,
            "seed": config.seed,
            "code": self._scanner.code(self._used),
            "packages": dict(sorted(self._used.packages.items())),
            "descriptions": {
                "functions": {k: self._scanner.description(v) for k, v in functions.items()},
                "methods": {k: self._scanner.description(v) for k, v in methods.items()},
            },
        }
        collectors = [PACKAGE / "study" / name for name in ("collect.py", "summaries.py")]
        plan.results_key = digest(
            [(cell.columns, cell.method, cell.series.key) for cell in plan.cells()],
            config.model_dump(exclude={*PRESENTATION, "batch_size", "job_size"}),
            [store.file_hash(file) for file in collectors],
            versions("scipy"),
        )
        plan.report_key = digest(plan.results_key, config.model_dump(), self._analysis_key())

    def _note(self, found: Dependencies) -> str:
        self._used.files |= found.files
        self._used.packages |= found.packages
        return digest(self._scanner.code(found), found.packages)

    def _code_key(self, *files: Path) -> str:
        if files not in self._keys:
            found = self._scanner.of(*files)
            self.plan.sources[files[0]] = found.files
            self._keys[files] = self._note(found)
        return self._keys[files]

    def _grid(self, grid: Grid, with_path: bool) -> list[Cell]:
        cells: list[Cell] = []
        levels = [("snr", v) for v in grid.snr or ()] + [("sigma", v) for v in grid.sigma or ()]
        for function, n, (kind, level), noise, design in product(
            grid.functions, grid.sample_sizes, levels, grid.noise, grid.design
        ):
            f, e, d = (Choice(entry.plugin, entry.options) for entry in (function, noise, design))
            snr, sigma = (level, None) if kind == "snr" else (None, level)
            scenario = Scenario(self.plan.config.seed, f, n, snr, sigma, e, d)
            code = self._code_key(self.plan.root / "functions" / f"{function.plugin}.py")
            name = f"{function.name}-n{n}-{kind}{level:.15g}-{noise.name}-{design.name}"
            columns = {"scenario": name, "function": function.name, "n": n, "snr": snr}
            columns |= {"noise": noise.name, "design": design.name, "sigma": sigma}
            cells += self._cells(columns, scenario, code, grid.methods, grid.replicates, with_path)
        if len({(cell.columns["scenario"], cell.method) for cell in cells}) < len(cells):
            raise StudyError("two scenarios have the same name; rename a function, noise or design")
        return cells

    def _applications(self) -> list[Cell]:
        cells: list[Cell] = []
        config, reader = self.plan.config, PACKAGE / "study" / "datasets.py"
        for one in config.applications:
            dataset = Dataset(
                config.seed, one.file, one.x, one.y, one.folds, one.decimal, one.date_format
            )
            data = [self.plan.root / one.file] if one.file else []
            code = self._code_key(*data, reader)
            columns = {"application": one.name}
            cells += self._cells(columns, dataset, code, config.methods, one.folds + 1, False)
        return cells

    def _cells(
        self,
        columns: dict[str, Any],
        problem: Scenario | Dataset,
        code: str,
        methods: list[Entry],
        count: int,
        with_path: bool,
    ) -> Iterable[Cell]:
        problem_key = digest(self._engine, problem, code)
        self.plan.problems[problem_key] = problem
        for method in methods:
            file = self._methods[method.plugin]
            # The file's own name too: two plugins that import each other share all their code.
            key = digest(problem_key, file.name, self._code_key(file), method.options, with_path)
            title = f"{method.name} {next(iter(columns.values()))}"
            series = Series(key, file, method.options, problem_key, count, with_path, title)
            yield Cell(columns, method.name, series)

    def _analysis_key(self) -> str:
        root = self.plan.root
        files = [
            file
            for folder in (root / "analysis", PACKAGE / "reporting")
            for file in folder.rglob("[!.]*")
            if file.is_file() and "__pycache__" not in file.parts
        ]
        found = self._scanner.of(*plugins.find(root / "analysis").values())
        hashes = Dependencies({file: store.file_hash(file) for file in files} | found.files)
        return digest(self._scanner.code(hashes), found.packages, versions("matplotlib"))
