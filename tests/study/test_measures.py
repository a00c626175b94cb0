"""The stored measures, on methods whose answers are known."""

import math
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smoothbench import Fit
from smoothbench.reporting.paired import compare
from smoothbench.study.plan import Choice, Recipe
from smoothbench.study.plugins.contract import FailedFit, Method, checked
from smoothbench.study.runtime import store
from smoothbench.study.runtime.clock import Clock
from smoothbench.study.simulation import GRID
from smoothbench.study.simulation.draws import drawn
from smoothbench.study.simulation.measures import Chunk, Measure
from smoothbench.study.simulation.outcomes import attempt, stacked
from smoothbench.study.simulation.summaries import Summary

ROOT = Path(__file__).parents[2]
N, SIGMA = 60, 0.3
X = (np.arange(N) + 0.5) / N
BASIS = np.linalg.qr(np.polynomial.legendre.legvander(2 * X - 1, N - 1))[0]


def projection(y, df):
    basis = BASIS[:, :df]
    return Fit(basis @ (basis.T @ y), df=df, se=SIGMA * np.linalg.norm(basis, axis=1))


def summarise(noise="gaussian", replicates=1500, options=None, measures=(), recipe=(), **functions):
    """Draw, fit and measure in memory. Returns the summary, its row, and all arrays by name."""
    choices = Choice(f"noises/{noise}.py", options or {}), Choice("designs/grid.py", {})
    recipe = Recipe(3, Choice("functions/sine.py", {}), N, None, SIGMA, *choices)._replace(
        **dict(recipe)
    )
    span = range(1, replicates + 1)
    facts, arrays = drawn(ROOT, recipe, span, Clock(10))
    draws = {k: np.broadcast_to(rows, (replicates, *rows.shape[1:])) for k, rows in arrays.items()}
    method = Method(SimpleNamespace(**functions), {}, Clock(10))
    rows = ({name: rows[r - 1] for name, rows in draws.items()}.get for r in span)
    fits = stacked(
        [attempt(method, row, facts, r, True) for r, row in zip(span, rows, strict=True)]
    )
    files = {name: Choice(f"measures/optional/{name}.py", {}) for name in measures}
    summary = Summary(facts, {name: Measure(ROOT, file, 10) for name, file in files.items()})
    texts = (fits[name].tolist() for name in ("status", "message"))
    values = summary.add(Chunk(draws.get, fits.get, recipe.domain), span, *texts)
    return summary, summary.row(), draws | values


def line(x, y, curve=True):
    """Least squares, with its exact band for known sigma, and its own curve or none."""
    basis = np.vander(x, 2)
    coefficients, covariance = (
        np.linalg.lstsq(basis, y)[0],
        SIGMA**2 * np.linalg.inv(basis.T @ basis),
    )
    own = SimpleNamespace(
        value=lambda at, derivative: np.polyval(np.polyder(coefficients, derivative), at),
        se=lambda at, _: np.sqrt(np.sum(np.vander(at, 2) @ covariance * np.vander(at, 2), axis=1)),
    )
    return Fit(own.value(x, 0), df=2, se=own.se(x, 0), curve=own if curve else None)


@pytest.mark.parametrize("noise", ["gaussian", "student_t", "outliers", "heteroscedastic"])
def test_covariance_df_is_the_trace_of_a_linear_smoother(noise):
    hat = np.exp(-0.5 * ((X[:, None] - X) / 0.04) ** 2)
    hat /= hat.sum(axis=1, keepdims=True)
    _, row, _ = summarise(noise, fit=lambda x, y: hat @ y)
    assert row["df_cov_se"] < 0.03 * np.trace(hat)
    assert row["df_cov"] == pytest.approx(np.trace(hat), abs=3.5 * row["df_cov_se"])


def test_bias_and_variance_are_right_and_add_up_to_the_mse():
    summary, row, arrays = summarise(fit=lambda x, y: projection(y, 6))
    truth, along_x = arrays["truth"][0], summary.pointwise()
    exact = projection(truth, 6)
    assert row["bias2"] + row["variance"] == pytest.approx(row["mse"], rel=1e-12)
    np.testing.assert_allclose(along_x["variance"], exact.se**2, rtol=0.15)
    np.testing.assert_allclose(np.sqrt(along_x["bias2"]), abs(exact.fitted - truth), atol=0.015)
    expected = np.mean((exact.fitted - truth) ** 2) + 6 * SIGMA**2 / N
    assert row["mse"] == pytest.approx(expected, abs=3.5 * row["mse_se"])
    # The variance part of the error is a chi-squared, and the bias is orthogonal to it.
    assert row["mse_se"] == pytest.approx(SIGMA**2 / N * math.sqrt(2 * 6 / 1500), rel=0.1)


