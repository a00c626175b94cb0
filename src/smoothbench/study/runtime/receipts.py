"""A job's receipt says what it was asked for, what it read and what it wrote.

Snakemake sees none of that. So before a run, each receipt is held against the plan and the disk.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from smoothbench.study import StudyError
from smoothbench.study.plan import Cell, Draws, Plan
from smoothbench.study.runtime import store
from smoothbench.study.runtime.reads import Disk, Reads

DRAWS = "draws/index.json"
MEASURED = ".work/measured.json"
REPORT = ".work/reported.json"

NOT_RUN = "it has not run"
CUT_SHORT = "fits lacked time, memory, disk or something to load"


def of_fits(job: str) -> str:
    return f"curves/{job}.json"


def of_analysis(name: str) -> str:
    return f".work/analyses/{name}.json"


@dataclass
class Receipt:
    key: str = ""
    run: str = ""
    reads: Reads = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)  # their sizes, by path under the results
    timed_out_at: float = 1e9  # the least time-out of a fit that was cut short

    def add(self, plan: Plan, rows: store.Rows, span: range | None = None) -> None:
        """Count the stored blocks of `rows`, and what they were made from, as this job's."""
        for block in rows.blocks(span):
            self.reads |= block.reads
            self.add_files(plan, [rows.folder / block.name])
            for replicate, limit in block.cut_short:
                if rows.holds(block, replicate) and replicate in (span or [replicate]):
                    self.timed_out_at = min(limit, self.timed_out_at)

    def add_files(self, plan: Plan, paths: Iterable[Path]) -> None:
        self.files |= {str(path.relative_to(plan.folder)): path.stat().st_size for path in paths}

    def save(self, plan: Plan, name: str) -> None:
        self.key, self.run = plan.keys.get(name, ""), plan.run
        store.write(plan.path(name), json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def read(cls, plan: Plan, name: str) -> "Receipt | None":
        try:
            return cls(**json.loads(plan.path(name).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def why_stale(plan: Plan, name: str, disk: Disk) -> str | None:
    """Why the job of this receipt must run, if it must."""
    if not (receipt := Receipt.read(plan, name)):
        return NOT_RUN
    if name in plan.forced and receipt.run != plan.run:
        return "it is forced"
    if receipt.key != plan.keys.get(name, ""):
        return "its settings have changed"
    if changed := disk.changed(receipt.reads):
        return f"{changed} has changed"
    if receipt.timed_out_at < plan.timeout and receipt.run != plan.run:
        return CUT_SHORT
    for file, size in receipt.files.items():
        if not plan.path(file).is_file() or plan.path(file).stat().st_size != size:
            return f"{file} is missing or damaged"
    return None


def stored(plan: Plan, item: Cell | Draws, disk: Disk, job: str | None = None) -> store.Rows:
    """The replicates that are stored and up to date.

    For the job that makes them, given by its receipt, those that it must try again are left out.
    """
    folder = plan.path(item.folder)
    blocks = [b for b in store.blocks_in(folder) if b.key == item.key and not disk.changed(b.reads)]
    earlier = [block for block in blocks if job and block.run != plan.run]
    if job in plan.forced:
        return store.Rows(folder, [b for b in blocks if b.run == plan.run], item.count)
    rows = store.Rows(folder, blocks, item.count)
    for block in earlier:
        for replicate, limit in block.cut_short:
            if limit < plan.timeout:
                rows.forget(block, replicate)
    return rows


def whole(plan: Plan, item: Cell | Draws, disk: Disk, spans: Sequence[range] = ()) -> store.Rows:
    """`stored`, for replicates that an earlier step of this run has made."""
    rows = stored(plan, item, disk)
    if any(map(rows.gaps, spans or [range(1, item.count + 1)])):
        changes = (disk.changed(block.reads) for block in reversed(store.blocks_in(rows.folder)))
        cause = next(filter(None, changes), item.folder)
        raise StudyError(f"{cause} changed during the run; start the run again")
    return rows


def check_run(plan: Plan) -> None:
    """Stop a job that has outlived its Snakemake, before it writes into the run of another."""
    if plan.path(".work/run").read_text() != plan.run:
        raise StudyError("this job belongs to a run that a newer one has replaced")


def check_block(plan: Plan, file: str, disk: Disk) -> None:
    """Refuse a block that was asked for by name, unless it is one of those in use."""
    folder, _, name = file.rpartition("/")
    items: list[Cell | Draws] = [*plan.cells(), *plan.draws()]
    rows = [stored(plan, item, disk) for item in items if item.folder == folder]
    if name not in (names := [block.name for one in rows for block in one.blocks()]):
        raise StudyError(f"the study has no {file}; that folder has {', '.join(names) or 'none'}")
