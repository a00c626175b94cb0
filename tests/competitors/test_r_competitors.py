import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from smoothbench import SmoothingSpline
from smoothbench.tabular.read import read_xy

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")


def fit_in_r(name, x, y, options=""):
    """Columns: fitted, se, df."""
    code = f"""source("methods/optional/{name}.R"); data <- read.table(file("stdin"))
        answer <- fit(data[[1]], data[[2]]{options})
        write.table(answer[c("fitted", "se", "df")], row.names = FALSE, col.names = FALSE)"""
    rows = "".join(f"{a:.17g} {b:.17g}\n" for a, b in zip(x, y, strict=True))
    text = subprocess.check_output(["Rscript", "-e", code], input=rows, text=True, cwd=ROOT)
    return np.loadtxt(text.splitlines(), unpack=True)


def smooth_curve():
    x = np.linspace(0, 1, 4000)  # long enough for R's default search to end too soon
    return x, np.sin(6 * x) + np.random.default_rng(1).normal(0, 0.3, 4000)


@pytest.mark.parametrize(
    "data", [read_xy(ROOT / "data" / "motorcycle.csv", "times", "accel"), smooth_curve()]
)
def test_smooth_spline_agrees_with_ours(data):
    fitted, se, df = fit_in_r("r_smooth_spline", *data)
    ours = SmoothingSpline(data[0]).fit(data[1], criterion="gcv")
    np.testing.assert_allclose(fitted, ours.fitted, atol=0.005 * ours.sigma)
    np.testing.assert_allclose(se, ours.se, rtol=0.01)
    assert df[0] == pytest.approx(ours.df, rel=0.01)


def test_mgcv_beats_a_global_penalty_and_its_default_basis_on_a_spike():
    if subprocess.run(["Rscript", "-e", "library(mgcv)"], capture_output=True).returncode:
        pytest.skip("needs mgcv")
    x = np.linspace(0, 1, 120)
    truth = x + np.exp(-(((x - 0.4) / 0.02) ** 2))
    y = truth + np.random.default_rng(2).normal(0, 0.04, 120)
    fitted, se, _ = fit_in_r("mgcv_adaptive", x, y)
    rivals = SmoothingSpline(x).fit(y).fitted, fit_in_r("mgcv_adaptive", x, y, ", k=40, m=5")[0]
    assert np.mean((fitted - truth) ** 2) < 0.7 * min(np.mean((r - truth) ** 2) for r in rivals)
    assert np.mean(np.abs(fitted - truth) < 1.96 * se) > 0.85
