"""The CPU time of the whole paper study, against plain cvxpy paths alone on the same draws."""

import contextlib
import tempfile
import time
import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
from harness import run

from smoothbench import TrendFilter
from smoothbench.commands.init import init
from smoothbench.study import configure
from smoothbench.study.plan import Planner

SAMPLED_REPLICATES = 1, 2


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


def main():
    with tempfile.TemporaryDirectory() as scratch:
        warm, study = Path(scratch, "warm"), Path(scratch, "study")
        for folder in warm, study:
            init(folder)
        (warm / "config/quick.yaml").replace(warm / "config/config.yaml")
        run(warm, "all", cores=2)  # compiles the kernels
        start = time.perf_counter()
        seconds, megabytes = run(study, "all", cores=2)
        wall = time.perf_counter() - start
        fits = pd.read_csv(study / "results/paper/fits.csv")

        config = configure.load(study)
        plan = Planner(study, study / "results/paper", config).plan
        keys = dict.fromkeys(cell.series.problem for cell in plan.study)
        problems = [plan.problems[key].realise(study) for key in keys]
        paths = [cvxpy_path_seconds(*p.data(r)[:2]) for p in problems for r in SAMPLED_REPLICATES]
    draws = len(problems) * config.replicates
    baseline = np.mean(paths) * draws
    print(f"study: {(fits['status'] == 'ok').sum():,} of {len(fits):,} fits ok")
    print(f"  {seconds:.0f} CPU s, {wall:.0f} s on two cores, largest process {megabytes:.0f} MB")
    print(f"cvxpy: {baseline:.0f} CPU s for {draws:,} paths, extrapolated from {len(paths)}")
    print(f"the study takes 1/{baseline / seconds:.1f} of that; the target is 1/20")


if __name__ == "__main__":
    main()
