"""The rules `check` and `fit`. They need only numpy, as they also run in a method's environment."""

import os
import platform
import re
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cache, lru_cache, partial
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from smoothbench.fit import NotApplicable
from smoothbench.study import StudyError
from smoothbench.study.plan import Batch, Cell, Plan, digest
from smoothbench.study.plugins.contract import Method, diagnose, load_method
from smoothbench.study.runtime import receipts, store
from smoothbench.study.runtime.clock import Clock
from smoothbench.study.runtime.isolation import Lost, in_lanes, isolated
from smoothbench.study.runtime.reads import RECORDER, Disk
from smoothbench.study.simulation.outcomes import Outcome, attempt, has_failed, stacked

FITS_WORTH_A_PROCESS = 5
# How Python, R, C++ and the kernel tell of a want of memory, disk, a package, a program or a file.
_SHORTAGE = re.compile(
    r"(?i)MemoryError|out of memory|(cannot|unable to|failed to) (allocate|map)|memory exhausted"
    r"|bad_alloc|can't start new thread|no space left|quota exceeded|file too large"
    r"|too many open files|temporarily unavailable|died: (Killed|Abort|Bus error|File size)"
    r"|ModuleNotFoundError|ImportError|there is no package|no such file|permission denied"
    r"|cannot open the connection|error in running command|exit status 127"
)


def _by_cell(plan: Plan, job: str) -> Iterator[tuple[Cell, list[range]]]:
    for cell, batches in groupby(plan.jobs[job], attrgetter("cell")):
        yield cell, [batch.replicates for batch in batches]


def missing(plan: Plan, job: str, disk: Disk) -> list[Batch]:
    """The fits of a job that are still to be made."""
    found: list[Batch] = []
    for cell, spans in _by_cell(plan, job):
        rows = receipts.stored(plan, cell, disk, receipts.of_fits(job))
        found += [Batch(cell, gap) for span in spans for gap in rows.gaps(span)]
    return found


def _require_environment(plan: Plan, plugin: str) -> None:
    if file := plan.environments.get(plugin):
        prefix = os.environ.get("CONDA_PREFIX", "")
        if prefix == plan.conda_prefix:
            raise StudyError(
                f"{plugin} runs in the environment {file}. Add --sdm conda to the command, with "
                "conda on the PATH, or leave the method out of `methods`."
            )
        RECORDER.note(Path(plan.root, file))
        RECORDER.note(Path(prefix, "conda-meta"))  # which lists the versions in it


def check(plan: Plan, plugin: str, log: Path) -> None:
    """Try a plugin's import, and each set of options on its largest data. Raise the first fault."""
    cells = [cell for job in plan.jobs_of(plugin) if plan.to_fit[job] for cell, _ in plan.jobs[job]]
    if not cells:
        return
    _require_environment(plan, plugin)
    root, file = Path(plan.root), cells[0].method.file
    disk, clock = Disk(root), Clock(plan.timeout, plan.path(".work/compile.lock"))
    load = cache(lambda: load_method(root, root / file, clock))
    by_size = sorted(cells, key=lambda cell: getattr(cell.draws.source, "n", 0))
    # Real data are tried each, as their size is not in the plan.
    trials = {digest(c.method, getattr(c.draws.source, "file", "")): c for c in by_size}

    def fault(cell: Cell | None) -> StudyError | None:
        try:
            loaded = load()
        except StudyError as error:
            return error
        try:
            if cell:
                _try_options(loaded, cell, receipts.whole(plan, cell.draws, disk), clock)
        except StudyError as error:
            return StudyError(f"{file}: {error}")
        return None

    with closing(isolated(fault, [None, *trials.values()], clock, log)) as answers:
        for place, answer in enumerate(answers):
            if isinstance(answer, StudyError):
                raise answer
            if answer and place == 0:
                raise StudyError(f"{file} cannot be imported: {answer.message}")


def _try_options(plugin: object, cell: Cell, draws: store.Rows, clock: Clock) -> None:
    """Blame the options if `prepare` refuses them but passes without. Other failures are data."""
    method, options = Method(plugin, cell.method.options, clock), cell.method.options
    data = draws.row("x", 1), draws.blocks()[0].facts["entropy"], draws.row("sigma", 1)
    try:
        method.prepare(*data)
    except StudyError:
        raise
    except (TypeError, ValueError) as error:
        try:
            Method(plugin, {}, clock).prepare(*data)
        except Exception:
            return
        raise StudyError(f"the options {options} are refused: {error}") from None
    except Exception:
        return


