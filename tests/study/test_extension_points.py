"""A simulation from a paper, put together from small plugins of every kind."""

import numpy as np
import pytest

from smoothbench.study import StudyError
from smoothbench.study.results import Results


def test_own_design_noise_function_and_measure(study):
    for kind in "design", "noise":
        study.cli("new", kind, "mine")
    study.write("functions/square.py", "def f(x):\n    return x**2")
    study.method("told", "y - sigma if y[0] > y[1] else 1 / 0", arguments="sigma")
    own = {
        "name": "own",
        "function": "square",
        "domain": [-2, 2],
        "design": "mine",
        "noise": "mine",
    }
    counts = {"name": "counts", "function": "square", "domain": [1, 3], "noise": "poisson"}
    data = {"name": "real", "file": "data/motorcycle.csv", "x": "times", "y": "accel"}
    study.configure(functions=None, scenarios=[own, counts], replicates=8, applications=[data])
    study.configure(exhibits={"few": {"methods": ["told"], "replicates": 2, "examples": False}})
    assert study.fits_made() == {"told": 16}  # the exhibit shares them

    study.cli("new", "measure", "median")
    study.configure(measures=["all", "ise"], batch_size=3)
    assert study.fits_made() == {}
    results = Results(study.results)
    curves, fits = results.curves("own", "told"), results.fits.query("scenario == 'own'")
    assert curves.x.shape == (8, 32) and len(np.unique(curves.x)) == 8 * 32 and curves.x.min() < -1
    np.testing.assert_allclose(curves.truth, curves.x**2)
    ok = (fits.status == "ok").to_numpy()
    assert 0 < ok.sum() < 8 and np.isnan(curves.fitted[~ok]).all() and np.isnan(curves.se).all()
    np.testing.assert_allclose((curves.y - curves.fitted)[ok], fits.sigma.iloc[0])
    np.testing.assert_allclose(fits["median"], np.median(abs(curves.fitted - curves.truth), axis=1))
    assert results.summary.median_se[0] == pytest.approx(fits["median"].sem())
    np.testing.assert_array_equal(results.exhibits["few"].curves("own", "told").y, curves.y[:2])
    assert results.exhibits["few"].examples.empty and len(results.examples) == 2 * 32

    scenarios = results.scenarios.fillna("")[["level", "lower", "upper", "redrawn"]]
    assert scenarios.to_numpy().tolist() == [["snr", -2, 2, True], ["", 1, 3, False]]
    assert results.provenance["given_sigma"] == ["told"]
    assert list(results.applications.status) == ["not_applicable"]
    assert "Beta(2, 2)" in results.description("designs", results.config.design[0])
    with pytest.raises(StudyError, match="did you mean 'told'"):
        results.curves("own", "tolt")
