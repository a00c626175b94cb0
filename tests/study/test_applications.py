import numpy as np
import pandas as pd
import pytest
from csaps import csaps

from smoothbench.study.results import Results
from smoothbench.study.simulation.applications import folded
from smoothbench.study.simulation.measures import interpolate

LINE = "np.polynomial.Polynomial.fit(x, y, 1)(x)"


def test_cross_validation_of_a_users_file_and_the_shipped_data(study):
    rng = np.random.default_rng(0)
    days, level = rng.integers(0, 60, 80), rng.normal(size=80)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    pd.DataFrame({"day": dates, "level": level}).to_csv(
        study.root / "mine.csv", sep=";", index=False
    )
    study.method("line", LINE)
    study.method("interpolates", "y")
    study.method("even_only", "y if np.ptp(np.diff(x)) < 1e-9 else 1 / 0")
    applications = [
        {"name": "mine", "file": "mine.csv", "x": "day", "y": "level", "folds": 5},
        {"name": "motorcycle", "file": "data/motorcycle.csv", "x": "times", "y": "accel"},
        {"name": "ecg", "dataset": "ecg"},
    ]
    study.configure(applications=applications)
    assert "even_only on ecg: error" in study.run()

    results = Results(study.results)
    rows = results.applications.set_index(["application", "method"])
    assert list(rows.n.xs("line", level=1)) == [80, 133, 1024]
    rank = np.unique(days, return_inverse=True)[1]
    squares = []
    for fold in range(5):
        out = (rank % 5 == (fold + 1) % 5) & (rank > 0) & (rank < rank.max())
        line = np.polyfit(days[~out], level[~out], 1)
        squares += list((level[out] - np.polyval(line, days[out])) ** 2)
    assert rows.cv_error["mine", "line"] == pytest.approx(np.mean(squares))
    assert rows.cv_error["mine", "interpolates"] > rows.cv_error["mine", "line"]
    assert np.isnan(rows.cv_error["ecg", "even_only"])
    assert results.application_curve("mine").x.min() == dates.min()

    study.edit("mine.csv", "\n2024-01", "\n2023-01")
    assert study.fits_made() == dict.fromkeys(["line", "interpolates", "even_only"], 6)


def test_a_bare_array_predicts_as_well_as_the_spline_that_it_came_from():
    rng = np.random.default_rng(2)
    x, between = np.arange(40.0), np.arange(39) + 0.5
    spline = csaps(x, np.sin(x) + rng.normal(size=40) / 10, smooth=0.9)
    np.testing.assert_allclose(interpolate(x, spline(x), between), spline(between), atol=1e-10)
    x[20] = 19 + 1e-6
    assert np.abs(interpolate(x, np.sign(x - 19), between)).max() < 2


def test_the_folds_ignore_row_order_and_keep_ties_together():
    rng = np.random.default_rng(1)
    x, y, order = rng.integers(0, 30, 90) * 1.0, rng.normal(size=90), rng.permutation(90)
    one, other = folded(x, y, 4), folded(x[order], y[order], 4)
    np.testing.assert_equal(one, other)
    for fold in range(1, 5):
        assert not np.isin(one["x"][one["fold"] == fold], one["x"][one["fold"] != fold]).any()
    with pytest.raises(ValueError, match="40 folds need 42 distinct x"):
        folded(x, y, 40)
