"""A job: fit one plugin to a list of batches, and store each as it finishes."""

import os
import platform
import re
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from smoothbench.fit import NotApplicable
from smoothbench.study import StudyError, store
from smoothbench.study.applications import Observed
from smoothbench.study.clock import Clock
from smoothbench.study.contract import Method, diagnose, load_plugin
from smoothbench.study.isolation import Lost, isolated
from smoothbench.study.measures import Batch, Outcome, measure
from smoothbench.study.scenarios import Simulated


@dataclass(frozen=True)
class Series:
    """The calls of one method on one problem. `key` hashes all that their results depend on."""

    key: str
    file: Path
    options: dict[str, Any]
    problem: str
    count: int
    with_path: bool
    title: str


@dataclass(frozen=True)
class Job:
    """`sources` holds the code as it was when the keys were made."""

    root: Path
    work: Path
    timeout: float
    sources: dict[Path, str]
    batches: list[tuple[Series, store.Span]]


def attempt(method: Method, problem: Simulated | Observed, call: int, with_path: bool) -> Outcome:
    """One fit and its measures. Raises whatever the method raises."""
    x, y = problem.data(call)
    tuned = method.tune(x, y, problem.entropy, call)
    if isinstance(problem, Observed):
        return problem.measure(call, tuned)
    return measure(problem, y, tuned if with_path else tuned._replace(path=()), example=call == 1)


def run(order: Path, log: Path) -> None:
    job: Job = store.load(order)
    clock = Clock(job.timeout, job.work / "compile.lock")
    file = job.batches[0][0].file
    # Before the fork, so that a new worker need not import again after a crash or a time-out.
    shared = load_plugin(job.root, file, clock) if file.suffix == ".py" else None
    plugin = lru_cache(1)(lambda: shared or load_plugin(job.root, file, clock))

    @lru_cache(1)
    def set_up(index: int) -> tuple[Method, Simulated | Observed]:
        problem = store.load(job.work / "problems" / series[index].problem)
        return Method(plugin(), series[index].options, clock), problem

    def work(task: tuple[int, int]) -> Outcome:
        index, call = task
        method, problem = set_up(index)
        try:
            return attempt(method, problem, call, series[index].with_path)
        except BaseException as error:
            if not isinstance(error, NotApplicable):
                print(f"{series[index].title} {call}:", traceback.format_exc(), file=sys.stderr)
            return Outcome(*diagnose(error, job.root))

    series = list({one.key: one for one, _ in job.batches}.values())
    position = {one.key: index for index, one in enumerate(series)}
    tasks = [(position[one.key], i) for one, span in job.batches for i in range(*span[:2])]
    here = machine()
    with closing(isolated(work, tasks, clock, log)) as answers:
        results = _with_progress(answers, len(tasks), order.stem.rpartition("-")[0])
        for one, span in job.batches:
            batch = Batch(here)
            for result in islice(results, span.stop - span.start):
                batch.add(Outcome(*result) if isinstance(result, Lost) else result)
            check_unchanged(job.sources)
            timed_out = any(outcome.status == "timeout" for outcome in batch.outcomes)
            folder = job.work / "batches" / one.key
            store.save(store.batch_file(folder, span, job.timeout if timed_out else None), batch)
            if not order.exists():
                raise StudyError("this job belongs to a run that a newer one has replaced")


def check_unchanged(sources: dict[Path, str]) -> None:
    """Results of edited code must not be stored under the key of the old code."""
    for path, sha in sources.items():
        if not path.exists() or store.file_hash(path) != sha:
            raise StudyError(f"{path} changed during the run; start the run again")


def machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return f"{model[1] if model else platform.processor()}, {os.cpu_count()} CPUs, {system}"


def _with_progress(results: Iterator[Any], total: int, name: str) -> Iterator[Any]:
    start, due = time.monotonic(), 10.0
    for done, result in enumerate(results, 1):
        if (elapsed := time.monotonic() - start) > due:
            due = elapsed + max(10, elapsed / 10)
            left = elapsed * (total - done) / done
            print(f"{name}: {done:,} of {total:,} fits, about {left:,.0f} s left", file=sys.stderr)
        yield result
