"""The CPU time of the whole paper study, against plain cvxpy paths alone on the same draws."""

import argparse
import contextlib
import tempfile
import time
import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np
import yaml
from harness import run

from smoothbench import TrendFilter
from smoothbench.commands.init import init
from smoothbench.study.results import Results

SAMPLED_REPLICATES = 2


def cvxpy_path_seconds(x, y):
    """The textbook cubic trend filter, built once and solved by Clarabel at 50 values of lam."""
    ours = TrendFilter(x).path(y)
    start = time.process_time()
    f, lam = cp.Variable(len(y)), cp.Parameter(nonneg=True)
    problem = cp.Problem(cp.Minimize(0.5 * cp.sum_squares(y - f) + lam * cp.norm1(cp.diff(f, 4))))
    for value in np.geomspace(ours[0].lam, ours[-1].lam, 50):
        lam.value = value
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(cp.SolverError):
            problem.solve(solver="CLARABEL", warm_start=False)
    return time.process_time() - start


def set_up(folder, replicates):
    init(folder)
    if replicates:
        file = folder / "config/config.yaml"
        config = yaml.safe_load(file.read_bytes()) | {"replicates": replicates}
        file.write_text(yaml.safe_dump(config, sort_keys=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, help="fewer than the config's, for a trial")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        warm, study = Path(scratch, "warm"), Path(scratch, "study")
        set_up(warm, replicates=1)
        run(warm, "collect", cores=2)  # compiles every kernel that the study uses
        set_up(study, args.replicates)
        start = time.perf_counter()
        seconds, megabytes = run(study, "all", cores=2)
        wall = time.perf_counter() - start
        start = time.perf_counter()
        idle_seconds, _ = run(study, "all", cores=2)
        idle_wall = time.perf_counter() - start
        results = Results(study / "results/paper")
        fits, paths = results.fits, []
        for scenario in results.scenarios["scenario"]:
            curves = results.curves(scenario, "trend_filter")
            paths += [
                cvxpy_path_seconds(curves.x[r], curves.y[r]) for r in range(SAMPLED_REPLICATES)
            ]
    draws = len(results.scenarios) * results.config.replicates
    baseline = np.mean(paths) * draws
    print(f"study: {(fits['status'] == 'ok').sum():,} of {len(fits):,} fits ok")
    print(f"  {seconds:.0f} CPU s, {wall:.0f} s on two cores, largest process {megabytes:.0f} MB")
    print(f"  with nothing to do: {idle_seconds:.1f} CPU s, {idle_wall:.1f} s")
    print(f"cvxpy: {baseline:.0f} CPU s for {draws:,} paths, extrapolated from {len(paths)}")
    print(f"the study takes 1/{baseline / seconds:.1f} of that")


if __name__ == "__main__":
    main()
