"""The rule `simulate`: the draws of each scenario, and the folds of each application."""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from smoothbench.fit import Floats
from smoothbench.study import StudyError
from smoothbench.study.plan import Choice, Dataset, Draws, Plan, Recipe, digest
from smoothbench.study.plugins.calling import Plugin, load
from smoothbench.study.runtime import receipts, store
from smoothbench.study.runtime.clock import SET_UP_SECONDS, Clock
from smoothbench.study.runtime.isolation import Lost, in_lanes, isolated
from smoothbench.study.runtime.reads import RECORDER, Disk
from smoothbench.study.simulation import GRID, on_domain

# Each random part of a replicate has a stream of its own. 1 and 2 are the method's.
NOISE, DESIGN, TRUTH = 0, 3, 4
STEP = 1e-6  # of the central difference that gives the true derivative


class Sampler:
    """Draws the replicates of one scenario. Each depends on the recipe and its own number alone."""

    def __init__(self, root: Path, recipe: Recipe) -> None:
        self._recipe = recipe
        self._function = Plugin(root, recipe.function, "f", ["rng"])
        self._design = Plugin(root, recipe.design, "draw", [])
        self._noise = Plugin(root, recipe.noise, "draw", [])
        design, noise = (
            _spelt_out(recipe.design, self._design),
            _spelt_out(recipe.noise, self._noise),
        )
        function = recipe.function.stem, recipe.function.options
        identity = [recipe.seed, function, recipe.n, recipe.snr, recipe.sigma, noise, design]
        self._entropy = int(digest(identity + [recipe.domain] * (recipe.domain != (0, 1))), 16)

        rng = np.random.default_rng(int(digest(recipe.seed, design, recipe.n), 16))
        before = rng.bit_generator.state
        self._points = partial(design_points, self._design, recipe.n)
        self._x = self._points(rng)
        # A design may spawn its own generator, as scipy's Sobol does, and leave ours as it was.
        differs = not np.array_equal(self._x, self._points(self._rng(1, DESIGN)))
        self._redrawn = recipe.redraw and (differs or rng.bit_generator.state != before)
        self._random_truth = "rng" in self._function.takes
        self._setting = lru_cache(1)(self._set_up)
        self._on_grid = lru_cache(1)(self._truth_on_grid)
        repeatable(self._design, self._points)
        repeatable(self._function, lambda _: self._truth(self._x, 1))
        repeatable(self._noise, lambda _: self.replicate(1)["y"])
        check_uses_truth(self._noise, self._setting(1))

    def facts(self) -> dict[str, Any]:
        """What holds for all replicates. `undefined` has the measures that the noise rules out."""
        undefined = dict(self._noise.call("undefined")) if self._noise.has("undefined") else {}
        if not self._noise.has("variance"):
            undefined["df_cov"] = f"{self._noise.file} does not define the variance of its noise"
        return {"entropy": self._entropy, "redrawn": self._redrawn, "undefined": undefined}

    def replicate(self, number: int) -> dict[str, Any]:
        setting = self._setting(number if self._redrawn or self._random_truth else 1)
        data = self._rng(number, NOISE), setting["x"], setting["truth"], setting["sigma"]
        return setting | {"y": self._noise.numbers("draw", self._recipe.n, *data)}

    def _set_up(self, number: int) -> dict[str, Any]:
        """All but y. A redrawn design takes its level from the grid, so that replicates agree."""
        x = self._points(self._rng(number, DESIGN)) if self._redrawn else self._x
        setting: dict[str, Any] = {"x": x, "truth": self._truth(x, number)}
        curve = number if self._random_truth else 1
        fixed = (GRID, self._truth(GRID, curve)) if self._redrawn else (x, setting["truth"])
        sigma, spread = self._level(*fixed), float(np.std(fixed[1]))
        if self._noise.has("variance"):
            data = x, setting["truth"], sigma
            setting["variance"] = self._noise.numbers("variance", len(x), *data)
        return setting | {"sigma": sigma, "snr": spread / sigma} | self._on_grid(curve)

    def _level(self, x: Floats, truth: Floats) -> float:
        recipe = self._recipe
        if recipe.snr and np.ptp(truth) == 0:
            raise self._function.fault("f is constant, so give sigma in place of snr")
        if recipe.snr or recipe.sigma:
            sigma = recipe.sigma or float(np.std(truth)) / (recipe.snr or 1)
        elif self._noise.has("variance"):
            sigma = float(np.sqrt(self._noise.numbers("variance", len(x), x, truth, np.nan).mean()))
        else:
            raise self._noise.fault("with SETS_LEVEL it must define variance(x, truth, sigma)")
        if not 1e-100 < sigma < 1e100:
            raise self._function.fault(f"sigma = {sigma:g} is too extreme to square")
        return sigma

    def _truth_on_grid(self, number: int) -> dict[str, Floats]:
        """Empty if f is no function of x alone, as when it scales itself by the points it gets."""
        points = np.concatenate([self._x, GRID, GRID - STEP, GRID + STEP])
        ordered, place = np.unique(points, return_inverse=True)
        with contextlib.suppress(StudyError):
            values = self._truth(ordered, number)[place]
            at_x, (on_grid, before, after) = (
                values[: len(self._x)],
                values[len(self._x) :].reshape(3, -1),
            )
            if np.abs(at_x - self._truth(self._x, number)).max() <= 1e-9 * np.abs(values).max():
                derivative = (after - before) / (2 * STEP * np.ptp(self._recipe.domain))
                return {"truth_grid": on_grid, "truth_derivative": derivative}
        return {}

    def _truth(self, x: Floats, number: int) -> Floats:
        named = {"rng": self._rng(number, TRUTH)} if self._random_truth else {}
        return self._function.numbers("f", len(x), on_domain(x, self._recipe.domain), **named)

    def _rng(self, number: int, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._entropy, number, stream])


