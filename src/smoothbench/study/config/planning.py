"""From a config to its plan. This reads the plugins' files, but imports none and writes nothing."""

import math
import platform
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from smoothbench.reporting import catalog
from smoothbench.study import FORMAT_VERSION, StudyError, plugins
from smoothbench.study.config.schema import FOLDERS, Config, Entry, Grid, MethodEntry
from smoothbench.study.plan import Batch, Cell, Choice, Dataset, Draws, Plan, Recipe, digest
from smoothbench.study.plugins.declarations import declarations
from smoothbench.study.runtime import receipts
from smoothbench.study.runtime.reads import fingerprint
from smoothbench.study.runtime.store import block_rows, spans

JOB_SIZE = 2000  # fits: a minute or more of work, for the seconds that a job costs to start
MOST_JOBS = 10  # of one plugin, unless the config sets job_size
READING = {"x", "y", "decimal", "date_format", "header", "row_names", "sheet"}


def planned(root: Path, folder: Path, config: Config) -> Plan:
    return _Planner(root, folder, config).plan


class _Planner:
    def __init__(self, root: Path, folder: Path, config: Config) -> None:
        self._root, self._config = root, config
        self._files = {folder: plugins.available(root, folder) for folder in FOLDERS.values()}
        self._declared: dict[str, dict[str, Any]] = {folder: {} for folder in self._files}
        self._environment = cache(lambda file: fingerprint((root / file).with_suffix(".yaml")))
        # An exhibit shares the stored draws and fits that the study, or an earlier exhibit, has.
        self._draws: dict[str, Draws] = {}
        self._cells: dict[str, Cell] = {}

        self.plan = plan = Plan(
            root=str(root),
            folder=str(folder),
            config=config.model_dump_json(indent=1) + "\n",
            timeout=config.timeout,
            keep_curves=config.keep_curves,
            measures={entry.name: self._choice(entry, "measures") for entry in config.measures},
            provenance={"format_version": FORMAT_VERSION, "seed": config.seed},
        )
        plan.grids[""] = self._grid(config, "", config.path)
        for name, grid in config.exhibits.items():
            plan.grids[name] = self._grid(
                grid, f"exhibits/{name}/", grid.path and grid.replicates > 1
            )
        plan.applications = self._applications()
        plan.provenance["plugins"] = self._declared
        plan.provenance["descriptions"] = {
            key: {e.name: self._declared[key][e.plugin]["summary"] for e in getattr(config, key)}
            for key in ("functions", "methods")
        }
        self._deal_jobs()
        plan.keys[receipts.DRAWS] = digest([(d.folder, d.key, d.count) for d in plan.draws()])
        plan.keys[receipts.MEASURED] = digest(
            {name: [_identity(cell) for cell in cells] for name, cells in plan.grids.items()},
            [_identity(cell) for cell in plan.applications],
            [
                grid.model_dump(include={"scenarios", "examples"})
                for grid in (config, *config.exhibits.values())
            ],
            list(plan.measures.items()),
            plan.provenance,
            config.keep_curves,
        )
        analyses = catalog.analyses(root, config.skip_analyses)
        plan.keys[receipts.REPORT] = digest(
            [*analyses], [str(p.relative_to(root)) for p in catalog.sources(root)]
        )

    def _choice(self, entry: Entry, folder: str, options: dict[str, Any] | None = None) -> Choice:
        if entry.plugin not in self._declared[folder]:
            path = self._files[folder][entry.plugin]
            self._declared[folder][entry.plugin] = declarations(self._root, path, folder)
        file = self._declared[folder][entry.plugin]["file"]
        return Choice(file, entry.options if options is None else options, tuple(entry.inputs))

    def _grid(self, grid: Grid, prefix: str, with_path: bool) -> list[Cell]:
        cells = []
        for one in grid.scenarios:
            recipe = Recipe(
                self._config.seed,
                self._choice(one.function, "functions"),
                one.n,
                one.snr,
                one.sigma,
                self._choice(one.noise, "noises"),
                self._choice(one.design, "designs"),
                one.domain,
                bool(one.design.redraw),
            )
            draws = self._shared_draws(one.name, recipe, grid.replicates, prefix)
            entries = one.function, one.design, one.noise
            places = [name for e in entries for name in (e.plugin, e.family, e.name)] + [one.name]
            for method in grid.methods:
                choice = self._method(method, method.options, places)
                cells.append(
                    self._cell(method.name, choice, draws, grid.replicates, with_path, prefix)
                )
        return cells

    def _applications(self) -> list[Cell]:
        cells = []
        for one in self._config.applications:
            if any(one.name == scenario.name for scenario in self._config.scenarios):
                raise StudyError(f"a scenario and an application are both called {one.name}")
            dataset = Dataset(
                self._config.seed, one.file, one.folds, one.model_dump(include=READING)
            )
            draws = self._shared_draws(one.name, dataset, one.folds + 1, "")
            for method in self._config.methods:
                choice = self._method(method, method.application_options, [one.name])
                cells.append(self._cell(method.name, choice, draws, draws.count, False, ""))
        return cells

    def _method(self, entry: MethodEntry, options: dict[str, Any], places: list[Any]) -> Choice:
        for place in places:
            options = options | entry.options_for.get(place, {})
        choice = self._choice(entry, "methods", options)
        if self._environment(choice.file):
            self.plan.environments[choice.stem] = str(Path(choice.file).with_suffix(".yaml"))
        return choice

    def _shared_draws(self, name: str, source: Recipe | Dataset, count: int, prefix: str) -> Draws:
        key = digest(source, platform.python_version())
        earlier = self._draws.get(name + key)
        if not earlier or earlier.count < count:
            self._draws[name + key] = Draws(name, source, count, f"{prefix}draws/{name}", key)
        return self._draws[name + key]

    def _cell(
        self, name: str, method: Choice, draws: Draws, count: int, with_path: bool, prefix: str
    ) -> Cell:
        key = digest(draws.key, method, self._environment(method.file), with_path)
        earlier = self._cells.get(draws.name + key)
        if prefix and earlier and earlier.count >= count:
            return replace(earlier, name=name, draws=draws, count=count)
        cell = Cell(
            name, method, draws, count, with_path, f"{prefix}curves/{name}/{draws.name}", key
        )
        self._cells[draws.name + key] = cell
        return cell

    def _deal_jobs(self) -> None:
        """The batches of each plugin, dealt in turn to its jobs. The core count plays no part."""
        config, plan = self._config, self.plan
        batches: dict[str, list[Batch]] = defaultdict(list)
        for cell in reversed({cell.folder: cell for cell in reversed(plan.cells())}.values()):
            source = cell.draws.source
            most = block_rows(source.n) if isinstance(source, Recipe) else cell.count
            size = config.batch_size or min(max(cell.count // 4, 5), most)
            batches[cell.method.stem] += [Batch(cell, span) for span in spans(cell.count, size)]
        for plugin, own in batches.items():
            count = math.ceil(sum(len(b.replicates) for b in own) / (config.job_size or JOB_SIZE))
            count = min(count, len(own), count if config.job_size else MOST_JOBS)
            for index in range(count):
                job = f"{plugin}-{index + 1}"
                plan.jobs[job] = own[index::count]
                work = [(c.folder, c.key, span.start, span.stop) for c, span in plan.jobs[job]]
                plan.keys[receipts.of_fits(job)] = digest(work)


def _identity(cell: Cell) -> tuple[Any, ...]:
    return cell.name, cell.draws.name, cell.folder, cell.key, cell.count
