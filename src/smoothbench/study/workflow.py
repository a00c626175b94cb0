"""What the Snakefile asks: which files the study has, and which of its jobs are due."""

import logging
import math
import os
import pickle
import re
import sys
import uuid
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from smoothbench.reporting import catalog
from smoothbench.study import StudyError, config
from smoothbench.study.columns import tidy_files
from smoothbench.study.config import reading
from smoothbench.study.config.planning import planned
from smoothbench.study.plan import Plan, plugin_of
from smoothbench.study.runtime import analyses, console, due, flags, receipts, steps, store
from smoothbench.study.runtime.reads import Disk
from smoothbench.study.simulation.fitting import FITS_WORTH_A_PROCESS

MOST_THREADS = 8  # of one job
_OUTER_RUN = os.environ.get(steps.RUN)  # set where a run has started this process, as on a node
# Snakemake's API may make many runs in one process, and a run may have many studies as modules.
_RUNS: dict[int, tuple[str, object]] = {}  # with the workflow, lest another be given its id
_LOCKS: dict[Path, IO[bytes]] = {}


class Study:
    """One run of Snakemake on one results folder.

    Snakemake reads the Snakefile again on a cluster's nodes. There the saved plan is taken, so that
    an edit to the config cannot change a run that is under way.
    """

    def __init__(self, workflow: Any, settings: Mapping[str, Any], logger: logging.Logger) -> None:
        self._root = Path(str(workflow.current_basedir)).resolve()
        self._is_module = self._root != Path(workflow.basedir).resolve()
        self._flags, self._is_busy = flags.command_line(), False
        try:
            self._plan = plan = self._open(workflow, settings)
        except (StudyError, OSError) as error:
            sys.exit(f"smoothbench: {error}")
        if self._flags.dry_run:
            print(console.fits_to_make(self._fits_by_method()), file=sys.stderr)
        elif plan.has_console and not self._flags.verbose:
            logger.addFilter(partial(console.is_worth_showing, plan.path(".work/faults")))

        self.keeps_curves = plan.keep_curves
        self.documents = [f"{self.folder}/{name}" for name in catalog.DOCUMENTS]
        self.tidy_files = [f"{self.folder}/provenance.json"]
        for exhibit in plan.grids:
            folder = f"{self.folder}/exhibits/{exhibit}" if exhibit else self.folder
            self.tidy_files += [f"{folder}/{name}.csv" for name in tidy_files([], bool(exhibit))]
        self.step = ["env", "PYTHONHASHSEED=0", sys.executable, "-Pm", steps.__name__, self.folder]
        self.caption_template = str(Path(__file__).with_name("caption.rst"))
        self.captions = analyses.Captions(plan)
        self._analyses = analyses.of(plan)
        # Only the names that an analysis gives or gave, so that a user's own file is no match.
        stems = {analysis.stem for analysis in self._analyses.values()} | plan.measures.keys()
        for record in plan.path(catalog.RECORDS).rglob("*.json"):
            stems |= {Path(file).stem for file in catalog.read_record(record).get("files", ())}
        stem = f"({'|'.join(map(re.escape, sorted(stems)))})"
        self.tables_and_figures = (
            rf"tables/{stem}\.(tex|md|csv)|figures/{stem}(-\d+)?\.(pdf|png|csv)"
        )

    def _open(self, workflow: Any, settings: Mapping[str, Any]) -> Plan:
        """The plan of this run. The first to read the Snakefile takes the folder and saves it."""
        files = [Path(file) for file in workflow.configfiles]
        sources: list[reading.Source] = [*files]
        if self._is_module:
            sources, overrides = [settings] if settings else [], {}
        else:
            overrides = flags.overrides(settings, files, self._flags.config)
        name = reading.validated(reading.merged(self._root, sources, overrides)).name
        self.folder = f"results/{name}"
        work = Path(self.folder, ".work").absolute()
        run = _OUTER_RUN or _RUNS.setdefault(id(workflow), (uuid.uuid4().hex, workflow))[0]
        os.environ[steps.RUN] = run
        if (work / "run").exists() and (work / "run").read_text() == run:
            return steps.saved_plan(self.folder)

        plan = planned(self._root, work.parent, config.load(self._root, sources, overrides))
        if work in _LOCKS:
            _LOCKS.pop(work).close()
        try:
            _LOCKS[work] = store.lock(work / "run.lock", wait=False)
        except BlockingIOError:
            # A dry run of the same study may look on. `start` refuses any other.
            running, self._is_busy = steps.saved_plan(self.folder), True
            if (running.keys, running.config) != (plan.keys, plan.config):
                self.start()
            return running
        store.write(work / "run", run)  # which stops the jobs that outlived a killed run
        for file in "progress", "faults":
            (work / file).unlink(missing_ok=True)
        plan.run, plan.conda_prefix = run, os.environ.get("CONDA_PREFIX", "")
        plan.has_console = not (self._is_module or self._flags.no_hooks)
        forced_files = [word.removeprefix(f"{self.folder}/") for word in self._flags.forced]
        plan.forced = due.forced(plan, self._is_forced, forced_files)
        changes = set(due.mark(plan).values()) - {None, receipts.NOT_RUN, receipts.CUT_SHORT}
        if changes and self._flags.report and not self._flags.report_after_run:
            raise StudyError(f"{min(map(str, changes))}; run the study before its --report")
        with store.replacing(work / "plan") as saved:
            pickle.dump(plan, saved, protocol=4)
        return plan

    def _is_forced(self, rule: str) -> bool:
        name = rf"(\w+_)?{rule}" if self._is_module else rule  # a module's rules may have a prefix
        return self._flags.forceall or any(re.fullmatch(name, word) for word in self._flags.forced)

    def _fits_by_method(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for job, count in self._plan.to_fit.items():
            counts[plugin_of(job)] += count
        return +counts

    def due(self, job: str) -> str:
        """A file that is new, and says why, if the job must run."""
        return f"{self.folder}/{due.FOLDER}/{job}"

    def due_for_file(self, wildcards: Any) -> str:
        owner = catalog.owner(self._analyses, wildcards.file)
        return self.due(f"analyses/{owner.name}" if owner else "analysis")

    def checked(self, method: str) -> str:
        return f"{self.folder}/.work/checked/{method}"

    def other_checks(self, method: str) -> list[str]:
        others = set(map(plugin_of, self._plan.jobs)) - {method}
        return [self.checked(other) for other in sorted(others)]

    def fit_outputs(self) -> list[str]:
        return [f"{self.folder}/{receipts.of_fits(job)}" for job in self._plan.jobs]

    def makers_of_block(self, wildcards: Any) -> list[str]:
        folder, makers = wildcards.block.rpartition("/")[0], [receipts.DRAWS]
        for job, batches in self._plan.jobs.items():
            if any(batch.cell.folder == folder for batch in batches):
                makers.append(receipts.of_fits(job))
        return [f"{self.folder}/{name}" for name in makers]

    def environment(self, wildcards: Any) -> str | None:
        """methods/<name>.yaml, for a job of that method. Others run where Snakemake does."""
        file = self._plan.environments.get(wildcards.get("method", ""))
        return str(self._root / file) if file else None

    def threads(self, job: str) -> int:
        """As many as the job can keep busy. Snakemake gives no more than it has."""
        rule, _, name = job.partition("/")
        if rule == "fit":
            worth = math.ceil(self._plan.to_fit[name] / FITS_WORTH_A_PROCESS)
            return max(min(worth, len(self._plan.jobs[name]), MOST_THREADS), 1)
        return MOST_THREADS if rule == "analysis" else min(len(self._plan.draws()), MOST_THREADS)

    def start(self) -> None:
        if self._is_busy:
            sys.exit(f"smoothbench: another run is writing to {self.folder}; wait until it ends")
        self._bar = console.Bar(self._plan.path(".work/progress"), self._fits_by_method().total())

    def finish(self, failed: bool = False) -> None:
        self._bar.close()
        verdict, faults = self._plan.path(".work/verdict.txt"), self._plan.path(".work/faults")
        if not receipts.why_stale(self._plan, receipts.MEASURED, Disk(self._root)):
            print(f"{verdict.read_text('utf-8')}The results are in {self.folder}", file=sys.stderr)
        if failed and faults.exists():
            print(*dict.fromkeys(faults.read_text("utf-8").splitlines()), sep="\n", file=sys.stderr)
