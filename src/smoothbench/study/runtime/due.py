"""Before a run: find the jobs that are due, and tell Snakemake through one small file for each."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from smoothbench.study.plan import Plan, plugin_of
from smoothbench.study.runtime import analyses, receipts, store
from smoothbench.study.runtime.reads import Disk
from smoothbench.study.simulation.fitting import missing

FOLDER = ".work/due"
LONG_AGO = 1e9, 1e9  # the time stamps of a file that is to trigger nothing


def forced(plan: Plan, is_forced: Callable[[str], bool], files: Collection[str]) -> set[str]:
    """The receipts of the jobs that must not take what is stored, given forced rules and files."""
    fits = set(map(receipts.of_fits, plan.jobs))
    found = fits if is_forced("fit") else fits.intersection(files)
    if is_forced("simulate") or receipts.DRAWS in files:
        found = {receipts.DRAWS, *fits}
    if is_forced("analysis"):
        found |= set(map(receipts.of_analysis, analyses.of(plan)))
    return found


def mark(plan: Plan) -> dict[str, str | None]:
    """Renew the file of each job that is due, and age the others. Returns why each is due.

    Also sets `plan.to_fit`.
    """
    disk = Disk(Path(plan.root))
    reasons = _up_to_measures(plan, disk) | _presentation(plan, disk)
    for job, reason in reasons.items():
        path = plan.path(FOLDER, job)
        if reason or not path.exists():
            # With the run's name, or Snakemake would pass over a file whose content is the same.
            store.write(path, f"{reason or 'nothing has changed'} (run {plan.run})\n")
        if not reason:
            os.utime(path, LONG_AGO)
    return reasons


def _up_to_measures(plan: Plan, disk: Disk) -> dict[str, str | None]:
    reasons = {"measure": receipts.why_stale(plan, receipts.MEASURED, disk)}
    # Curves that are not kept are not missed, until something needs them.
    needs_curves = plan.keep_curves or reasons["measure"]

    def why(receipt: str) -> str | None:
        is_wanted = needs_curves or receipt in plan.forced
        return receipts.why_stale(plan, receipt, disk) if is_wanted else None

    reasons["simulate"] = why(receipts.DRAWS)
    for job in plan.jobs:
        reason, check = why(receipts.of_fits(job)), f"check/{plugin_of(job)}"
        # A job behind another method's check reruns only by way of its own check.
        reasons |= {f"fit/{job}": reason, check: reason or reasons.get(check)}
        batches = missing(plan, job, disk) if reason else []
        plan.to_fit[job] = sum(len(batch.replicates) for batch in batches)
    return reasons


def _presentation(plan: Plan, disk: Disk) -> dict[str, str | None]:
    reasons = {
        f"analyses/{name}": analyses.why_stale(plan, analysis, disk)
        for name, analysis in analyses.of(plan).items()
    }
    described = plan.path("config.json")
    is_same = described.exists() and described.read_bytes() == plan.config.encode()
    change = "the config has changed" if described.exists() else receipts.NOT_RUN
    return reasons | {
        "describe": None if is_same else change,
        "analysis": next(filter(None, reasons.values()), None),
        "report": receipts.why_stale(plan, receipts.REPORT, disk),
    }
