"""The paper's four plugins: the outside solvers report the fit, and must agree with ours."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from smoothbench.fit import SolverDisagreement
from smoothbench.study import plugins

ROOT = Path(__file__).parents[2]
DESIGNS = {
    "grid": np.linspace(0, 1, 300),
    "uniform": np.random.default_rng(0).uniform(size=300),
    "tied": np.random.default_rng(0).integers(0, 60, 300) / 60,
}


def plugin(name):
    return plugins.load(ROOT, plugins.find(ROOT / "methods")[name])


def reported(prepared, y):
    return prepared.confirm(y, prepared.fit(y))


def response(x):
    return np.sin(9 * x**2) + 0.2 * np.random.default_rng(1).normal(size=len(x))


@pytest.mark.parametrize("x", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize(
    ("name", "options"),
    [("smoothing_spline", {}), *(("trend_filter", {"degree": k}) for k in (0, 1, 2, 3, [0, 3]))],
)
def test_the_outside_fit_is_reported_and_matches_ours(name, options, x):
    y = 1e-6 * response(x)
    theirs = reported(plugin(name).prepare(1e3 * x, **options), y)
    ours = reported(plugin(name).prepare(1e3 * x, solver="native", **options), y)
    assert (theirs.df, theirs.lam) == (ours.df, ours.lam)
    assert 0 < np.abs(theirs.fitted - ours.fitted).max() < 1e-11


@pytest.mark.parametrize("name", ["smoothing_spline", "trend_filter"])
def test_solvers_that_disagree_are_a_failure(name):
    x = DESIGNS["grid"]
    prepared = plugin(name).prepare(x)
    solve = prepared.outside
    prepared.outside = lambda y, fit: solve(y, replace(fit, lam=1.1 * fit.lam))
    with pytest.raises(SolverDisagreement):
        reported(prepared, response(x))


def test_an_unknown_solver_is_named():
    with pytest.raises(ValueError, match="solver must be 'cvxpy' or 'native'"):
        plugin("trend_filter").prepare(DESIGNS["grid"], solver="csaps")


def test_a_list_of_degrees_is_searched():
    x = DESIGNS["grid"]
    noise = 0.1 * np.random.default_rng(2).normal(size=len(x))
    prepared = plugin("trend_filter").prepare(x, degree=[0, 1, 2, 3], criterion="gcv")
    assert prepared.fit(np.floor(4 * x) % 2 + noise).settings["degree"] == 0
    assert prepared.fit(np.sin(12 * x) + noise).settings["degree"] >= 2
    assert prepared.fit(noise).settings["degree_candidates"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["pspline", "adaptive_pspline", "smoothing_spline"])
def test_a_family_reaches_the_spline(name):
    x, options = DESIGNS["grid"], {"solver": "native"} if name == "smoothing_spline" else {}
    y = np.random.default_rng(3).poisson(8 * x**6).astype(float)
    assert reported(plugin(name).prepare(x, family="poisson", **options), y).fitted.min() > 0


def test_what_an_outside_solver_cannot_do_is_refused_at_once():
    with pytest.raises(ValueError, match="solver: native"):
        plugin("smoothing_spline").prepare(DESIGNS["grid"], family="poisson")
    with pytest.raises(ValueError, match="solver: native"):
        plugin("trend_filter").prepare(np.arange(100_001.0))


def test_cvxpy_takes_linear_memory():
    x = np.linspace(0, 1, 4000)
    prepared, y = plugin("trend_filter").prepare(x, df=12), response(x)
    ours = prepared.fit(y)
    tracemalloc.start()
    prepared.confirm(y, ours)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
