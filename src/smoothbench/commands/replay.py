"""`smoothbench replay`: one fit of a study, in this process, with no time-out and no catching."""

import os
import pdb
import traceback
from pathlib import Path

import numpy as np

from smoothbench.commands.init import study_root
from smoothbench.fit import NotApplicable
from smoothbench.study import StudyError
from smoothbench.study.columns import OF_A_FIT
from smoothbench.study.config import Config, load
from smoothbench.study.config.planning import planned
from smoothbench.study.config.reading import unknown
from smoothbench.study.plan import Cell, Dataset
from smoothbench.study.plugins.contract import FailedFit, Method, load_method
from smoothbench.study.runtime.clock import Clock
from smoothbench.study.runtime.reads import RECORDER
from smoothbench.study.simulation.draws import drawn
from smoothbench.study.simulation.measures import Chunk, built_in
from smoothbench.study.simulation.outcomes import attempt, stacked


def replay(
    method: str,
    scenario: str,
    replicate: int,
    results: Path | None,
    exhibit: str | None,
    debug: bool,
) -> None:
    """For an application, the fit to all the data and then every fold are run."""
    root = study_root(Path.cwd())
    config = (
        Config.model_validate_json((results / "config.json").read_bytes())
        if results
        else load(root)
    )
    if not config.scenarios:
        raise StudyError(
            f"{results} is of an earlier release; run the study again, or omit --results"
        )
    cell = _cell(root, config, method, scenario, exhibit)
    if not 1 <= replicate <= cell.count:
        raise StudyError(f"the replicates run from 1 to {cell.count}")

    os.chdir(root)
    RECORDER.start(root, [])  # which also drops stale bytecode
    source, clock = cell.draws.source, Clock(config.timeout)
    facts, arrays = drawn(root, source, range(replicate, replicate + 1), clock)
    data = {name: rows[0] for name, rows in arrays.items()}
    fitter = Method(load_method(root, root / cell.method.file, clock), cell.method.options, clock)
    clock.skip_set_up()
    for call in range(1, cell.count + 1) if isinstance(source, Dataset) else [replicate]:
        try:
            outcome = attempt(fitter, data.get, facts, call, cell.with_path)
        except NotApplicable as reason:
            print(f"status: not_applicable\nmessage: {reason}")
            return
        except FailedFit as failure:
            raise StudyError(f"{failure.status}: {failure}") from None
        except Exception as error:
            traceback.print_exc()
            if debug:
                pdb.post_mortem(error.__traceback__)
            raise SystemExit(1) from None
        values = dict(outcome.values)
        if not isinstance(source, Dataset):
            values |= built_in(Chunk(arrays.get, stacked([outcome]).get, source.domain))
        for name in OF_A_FIT:
            if name in values and name not in facts.get("undefined", ()):
                print(f"{name}: {np.ravel(values[name])[0]}")
        if outcome.settings:
            print(f"settings: {outcome.settings}")
    print("status: ok")


def _cell(root: Path, config: Config, method: str, scenario: str, exhibit: str | None) -> Cell:
    plan = planned(root, root / "results" / config.name, config)
    if exhibit and exhibit not in config.exhibits:
        raise unknown("exhibit", exhibit, config.exhibits)
    cells = plan.grids[exhibit] if exhibit else plan.grids[""] + plan.applications
    found = {cell.draws.name: cell for cell in cells if cell.name == method}
    if not found:
        raise unknown("method", method, {cell.name for cell in cells})
    if scenario not in found:
        raise unknown("scenario", scenario, found)
    return found[scenario]
