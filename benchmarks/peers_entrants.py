"""What peers.py times, and how. Every call starts from x and y: construction and tuning count."""

import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import csaps
import cvxpy as cp
import numpy as np
import pygam
from scipy import interpolate

import smoothbench
from smoothbench.study import plugins

ROOT = Path(__file__).resolve().parents[1]
LEAST_SECONDS = 0.1  # A quick call is repeated for this long: R's clock ticks in milliseconds.


@dataclass
class Python:
    """`setup(x, y)` is not timed. It returns the call that is, which gives one fit or a path."""

    setup: Callable
    ours: bool = False

    def run(self, x, ys, limit) -> Iterator[tuple[float, np.ndarray]]:
        """CPU seconds and fitted values for each y. Raises TimeoutError past `limit` seconds."""
        # Warming up loads our compiled kernels, some of which serve only large n, and lazy imports.
        step = 1 if self.ours else max(1, len(x) // 100)
        self.setup(x[::step], ys[0][::step])()
        signal.signal(signal.SIGPROF, _time_out)
        for y in ys:
            call, calls = self.setup(x, y), 0
            signal.setitimer(signal.ITIMER_PROF, limit)
            try:
                start = time.thread_time()
                while (seconds := time.thread_time() - start) < LEAST_SECONDS:
                    fitted, calls = call(), calls + 1
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            yield seconds / calls, np.array(fitted)


def _time_out(*_):
    raise TimeoutError


@dataclass
class R:
    call: str
    ours = False

    def run(self, x, ys, limit) -> Iterator[tuple[float, np.ndarray]]:
        with tempfile.NamedTemporaryFile() as data:
            np.savetxt(data.name, np.column_stack([x, *ys]))
            script = Path(__file__).with_name("peers.R")
            command = ["Rscript", script, self.call, str(limit), str(LEAST_SECONDS), data.name]
            lines = subprocess.check_output(command, text=True).splitlines()
        for line in lines:
            seconds, *fitted = map(float, line.split())
            yield seconds, np.array(fitted)
        if len(lines) < len(ys):
            raise TimeoutError


def direct(fit, ours=False):
    return Python(lambda x, y: partial(fit, x, y), ours)


def tuned(name):
    return direct(lambda x, y: getattr(smoothbench, name)(x).fit(y).fitted, ours=True)


def csaps_at_our_lam(x, y):
    """csaps cannot tune to y, so it is given our lam for nothing."""
    lam = smoothbench.SmoothingSpline(x).fit(y).lam
    spacing = x[1] - x[0]
    return lambda: csaps.csaps(x / spacing, y, x / spacing, smooth=1 / (1 + lam / spacing**3))


def scipy_in_its_best_units(x, y):
    """scipy searches lam on (0, n) whatever the units of x, so x is scaled to put ours inside."""
    u = x * (0.1 * len(x) / smoothbench.SmoothingSpline(x).fit(y).lam) ** (1 / 3)
    return lambda: interpolate.make_smoothing_spline(u, y)(u)


def pygam_grid_search(x, y):
    model = pygam.LinearGAM(pygam.s(0, n_splines=min(len(x) // 2, 100)))
    return model.gridsearch(x[:, None], y, progress=False).predict(x)


def fifty_lams(x, y, degree):
    path = smoothbench.TrendFilter(x, degree).path(y)
    return np.geomspace(path[0].lam, path[-1].lam, 50)


def our_path(x, y, degree):
    lams = fifty_lams(x, y, degree)
    return lambda: [fit.fitted for fit in smoothbench.TrendFilter(x, degree).path(y, lams)]


def cvxpy_path(x, y, degree):
    """Compiled once a path, in the quicker of two forms: the textbook's at degree 1, and the
    study's at degree 3, where the textbook's takes twice as long and is wrong at large lam."""
    lams = fifty_lams(x, y, degree)
    chained = plugins.load(ROOT, ROOT / "methods" / "trend_filter.py").CvxpyTrendFilter

    def path():
        solve = textbook_problem(y) if degree == 1 else partial(chained(x, degree), y)
        return [solve(lam) for lam in lams]

    return path


def textbook_problem(y):
    f, lam = cp.Variable(len(y)), cp.Parameter(nonneg=True)
    problem = cp.Problem(cp.Minimize(0.5 * cp.sum_squares(y - f) + lam * cp.norm1(cp.diff(f, 2))))

    def solve(value):
        lam.value = value
        problem.solve(solver="CLARABEL", warm_start=False)  # Warm starts are slower.
        return f.value

    return solve


ENTRANTS = {
    "SmoothingSpline": tuned("SmoothingSpline"),
    "PSpline": tuned("PSpline"),
    "smooth.spline": R("smooth.spline(x, y, all.knots = TRUE)"),
    "scipy": Python(scipy_in_its_best_units),
    "csaps": Python(csaps_at_our_lam),
    "pyGAM": direct(pygam_grid_search),
    "AdaptivePSpline": tuned("AdaptivePSpline"),
    "TrendFilter": tuned("TrendFilter"),
    "smooth": direct(lambda x, y: smoothbench.smooth(x, y).fitted, ours=True),
    "mgcv": R('gam(y ~ s(x, bs = "ad"), method = "REML")'),
    "TrendFilter-1": Python(partial(our_path, degree=1), ours=True),
    "cvxpy-1": Python(partial(cvxpy_path, degree=1)),
    "TrendFilter-3": Python(partial(our_path, degree=3), ours=True),
    "cvxpy-3": Python(partial(cvxpy_path, degree=3)),
}
