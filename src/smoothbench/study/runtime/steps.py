"""The command behind every rule: `python -m <this> RESULTS RULE CORES LOG [WILDCARD]`.

Each rule imports what it needs only once the recorder listens, so that its record is whole.
"""

import contextlib
import gc
import os
import pickle
import sys
from pathlib import Path

from smoothbench.study import StudyError
from smoothbench.study.plan import Plan, plugin_of
from smoothbench.study.runtime.reads import RECORDER, Disk

RUN = "SMOOTHBENCH_RUN"  # the variable that tells the jobs of one run from those of another
THREAD_POOLS = "OMP OPENBLAS MKL GOTO NUMEXPR NUMBA RAYON"


def saved_plan(folder: str) -> Plan:
    plan: Plan = pickle.loads(Path(folder, ".work/plan").read_bytes())
    return plan


def main() -> None:
    folder, rule, cores, log, *wildcard = sys.argv[1:]
    # A job's cores go to separate fits. Threads within a fit could change its last digits.
    os.environ |= {f"{pool}_NUM_THREADS": "1" for pool in THREAD_POOLS.split()}
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    log_file, faults = Path(log).absolute(), None
    try:
        log_file.touch()
        plan = saved_plan(folder)
        if plan.run != os.environ.get(RUN):
            raise StudyError("this job belongs to a run that a newer one has replaced")
        faults = plan.path(".work/faults") if plan.has_console else None
        _run(plan, rule, int(cores), log_file, "".join(wildcard))
    except (StudyError, OSError, KeyboardInterrupt) as error:
        message = f"smoothbench: {str(error) or 'interrupted; the same command goes on from here'}"
        with contextlib.suppress(OSError):  # the disk may be full
            for path in filter(None, [log_file, faults]):
                with path.open("a", encoding="utf-8") as file:
                    print(message, file=file)
            if faults:  # the run prints them last, wherever their jobs ran
                sys.exit(1)
        sys.exit(message)


def _run(plan: Plan, rule: str, cores: int, log: Path, wildcard: str) -> None:
    if rule in ("check", "fit"):
        _enter_environment(plan, wildcard if rule == "check" else plugin_of(wildcard))
    os.chdir(plan.root)  # plugins name their files from there
    reads_results = rule in ("analysis", "table_or_figure", "report")
    outputs = [".work", "logs", "tables", "figures", *["analyses"] * (rule != "report")]
    RECORDER.start(
        Path(plan.root), [plan.path(name) for name in (outputs if reads_results else [""])]
    )

    if rule in ("check", "fit"):
        from smoothbench.study.simulation import fitting

        if rule == "fit":
            fitting.fit(plan, wildcard, cores, log)
        else:
            fitting.check(plan, wildcard, log)
    elif rule == "simulate":
        from smoothbench.study.simulation.draws import simulate

        simulate(plan, cores, log)
    elif rule == "measure":
        from smoothbench.study.simulation.tidy import measure

        measure(plan)
    elif rule == "describe":
        aside = plan.path(".work/config.json")
        aside.write_text(plan.config, "utf-8")
        aside.replace(plan.path("config.json"))
    elif rule == "stored_block":
        from smoothbench.study.runtime.receipts import check_block

        check_block(plan, wildcard, Disk(Path(plan.root)))
    else:
        from smoothbench.study.runtime import analyses

        gc.set_threshold(50_000)  # imports and figures make many objects, and little garbage
        if rule == "analysis":
            analyses.analyse(plan, list(analyses.of(plan).values()), cores, log)
        elif rule == "table_or_figure":
            analyses.make_file(plan, wildcard, log)
        elif rule == "report":
            analyses.report(plan)
        else:
            analyses.verdict(plan)


def _enter_environment(plan: Plan, plugin: str) -> None:
    """For a method with a conda environment, go on in the Python of that environment."""
    RECORDER.in_conda = plugin in plan.environments
    prefix = os.environ.get("CONDA_PREFIX", "")
    if not RECORDER.in_conda or prefix == plan.conda_prefix:
        return  # without --sdm conda, its stored fits still serve
    is_python = plan.jobs[f"{plugin}-1"][0].cell.method.file.endswith(".py")
    if is_python and not Path(sys.prefix).samefile(prefix):
        python = Path(prefix, "bin", "python")
        if not python.exists():
            raise StudyError(f"{plan.environments[plugin]} must list python and numpy")
        starter = Path(__file__).with_name("in_conda.py")
        os.execv(python, [str(python), "-s", str(starter), *sys.argv[1:]])


if __name__ == "__main__":
    main()
