"""What the Snakefile asks: which files the study has, and which of its jobs are due."""

import argparse
import json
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
from typing import Any

from smoothbench.reporting import catalog
from smoothbench.study import StudyError, config
from smoothbench.study.columns import tidy_files
from smoothbench.study.config import reading
from smoothbench.study.config.planning import planned
from smoothbench.study.plan import Plan
from smoothbench.study.runtime import analyses, console, receipts, steps, store
from smoothbench.study.runtime.reads import Disk
from smoothbench.study.simulation.fitting import FITS_WORTH_A_PROCESS, missing

MOST_THREADS = 8  # of one job
LONG_AGO = 1e9, 1e9  # the time stamps of a file that is to trigger nothing


class Study:
    """One run of Snakemake on one results folder.

    Snakemake reads the Snakefile again on a cluster's nodes. There the saved plan is taken, so that
    an edit to the config cannot change a run that is under way.
    """

    def __init__(self, workflow: Any, settings: Mapping[str, Any], logger: logging.Logger) -> None:
        self._root = Path(str(workflow.current_basedir)).absolute()
        self._flags = _command_line()
        self._is_busy = False
        self._is_module = is_module = self._root != Path(workflow.basedir).absolute()
        try:
            given = (
                ([settings] if settings else [], {})
                if is_module
                else self._given(workflow, settings)
            )
            self.folder = f"results/{reading.validated(reading.merged(self._root, *given)).name}"
            self._work = Path(self.folder, ".work").absolute()
            run = os.environ.setdefault(steps.RUN, uuid.uuid4().hex)
            if (self._work / "run").exists() and (self._work / "run").read_text() == run:
                self._plan: Plan = self._saved_plan()
            else:
                self._begin(
                    planned(self._root, self._work.parent, config.load(self._root, *given)), run
                )
        except (StudyError, OSError) as error:
            sys.exit(f"smoothbench: {error}")
        if self._flags.dry_run:
            print(console.fits_to_make(self._fits_by_method()), file=sys.stderr)
        elif not (is_module or self._flags.talkative):
            logger.addFilter(partial(console.is_worth_showing, self._work / "faults"))

        plan = self._plan
        self.keeps_curves: bool = json.loads(plan.config)["keep_curves"]
        self.documents = [f"{self.folder}/{name}" for name in catalog.DOCUMENTS]
        self.tidy_files = [f"{self.folder}/provenance.json"] + [
            f"{self.folder}/{f'exhibits/{exhibit}/' if exhibit else ''}{name}.csv"
            for exhibit in plan.grids
            for name in tidy_files(exhibit=bool(exhibit))
        ]
        self.step = ["env", "PYTHONHASHSEED=0", sys.executable, "-Pm", steps.__name__, self.folder]
        self.caption_template = str(Path(__file__).with_name("caption.rst"))
        self.captions = analyses.Captions(plan)
        self._analyses = analyses.of(plan)
        # Only the names that an analysis can give, so that a user's own figures/x.png is no match.
        stems = {analysis.stem for analysis in self._analyses.values()} | plan.measures.keys()
        names = "|".join(map(re.escape, sorted(stems)))
        self.tables_and_figures = (
            rf"tables/({names})\.(tex|md|csv)|figures/({names})(-\d+)?\.(pdf|png|csv)"
        )

    def _given(
        self, workflow: Any, settings: Mapping[str, Any]
    ) -> tuple[list[reading.Source], dict[str, Any]]:
        """The config files and the overrides, which Snakemake has merged in a way of its own."""
        files = [Path(file) for file in workflow.configfiles]
        overrides = reading.overrides_in(settings, files)
        for key, _, text in (word.partition("=") for word in self._flags.config):
            if text == "{}":
                overrides[key] = {}
            if (
                key == "name"
                and type(name := settings.get(key)) in (int, float)
                and str(name) != text
            ):
                raise StudyError(
                    f"Snakemake reads name={text} as the number {name}; add a letter to it"
                )
        return [*files], overrides

    def _saved_plan(self) -> Plan:
        plan: Plan = pickle.loads((self._work / "plan").read_bytes())
        return plan

    def _begin(self, plan: Plan, run: str) -> None:
        """Take the results folder, mark the jobs that are due, and save the plan for them."""
        try:
            self._lock = store.lock(self._work / "run.lock", wait=False)
        except BlockingIOError:
            # A dry run of the same study may look on. `start` refuses any other.
            self._plan, self._is_busy = self._saved_plan(), True
            if (self._plan.keys, self._plan.config) != (plan.keys, plan.config):
                self.start()
            return
        self._plan = plan
        plan.run, plan.conda_prefix = run, os.environ.get("CONDA_PREFIX", "")
        plan.forced = self._forced()
        store.write(self._work / "run", run)  # which stops the jobs that outlived a killed run
        plan.has_console = not self._is_module
        for name in "progress", "faults":
            (self._work / name).unlink(missing_ok=True)
        for job, reason in self._reasons().items():
            stamp = Path(self.due(job))
            if reason or not stamp.exists():
                store.write(stamp, f"{reason or 'nothing has changed'} (run {run})\n")
            if not reason:
                os.utime(stamp, LONG_AGO)
        with store.replacing(self._work / "plan") as file:
            pickle.dump(plan, file, protocol=4)

    def _forced(self) -> set[str]:
        """The receipts of the jobs that must not take what is stored. Snakemake tells no job."""
        flags, plan = self._flags, self._plan
        asked = [*flags.forcerun, *(flags.others if flags.force else [])]

        def is_named(rule: str) -> bool:  # a module's rules may have a prefix
            return flags.forceall or any(re.fullmatch(rf"(\w+_)?{rule}", word) for word in asked)

        fits = set(map(receipts.of_fits, plan.jobs))
        forced = {name for name in fits if f"{self.folder}/{name}" in asked}
        if is_named("simulate") or f"{self.folder}/{receipts.DRAWS}" in asked:
            forced |= {receipts.DRAWS, *fits}
        forced |= fits if is_named("fit") else set()
        return forced | set(
            map(receipts.of_analysis, analyses.of(plan) if is_named("analysis") else ())
        )

    def _reasons(self) -> dict[str, str | None]:
        """Why each job is due, or None. Also counts the fits to make."""
        plan, disk = self._plan, Disk(self._root)
        measure = receipts.why_stale(plan, receipts.MEASURED, disk)
        reasons = {"measure": measure, "simulate": receipts.why_stale(plan, receipts.DRAWS, disk)}
        # Curves that are not kept are not missed, until something needs them.
        is_done = not (measure or json.loads(plan.config)["keep_curves"] or plan.forced)
        for job in plan.jobs:
            reason = None if is_done else receipts.why_stale(plan, receipts.of_fits(job), disk)
            check = f"check/{job.rpartition('-')[0]}"
            reasons |= {f"fit/{job}": reason, check: reason or reasons.get(check)}
            plan.to_fit[job] = (
                sum(len(span) for _, span in missing(plan, job, disk)) if reason else 0
            )
        reasons["simulate"] = None if is_done else reasons["simulate"]
        described = plan.path("config.json")
        is_same = described.exists() and described.read_bytes() == plan.config.encode()
        reasons["describe"] = None if is_same else "the config has changed"
        for name, analysis in analyses.of(plan).items():
            reasons[f"analyses/{name}"] = analyses.why_stale(plan, analysis, disk)
        due = (
            f"{job}: {why}" for job, why in reasons.items() if why and job.startswith("analyses/")
        )
        reasons["analysis"] = next(due, None)
        return reasons | {"report": receipts.why_stale(plan, receipts.REPORT, disk)}

    def _fits_by_method(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for job, count in self._plan.to_fit.items():
            counts[job.rpartition("-")[0]] += count
        return +counts

    def due(self, job: str) -> str:
        """A file that is new, and says why, if the job must run."""
        return f"{self.folder}/.work/due/{job}"

    def checked(self, method: str) -> str:
        return f"{self.folder}/.work/checked/{method}"

    def other_checks(self, method: str) -> list[str]:
        others = {job.rpartition("-")[0] for job in self._plan.jobs} - {method}
        return [self.checked(other) for other in sorted(others)]

    def due_for_file(self, wildcards: Any) -> str:
        owner = catalog.owner(self._analyses, wildcards.file)
        return self.due(f"analyses/{owner.name}" if owner else "analysis")

    def fit_outputs(self, folder: str | None = None) -> list[str]:
        """The outputs of all fit jobs, or of those that write to one folder of curves."""
        jobs = self._plan.jobs.items()
        wanted = [
            job for job, work in jobs if folder is None or any(c.folder == folder for c, _ in work)
        ]
        return [f"{self.folder}/{receipts.of_fits(job)}" for job in wanted]

    def makers_of_block(self, wildcards: Any) -> list[str]:
        return [
            f"{self.folder}/{receipts.DRAWS}",
            *self.fit_outputs(wildcards.block.rpartition("/")[0]),
        ]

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
        self._bar = console.Bar(self._work / "progress", self._fits_by_method().total())

    def finish(self, failed: bool = False) -> None:
        self._bar.close()
        if not receipts.why_stale(self._plan, receipts.MEASURED, Disk(self._root)):
            print((self._work / "verdict.txt").read_text("utf-8"), end="", file=sys.stderr)
            print(f"The results are in {self.folder}", file=sys.stderr)
        if failed and (faults := self._work / "faults").exists():
            print(*dict.fromkeys(faults.read_text("utf-8").splitlines()), sep="\n", file=sys.stderr)


def _command_line() -> argparse.Namespace:
    """The few of Snakemake's flags that the study must know of."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("--dry-run", "--dryrun", "-n", action="store_true")
    parser.add_argument("--forceall", "-F", action="store_true")
    parser.add_argument("--force", "-f", action="store_true")
    parser.add_argument("--forcerun", "-R", nargs="*", default=[])
    parser.add_argument("--config", "-C", nargs="*", default=[])
    parser.add_argument(
        "--verbose", "--printshellcmds", "-p", action="store_true", dest="talkative"
    )
    parser.add_argument("--logger", dest="talkative", default=False)
    # These only so that they can be run together with the others, as in -kF or -Fc8.
    parser.add_argument("-k", "-t", action="store_true")
    parser.add_argument("-c", "-j", "-q", "-s", "-d", "-T", nargs="?")
    flags, others = parser.parse_known_args()
    flags.others = others
    return flags