def test_an_exact_band_covers_at_its_stated_rate():
    summary, row, _ = summarise(fit=lambda x, y: projection(y, 16))
    assert row["coverage"] == pytest.approx(0.95, abs=3.5 * row["coverage_se"])
    along_x = summary.pointwise()
    np.testing.assert_allclose(along_x["coverage"], 0.95, atol=0.025)
    np.testing.assert_allclose(along_x["width"], 2 * 1.96 * projection(X, 16).se, rtol=1e-4)


def test_a_path_alone_is_tuned_by_gcv_and_gives_the_oracle_and_the_curve():
    dfs = [2, 4, 8, 16, 20]
    summary, row, arrays = summarise(
        replicates=200, path=lambda x, y: (projection(y, df) for df in dfs)
    )
    errors = []
    for y, chosen, at_end in zip(arrays["y"], arrays["df"], arrays["at_path_end"], strict=True):
        fits = [projection(y, df).fitted for df in dfs]
        gcv = [np.sum((y - fit) ** 2) / (N - df) ** 2 for fit, df in zip(fits, dfs, strict=True)]
        errors.append([np.mean((fit - arrays["truth"][0]) ** 2) for fit in fits])
        assert chosen == dfs[np.argmin(gcv)]
        assert at_end == (chosen == 20)
    assert row["at_path_end"] > 0
    assert row["mse_oracle"] == pytest.approx(np.min(errors, axis=1).mean())
    curve = summary.path()
    on_grid = np.isin(curve["df"], dfs)
    np.testing.assert_allclose(curve["mse"][on_grid], np.mean(errors, axis=0)[:-1])
    spread = np.std(errors, axis=0, ddof=1)[:-1]
    np.testing.assert_allclose(curve["mse_se"][on_grid], spread / math.sqrt(200), rtol=1e-6)


@pytest.mark.parametrize(
    ("noise", "options", "measure", "reason"),
    [
        ("ar1", {}, "df_cov", "independent noise"),
        ("student_t", {"df": 3}, "mse_se", "infinite variance"),
        ("gaussian", {}, "coverage", "no standard errors"),
        ("gaussian", {}, "mse_oracle", "no path"),
    ],
)
def test_a_measure_that_is_not_valid_is_empty_with_its_reason(noise, options, measure, reason):
    summary, row, _ = summarise(noise, 3, options, fit=lambda x, y: y)
    assert measure not in row and reason in summary.notes[measure] and row["mse"] > 0


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ((X, 3.0), "wrong_shape"),
        (X + 1j, "wrong_shape"),
        (1.0, "wrong_shape"),
        (Fit(X, df=[1, 2]), "wrong_shape"),
        (Fit(X, se=X[1:]), "wrong_shape"),
        (Fit(X, df=np.nan), "non_finite"),
        (np.ma.masked_less(X, 0.5), "non_finite"),
        (Fit(X, se=-X), "error"),
    ],
)
def test_answers_that_break_the_contract(answer, status):
    with pytest.raises(FailedFit) as failure:
        checked(answer, N, "fit")
    assert failure.value.status == status


@given(st.lists(st.tuples(st.integers(1, 20), st.integers(0, 8))), st.integers(1, 25))
def test_each_replicate_comes_from_the_newest_block_that_holds_it(stored, count):
    blocks = [store.Block((first, first + more), "", {}, "") for first, more in stored]
    rows = store.Rows(Path(), blocks, count)
    gaps = [replicate for gap in rows.gaps(range(1, count + 1)) for replicate in gap]
    for replicate in range(1, count + 1):
        holders = [b for b in blocks if b.replicates[0] <= replicate <= b.replicates[1]]
        assert rows.holds(holders[-1], replicate) if holders else replicate in gaps
        assert (replicate in gaps) == (not holders)


def test_the_best_on_a_path_is_among_the_fits_that_gcv_would_look_at():
    def path(x, y):
        return [projection(y, 2), Fit(0 * y, df=N - 2), Fit(np.sin(4 * np.pi * x), df=N - 1)]

    _, row, _ = summarise(replicates=3, fit=lambda x, y: projection(y, 2), path=path)
    assert row["mse_oracle"] == row["mse"] > 0.1


def test_a_confirming_solver_gives_the_fit_and_is_timed_apart():
    def confirm(y, fit):
        sum(range(1_000_000))
        return replace(fit, fitted=0 * y)

    model = SimpleNamespace(fit=Fit, confirm=confirm)
    _, row, _ = summarise(replicates=3, prepare=lambda x: model)
    assert row["mse"] == pytest.approx(0.5) and row["confirm_seconds"] > 10 * row["cpu_seconds"]


