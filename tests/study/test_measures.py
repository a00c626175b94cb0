"""The stored measures, on methods whose answers are known."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smoothbench import Fit
from smoothbench.study import scenarios, store
from smoothbench.study.clock import Clock
from smoothbench.study.contract import Breach, Method, checked
from smoothbench.study.jobs import attempt
from smoothbench.study.measures import Batch, Total
from smoothbench.study.scenarios import Choice, Scenario
from smoothbench.study.summaries import Summary

ROOT = Path(__file__).parents[2]
N, SIGMA = 60, 0.3
X = (np.arange(N) + 0.5) / N
BASIS = np.linalg.qr(np.polynomial.legendre.legvander(2 * X - 1, N - 1))[0]


def projection(y, df):
    basis = BASIS[:, :df]
    return Fit(basis @ (basis.T @ y), df=df, se=SIGMA * np.linalg.norm(basis, axis=1))


def summarise(noise="gaussian", replicates=1500, options=None, **functions):
    noise = Choice(noise, scenarios.full_options(noise, options or {}))
    scenario = Scenario(3, Choice("sine", {}), N, None, SIGMA, noise, Choice("grid", {}))
    problem = scenario.realise(ROOT)
    method, batch = Method(SimpleNamespace(**functions), {}, Clock(10)), Batch("")
    for replicate in range(1, replicates + 1):
        batch.add(attempt(method, problem, replicate, with_path=True))
    summary = Summary(problem)
    summary.add(1, batch)
    return summary, summary.row(), batch.outcomes


@pytest.mark.parametrize("noise", ["gaussian", "student_t", "outliers", "heteroscedastic"])
def test_covariance_df_is_the_trace_of_a_linear_smoother(noise):
    hat = np.exp(-0.5 * ((X[:, None] - X) / 0.04) ** 2)
    hat /= hat.sum(axis=1, keepdims=True)
    _, row, _ = summarise(noise, fit=lambda x, y: hat @ y)
    assert row["df_cov_se"] < 0.03 * np.trace(hat)
    assert row["df_cov"] == pytest.approx(np.trace(hat), abs=3.5 * row["df_cov_se"])


def test_bias_and_variance_are_right_and_add_up_to_the_mse():
    summary, row, _ = summarise(fit=lambda x, y: projection(y, 6))
    truth, along_x = summary.problem.truth, summary.pointwise()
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
    dfs = [2, 4, 8, 16, 59]
    summary, row, outcomes = summarise(
        replicates=200, path=lambda x, y: (projection(y, df) for df in dfs)
    )
    errors = []
    for replicate, outcome in enumerate(outcomes, 1):
        y = summary.problem.data(replicate)[1]
        fits = [projection(y, df).fitted for df in dfs]
        gcv = [np.sum((y - fit) ** 2) / (N - df) ** 2 for fit, df in zip(fits, dfs, strict=True)]
        errors.append([np.mean((fit - summary.problem.truth) ** 2) for fit in fits])
        assert outcome.values["df"] == dfs[np.argmin(gcv[:-1])]  # 59 is above the cap
        assert outcome.values["at_path_end"] == (outcome.values["df"] == 16)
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
    with pytest.raises(Breach) as breach:
        checked(answer, N, "fit")
    assert breach.value.status == status


@given(st.lists(st.floats(-1e18, 1e18), min_size=1), st.randoms())
def test_a_total_is_accurate_and_the_same_in_any_order(values, random):
    in_order, batches = Total(), [Total(), Total()]
    for value in values:
        in_order.add(np.array([value]))
    for value in random.sample(values, len(values)):
        random.choice(batches).add(np.array([value]))
    batches[0].merge(batches[1])
    assert batches[0].mean() == in_order.mean()
    tolerance = 1e-15 * max(1, *map(abs, values))
    assert in_order.mean()[0] == pytest.approx(math.fsum(values) / len(values), abs=tolerance)


@given(
    st.lists(st.tuples(st.integers(1, 20), st.integers(1, 9))),
    st.integers(1, 25),
    st.integers(1, 9),
)
def test_batches_tile_the_replicates_and_once_finished_suffice(finished, count, size):
    files = [store.batch_file(Path(), store.Span(a, a + b), None) for a, b in finished]
    spans = store.cover(files, count, 1, size)
    assert [i for span in spans for i in range(span.start, span.stop)] == list(range(1, count + 1))
    files += [store.batch_file(Path(), span, None) for span in spans]
    assert all(span.file for span in store.cover(files, count, 1, size))


def test_the_best_on_a_path_obeys_the_cap_on_df():
    def path(x, y):
        return [projection(y, 2), Fit(np.sin(4 * np.pi * x), df=0.8 * N)]

    _, row, _ = summarise(replicates=3, fit=lambda x, y: projection(y, 2), path=path)
    assert row["mse_oracle"] == row["mse"] > 0.1
