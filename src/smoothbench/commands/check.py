"""`smoothbench check`: try a plugin on a few small problems, as a study would call it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from smoothbench.commands.init import study_root
from smoothbench.study import StudyError, plugins
from smoothbench.study.config.reading import parse
from smoothbench.study.plan import Choice
from smoothbench.study.plugins.calling import Plugin
from smoothbench.study.plugins.contract import Method, diagnose, load_method
from smoothbench.study.runtime.clock import Clock
from smoothbench.study.runtime.isolation import Lost, isolated
from smoothbench.study.runtime.reads import RECORDER
from smoothbench.study.simulation import GRID
from smoothbench.study.simulation.draws import check_uses_truth, design_points, repeatable
from smoothbench.study.simulation.measures import Chunk, Measure
from smoothbench.study.simulation.outcomes import Outcome, attempt, has_failed

N, SIGMA = 128, 0.3
X = (np.arange(N) + 0.5) / N
EVEN = "evenly spaced x"

Lines = Iterator[tuple[str, str]]  # each a verdict and its text


def check(file: Path, options_text: str, timeout: float) -> None:
    """Print what works, and raise a StudyError if anything does not."""
    file = file.parent.resolve() / file.name
    if not file.is_file() or file.suffix.lower() not in (".py", ".r"):
        raise StudyError(f"{file} is not a Python or R file")
    if not timeout > 0:
        raise StudyError("--timeout must be above 0")
    folder = file.parents[1] if file.parent.name == "optional" else file.parent
    try:
        root = study_root(file.parent)
    except StudyError:  # a file on its own
        root = folder.parent if folder.name in plugins.VERBS else file.parent
    choice = Choice(str(file.relative_to(root)), parse(options_text, "--options"))
    RECORDER.start(root, [])  # which also drops stale bytecode
    with tempfile.TemporaryDirectory() as scratch:
        clock, log = Clock(timeout), Path(scratch, "log")
        if folder.name in _CHECKS:
            lines = _apart(partial(_CHECKS[folder.name], root, choice), choice, clock, log)
        else:
            lines = _method(root, choice, clock, log)
        faults = 0
        for verdict, text in lines:
            print(f"{verdict:<5} {text}")
            faults += verdict == "FAIL"
    if faults:
        raise StudyError(f"{choice.file} does not meet the contract")


def _apart(lines: Callable[[], Lines], choice: Choice, clock: Clock, log: Path) -> Lines:
    """Run a check in a process that the time-out can stop."""

    def work(_: None) -> list[tuple[str, str]] | StudyError:
        clock.restart()
        try:
            return list(lines())
        except StudyError as error:
            return error

    [answer] = isolated(work, [None], clock, log)
    if isinstance(answer, Lost | StudyError):
        raise StudyError(f"{choice.file}: {answer.message}" if isinstance(answer, Lost) else answer)
    return iter(answer)


def _function(root: Path, choice: Choice) -> Lines:
    plugin = Plugin(root, choice, "f", ["rng"])
    truth = repeatable(
        plugin, lambda rng: plugin.numbers("f", len(GRID), GRID, **dict.fromkeys(plugin.takes, rng))
    )
    yield (
        "ok",
        f"on [0, 1], f runs from {truth.min():.3g} to {truth.max():.3g}, sd {truth.std():.3g}",
    )


def _design(root: Path, choice: Choice) -> Lines:
    plugin = Plugin(root, choice, "draw", [])
    x = repeatable(plugin, partial(design_points, plugin, N))
    is_fixed = np.array_equal(x, design_points(plugin, N, np.random.default_rng(1)))
    kind = "a fixed design" if is_fixed else "a random design, drawn afresh for each replicate"
    yield "ok", f"{kind}: {len(np.unique(x))} distinct x of {N}, from {x[0]:.3g} to {x[-1]:.3g}"


def _noise(root: Path, choice: Choice) -> Lines:
    plugin = Plugin(root, choice, "draw", [])
    truth = 0.5 + 0.4 * np.sin(2 * np.pi * GRID)  # also fit to be a rate or a probability
    data = GRID, truth, SIGMA
    draw = partial(plugin.numbers, "draw", len(GRID))
    repeatable(plugin, lambda rng: draw(rng, *data))
    check_uses_truth(plugin, {"x": GRID, "truth": truth, "sigma": SIGMA})
    noise = np.array([draw(np.random.default_rng(seed), *data) - truth for seed in range(50)])
    yield (
        "ok",
        f"at sigma = {SIGMA}, y - truth has mean {noise.mean():.2g} and sd {noise.std():.2g}",
    )
    if abs(noise.mean()) > 0.25 * noise.std():
        yield "note", "y is not centred on the truth, so every method will seem biased"
    if not plugin.has("variance"):
        yield "note", "no variance: define variance(x, truth, sigma) to have the covariance df"
    elif (
        not 0.8 < np.sqrt(plugin.numbers("variance", len(GRID), *data).mean()) / noise.std() < 1.25
    ):
        yield "note", "variance(x, truth, sigma) is not the variance of these draws"


def _measure(root: Path, choice: Choice) -> Lines:
    truth, rng = np.sin(2 * np.pi * X), np.random.default_rng(0)
    data = {"x": X, "y": truth + SIGMA * rng.standard_normal(N), "truth": truth, "sigma": SIGMA}
    data |= {
        "truth_grid": np.sin(2 * np.pi * GRID),
        "truth_derivative": 2 * np.pi * np.cos(2 * np.pi * GRID),
    }
    data |= {"status": "ok", "se": np.full(N, 0.1), "df": 8.0, "residual_df": N - 8.0}
    measure = Measure(root, choice, timeout=0)
    for name, fitted in {"a close fit": 0.95 * truth, "the raw data": data["y"]}.items():
        rows = {key: np.array([value]) for key, value in (data | {"fitted": fitted}).items()}
        [value] = measure.of(Chunk(rows.get, rows.get, (0, 1)))
        yield (
            ("FAIL", f"{name}: no finite number")
            if np.isnan(value)
            else ("ok", f"{name}: {value:.3g}")
        )


_CHECKS = {"functions": _function, "designs": _design, "noises": _noise, "measures": _measure}


def _method(root: Path, choice: Choice, clock: Clock, log: Path) -> Lines:
    designs = {
        EVEN: X,
        "unevenly spaced x": np.sort(np.random.default_rng(0).random(N - 27)),
        "tied x, as in real data": np.repeat(X[::2], 2),
    }
    method = cache(
        lambda: Method(load_method(root, root / choice.file, clock), choice.options, clock)
    )

    def work(task: tuple[str, int]) -> Outcome | StudyError:
        x, replicate = designs[task[0]], task[1]
        data: dict[str, Any] = {"x": x, "truth": np.sin(2 * np.pi * x), "sigma": SIGMA}
        data["y"] = np.random.default_rng(replicate).normal(data["truth"], SIGMA)
        try:
            return attempt(method(), data.get, {"entropy": 0, "redrawn": False}, replicate, True)
        except StudyError as error:
            return error
        except BaseException as error:
            return Outcome(*diagnose(error, root))

    tasks = [(EVEN, 1), (EVEN, 2), (EVEN, 1), *((name, 1) for name in list(designs)[1:])]
    outcomes: list[Outcome] = []
    with closing(isolated(work, tasks, clock, log)) as answers:
        for (design, _), answer in zip(tasks, answers, strict=True):
            if isinstance(answer, StudyError):
                raise answer
            outcomes.append(
                outcome := Outcome(answer.status, answer.message)
                if isinstance(answer, Lost)
                else answer
            )
            if has_failed(outcome.status):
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
        if np.array_equal(first.values["fitted"], again.values["fitted"]):
            yield "ok", "the same data give the same fit"
        else:
            advice = "draw random numbers from an argument `rng`, and keep no state between fits"
            yield "FAIL", f"the same data gave two different fits: {advice}"
        yield from _notes(first.values)


def _notes(values: dict[str, Any]) -> Lines:
    share, milliseconds = values["mse"] / SIGMA**2, 1000 * values["cpu_seconds"]
    yield "", f"a sine at n = {N}: {milliseconds:.2g} ms a fit, MSE {share:.2g} of the raw data's"
    if share >= 1:
        yield "note", "that is no better than y itself; are the fitted values in the order of x?"
    for name, advice in {
        "df": "no df: return Fit(fitted, df=...) to have it reported",
        "se": "no band: return Fit(fitted, se=...) to have its coverage measured",
        "mse_oracle": "no path: define path(x, y) to get oracle tuning and MSE against df",
    }.items():
        if values.get(name) is None:
            yield "note", advice