def fit(plan: Plan, job: str, cores: int, log: Path) -> None:
    """Make the missing fits of a job, and store each batch as it finishes."""
    root = Path(plan.root)
    with RECORDER.paused():
        batches = missing(plan, job, Disk(root))
    if batches:
        file, clock = root / batches[0].cell.method.file, Clock(plan.timeout)
        _require_environment(plan, file.stem)
        # Before any fork, so that no process need import again after a crash or a time-out.
        shared = load_method(root, file, clock) if file.suffix == ".py" else None
        RECORDER.settle()
        worth = sum(len(batch.replicates) for batch in batches) // FITS_WORTH_A_PROCESS
        in_lanes(partial(_lane, plan, shared, log), batches, max(min(cores, worth), 1))
    with RECORDER.paused():
        receipt, disk = receipts.Receipt(), Disk(root)
        for cell, spans in _by_cell(plan, job):
            rows = receipts.whole(plan, cell, disk, spans)
            for span in spans:
                receipt.add(plan, rows, span)
        receipt.save(plan, receipts.of_fits(job))


def _lane(plan: Plan, shared: Any, log: Path, batches: Sequence[Batch]) -> None:
    root, clock = Path(plan.root), Clock(plan.timeout, plan.path(".work/compile.lock"))
    disk, cells = Disk(root), {cell.folder: cell for cell, _ in batches}
    plugin = cache(lambda file: shared or load_method(root, root / file, clock))
    with RECORDER.paused():
        draws = {c.draws.folder: c.draws for c in cells.values()}
        blocks = {name: receipts.whole(plan, one, disk).blocks() for name, one in draws.items()}
        facts = {"machine": _machine()}

    @lru_cache(1)
    def set_up(folder: str) -> tuple[Method, store.Rows]:
        cell = cells[folder]
        RECORDER.note_inputs(cell.method.inputs)
        rows = store.Rows(plan.path(cell.draws.folder), blocks[cell.draws.folder], cell.count)
        return Method(plugin(cell.method.file), cell.method.options, clock), rows

    def work(task: tuple[str, int]) -> Outcome | StudyError:
        cell, replicate = cells[task[0]], task[1]
        try:
            method, rows = set_up(cell.folder)
            data = {
                name: rows.row(name, replicate) for name in ("x", "y", "truth", "sigma", "fold")
            }
        except StudyError as error:
            return error
        try:
            known = blocks[cell.draws.folder][0].facts
            return attempt(method, data.get, known, replicate, cell.with_path)
        except BaseException as error:
            if not isinstance(error, NotApplicable):
                with RECORDER.paused(), suppress(OSError):
                    print(cell.folder, replicate, traceback.format_exc(), file=sys.stderr)
            return Outcome(*diagnose(error, root))

    tasks = [(cell.folder, replicate) for cell, span in batches for replicate in span]
    progress = _Progress(plan.path(".work/progress"))
    with closing(isolated(work, tasks, clock, log)) as answers:
        for cell, span in batches:
            outcomes = []
            for answer in islice(answers, len(span)):
                if isinstance(answer, StudyError):
                    raise answer
                outcomes.append(Outcome(*answer) if isinstance(answer, Lost) else answer)
                progress.add()
            reads = {k: v for b in blocks[cell.draws.folder] for k, v in b.reads.items()}
            block = store.Block(
                (span[0], span[-1]), cell.key, reads | RECORDER.reads, plan.run, facts
            )
            block.cut_short = [
                (replicate, plan.timeout if one.status == "timeout" else 0)
                for replicate, one in zip(span, outcomes, strict=True)
                if one.status == "timeout"
                or (has_failed(one.status) and _SHORTAGE.search(one.message))
            ]
            with RECORDER.paused():
                receipts.check_run(plan)
                block.save(plan.path(cell.folder), stacked(outcomes))
    progress.flush()


class _Progress:
    """Adds the number of finished fits to the file that the console's bar reads."""

    def __init__(self, path: Path) -> None:
        self._path, self._count, self._due = path, 0, 0.0

    def add(self) -> None:
        self._count += 1
        if time.monotonic() > self._due:
            self.flush()

    def flush(self) -> None:
        with RECORDER.paused(), self._path.open("a") as file:
            file.write(f"{self._count}\n")
        self._count, self._due = 0, time.monotonic() + 0.5


def _machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return f"{model[1] if model else platform.processor()}, {os.cpu_count()} CPUs, {system}"
