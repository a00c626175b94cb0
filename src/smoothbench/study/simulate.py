"""Before any fit: lay out each scenario and data set, and try each method's import and options."""

import contextlib
import importlib.util
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from smoothbench.study import PACKAGE, StudyError, store
from smoothbench.study.clock import Clock
from smoothbench.study.contract import Method, load_plugin
from smoothbench.study.isolation import Lost, isolated
from smoothbench.study.jobs import Series, check_unchanged
from smoothbench.study.plan import Plan
from smoothbench.study.scenarios import digest


def run(plan: Plan) -> None:
    """Write the problems that jobs read, or raise a StudyError for the first fault."""
    drop_stale_caches(plan.sources.values())
    for key, problem in plan.problems.items():
        if not (plan.work / "problems" / key).exists():
            realised = problem.realise(plan.root)
            for sources in plan.sources.values():
                check_unchanged(sources)
            store.save(plan.work / "problems" / key, realised)

    # Of each method, the series with the most data: an option may be too large for the others.
    cells = sorted(plan.cells(), key=lambda cell: cell.columns.get("n", 0))
    distinct = {digest(str(c.series.file), c.series.options): c.series for c in cells}
    tasks = [(series, step) for series in distinct.values() for step in ("import", "options")]
    clock = Clock(plan.config.timeout, plan.work / "compile.lock")
    load = cache(lambda file: load_plugin(plan.root, file, clock))

    def fault(task: tuple[Series, str]) -> StudyError | None:
        series, step = task
        try:
            plugin = load(series.file)
            if step == "options":
                _try_options(plan, plugin, series, clock)
        except StudyError as error:
            return error
        return None

    log = plan.folder / "logs" / "simulate.log"
    with contextlib.closing(isolated(fault, tasks, clock, log)) as answers:
        for (series, step), answer in zip(tasks, answers, strict=True):
            name = series.file.relative_to(plan.root)
            if isinstance(answer, StudyError):
                raise answer if step == "import" else StudyError(f"{name}: {answer}")
            if isinstance(answer, Lost) and step == "import":
                raise StudyError(f"{name} cannot be imported: {answer.message}")


def _try_options(plan: Plan, plugin: object, series: Series, clock: Clock) -> None:
    """Blame the options if `prepare` refuses them but passes without. Other failures are data."""
    method = Method(plugin, series.options, clock)
    if not series.options:
        return
    problem = store.load(plan.work / "problems" / series.problem)
    refusal = None
    with contextlib.suppress(Exception):
        try:
            method.prepare(problem.x, problem.entropy)
        except (TypeError, ValueError) as error:
            Method(plugin, {}, clock).prepare(problem.x, problem.entropy)
            refusal = error
    if refusal:
        raise StudyError(f"the options {series.options} are refused: {refusal}")


def drop_stale_caches(closures: Iterable[dict[Path, str]]) -> None:
    """Delete the bytecode and numba kernels that are older than the code they were made from.

    Python misses a quick edit of the same size, and numba an edit to a kernel in another file.
    The inode's change time shows every edit. The library's own kernels look after themselves.
    """
    for closure in closures:
        changed = {file: file.stat().st_ctime for file in closure if file.suffix == ".py"}
        for file, own in changed.items():
            limits = {Path(importlib.util.cache_from_source(str(file))): own}
            if not file.is_relative_to(PACKAGE):
                kernels = [*file.parent.glob(f"__pycache__/{file.stem}.*.nb[ic]")]
                if elsewhere := os.environ.get("NUMBA_CACHE_DIR"):
                    kernels += Path(elsewhere).glob(f"{file.parent.name}_*/{file.stem}.*.nb[ic]")
                limits |= dict.fromkeys(kernels, max(changed.values()))
            for cached, limit in limits.items():
                with contextlib.suppress(OSError):  # absent, or in a read-only install
                    if cached.stat().st_mtime < limit:
                        cached.unlink()
