"""The rule `measure`: from the stored curves to the tidy files, a chunk at a time."""

import csv
import json
import platform
import shlex
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from smoothbench.study.columns import tidy_files
from smoothbench.study.plan import Cell, Plan, Recipe
from smoothbench.study.runtime import receipts, store, tidying
from smoothbench.study.runtime.reads import RECORDER, Disk
from smoothbench.study.runtime.store import Rows
from smoothbench.study.simulation import on_domain
from smoothbench.study.simulation.measures import Chunk, Measure
from smoothbench.study.simulation.outcomes import has_failed
from smoothbench.study.simulation.summaries import Summary, cross_validation

FAILURES_SHOWN = 20


class CsvFiles(ExitStack):
    """The open CSV files of one folder. NaN, or a column that a row lacks, is left empty."""

    def __init__(self, folder: Path, columns: Mapping[str, list[str]]) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._columns, self._writers = columns, {}
        for name, header in columns.items():
            file = self.enter_context((folder / f"{name}.csv").open("w", -1, "utf-8", newline=""))
            self._writers[name] = csv.writer(file, lineterminator="\n")
            self._writers[name].writerow(header)

    def row(self, name: str, values: Mapping[str, Any]) -> None:
        self._writers[name].writerow(_cells([values.get(key) for key in self._columns[name]]))

    def rows(self, name: str, shared: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        if given := {key: array for key, array in arrays.items() if array is not None}:
            columns = [
                _cells(np.asarray(given[key]).tolist()) if key in given else repeat(shared.get(key))
                for key in self._columns[name]
            ]
            self._writers[name].writerows(zip(*columns, strict=False))


def _cells(values: list[Any]) -> list[Any]:
    return [value if value == value else None for value in values]


class Collector:
    """Writes the tidy files into a folder, and gathers what the run says at its end."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._config = plan, json.loads(plan.config)
        root = Path(plan.root)
        self._disk = Disk(root)
        self._measures = {k: Measure(root, v, plan.timeout) for k, v in plan.measures.items()}
        self.stored = receipts.Receipt()  # of all the blocks in use
        self.index: dict[str, Any] = {}  # for `Results.curves`
        self._machines: set[str] = set()
        self._given_sigma: dict[str, None] = {}
        self._statuses: Counter[str] = Counter()
        self._failures_elsewhere = 0
        self._failures: list[tuple[str, str]] = []  # what went wrong, and how to replay it

    def write(self, folder: Path) -> None:
        for exhibit, cells in self._plan.grids.items():
            columns = tidy_files(list(self._measures), bool(exhibit))
            grid = self._config["exhibits"][exhibit] if exhibit else self._config
            scenarios = {scenario["name"]: scenario for scenario in grid["scenarios"]}
            with CsvFiles(folder / "exhibits" / exhibit if exhibit else folder, columns) as files:
                for cell in cells:
                    draws, fits = self._open(cell)
                    self._simulation(files, cell, draws, fits, scenarios[cell.draws.name], exhibit)
                    if grid["examples"]:
                        _example(files, cell, draws, fits)
                for cell in [] if exhibit else self._plan.applications:
                    self._application(files, cell)
        (folder / "config.json").write_text(self._plan.config, "utf-8")
        (folder / "provenance.json").write_text(json.dumps(self._provenance(), indent=1) + "\n")

    def _provenance(self) -> dict[str, Any]:
        code, packages = {}, {"python": platform.python_version()}
        for name, found in sorted((self.stored.reads | RECORDER.reads).items()):
            language, _, package = name.partition(":")
            if language in ("python", "R", "conda"):
                prefix = "" if language == "python" else f"{language} "
                packages[prefix + package.replace("_", "-")] = found
            elif found:
                code[name] = found
        with RECORDER.paused():
            packages |= {name: version(name) for name in ("smoothbench", "snakemake")}
        return self._plan.provenance | {
            "code": code,
            "packages": packages,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "machines": sorted(self._machines),
            "given_sigma": list(self._given_sigma),
        }

    def verdict(self) -> str:
        ok, skipped = self._statuses["ok"], self._statuses["not_applicable"]
        total, failures = self._statuses.total(), self._failures
        lines = [f"{ok:,} of {total:,} fits ok, {total - ok - skipped:,} failed"]
        lines[0] += f", {skipped:,} not applicable." if skipped else "."
        if self._failures_elsewhere:
            lines[0] += f" In exhibits and applications, {self._failures_elsewhere:,} failed."
        lines += [f"  {what}" for what, _ in failures[:FAILURES_SHOWN]]
        if (more := len(failures) - FAILURES_SHOWN) > 0:
            lines.append(f"  and {more} more: see the status column of fits.csv")
        if failures:
            lines.append(f"To debug the first: {failures[0][1]}")
        return "\n".join(lines) + "\n"

    def _open(self, cell: Cell) -> tuple[Rows, Rows]:
        draws, fits = (receipts.whole(self._plan, item, self._disk) for item in (cell.draws, cell))
        self.stored.add(self._plan, draws)
        self.stored.add(self._plan, fits)
        self._machines |= {block.facts["machine"] for block in fits.blocks()}
        return draws, fits

    def _simulation(
        self,
        files: CsvFiles,
        cell: Cell,
        draws: Rows,
        fits: Rows,
        scenario: dict[str, Any],
        exhibit: str,
    ) -> None:
        recipe = cell.draws.source
        assert isinstance(recipe, Recipe)
        facts = draws.blocks()[0].facts
        shared = _described(scenario, draws, cell.count) | {"method": cell.name}
        known = self.index.setdefault(exhibit, {})
        if cell.draws.name not in known:
            known[cell.draws.name] = {"draws": _listed(cell.draws.folder, draws), "curves": {}}
            files.row("scenarios", shared | {"redrawn": facts["redrawn"]})
        known[cell.draws.name]["curves"][cell.name] = _listed(cell.folder, fits)

        summary = Summary(facts, self._measures)
        for span in store.spans(cell.count, store.block_rows(recipe.n)):
            chunk = Chunk(
                partial(draws.array, span=span), partial(fits.array, span=span), recipe.domain
            )
            texts = {k: fits.required(k, span).tolist() for k in ("status", "message", "settings")}
            values: dict[str, Any] = summary.add(chunk, span, texts["status"], texts["message"])
            if "at_path_end" in values:
                values["at_path_end"] = [None if v != v else int(v) for v in values["at_path_end"]]
            files.rows("fits", shared, {"replicate": span} | texts | values)
            self._given_sigma |= {} if chunk.get("given_sigma") is None else {cell.name: None}
        means = summary.row()
        files.row("summary", shared | means)
        if exhibit:
            self._failures_elsewhere += means["failures"]
        else:
            self._statuses += summary.statuses
            files.rows("pointwise", shared, summary.pointwise())
            files.rows("paths", shared, summary.path())
        for measure, reason in summary.notes.items():
            if measure in ("mse_oracle", "at_path_end", "path") and not cell.with_path:
                reason = "no path was run"
            files.row("notes", shared | {"measure": measure, "reason": reason})
        for status, (replicate, message) in summary.first.items():
            count = f"{summary.statuses[status]} {status}, first at replicate {replicate}"
            extra = [str(replicate), *(["--exhibit", exhibit] if exhibit else [])]
            where = f"{count} of exhibit {exhibit}" if exhibit else count
            self._note_failure(cell, status, f"{where}: {message}", extra)

    def _application(self, files: CsvFiles, cell: Cell) -> None:
        data, fits = self._open(cell)
        row, curves = cross_validation(data, fits)
        shared = {"application": cell.draws.name, "method": cell.name}
        files.row("applications", shared | row)
        files.rows("application_curves", shared, curves)
        statuses = fits.required("status", range(1, cell.count + 1))
        self._failures_elsewhere += sum(map(has_failed, statuses))
        self._note_failure(cell, row["status"], f"{row['status']}: {row['message']}", [])

    def _note_failure(self, cell: Cell, status: str, text: str, arguments: list[str]) -> None:
        if has_failed(status):
            replay = ["smoothbench", "replay", cell.name, cell.draws.name, *arguments]
            command = shlex.join([*replay, "--results", f"results/{self._config['name']}"])
            self._failures.append((f"{cell.name} on {cell.draws.name}: {text}", command))


def _example(files: CsvFiles, cell: Cell, draws: Rows, fits: Rows) -> None:
    assert isinstance(cell.draws.source, Recipe)
    shared = {"scenario": cell.draws.name, "method": cell.name}
    columns = {name: draws.row(name, 1) for name in ("y", "truth")}
    columns |= {name: fits.row(name, 1) for name in ("fitted", "se")}
    columns["x"] = on_domain(draws.row("x", 1), cell.draws.source.domain)
    files.rows("examples", shared, columns)
    for name in fits.names(1):
        if name.startswith("setting "):
            values = fits.row(name, 1)
            setting = shared | {"setting": name.removeprefix("setting ")}
            files.rows("settings", setting, {"position": range(len(values)), "value": values})


def _described(scenario: dict[str, Any], draws: Rows, count: int) -> dict[str, Any]:
    """A scenario's columns. Of snr and sigma, what the config leaves open comes from the draws."""
    columns = {key: scenario[key]["name"] for key in ("function", "noise", "design")}
    columns |= {"scenario": scenario["name"], "n": scenario["n"]}
    columns["lower"], columns["upper"] = scenario["domain"]
    for key in "snr", "sigma":
        values = draws.required(key, range(1, count + 1))
        columns[key] = scenario[key] or float(values.mean() if np.ptp(values) else values[0])
        columns |= {"level": key} if scenario[key] else {}
    return columns


def _listed(folder: str, rows: Rows) -> dict[str, Any]:
    return {"folder": folder, "written": [block.written for block in rows.blocks()]}


def measure(plan: Plan) -> None:
    """Write aside and then move in, so that the old files stand until the new ones are whole."""
    with store.lock(plan.path(".work/publish.lock")):  # against a job that a killed run left behind
        staging = plan.path(".work/staging")
        shutil.rmtree(staging, ignore_errors=True)
        collector = Collector(plan)
        collector.write(staging)
        receipts.check_run(plan)
        earlier = receipts.Receipt.read(plan, receipts.MEASURED)
        receipt = receipts.Receipt(reads=collector.stored.reads | RECORDER.reads)
        receipt.timed_out_at = collector.stored.timed_out_at
        for path in sorted(staging.rglob("*.*")):
            if path.is_file():
                target = plan.path(str(path.relative_to(staging)))
                target.parent.mkdir(parents=True, exist_ok=True)
                path.replace(target)
                receipt.add_files(plan, [] if path.name == "config.json" else [target])
        store.write(plan.path("curves/index.json"), json.dumps(collector.index))
        store.write(plan.path(".work/verdict.txt"), collector.verdict())
        receipt.add_files(plan, [plan.path(".work/verdict.txt")])
        receipt.add_files(plan, [plan.path("curves/index.json")])
        for file in earlier.files.keys() - receipt.files.keys() if earlier else ():
            tidying.remove(plan, plan.path(file))
        with RECORDER.paused():
            tidying.prune(plan)
        receipt.save(plan, receipts.MEASURED)
