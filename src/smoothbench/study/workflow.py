"""What the Snakefile needs: the jobs that are still to do, and the start and end of a run.

Snakemake's own rerun rules miss imported code. Here every result is named by a hash of what it
depends on, so Snakemake has only to make the files that are missing.
"""

import math
import shutil
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from smoothbench.study import StudyError, configure, store
from smoothbench.study.collect import FILES
from smoothbench.study.jobs import Job, Series
from smoothbench.study.plan import Plan, Planner

FITS_WORTH_A_PROCESS = 50
CLUSTER_JOB_SIZE = 2000  # fits: a minute or more of work, for the seconds that scheduling costs
STEP = ["env", "PYTHONHASHSEED=0", sys.executable, "-P", "-m", "smoothbench", "step"]


class Run:
    """One invocation of Snakemake. On a cluster's nodes it reads the plan that was saved."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        root = Path(workflow.basedir).absolute()
        given = workflow.config_settings.configfiles, workflow.config_settings.config
        self._lock: IO[bytes] | None = None
        try:
            if workflow.is_main_process:
                config = configure.load(root, *given)
                self.folder = Path("results", config.name)
                self.plan: Plan = Planner(root, self.folder.absolute(), config).plan
                self._token = f"{time.strftime('%Y%m%dT%H%M%S')}{uuid.uuid4().hex[:4]}"
                self._take_lock()
            else:
                self.folder = Path("results", str(configure.read(root, *given)["name"]))
                [saved] = self.folder.glob(".work/orders/plan-*")
                self.plan, self._token = store.load(saved), saved.name.removeprefix("plan-")
        except (StudyError, OSError) as error:
            sys.exit(f"smoothbench: {error}")
        self.work = self.folder / ".work"
        self.plan_file = self.work / "orders" / f"plan-{self._token}"
        self.tidy_files = [self.folder / f"{name}.csv" for name in FILES]

    def _take_lock(self) -> None:
        """Before looking at what is finished. Only `start` insists, so a dry run always works."""
        try:
            self._lock = store.lock(self.plan.work / "run.lock", wait=False)
        except BlockingIOError:
            self._lock = None

    def finished_markers(self, _wildcards: object) -> list[Path]:
        names = self.jobs if self._workflow.is_main_process else []
        return [self.work / "orders" / f"{name}.done" for name in names]

    @cached_property
    def _forced(self) -> bool:
        settings = self._workflow.dag_settings
        return bool(settings.forceall or "fit" in settings.forcerun)

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """The missing batches of each plugin, dealt in turn to as few jobs as fill the cores."""
        plan = self.plan
        missing: dict[Path, list[tuple[Series, store.Span]]] = defaultdict(list)
        distinct = {(cell.series.key, cell.series.count): cell.series for cell in plan.cells()}
        for series in distinct.values():
            spans = plan.spans(series, afresh=self._forced)
            missing[series.file] += [(series, span) for span in spans if span.file is None]
        jobs = {}
        for file, batches in missing.items():
            count = min(self._job_count(sum(s.stop - s.start for _, s in batches)), len(batches))
            for index in range(count):
                job = Job(
                    plan.root,
                    plan.work,
                    plan.config.timeout,
                    plan.sources[file],
                    batches[index::count],
                )
                jobs[f"{file.stem}-{index + 1}-{self._token}"] = job
        return jobs

    def _job_count(self, fits: int) -> int:
        if self.plan.config.job_size or self._workflow.non_local_exec:
            return math.ceil(fits / (self.plan.config.job_size or CLUSTER_JOB_SIZE))
        cores = self._workflow.resource_settings.cores or 1
        return int(min(cores, math.ceil(fits / FITS_WORTH_A_PROCESS)))

    def start(self) -> None:
        """Save the orders of this run, and stop it at once if a plugin or data set is at fault."""
        if self._lock is None:
            sys.exit(f"smoothbench: another run is writing to {self.folder}; wait until it ends")
        with store.lock(self.work / "publish.lock"):
            # Deleting the orders of a killed run stops the jobs that outlived it.
            for name in ["orders", *(["batches", "problems"] if self._forced else [])]:
                shutil.rmtree(self.work / name, ignore_errors=True)
            store.save(self.plan_file, self.plan)
            for name, job in self.jobs.items():
                store.save(self.work / "orders" / f"{name}.job", job)
        laid_out = all((self.work / "problems" / key).exists() for key in self.plan.problems)
        if self.jobs or not laid_out:
            log = self.folder / "logs" / "simulate.log"
            if subprocess.run([*STEP, "simulate", self.plan_file, log]).returncode:
                sys.exit(1)

    def finish(self) -> None:
        if (self.work / f"collected-{self.plan.results_key}").exists():
            print((self.work / "verdict.txt").read_text("utf-8"), file=sys.stderr)
            print(f"The results are in {self.folder}", file=sys.stderr)
