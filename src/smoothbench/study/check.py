"""`smoothbench check`: try a plugin on a few small problems, as a study would call it."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from smoothbench.study import StudyError, configure, scenarios
from smoothbench.study.clock import Clock
from smoothbench.study.contract import Method, diagnose, load_plugin
from smoothbench.study.dependencies import Scanner
from smoothbench.study.isolation import Lost, isolated
from smoothbench.study.jobs import attempt
from smoothbench.study.measures import Outcome
from smoothbench.study.scaffold import study_root
from smoothbench.study.simulate import drop_stale_caches

N, SIGMA = 128, 0.3
EVEN = "evenly spaced x"


def check(file: Path, options_text: str, timeout: float) -> None:
    """Print what works, and raise a StudyError if anything does not."""
    file = file.parent.resolve() / file.name
    if not file.is_file() or file.suffix.lower() not in (".py", ".r"):
        raise StudyError(f"{file} is not a Python or R file")
    if not timeout > 0:
        raise StudyError("--timeout must be above 0")
    options = configure.parse(options_text, "--options")
    try:
        root = study_root(file.parent)
    except StudyError:  # a file on its own
        root = file.parent.parent if file.parent.name in ("methods", "functions") else file.parent
    drop_stale_caches([Scanner(root).of(file).files])
    if file.parent == root / "functions":
        x = scenarios.grid(np.random.default_rng(0), 1000)
        truth = scenarios.true_values(root, scenarios.Choice(file.stem, options), x)
        print(f"ok    f runs from {truth.min():.3g} to {truth.max():.3g}, sd {truth.std():.3g}")
        return
    faults = 0
    for verdict, text in _check_method(root, file, options, timeout):
        print(f"{verdict:<5} {text}")
        faults += verdict == "FAIL"
    if faults:
        raise StudyError(f"{file.relative_to(root)} does not meet the contract")


def _problems() -> dict[str, scenarios.Simulated]:
    rng = np.random.default_rng(0)
    designs = {
        EVEN: scenarios.grid(rng, N),
        "unevenly spaced x": np.sort(scenarios.uniform(rng, N - 27)),
        "tied x, as in real data": np.repeat(scenarios.grid(rng, N // 2), 2),
    }
    noise = scenarios.Choice("gaussian", {})
    return {
        name: scenarios.Simulated(x, np.sin(2 * np.pi * x), SIGMA, np.full(len(x), SIGMA), noise, 0)
        for name, x in designs.items()
    }


def _check_method(
    root: Path, file: Path, options: dict[str, Any], timeout: float
) -> Iterator[tuple[str, str]]:
    clock, problems = Clock(timeout), _problems()
    method = cache(lambda: Method(load_plugin(root, file, clock), options, clock))

    def work(task: tuple[str, int]) -> Outcome | StudyError:
        try:
            return attempt(method(), problems[task[0]], task[1], with_path=True)
        except StudyError as error:
            return error
        except BaseException as error:
            return Outcome(*diagnose(error, root))

    tasks = [(EVEN, 1), (EVEN, 2), (EVEN, 1), *((name, 1) for name in list(problems)[1:])]
    outcomes: list[Outcome] = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(isolated(work, tasks, clock, Path(scratch, "log"))) as answers,
    ):
        for (design, _), answer in zip(tasks, answers, strict=True):
            if isinstance(answer, StudyError):
                raise answer
            outcome = Outcome(*answer) if isinstance(answer, Lost) else answer
            outcomes.append(outcome)
            if outcome.failed:
                yield "FAIL", f"{design}: {outcome.status}: {outcome.message}"
                if design == EVEN:
                    return
            elif design != EVEN or len(outcomes) == 1:
                yield (
                    ("ok", design)
                    if outcome.status == "ok"
                    else ("n/a", f"{design}: {outcome.message}")
                )
    first, _, again, *_ = outcomes
    if first.status == again.status == "ok":
        if np.array_equal(first.arrays["fitted"], again.arrays["fitted"]):
            yield "ok", "the same data give the same fit"
        else:
            advice = "draw random numbers from an argument `rng`, and keep no state between fits"
            yield "FAIL", f"the same data gave two different fits: {advice}"
        yield from _notes(first.values)


def _notes(values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    share, milliseconds = values["mse"] / SIGMA**2, 1000 * values["cpu_seconds"]
    yield "", f"a sine at n = {N}: {milliseconds:.2g} ms a fit, MSE {share:.2g} of the raw data's"
    if share >= 1:
        yield "note", "that is no better than y itself; are the fitted values in the order of x?"
    for measure, advice in {
        "df": "no df: return Fit(fitted, df=...) to have it reported",
        "coverage": "no band: return Fit(fitted, se=...) to have its coverage measured",
        "mse_oracle": "no path: define path(x, y) to get oracle tuning and MSE against df",
    }.items():
        if values.get(measure) is None:
            yield "note", advice
