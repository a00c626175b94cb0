"""Write the tidy files of a results folder from the finished batches, one batch at a time."""

import csv
import json
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from smoothbench.study import StudyError, store
from smoothbench.study.jobs import Series
from smoothbench.study.measures import MEASURES, Batch, Outcome
from smoothbench.study.plan import Cell, Plan
from smoothbench.study.summaries import AVERAGED, Summary, cross_validation

_CELL = "function n snr noise design method"
_MEANS = " ".join(f"{name} {name}_se" for name in AVERAGED) + " bias2 variance"
EXHIBIT_FILES = {
    "scenarios": "scenario function n snr noise design sigma",
    "fits": f"{_CELL} replicate status {' '.join(MEASURES)} settings message scenario sigma",
    "summary": f"{_CELL} replicates ok failures not_applicable {_MEANS} scenario sigma",
    "examples": "scenario method x y truth fitted se",
    "settings": "scenario method setting position value",
    "notes": "scenario method measure reason",
}
FILES = EXHIBIT_FILES | {
    "pointwise": "scenario method x bias2 variance coverage width",
    "paths": "scenario method df mse mse_se",
    "applications": "application method n folds status cv_error cv_error_se cv_error_own df lam "
    "cpu_seconds message",
    "application_curves": "application method x y fitted se fold held_out",
}