def test_only_a_sigma_without_a_default_is_the_true_level():
    assert set(summarise(replicates=2, fit=lambda x, y, sigma: Fit(y, lam=sigma))[2]["lam"]) == {
        SIGMA
    }
    assert set(summarise(replicates=2, fit=lambda x, y, sigma=7: Fit(y, lam=sigma))[2]["lam"]) == {
        7
    }


@pytest.mark.parametrize("curve", [True, False])
def test_the_optional_measures_of_a_line_fitted_to_a_line(curve):
    truth = Choice("functions/mexican_hat.py", {"area": 0})
    _, row, arrays = summarise(
        replicates=20,
        measures=["mae", "sup_norm", "ise", "derivative_mse"],
        recipe={"function": truth, "domain": (1.0, 5.0)},
        fit=lambda x, y: line(x, y, curve),
    )
    for replicate, y in enumerate(arrays["y"]):
        error = np.polynomial.Polynomial.fit(1 + 4 * X, y, 1).convert() - [-1, 1.5]
        integral = (error**2).integ()
        expected = {
            "mae": np.abs(error(1 + 4 * X)).mean(),
            "sup_norm": np.abs(error(1 + 4 * X)).max(),
        }
        expected |= {"ise": integral(5) - integral(1), "derivative_mse": error.coef[1] ** 2}
        assert {name: arrays[name][replicate] for name in expected} == pytest.approx(
            expected, rel=1e-4
        )
    assert row["ise_se"] > 0


def test_the_simultaneous_band_covers_at_its_rate_for_a_trigonometric_fit():
    waves = np.exp(2j * np.pi * np.outer(X, np.arange(1, 5)))
    basis = np.linalg.qr(np.column_stack([np.ones(N), waves.real, waves.imag]))[0]
    se = SIGMA * np.linalg.norm(basis, axis=1)
    _, row, _ = summarise(
        measures=["simultaneous_coverage"], fit=lambda x, y: Fit(basis @ (basis.T @ y), 9, se)
    )
    assert row["simultaneous_coverage"] == pytest.approx(0.955, abs=0.02)
    summary, row, _ = summarise(
        replicates=2, measures=["simultaneous_coverage"], fit=lambda x, y: y
    )
    assert "no standard errors" in summary.notes["simultaneous_coverage"]


def test_under_a_random_design_bias_variance_and_coverage_are_on_the_grid():
    recipe = {"function": Choice("functions/mexican_hat.py", {"area": 0})}
    recipe["design"] = Choice("designs/uniform.py", {})
    along_x = summarise(replicates=1000, recipe=recipe, fit=line)[0].pointwise()
    np.testing.assert_array_equal(along_x["x"], GRID)
    np.testing.assert_allclose(
        along_x["variance"], SIGMA**2 / N * (1 + 12 * (GRID - 0.5) ** 2), rtol=0.15
    )
    np.testing.assert_allclose(along_x["coverage"], 0.95, atol=0.025)
    assert (along_x["bias2"] < 0.01 * along_x["variance"]).all()


def test_intervals_for_an_mse_ratio_cover_across_seeds_under_a_random_design():
    """With one design for all replicates they do not, as they leave out the design's own chance."""

    def kernel(x, y, width):
        weights = np.exp(-0.5 * ((x[:, None] - x) / width) ** 2)
        return weights @ y / weights.sum(axis=1)

    def coverage(redraw):
        choices = Choice("noises/gaussian.py", {}), Choice("designs/uniform.py", {})
        errors = np.empty((200, 2, 30))
        for seed in range(200):
            recipe = Recipe(
                seed, Choice("functions/doppler.py", {}), 30, 5, None, *choices, redraw=redraw
            )
            draws = np.broadcast_arrays(
                *map(drawn(ROOT, recipe, range(1, 31), Clock(10))[1].get, ("x", "y", "truth"))
            )
            for r, (x, y, truth) in enumerate(zip(*draws, strict=True)):
                errors[seed, :, r] = [np.mean((kernel(x, y, w) - truth) ** 2) for w in (0.02, 0.04)]
        ratio = errors[:, 0].mean() / errors[:, 1].mean()
        return np.mean(
            [one.low <= ratio <= one.high for one in (compare(*pair) for pair in errors)]
        )

    assert 0.90 <= coverage(redraw=True) <= 0.99
    assert coverage(redraw=False) < 0.6
