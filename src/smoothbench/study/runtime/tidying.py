"""Keep a results folder from growing without end. Only files of our own making are removed."""

import contextlib
from pathlib import Path

from smoothbench.study.plan import Cell, Draws, Plan
from smoothbench.study.runtime import store
from smoothbench.study.runtime.reads import Disk

SPARE_BYTES = (
    2**30
)  # kept of the methods and scenarios that have left the study, in case they return


def prune(plan: Plan) -> None:
    """Remove the blocks that are out of date or replaced, and the oldest of those not in use."""
    disk = Disk(Path(plan.root))
    items: list[Cell | Draws] = [*plan.cells(), *plan.draws()]
    keys = {plan.path(item.folder): item.key for item in items}
    patterns = [
        above + below for above in ("", "exhibits/*/") for below in ("draws/*/", "curves/*/*/")
    ]
    spare = []
    for folder in [folder for pattern in patterns for folder in plan.path().glob(pattern)]:
        covered: set[int] = set()
        for block in reversed(store.blocks_in(folder)):
            replicates = set(range(block.replicates[0], block.replicates[1] + 1))
            is_current = block.key == keys.get(folder, block.key) and not disk.changed(block.reads)
            if not plan.keep_curves or not is_current or replicates <= covered:
                remove(plan, folder / block.name)
                continue
            covered |= replicates
            spare += [] if folder in keys else [(block.written, folder / block.name)]
        for path in folder.glob(f"{store.UNFINISHED}*"):
            remove(plan, path)
    room = SPARE_BYTES
    for _, path in sorted(spare, reverse=True):
        if (room := room - path.stat().st_size) < 0:
            remove(plan, path)


def remove(plan: Plan, path: Path) -> None:
    """Remove a file, and the folders that this leaves empty."""
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in path.relative_to(plan.folder).parents[:-1]:
            plan.path(str(folder)).rmdir()