class Tables(ExitStack):
    """The open CSV files of one folder. A column that a row lacks is left empty."""

    def __init__(self, folder: Path, files: Mapping[str, str]) -> None:
        super().__init__()
        folder.mkdir(parents=True)
        self.columns = {name: header.split() for name, header in files.items()}
        self._writers = {}
        for name, header in self.columns.items():
            file = self.enter_context((folder / f"{name}.csv").open("w", -1, "utf-8", newline=""))
            self._writers[name] = csv.writer(file, lineterminator="\n")
            self._writers[name].writerow(header)

    def row(self, name: str, values: Mapping[str, Any]) -> None:
        self._writers[name].writerow(map(values.get, self.columns[name]))

    def rows(self, name: str, shared: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        if arrays:
            columns = [
                arrays[key].tolist() if key in arrays else repeat(shared.get(key))
                for key in self.columns[name]
            ]
            self._writers[name].writerows(zip(*columns, strict=False))


class Collector:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.machines: set[str] = set()
        self.statuses: Counter[str] = Counter()
        self.failures_elsewhere = 0
        self.failures: list[tuple[str, str]] = []  # what went wrong, and how to replay it

    def write(self, folder: Path) -> None:
        with Tables(folder, FILES) as tables:
            self._simulation(tables, self.plan.study, None)
            for cell in self.plan.applications:
                self._application(tables, cell)
        for name, cells in self.plan.exhibits.items():
            with Tables(folder / "exhibits" / name, EXHIBIT_FILES) as tables:
                self._simulation(tables, cells, name)
        provenance: dict[str, Any] = self.plan.provenance | {
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "machines": sorted(self.machines),
        }
        provenance["packages"] |= {name: version(name) for name in ("smoothbench", "snakemake")}
        (folder / "provenance.json").write_text(json.dumps(provenance, indent=1) + "\n")

    def verdict(self) -> str:
        """What the run says at its end."""
        ok, skipped = self.statuses["ok"], self.statuses["not_applicable"]
        total = self.statuses.total()
        lines = [f"{ok:,} of {total:,} fits ok, {total - ok - skipped:,} failed"]
        lines[0] += f", {skipped:,} not applicable." if skipped else "."
        if self.failures_elsewhere:
            lines[0] += f" In exhibits and applications, {self.failures_elsewhere:,} failed."
        lines += [f"  {what}" for what, _ in self.failures[:20]]
        if len(self.failures) > 20:
            lines.append(f"  and {len(self.failures) - 20} more: see the status column of fits.csv")
        if self.failures:
            lines.append(f"To debug the first: {self.failures[0][1]}")
        return "\n".join(lines)

    def _batches(self, series: Series) -> Iterator[tuple[int, Batch]]:
        for span in self.plan.spans(series):
            if span.file is None:
                raise StudyError(f"fits of {series.title} are missing; run the study again")
            batch: Batch = store.load(span.file)
            self.machines.add(batch.machine)
            yield span.start, batch

    def _simulation(self, tables: Tables, cells: list[Cell], exhibit: str | None) -> None:
        for cell in cells:
            problem = store.load(self.plan.work / "problems" / cell.series.problem)
            snr = cell.columns["snr"] or float(np.std(problem.truth) / problem.sigma)
            shared = cell.columns | {"method": cell.method, "snr": snr, "sigma": problem.sigma}
            if cell.method == cells[0].method:
                tables.row("scenarios", shared)
            summary = Summary(problem)
            for start, batch in self._batches(cell.series):
                summary.add(start, batch)
                for replicate, one in enumerate(batch.outcomes, start):
                    state = {"replicate": replicate, "status": one.status, "message": one.message}
                    tables.row("fits", shared | state | one.values)
            means = summary.row()
            tables.row("summary", shared | means)
            example = summary.example.arrays
            data = {"x": problem.x, "y": problem.data(1)[1], "truth": problem.truth}
            tables.rows("examples", shared, data | example)
            for name, values in example.items():
                if name.startswith("setting "):
                    setting = shared | {"setting": name.removeprefix("setting ")}
                    position = np.arange(len(values))
                    tables.rows("settings", setting, {"position": position, "value": values})
            if exhibit is None:
                self.statuses += summary.statuses
                tables.rows("pointwise", shared, summary.pointwise())
                tables.rows("paths", shared, summary.path())
            else:
                self.failures_elsewhere += means["failures"]
            for measure, reason in summary.notes.items():
                if measure in ("mse_oracle", "at_path_end") and not cell.series.with_path:
                    reason = "an exhibit of one replicate runs no path"
                tables.row("notes", shared | {"measure": measure, "reason": reason})
            for status, (replicate, message) in summary.first.items():
                count = f"{summary.statuses[status]} {status}, first at replicate {replicate}"
                extra = [str(replicate), *(["--exhibit", exhibit] if exhibit else [])]
                where = f"{count} of exhibit {exhibit}" if exhibit else count
                self._note_failure(cell, status, f"{where}: {message}", extra)

    def _application(self, tables: Tables, cell: Cell) -> None:
        outcomes = [one for _, batch in self._batches(cell.series) for one in batch.outcomes]
        data = store.load(self.plan.work / "problems" / cell.series.problem)
        row, curves = cross_validation(data, outcomes)
        shared = cell.columns | {"method": cell.method}
        tables.row("applications", shared | row)
        tables.rows("application_curves", shared, curves)
        self.failures_elsewhere += sum(one.failed for one in outcomes)
        self._note_failure(cell, row["status"], f"{row['status']}: {row['message']}", [])

    def _note_failure(self, cell: Cell, status: str, text: str, arguments: list[str]) -> None:
        if Outcome(status).failed:
            replay = ["smoothbench", "replay", cell.method, cell.place, *arguments]
            command = shlex.join([*replay, "--results", f"results/{self.plan.config.name}"])
            self.failures.append((f"{cell.method} on {cell.place}: {text}", command))


def run(plan: Plan) -> None:
    """Write aside, then move in, so that no file is ever seen half written."""
    staging = plan.work / "staging"
    shutil.rmtree(staging, ignore_errors=True)
    collector = Collector(plan)
    collector.write(staging)
    for stamp in plan.work.glob("collected-*"):
        stamp.unlink()
    clear_report(plan)
    shutil.rmtree(plan.folder / "exhibits", ignore_errors=True)
    for name in FILES:  # an interruption may leave files missing, but never from two runs
        (plan.folder / f"{name}.csv").unlink(missing_ok=True)
    write_config(plan)
    for path in staging.iterdir():
        path.replace(plan.folder / path.name)
    store.write(plan.work / "verdict.txt", collector.verdict().encode())


def write_config(plan: Plan) -> None:
    store.write(plan.folder / "config.json", plan.config.model_dump_json(indent=1).encode() + b"\n")


def clear_report(plan: Plan) -> None:
    for file in [*plan.work.glob("rendered-*"), plan.folder / "report.html"]:
        file.unlink(missing_ok=True)
    for name in ("tables", "figures"):
        shutil.rmtree(plan.folder / name, ignore_errors=True)
