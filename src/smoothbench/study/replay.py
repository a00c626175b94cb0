"""`smoothbench replay`: one fit of a study, in this process, with no time-out and no catching."""

import pdb
import traceback
from pathlib import Path

from smoothbench.fit import NotApplicable
from smoothbench.study import StudyError, configure
from smoothbench.study.clock import Clock
from smoothbench.study.config import Config
from smoothbench.study.contract import Breach, Method, load_plugin
from smoothbench.study.datasets import Dataset
from smoothbench.study.jobs import attempt
from smoothbench.study.plan import Planner
from smoothbench.study.scaffold import study_root
from smoothbench.study.simulate import drop_stale_caches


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
    if results:
        config = Config.model_validate_json((results / "config.json").read_bytes())
    else:
        config = configure.load(root)
    plan = Planner(root, root / "results" / config.name, config).plan
    if exhibit and exhibit not in plan.exhibits:
        raise configure.unknown("exhibit", exhibit, plan.exhibits)
    cells = plan.exhibits[exhibit] if exhibit else plan.study + plan.applications
    found = {cell.place: cell.series for cell in cells if cell.method == method}
    if not found:
        raise configure.unknown("method", method, {cell.method for cell in cells})
    if scenario not in found:
        raise configure.unknown("scenario", scenario, found)
    series = found[scenario]
    if not 1 <= replicate <= series.count:
        raise StudyError(f"the replicates run from 1 to {series.count}")

    drop_stale_caches(plan.sources.values())
    source = plan.problems[series.problem]
    problem, clock = source.realise(root), Clock(config.timeout)
    fitter = Method(load_plugin(root, series.file, clock), series.options, clock)
    clock.skip_set_up()
    for call in range(1, series.count + 1) if isinstance(source, Dataset) else [replicate]:
        try:
            outcome = attempt(fitter, problem, call, series.with_path)
        except NotApplicable as reason:
            print(f"status: not_applicable\nmessage: {reason}")
            return
        except Breach as breach:
            raise StudyError(f"{breach.status}: {breach}") from None
        except Exception as error:
            traceback.print_exc()
            if debug:
                pdb.post_mortem(error.__traceback__)
            raise SystemExit(1) from None
        for name, value in outcome.values.items():
            if value is not None:
                print(f"{name}: {value}")
    print("status: ok")