def design_points(design: Plugin, n: int, rng: np.random.Generator) -> Floats:
    x = np.sort(design.numbers("draw", n, rng, n))
    if x[0] < 0 or x[-1] > 1:
        raise design.fault(f"x must lie in [0, 1]; it runs from {x[0]:g} to {x[-1]:g}")
    return x


def repeatable(plugin: Plugin, draw: Callable[[np.random.Generator], Floats]) -> Floats:
    """A draw, unless the plugin has a source of chance that the study's seed does not reach."""
    first, again = (draw(np.random.default_rng(0)) for _ in range(2))
    if not np.array_equal(first, again):
        raise plugin.fault("it changes from call to call; take random numbers from an argument rng")
    return first


def check_uses_truth(noise: Plugin, setting: Mapping[str, Any]) -> None:
    """Refuse a `draw` that returns the noise alone. Counts can tie by chance, and are let pass."""
    x, truth, sigma = setting["x"], setting["truth"], setting["sigma"]
    draws = []
    with contextlib.suppress(StudyError):  # it refuses the shifted truth, and so has looked at it
        for shifted in truth, truth + sigma:
            draws.append(noise.numbers("draw", len(x), np.random.default_rng(0), x, shifted, sigma))
    if len(draws) == 2 and np.array_equal(draws[0], draws[1]) and (draws[0] % 1).any():
        raise noise.fault("y does not depend on truth; draw(rng, x, truth, sigma) must return y")


def _spelt_out(choice: Choice, plugin: Plugin) -> tuple[str, dict[str, Any]]:
    """A design or noise as it seeds the draws. Writing out a default, or 5 as 5.0, changes none."""
    options = {}
    for name, value in (plugin.defaults | choice.options).items():
        with contextlib.suppress(TypeError):  # a default that is no plain value
            options[name] = float(value) if type(value) is int else json.loads(json.dumps(value))
    return choice.stem, options


def drawn(
    root: Path, source: Recipe | Dataset, span: range, clock: Clock
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The facts and the arrays of a block of draws."""
    if isinstance(source, Dataset):
        from smoothbench.study.simulation.applications import observed

        return {"entropy": int(digest(source.seed), 16)}, observed(root, source)
    with clock:
        for choice in source.function, source.design, source.noise:
            load(root, root / choice.file)
    clock.restart()
    sampler, replicates = Sampler(root, source), []
    for number in span:
        clock.restart()
        replicates.append(sampler.replicate(number))
    arrays = {}
    for name in set(replicates[0]).intersection(*replicates):
        rows = [replicate[name] for replicate in replicates]
        arrays[name] = np.array(rows[:1] if all(row is rows[0] for row in rows) else rows)
    return sampler.facts(), arrays


def simulate(plan: Plan, cores: int, log: Path) -> None:
    root = Path(plan.root)
    disk, tasks = Disk(root), []
    for draws in plan.draws():
        rows = receipts.stored(plan, draws, disk, receipts.DRAWS)
        size = store.block_rows(draws.source.n) if isinstance(draws.source, Recipe) else draws.count
        tasks += [
            (draws, gap) for span in store.spans(draws.count, size) for gap in rows.gaps(span)
        ]

    def lane(own: Sequence[tuple[Draws, range]]) -> None:
        clock = Clock(plan.timeout)

        def store_block(task: tuple[Draws, range]) -> StudyError | OSError | None:
            draws, span = task
            try:
                facts, arrays = drawn(root, draws.source, span, clock)
                clock.restart(SET_UP_SECONDS)
                receipts.check_run(plan)
                RECORDER.settle()
                block = store.Block((span[0], span[-1]), draws.key, RECORDER.reads, plan.run, facts)
                block.save(plan.path(draws.folder), arrays)
            except (StudyError, OSError) as error:
                return error
            return None

        # A new process for each set of files, so that its record holds only what those read.
        for files, group in groupby(sorted(own, key=_files), _files):
            answers = isolated(store_block, list(group), clock, log)
            with RECORDER.apart(), contextlib.closing(answers):
                for fault in filter(None, answers):
                    raise (
                        StudyError(f"{files}: {fault.message}")
                        if isinstance(fault, Lost)
                        else fault
                    )

    in_lanes(lane, tasks, cores)
    receipt, disk = receipts.Receipt(), Disk(root)
    for draws in plan.draws():
        receipt.add(plan, receipts.whole(plan, draws, disk))
    receipt.save(plan, receipts.DRAWS)


def _files(task: tuple[Draws, range]) -> str:
    source = task[0].source
    if isinstance(source, Dataset):
        return f"application {task[0].name}"
    return f"{source.function.file}, {source.design.file} or {source.noise.file}"
