"""The commands behind the Snakefile's rules: `smoothbench step NAME FILE LOG`."""

import os
import traceback
from pathlib import Path

from smoothbench.study import StudyError, store


def run(step: str, order: Path, log: Path) -> None:
    """`order` is the job, or the plan, that the run saved. A newer run deletes it."""
    # Snakemake limits BLAS to the job's one core, but not these.
    for variable in ("NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    try:
        if step == "fit":
            from smoothbench.study import jobs

            jobs.run(order, log)
        else:
            # Held against a step that a killed run left behind.
            with store.lock(order.parent.parent / "publish.lock"):
                _run_on_plan(step, order)
    except Exception:
        log.parent.mkdir(exist_ok=True)
        with log.open("a", encoding="utf-8") as file:
            traceback.print_exc(file=file)
        raise


def _run_on_plan(step: str, order: Path) -> None:
    from smoothbench.study import collect, simulate

    if not order.exists():
        raise StudyError("this step belongs to a run that a newer one has replaced")
    plan = store.load(order)
    if step == "simulate":
        simulate.run(plan)
    elif step == "collect":
        collect.run(plan)
    else:
        from smoothbench.reporting.render import render

        collect.clear_report(plan)
        collect.write_config(plan)
        simulate.drop_stale_caches([dict.fromkeys(plan.root.glob("analysis/**/*.py"), "")])
        render(plan.root, plan.folder)
